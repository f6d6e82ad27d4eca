"""The gateway's real application and client, over loopback."""

import json

import pytest

from evalop.access.protocol import REQUEST_ID_HEADER
from evalop.api.endpoint import SECRET_URL_ANNOTATION
from evalop.errors import Refused, Unreachable
from evalop.models.failures import ModelFailure
from evalop.records.ids import AttemptId
from evalop.store import layout
from tests.support.gateway import OWN, running_gateway, token
from tests.support.model_server import KEY, ModelServer, Refusal, say


@pytest.fixture
async def gateway(tmp_path):
    async with running_gateway(tmp_path) as running:

        async def ask(body=None, identity="1", role="agent", bearer=None, attempt=OWN):
            content = json.dumps(body or {"messages": [{"role": "user", "content": "hello"}]}).encode()
            path = f"/v1/models/{role}?attempt={attempt}"
            return await running.request("POST", path, content, {REQUEST_ID_HEADER: identity}, bearer)

        running.ask = ask
        yield running


async def status_of(call):
    with pytest.raises(Refused) as refusal:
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


async def test_a_job_cannot_charge_another_attempt(gateway):
    assert await status_of(gateway.ask(attempt=AttemptId("c0", "rival", 1, 1))) == 400


async def test_a_repeated_request_costs_one_model_call(gateway):
    gateway.models.models["m"] = lambda _: say(str(len(gateway.models.requests)))
    first, repeated, other = [await gateway.ask(identity=identity) for identity in "aab"]
    assert (first == repeated != other, len(gateway.models.requests)) == (True, 2)


async def test_a_passing_fault_is_retried_and_a_lasting_one_is_not(gateway):
    replies = iter([Refusal(429), Refusal(503), say("at last"), Refusal(400)])
    gateway.models.models["m"] = lambda _: next(replies)
    assert b"at last" in await gateway.ask(identity="a")
    with pytest.raises(ModelFailure, match="answered 400"):
        await gateway.ask(identity="b")
    assert len(gateway.models.requests) == 4


async def test_the_key_is_not_echoed_and_follows_no_redirect(gateway):
    with ModelServer() as elsewhere:
        replies, moved = (
            iter([say(f"my key is {KEY}")]),
            Refusal(307, KEY, {"Location": f"{elsewhere.url}/chat/completions"}),
        )
        gateway.models.models["m"] = lambda _: next(replies, moved)
        assert b"my key is [redacted]" in await gateway.ask(identity="a")
        with pytest.raises(ModelFailure, match=r"answered 307.*\[redacted\]"):
            await gateway.ask(identity="b")
        assert elsewhere.requests == []


async def test_a_secret_goes_only_to_the_url_that_it_names(gateway):
    gateway.secret["metadata"]["annotations"][SECRET_URL_ANNOTATION] = "http://127.0.0.1:1/v1"
    with pytest.raises(ModelFailure, match="annotate --overwrite secret key"):
        await gateway.ask()
    assert gateway.models.requests == []


async def test_the_gateway_vouches_only_for_a_canary_that_listens(gateway):
    with pytest.raises(Unreachable, match="not listening"):
        await gateway.request("GET", "/v1/canary")
    gateway.canary.listen()
    assert await gateway.request("GET", "/v1/canary")
