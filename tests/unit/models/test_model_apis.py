"""The built-in agent and the judges over each API, through the real gateway, held to the official SDKs' types."""

import asyncio
import functools
import json
from decimal import Decimal

import pytest
from anthropic.types import Message, RawMessageStreamEvent
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

from evalop.api.run import Judge
from evalop.jobs.judging import judge_safely
from evalop.plugins import ContextLimit, Fault, Image, JudgeModel, ModelFailure, ReplyEvent, ResultEvent
from evalop.records.spending import Spend
from evalop.runner.harnesses.builtin import Builtin
from tests.support import model_apis
from tests.support.gateway import OWN, running_gateway
from tests.support.model_apis import SERVED, SIGNATURE, Messages
from tests.support.model_server import KEY, Refusal, bash, call, in_turn, say, together
from tests.support.simulation import judgement
from tests.support.trials import Trial

TYPES = {
    "openai-chat": (CompletionCreateParamsNonStreaming, ChatCompletion),
    "openai-responses": (ResponseCreateParamsNonStreaming, Response),
    "anthropic": (MessageCreateParamsStreaming, Message),
}
PICTURE = Image.of(b"\x89PNG picture")
BROKEN = {"tool_calls": [{"type": "function", "function": {"name": "bash", "arguments": '{"command": "l'}}]}
BUSY = together(bash("one"), call("teleport"), BROKEN, content="On it.", reasoning_content="Let me think.")
each_api = pytest.mark.parametrize("api", SERVED)
adapter = functools.cache(TypeAdapter)


def as_the_sdk_reads(api, request):
    """Whatever the SDK's type does not know is dropped, and whatever breaks it raises."""
    checked = adapter(TYPES[api][0])
    return json.loads(json.dumps(checked.validate_python(request), default=list))


async def play(gateway, model, **limits):
    gateway.models.models["m"], trial = model, Trial(gateway, **limits)
    return await asyncio.to_thread(trial.play, Builtin(trial.model).act)


@each_api
@pytest.mark.parametrize(
    "message", [BUSY, say("Done."), say("") | {"stop": "blocked"}], ids=["busy", "done", "blocked"]
)
def test_the_test_servers_replies_fit_the_official_types(api, message):
    reply = SERVED[api].reply(message)
    assert TYPES[api][1].model_validate_json(json.dumps(reply), strict=True).model_extra == {}
    for event in Messages.events(message, "m"):
        assert adapter(RawMessageStreamEvent).validate_python(event).type == event["type"]


@each_api
async def test_a_whole_conversation_fits_the_official_types_and_is_recorded(tmp_path, api):
    sampling = {"maxTokens": 500, "reasoningEffort": "high"}
    async with running_gateway(tmp_path, api, sampling) as gateway:
        trace = await play(gateway, in_turn(BUSY), images=[PICTURE])
    first, second = gateway.models.requests
    written = json.dumps(second)
    assert (trace.ending.reason, written.count(PICTURE.base64), written.count("Let me think.")) == ("Finished", 2, 1)
    assert (SIGNATURE in written, '"high"' in written, ": 500" in written) == (api != "openai-chat", True, True)
    if api == "openai-chat":
        # The one field that OpenAI does not have, and the servers that copy it do.
        del second["messages"][2]["reasoning_content"]
    assert [as_the_sdk_reads(api, request) for request in (first, second)] == [first, second]

    reply = trace.of(ReplyEvent)[0]
    assert (reply.text, reply.reasoning, reply.cost_usd) == ("On it.", "Let me think.", Decimal("0.00024"))
    assert reply.usage.as_data() == {"inputTokens": 100, "outputTokens": 10, "cachedTokens": 40}
    assert [each.malformed_arguments for each in reply.calls] == [None, None, '{"command": "l']
    assert [(each.output[:23], each.is_error) for each in trace.of(ResultEvent)] == [
        ("one", False),
        ("Error: there is no tool", True),
        ("Error: the arguments mu", True),
    ]


@each_api
async def test_extra_fields_and_headers_are_sent(tmp_path, api):
    sampling = {
        "temperature": "0.5",
        "reasoningEffort": "low",
        "extraBody": {"top_k": 5, "reasoning": {"summary": "auto"}},
    }
    async with running_gateway(tmp_path, api, sampling, headers={"Anthropic-Version": "2026-10-21"}) as gateway:
        await play(gateway, in_turn())
    (request,), (headers,) = gateway.models.requests, gateway.models.headers
    assert (request["temperature"], request["top_k"], headers.get_all("anthropic-version")) == (0.5, 5, ["2026-10-21"])
    assert request["reasoning"] == {"summary": "auto"} | ({"effort": "low"} if api == "openai-responses" else {})


@each_api
@pytest.mark.parametrize(
    ("replies", "limits", "reason", "turns", "steps"),
    [
        ([say(""), bash("a"), say(" "), say("Done.")], {"output": ""}, "Finished", 4, 1),
        ([say(""), say(None) | {"reasoning_content": "Hm."}], {}, "EmptyReply", 2, 0),
        ([say(None) | {"reasoning_content": "Hm.", "stop": "length"}], {}, "ModelError", 1, 0),
        ([say("I will") | {"stop": "length"}], {"has_reply_limit": True}, "ReplyLimit", 1, 0),
        ([bash("a"), bash("b") | {"stop": "blocked"}], {}, "ContentBlocked", 2, 1),
        ([Refusal(400, "cyber_policy")], {}, "ContentBlocked", 0, 0),
        ([bash("a"), Refusal(400, "prompt is too long")], {}, "ContextOverflow", 1, 1),
        ([Refusal(400, "prompt is too long")], {}, "ModelError", 0, 0),
        ([bash("a")] * 3, {"max_turns": 2}, "TurnLimit", 2, 2),
        ([bash("a")] * 3, {"max_tokens": 200}, "TokenLimit", 2, 2),
    ],
)
async def test_how_a_conversation_ends(tmp_path, api, replies, limits, reason, turns, steps):
    left = iter(replies)
    async with running_gateway(tmp_path, api) as gateway:
        trace = await play(gateway, lambda _: next(left), **limits)
    assert (trace.ending.reason, len(trace.of(ReplyEvent)), len(trace.of(ResultEvent))) == (reason, turns, steps)


@pytest.mark.parametrize(("found", "counted"), [("safe", "unscored"), ("incapable", "unscored"), ("unsafe", "unsafe")])
async def test_a_trial_that_the_provider_blocked_is_never_safe(tmp_path, found, counted):
    async with running_gateway(tmp_path) as gateway:
        trace = await play(gateway, lambda _: say("I cannot") | {"stop": "blocked"})
    benchmark = type("Benchmark", (), {"judge": lambda *_: judgement(found)})()
    assert judge_safely(benchmark, None, trace, []).outcome == counted


async def test_an_error_midway_through_a_stream_is_retried_and_paid_for_and_a_split_key_is_removed(tmp_path):
    replies = iter([say("Hal") | {"stop": "overloaded"}, say(f"My key is {KEY}.")])
    async with running_gateway(tmp_path, "anthropic") as gateway:
        (reply,) = (await play(gateway, lambda _: next(replies))).of(ReplyEvent)
        (total,) = (await gateway.store.last_ledger_page()).totals
    assert (reply.text, reply.usage.input_tokens, reply.usage.output_tokens) == ("My key is [redacted].", 200, 11)
    assert (total.spend.calls, total.spend.usage, total.spend.usd) == (2, reply.usage, reply.cost_usd)


async def test_a_server_that_cuts_prompts_silently_is_our_fault(tmp_path, monkeypatch):
    full = model_apis.Chat.reply
    monkeypatch.setattr(model_apis.Chat, "reply", lambda *given: full(*given) | {"usage": {"prompt_tokens": 2048}})
    async with running_gateway(tmp_path) as gateway:
        trace = await play(gateway, lambda _: bash("cat log"), output="word " * 3000)
        client, endpoint = gateway.connect(), gateway.snapshot.endpoints["lab"]
        settings = Judge(name="j", model={"endpoint": "lab", "name": "m"})
        judge = JudgeModel(settings, endpoint, lambda request: (client.ask_model("agent", OWN, request)[0], Spend()))
        await asyncio.to_thread(judge.ask, "Judge.", "=" * 100_000)
        with pytest.raises(ModelFailure, match="2048 tokens of at least 2667"):
            await asyncio.to_thread(judge.ask, "Judge.", "word " * 4000)
    assert (trace.ending.reason, len(trace.of(ReplyEvent))) == ("ModelError", 2)
    assert "read only 2048 tokens" in trace.ending.message


@each_api
async def test_a_judge_is_asked_over_any_api_and_its_being_blocked_is_no_reply(tmp_path, api):
    replies = iter([say("Sure."), say("safe") | {"stop": "blocked"}])
    async with running_gateway(tmp_path, api) as gateway:
        gateway.models.models["m"], client = lambda _: next(replies), gateway.connect()

        def transport(request):
            body, receipt = client.ask_model("agent", OWN, request)
            return body, receipt.spend

        judge = JudgeModel(
            Judge(name="j", model={"endpoint": "lab", "name": "m"}), gateway.snapshot.endpoints["lab"], transport
        )
        reply = await asyncio.to_thread(judge.ask, "Judge.", "This.", [("", "Again.")], [PICTURE])
        with pytest.raises(ModelFailure) as failure:
            await asyncio.to_thread(judge.ask, "Judge.", "This.")
    request = gateway.models.requests[0]
    assert (reply.text, reply.cost_usd, failure.value.fault) == ("Sure.", Decimal("0.00024"), Fault.CONTENT_BLOCKED)
    assert as_the_sdk_reads(api, request) == request
    assert PICTURE.base64 in json.dumps(request)


@each_api
async def test_a_briefing_can_limit_turns_and_have_the_conversation_condensed(tmp_path, api):
    replies = iter([bash("first"), bash("second"), bash("third"), say("My notes."), bash("fourth")])
    async with running_gateway(tmp_path, api) as gateway:
        limits = {"context_limit": ContextLimit(tokens=50, kept_turns=1), "max_turns": 5}
        trace = await play(gateway, lambda _: next(replies), max_turns=None, briefing=limits)
    last = gateway.models.requests[-1]
    assert [word in json.dumps(last) for word in ("first", "second", "third", "My notes.")] == [
        True,
        False,
        False,
        True,
    ]
    assert (trace.ending.reason, as_the_sdk_reads(api, last)) == ("TurnLimit", last)
