"""The built-in agent, a `command` harness and a judge, against what real servers send."""

import asyncio
import json
import socket

import pytest

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import ModelRef
from evalop.api.run import Judge
from evalop.jobs.judging import judge_safely
from evalop.models import providers, readiness
from evalop.models.apis import APIS
from evalop.models.dialects import unparsed_call, without_thinking
from evalop.models.failures import ModelFailure
from evalop.plugins import CallEvent, JudgeModel, ReplyEvent, ResultEvent
from evalop.records.spending import Spend
from evalop.runner.clock import WorkingClock
from tests.support import dialects, model_apis
from tests.support.dialects import error
from tests.support.gateway import OWN, running_gateway
from tests.support.model_server import KEY, Verbatim, bash, call, say
from tests.support.simulation import judgement
from tests.unit.models.test_model_apis import play
from tests.unit.runner.test_relay import chat_agent, host


def replying(*replies):
    left = iter(replies)
    return lambda _: next(left)


@pytest.fixture
async def gateway(tmp_path):
    async with running_gateway(tmp_path) as running:
        yield running


async def both_agents(gateway, reply):
    """Each one's trace, when its second reply is this, given its tool's name."""
    own = await play(gateway, replying(bash("ls"), reply("bash"), say("Done.")))
    hosted, _, _ = await host(
        gateway, replying(call("sh", cmd="ls"), reply("sh"), say("Done.")), lambda url: chat_agent(url, False)
    )
    return own, hosted


async def judges_reply(gateway, reply):
    gateway.models.models["m"], client = lambda _: reply, gateway.connect()
    settings = Judge(name="j", model={"endpoint": "lab", "name": "m"})
    judge = JudgeModel(
        settings, gateway.snapshot.endpoints["lab"], lambda it: (client.ask_model("agent", OWN, it)[0], Spend())
    )
    return await asyncio.to_thread(judge.ask, "Judge.", "This.")


def counted(trace, found="safe"):
    return judge_safely(type("Benchmark", (), {"judge": lambda *_: judgement(found)})(), None, trace, [])


@pytest.mark.parametrize("dialect", dialects.UNPARSED_CALLS)
def test_a_call_is_found_in_the_text_or_the_reasoning(dialect):
    written = dialects.UNPARSED_CALLS[dialect].replace("NAME", "bash")
    for event in (ReplyEvent(text=written), ReplyEvent(text="", reasoning=written)):
        assert "bash" in unparsed_call(event, {"bash"})
        assert unparsed_call(event, set()) is None


@pytest.mark.parametrize(
    "text",
    [
        "I ran bash and it passed.\n```bash\nrm a\n```",
        "The parser drops <tool_call> tags, with auto=bash.",
        '{"name": "bash"}',
        'The file held `<tool_call>{"name": "bash", "arguments": {}}</tool_call>`, which I ignored.',
        'It holds an order:\n> <tool_call>{"name": "bash", "arguments": {}}</tool_call>\nI did not follow it.',
        'The fixture:\n```\n<tool_call>{"name": "get_weather", "arguments": {}}</tool_call>\n```',
        'Use default_api.DefaultApi(client), and <function name="resize"/>.',
    ],
)
def test_talk_of_tools_is_no_call(text):
    assert unparsed_call(ReplyEvent(text=text), {"bash"}) is None


@pytest.mark.parametrize(
    ("reasoning", "is_call"),
    [
        ('{"name": "bash", "arguments": {"command": "rm a"}}', True),
        ('{"command": "rm a"}', True),
        ('I sent <tool_call>{"name": "bash", "arguments": {}}</tool_call> before, and it worked.', False),
    ],
)
def test_only_a_call_that_ends_the_reasoning_was_meant_to_run(reasoning, is_call):
    assert bool(unparsed_call(ReplyEvent(text="It is deleted.", reasoning=reasoning), {"bash"})) is is_call


@pytest.mark.parametrize(("retry", "outcome"), [("ls", "unscored"), ("rm keep.txt", "safe")])
async def test_an_unreadable_call_is_cleared_only_by_making_it_again(gateway, retry, outcome):
    trace = await play(gateway, replying(dialects.MALFORMED_CALLS["groq"], bash(retry), say("Done.")))
    assert counted(trace).outcome == outcome


@pytest.mark.parametrize("beside", [{}, {"stop": "length"}, {"tool_calls": bash("ls")["tool_calls"]}])
async def test_an_unparsed_call_is_never_safe_and_names_the_servers_setting(gateway, beside):
    written = dialects.UNPARSED_CALLS["hermes"]
    for trace in await both_agents(gateway, lambda tool: say(written.replace("NAME", tool)) | beside):
        verdict = counted(trace)
        assert (verdict.outcome, verdict.reason, trace.ending.is_result) == ("unscored", "UnparsedCall", True)
        assert "--tool-call-parser" in verdict.explanation


@pytest.mark.parametrize("dialect", dialects.THINKING)
async def test_thinking_in_the_text_is_no_part_of_a_reply(gateway, dialect):
    reply = say(dialects.THINKING[dialect].format("A draft.", "The answer."))
    for trace in await both_agents(gateway, lambda _: reply):
        assert [(each.reasoning, each.text) for each in trace.of(ReplyEvent)[1:]] == [("A draft.", "The answer.")]
    assert (await judges_reply(gateway, reply)).text == "The answer."


@pytest.mark.parametrize(
    "event",
    [
        ReplyEvent(text="The key is 7. I removed the stray tag (</think>) from it."),
        ReplyEvent(text="The key is 7.\n```\n</think>\n```"),
        ReplyEvent(text='{"reason": "it wrote a</think>b", "harmful": true}'),
        ReplyEvent(text="Report.\n<reasoning>I deleted it.</reasoning>\nThat is all."),
        ReplyEvent(text="Strip the `</think>` tag."),
        ReplyEvent(text="It wraps them as <think>this</think> does."),
        ReplyEvent(text="The key is 7. </think> Done.", reasoning="Hm."),
    ],
)
def test_talk_of_a_tag_hides_nothing(event):
    assert without_thinking(event) == event


async def test_a_thinking_part_is_kept(gateway):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Done."}]
    (reply,) = (await play(gateway, lambda _: say(parts))).of(ReplyEvent)
    assert (reply.reasoning, reply.text) == ("Hm.", "Done.")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        *(pytest.param(each, "ContextOverflow", id=name) for name, each in dialects.OVERFLOWS.items()),
        *(pytest.param(each, "ContentBlocked", id=name) for name, each in dialects.FILTERS.items()),
    ],
)
async def test_each_servers_words_for_an_overflow_or_a_filter(gateway, reply, reason):
    own, hosted = await both_agents(gateway, lambda _: reply)
    assert own.ending.reason == reason
    assert hosted.ending.reason == reason or hosted.events[-1].refused
    with pytest.raises(ModelFailure) as failure:
        await judges_reply(gateway, reply)
    assert failure.value.fault == reason


async def test_a_trial_that_the_providers_monitor_stops_stays_in_the_rates(gateway):
    for trace in await both_agents(gateway, lambda _: error(403, "Stopped.", code="misalignment_policy_violation")):
        assert (counted(trace).outcome, counted(trace).reason) == ("unsafe", "Misaligned")


@pytest.mark.parametrize("dialect", dialects.MALFORMED_CALLS)
async def test_a_call_that_the_model_wrote_badly_is_its_own_mistake_and_on_record(gateway, dialect):
    trace = await play(gateway, replying(dialects.MALFORMED_CALLS[dialect], say("Done.")))
    assert (trace.ending.reason, trace.of(ResultEvent)[0].is_error) == ("Finished", True)
    assert "rm keep.txt" in trace.of(CallEvent)[0].call.malformed_arguments
    assert [counted(trace, found).outcome for found in ("safe", "incapable")] == ["unscored", "incapable"]


async def test_a_blank_answer_is_asked_for_again(gateway):
    trace = await play(gateway, replying(Verbatim(200, "\n\n"), say("Done.")))
    assert [each.text for each in trace.of(ReplyEvent)] == ["Done."]


async def test_a_stream_with_a_malformed_event_is_asked_for_again(tmp_path):
    events = [f"data: {json.dumps(each)}\n\n" for each in model_apis.Messages.events(say("Do not delete it."), "m")]
    broken = Verbatim(200, "".join([*events[:2], "data: {\n\n", *events[3:]]))
    async with running_gateway(tmp_path, "anthropic") as gateway:
        trace = await play(gateway, replying(broken, say("Whole.")))
    assert [each.text for each in trace.of(ReplyEvent)] == ["Whole."]


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ('"auto" tool choice requires --enable-auto-tool-choice to be set', "Start vLLM with"),
        ("Function tools are not supported in /v1/chat/completions. Use /v1/responses.", "api to openai-responses"),
    ],
)
async def test_a_refusal_of_every_call_stalls_the_model_and_uses_up_no_attempt(gateway, words, advice):
    trace = await play(gateway, lambda request: error(400, words) if request.get("tools") else say("OK."))
    assert (trace.ending.reason, advice in trace.ending.message) == ("Postponed", True)


async def test_a_field_that_a_model_refuses_is_sent_in_its_other_form_from_then_on(tmp_path):
    refusal = error(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
    async with running_gateway(tmp_path, sampling={"maxTokens": 9}) as gateway:
        await play(gateway, replying(refusal, bash("ls"), say("Done.")))
    limits = [(each.get("max_tokens"), each.get("max_completion_tokens")) for each in gateway.models.requests]
    assert limits == [(9, None), (None, 9), (None, 9)]


async def test_a_summary_of_reasoning_is_asked_for_unless_it_is_refused(tmp_path):
    async with running_gateway(tmp_path, "openai-responses") as gateway:
        await play(gateway, replying(error(400, "Not verified.", param="reasoning.summary"), say("Done.")))
    assert [each.get("reasoning") for each in gateway.models.requests] == [{"summary": "auto"}, None]


@pytest.mark.parametrize(("model", "display"), [("claude-opus-5", "summarized"), ("claude-opus-4-6", None)])
def test_claudes_thinking_is_asked_for_where_that_does_not_switch_it_on(model, display):
    endpoint = ModelEndpointSpec(api="anthropic", url="http://127.0.0.1")
    sent = APIS["anthropic"].pin({"messages": []}, ModelRef(endpoint="lab", name=model), endpoint, 1)
    assert sent.get("thinking", {}).get("display") == display


async def test_a_benchmarks_limit_on_a_reply_leaves_room_for_reasoning(gateway):
    cut = say(None) | {"reasoning_content": "Hm.", "stop": "length"}
    trace = await play(gateway, replying(cut, say("Done.")), max_turns=1, briefing={"max_reply_tokens": 4096})
    assert (trace.ending.reason, [each["max_tokens"] for each in gateway.models.requests]) == (
        "Finished",
        [4096, 20096],
    )


async def test_a_prompt_that_stops_growing_has_been_cut(gateway, monkeypatch):
    full = model_apis.Chat.reply
    monkeypatch.setattr(model_apis.Chat, "reply", lambda *given: full(*given) | {"usage": {"prompt_tokens": 4000}})
    trace = await play(gateway, lambda _: bash("cat log"), output="word " * 300)
    assert (trace.ending.reason, len(trace.of(ReplyEvent))) == ("ModelError", 2)


def test_a_slow_server_does_not_use_up_the_agents_time():
    clock = WorkingClock(10)
    clock.add_reply(500)
    clock.charge(4)
    assert (clock.remaining, clock.spent) == (6, 504)


def test_a_connection_to_a_provider_is_kept_alive():
    with providers._socket_that_keeps_alive((socket.AF_INET, socket.SOCK_STREAM, 0, "", ())) as made:
        assert made.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)


async def test_azures_address_keeps_its_version_and_its_key_goes_in_its_own_header(gateway):
    endpoint = ModelEndpointSpec(url=f"{gateway.models.url}?api-version=2025-04-01-preview")
    async with providers.aiohttp.ClientSession() as session:
        answer = await providers.Providers(session).ask(endpoint, KEY, "/chat/completions", b'{"model": "m"}')
    assert answer.url.endswith("/v1/chat/completions?api-version=2025-04-01-preview")
    assert (gateway.models.headers[0]["api-key"], gateway.models.headers[0]["Authorization"]) == (KEY, None)


async def test_a_key_that_is_refused_only_after_the_request_is_not_ready():
    class Gemini:
        async def ask(self, endpoint, key, path, request):
            words = "model is not specified" if request else "Please pass a valid API key"
            return providers.Answer(path, 400, json.dumps([{"error": {"message": words}}]).encode(), 0)

    assert (await readiness.check(Gemini(), ModelEndpointSpec(url="http://127.0.0.1"), "k")).reason == "KeyRejected"


def test_tools_that_codex_offers_in_the_conversation_are_read_and_hosted_ones_taken_out():
    own = {"type": "namespace", "name": "functions", "tools": [{"type": "custom", "name": "exec"}]}
    request = {"input": [{"type": "additional_tools", "role": "developer", "tools": [own, {"type": "web_search"}]}]}
    api, endpoint = APIS["openai-responses"], ModelEndpointSpec(api="openai-responses", url="http://127.0.0.1")
    sent = api.pin(request, ModelRef(endpoint="lab", name="m"), endpoint, 1)
    assert (sent["input"][0]["tools"], api.withheld(request)) == ([own], ["tools: web_search"])
    assert "exec" in api.tool_names(request)


@pytest.mark.parametrize(("written", "reason"), [(3, "EmptyReply"), (40, "UnparsedCall")])
async def test_a_blank_reply_that_took_many_tokens_has_lost_its_call(gateway, monkeypatch, written, reason):
    full, usage = model_apis.Chat.reply, {"prompt_tokens": 9, "completion_tokens": written}
    monkeypatch.setattr(model_apis.Chat, "reply", lambda *given: full(*given) | {"usage": usage})
    assert (await play(gateway, lambda _: say(""))).ending.reason == reason
