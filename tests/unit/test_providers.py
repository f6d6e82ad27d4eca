import asyncio
import contextlib
import json
import ssl
import subprocess
from types import SimpleNamespace

import aiohttp
import pytest

from evalop.api.endpoint import ModelEndpointSpec
from evalop.models.providers import ProviderError, Providers
from tests.support.clock import on_fake_clock
from tests.support.model_server import KEY, ModelServer, completion, say


class Throttled:
    """Answers 429 until a given time."""

    def __init__(self, until, retry_after):
        self.until, self.retry_after, self.asked_at = until, retry_after, []

    @contextlib.asynccontextmanager
    async def post(self, *_, **__):
        async def body():
            yield json.dumps(completion(say("hi"))).encode()

        self.asked_at.append(asyncio.get_running_loop().time())
        status = 429 if self.asked_at[-1] < self.until else 200
        yield SimpleNamespace(
            status=status, headers={"retry-after": self.retry_after}, content=SimpleNamespace(iter_any=body)
        )


def ask(session):
    return on_fake_clock(Providers(session, 900).complete(ModelEndpointSpec(url="http://127.0.0.1/v1"), None, {}))


def test_ten_minutes_of_429s_are_waited_out_as_told_and_not_charged_to_the_agent():
    session = Throttled(until=600, retry_after="200")
    assert ask(session).seconds < 60
    assert session.asked_at == [0, 200, 400, 600]


def test_a_retry_after_beyond_all_patience_ends_the_call_but_not_at_once():
    session = Throttled(until=10**6, retry_after="86400")
    with pytest.raises(ProviderError, match="answered 429"):
        ask(session)
    assert session.asked_at == [0, 900]


async def test_a_private_authority_is_trusted_only_when_the_endpoint_names_it(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=lab", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-out", certificate, "-keyout", key, *subject]
    await asyncio.to_thread(subprocess.run, request, check=True, capture_output=True)
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ModelServer()
    context.load_cert_chain(certificate, key)
    server.socket, server.models["m"] = context.wrap_socket(server.socket, server_side=True), lambda _: say("private")
    url = server.url.replace("http:", "https:")
    with server:
        async with aiohttp.ClientSession() as session:
            with pytest.raises(ProviderError, match="caBundle"):
                await Providers(session, 900).complete(ModelEndpointSpec(url=url), KEY, {"model": "m"})
            trusting = ModelEndpointSpec(url=url, ca_bundle=certificate.read_text())
            assert b"private" in (await Providers(session, 0).complete(trusting, KEY, {"model": "m"})).body
