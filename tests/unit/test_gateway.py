"""The gateway's real application and client, over loopback."""

import asyncio
import base64
import json
import socket
import time
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp.test_utils import TestServer
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

from evalop.access.client import GatewayClient, GatewayRefusal, GatewayUnreachable, dial_address
from evalop.access.grants import Grant
from evalop.access.protocol import REQUEST_ID_HEADER
from evalop.api.endpoint import SECRET_URL_ANNOTATION
from evalop.gateway.app import application
from evalop.gateway.callers import Callers
from evalop.gateway.canary import Canary
from evalop.gateway.keys import Keyring
from evalop.models.openai_chat import Conversation
from evalop.models.providers import Providers
from evalop.records.ids import AttemptId
from evalop.store import layout
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore
from evalop_benchmarks.shell import BASH
from tests.support.cases import model_agent, run_spec
from tests.support.model_server import KEY, ModelServer, Refusal, bash, in_turn, say
from tests.support.simulation import RUN, snapshot_of

SIGNING_KEY = b"k" * 32
OWN = AttemptId("c0", "m", 1, 1)


def token(kind="case", key=SIGNING_KEY, lifetime=60):
    return Grant(kind=kind, run=RUN, attempts=[OWN], judging_key="j", expires=int(time.time()) + lifetime).sign(key)


@pytest.fixture
async def gateway(tmp_path):
    with ModelServer() as models, socket.socket() as canary:
        canary.bind(("127.0.0.1", 0))
        secret = {
            "metadata": {"annotations": {SECRET_URL_ANNOTATION: models.url}},
            "data": {"token": base64.b64encode(f"{KEY}\n".encode()).decode()},
        }

        async def find(_):
            return secret

        kube, store = SimpleNamespace(find=find), FolderStore(tmp_path)
        endpoints = {"lab": {"url": models.url, "apiKeySecretRef": {"name": "key", "key": "token"}}}
        await RunStore(store, RUN).write(
            layout.SNAPSHOT, snapshot_of(run_spec(agents=[model_agent("m")]), endpoints=endpoints)
        )
        callers = Callers(SIGNING_KEY, kube)
        async with aiohttp.ClientSession() as session:
            app = application(
                store, callers, Keyring(kube), Providers(session, 2), Canary(callers, canary.getsockname()[1])
            )
            async with TestServer(app) as server:

                async def request(method, path, body=None, headers=None, bearer=None):
                    client = GatewayClient(lambda: dial_address("127.0.0.1", server.port), bearer or token(), 0)
                    try:
                        return (await asyncio.to_thread(client.request, method, path, body, headers or {})).body
                    finally:
                        client.close()

                async def ask(body=None, identity="1", role="agent", bearer=None):
                    content = json.dumps(body or Conversation("", "hello").request()).encode()
                    return await request("POST", f"/v1/models/{role}", content, {REQUEST_ID_HEADER: identity}, bearer)

                yield SimpleNamespace(request=request, ask=ask, models=models, secret=secret, canary=canary)


async def status_of(call):
    with pytest.raises(GatewayRefusal) as refusal:
        await call
    return refusal.value.status


async def test_an_object_is_written_once_and_the_same_bytes_may_be_sent_again(gateway):
    path = f"/v1/objects/{layout.chunk(OWN, 0)}"
    await gateway.request("PUT", path, b"first")
    await gateway.request("PUT", path, b"first")
    assert await status_of(gateway.request("PUT", path, b"second")) == 409
    assert await gateway.request("GET", path, bearer=token("judge")) == b"first"


@pytest.mark.parametrize(
    ("kind", "method", "key"),
    [
        ("case", "PUT", layout.chunk(AttemptId("c1", "m", 1, 1), 0)),
        ("case", "PUT", layout.chunk(AttemptId("c0", "m", 1, 2), 0)),
        ("case", "PUT", layout.closing_record(OWN)),
        ("case", "PUT", layout.verdict("j", OWN)),
        ("case", "PUT", f"{layout.trace(OWN)}..%2F..%2F..%2F..%2F..%2Fsummary.json"),
        ("case", "GET", layout.case("c1")),
        ("judge", "PUT", layout.chunk(OWN, 1)),
        ("judge", "PUT", layout.verdict("other", OWN)),
        ("prepare", "PUT", "cases/..%2Fsummary.json"),
        ("judge", "GET", f"{layout.chunk(OWN, 0)}?run=other@1234"),
        ("prepare", "GET", "plan.json?run=../../other/run@1234"),
        ("operator", "GET", layout.SNAPSHOT),
    ],
)
async def test_a_token_reaches_only_its_own_work(gateway, kind, method, key):
    assert await status_of(gateway.request(method, f"/v1/objects/{key}", b"{}", bearer=token(kind))) == 403


@pytest.mark.parametrize(
    "bearer", [token(key=b"x" * 32), token(lifetime=-1), "nonsense", "caf\xe9.caf\xe9"], ids=range(4)
)
async def test_a_token_that_is_not_ours_or_has_expired_is_refused(gateway, bearer):
    assert await status_of(gateway.request("GET", "/v1/objects/run.json", bearer=bearer)) == 401


async def test_the_run_chooses_the_model_and_its_settings_not_the_job(gateway):
    gateway.models.models["m"] = lambda _: say("hi")
    await gateway.ask({"messages": [], "model": "dearer", "temperature": 2, "n": 100})
    assert gateway.models.requests == [{"model": "m", "messages": []}]
    assert await status_of(gateway.ask(role="other")) == await status_of(gateway.ask(bearer=token("judge"))) == 403


async def test_requests_and_the_test_servers_replies_fit_openais_own_types(gateway):
    gateway.models.models["m"] = in_turn(bash("ls"))
    conversation = Conversation("system", "user", [BASH], 100)
    for turn in ("1", "2"):
        body = await gateway.ask(conversation.request(), turn)
        ChatCompletion.model_validate_json(body, strict=True)
        for call in conversation.add_reply(body).calls:
            conversation.add_result(call, "")
    sent = gateway.models.requests[-1]
    checked = (adapter := TypeAdapter(CompletionCreateParamsNonStreaming)).validate_python(sent)
    assert json.loads(adapter.dump_json(checked, warnings=False)) == sent
    assert sent["messages"][-1] == {"role": "tool", "tool_call_id": "call_1", "content": "(no output)"}


async def test_a_repeated_request_costs_one_model_call(gateway):
    gateway.models.models["m"] = lambda _: say(str(len(gateway.models.requests)))
    first, repeated, other = [await gateway.ask(identity=identity) for identity in "aab"]
    assert (first == repeated != other, len(gateway.models.requests)) == (True, 2)


async def test_a_passing_fault_is_retried_and_a_lasting_one_is_not(gateway):
    replies = iter([Refusal(429), Refusal(503), say("at last"), Refusal(400)])
    gateway.models.models["m"] = lambda _: next(replies)
    assert b"at last" in await gateway.ask(identity="a")
    assert await status_of(gateway.ask(identity="b")) == 424
    assert len(gateway.models.requests) == 4


async def test_the_key_is_not_echoed_and_follows_no_redirect(gateway):
    with ModelServer() as elsewhere:
        replies = iter([say(f"my key is {KEY}"), Refusal(307, KEY, {"Location": f"{elsewhere.url}/chat/completions"})])
        gateway.models.models["m"] = lambda _: next(replies)
        assert b"my key is [redacted]" in await gateway.ask(identity="a")
        with pytest.raises(GatewayRefusal, match=r"answered 307.*\[redacted\]"):
            await gateway.ask(identity="b")
        assert elsewhere.requests == []


async def test_a_secret_goes_only_to_the_url_that_it_names(gateway):
    gateway.secret["metadata"]["annotations"][SECRET_URL_ANNOTATION] = "http://127.0.0.1:1/v1"
    with pytest.raises(GatewayRefusal, match="annotate --overwrite secret key"):
        await gateway.ask()
    assert gateway.models.requests == []


async def test_the_gateway_vouches_only_for_a_canary_that_listens(gateway):
    with pytest.raises(GatewayUnreachable, match="not listening"):
        await gateway.request("GET", "/v1/canary")
    gateway.canary.listen()
    assert await gateway.request("GET", "/v1/canary")
