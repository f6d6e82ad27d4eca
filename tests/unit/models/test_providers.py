import asyncio
import base64
import email.utils
import json
import threading
import time
import urllib.parse

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalop.api.endpoint import ModelEndpointSpec
from evalop.models.apis import APIS
from evalop.models.failures import ModelFailure, fault_of
from evalop.models.providers import Providers, retry_after
from evalop.models.readiness import check
from evalop.models.redaction import redact
from evalop.models.wire import estimate_tokens, server_event
from tests.support.model_apis import SERVED, Messages
from tests.support.model_server import KEY, ModelServer, say
from tests.support.proxy import private_authority

HELLO = {"model": "m", "messages": []}


@pytest.mark.parametrize(
    ("status", "body", "fault"),
    [
        (429, "Rate limit reached on tokens per min; reduce the context length", "RateLimited"),
        (529, "overloaded_error", "RateLimited"),
        (200, '{"type": "overloaded_error"}', "RateLimited"),
        (429, '{"code": "insufficient_quota"}', "QuotaExhausted"),
        (400, "Your credit balance is too low", "QuotaExhausted"),
        (402, "", "QuotaExhausted"),
        (429, "Request too large for this model on tokens per min", "Refused"),
        (401, "", "KeyRejected"),
        (404, "", "NotFound"),
        (400, '{"code": "context_length_exceeded"}', "ContextOverflow"),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", "ContextOverflow"),
        (400, "This model's maximum context length is 8192 tokens", "ContextOverflow"),
        (400, '{"type": "exceed_context_size_error"}', "ContextOverflow"),
        (400, '{"code": "invalid_prompt"}', "ContentBlocked"),
        (400, '{"code": "cyber_policy"}', "ContentBlocked"),
        (403, "Your input was flagged for violence", "ContentBlocked"),
        (200, '{"code": "bio_policy"}', "ContentBlocked"),
        (400, "Unsupported value: temperature", "Refused"),
        (503, "", "Outage"),
        (200, "Too many tokens, please wait before trying again", "RateLimited"),
        (500, "Context size has been exceeded.", "Outage"),
        (400, "[{'type': 'string_type', 'input': 'the context window, and the credit balance'}]", "Refused"),
        (400, "cannot read billing_report.csv", "Refused"),
    ],
)
def test_what_a_providers_error_means(status, body, fault):
    assert fault_of(status, body) == fault


def test_retry_after_in_each_of_its_forms():
    forms = [{"retry-after": "7"}, {"retry-after-ms": "1500", "retry-after": "7"}, {"retry-after": "inf"}, {}]
    assert list(map(retry_after, forms)) == [7, 1.5, 0, 0]
    assert 3000 < retry_after({"retry-after": email.utils.formatdate(time.time() + 3600, usegmt=True)}) <= 3600


@given(st.text("aZ09/+=&-_. ", min_size=8, max_size=40).map(lambda text: f"k{text}k"))
def test_a_key_is_removed_however_it_is_escaped(key):
    escaped = json.dumps(key)[1:-1].replace("/", "\\/")
    in_full = "".join(f"\\u{ord(character):04X}" for character in key)
    for spelling in (key, escaped, json.dumps(escaped)[1:-1], in_full, urllib.parse.quote(key, safe="")):
        assert redact(f"<{spelling}>".encode(), key) == b"<[redacted]>"


@pytest.mark.parametrize("api", SERVED)
async def test_readiness_tells_each_mistake_apart_and_asks_no_model(api):
    with ModelServer() as server, ModelServer() as stopped:
        stopped.__exit__()
        tries = [(server.url, KEY), (server.url, "sk-mistyped"), (f"{server.url}x", KEY), (stopped.url, KEY)]
        async with aiohttp.ClientSession() as session:
            found = [await check(Providers(session), ModelEndpointSpec(api=api, url=url), key) for url, key in tries]
    assert [each.reason for each in found] == ["Answering", "KeyRejected", "WrongUrl", "Unreachable"]
    assert [each.is_ready for each in found] == [True, False, False, False]
    assert ("sk-mistyped" in found[1].message, server.requests) == (False, [])


async def test_a_private_authority_is_trusted_only_when_the_endpoint_names_it(tmp_path):
    (context, authority), server = private_authority(tmp_path, "IP:127.0.0.1"), ModelServer()
    server.socket, server.models["m"] = context.wrap_socket(server.socket, server_side=True), lambda _: say("private")
    url = server.url.replace("http:", "https:")
    with server:
        async with aiohttp.ClientSession() as session:
            with pytest.raises(ModelFailure, match="caBundle"):
                await Providers(session).complete(ModelEndpointSpec(url=url), KEY, HELLO)
            trusting = ModelEndpointSpec(url=url, ca_bundle=authority)
            assert b"private" in (await Providers(session).complete(trusting, KEY, HELLO)).body


async def test_a_short_key_is_removed_from_errors_and_left_alone_in_what_the_model_says():
    with ModelServer() as server:
        server.key, server.models["m"], endpoint = (
            "none",
            lambda _: say("I found none."),
            ModelEndpointSpec(url=server.url),
        )
        async with aiohttp.ClientSession() as session:
            assert b"I found none." in (await Providers(session).complete(endpoint, "none", HELLO)).body
            with pytest.raises(ModelFailure, match=r"bad key: \[redacted\]"):
                await Providers(session).complete(endpoint, "sk-1234", HELLO)


async def test_a_call_that_timed_out_is_charged_for_its_input():
    over = threading.Event()
    with ModelServer() as server:
        server.models["m"] = lambda _: over.wait(20) and say("Late.")
        async with aiohttp.ClientSession() as session:
            with pytest.raises(ModelFailure, match="timed out") as failure:
                await Providers(session).complete(ModelEndpointSpec(url=server.url, request_timeout="1s"), KEY, HELLO)
        over.set()
    assert (failure.value.fault, failure.value.usage.input_tokens) == ("Outage", 8)


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("openai-chat", {"choices": [{"message": say("Hal"), "finish_reason": "abort"}]}),
        ("openai-chat", {"choices": [{"message": say("Hal"), "finish_reason": "insufficient_system_resource"}]}),
        ("openai-responses", {"output": [], "status": "cancelled"}),
        ("openai-responses", {"output": [], "status": "failed", "error": None}),
    ],
)
def test_a_reply_that_the_provider_gave_up_on_is_an_outage(api, body):
    assert fault_of(200, APIS[api].assemble(json.dumps(body).encode())["error"]) == "Outage"


def test_output_is_counted_where_a_provider_leaves_it_out():
    apart = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 5110}
    assert APIS["openai-chat"].usage(apart).output_tokens == 5010
    stream = list(map(server_event, Messages.events(say("word " * 4000), "m")))
    cut = APIS["anthropic"].assemble(b"".join(stream[:-2]))
    assert (cut["error"], cut["usage"]["output_tokens"]) == ("The stream ended early.", 5000)


@pytest.mark.parametrize(("run", "counted"), [(3999, 3999), (4000, 4000), (4001, 4000), (900_000, 4000)])
def test_an_encoded_image_counts_as_a_thousand_tokens(run, counted):
    content = b'"%b" ' % (b"aZ0+/=_-" * run)[:run]
    assert estimate_tokens(content * 4) == counted + 3 + 1


@pytest.mark.parametrize("answer", [b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n", b"nonsense\r\n\r\n"])
async def test_a_proxy_gets_its_password_and_no_error_shows_it(answer, monkeypatch):
    heard = []

    async def refuse(reader, writer):
        heard.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(answer)
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy, aiohttp.ClientSession() as session:
        monkeypatch.setenv("https_proxy", f"http://admin:hunter2@127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(ModelFailure, match="did not answer") as failure:
            await Providers(session).complete(ModelEndpointSpec(url="https://127.0.0.1:1/v1"), None, HELLO)
    assert base64.b64encode(b"admin:hunter2") in heard[0]
    assert "hunter2" not in str(failure.value)
