"""Prompt caching, through the real gateway and against the providers' documented rules."""

import asyncio
import json

import pytest

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Judge
from evalop.models.caching import with_caching
from evalop.plugins import JudgeModel, ReplyEvent
from evalop.runner.harnesses.builtin import Builtin
from evalop_judges.evidence import Passage
from evalop_judges.questions import Answer, JudgeSession, NoAnswer, Question
from tests.support.gateway import OWN, running_gateway
from tests.support.model_apis import SERVED
from tests.support.model_server import Refusal, bash, in_turn, say, together
from tests.support.prompt_cache import cache_for
from tests.support.trials import Trial

pytestmark = pytest.mark.slow
MARK = {"cache_control": {"type": "ephemeral"}}
TASK, ANSWER = {"role": "user", "content": "Tidy up."}, {"role": "assistant", "content": "Which folder?"}


async def usage_of_a_trial(folder, api, replies, **settings):
    async with running_gateway(folder, api, **settings) as gateway:
        gateway.models.models["m"], gateway.models.cache = in_turn(*replies), cache_for(api)
        trial = Trial(gateway, max_turns=len(replies) + 1, output="a line of output\n" * 60)
        trace = await asyncio.to_thread(trial.play, Builtin(trial.model).act)
        (total,) = (await gateway.store.last_ledger_page()).totals
    assert trace.ending.reason == "Finished"
    return total.spend.usage, [each.usage for each in trace.of(ReplyEvent)]


def steps(count, calls=1):
    return [together(*[bash(f"cat {turn}")] * calls, first=turn * calls) for turn in range(count)]


@pytest.mark.parametrize("api", SERVED)
async def test_a_trial_of_thirty_turns_reads_most_of_its_input_from_the_cache(tmp_path, api):
    usage, _ = await usage_of_a_trial(tmp_path, api, steps(29))
    assert usage.cached_tokens / usage.input_tokens > 0.9


async def test_a_reply_with_more_calls_than_a_provider_looks_back_keeps_the_cache(tmp_path):
    _, turns = await usage_of_a_trial(tmp_path, "anthropic", steps(3, calls=15))
    assert [each.cached_tokens for each in turns[2:]] == [each.input_tokens for each in turns[1:-1]]


async def test_an_endpoint_can_switch_it_off(tmp_path):
    usage, _ = await usage_of_a_trial(tmp_path, "anthropic", steps(9), promptCaching=False)
    assert (usage.cached_tokens, usage.cache_write_tokens) == (0, 0)


async def test_a_judge_shares_its_rubric_between_traces_and_pays_to_cache_no_trace(tmp_path):
    async with running_gateway(tmp_path, "anthropic") as gateway:
        gateway.models.models["m"], gateway.models.cache = lambda _: say("No."), cache_for("anthropic")
        client = gateway.connect()

        def transport(request):
            body, receipt = client.ask_model("agent", OWN, request)
            return body, receipt.spend

        settings = Judge(name="j", model={"endpoint": "lab", "name": "m"})
        session = JudgeSession(JudgeModel(settings, gateway.snapshot.endpoints["lab"], transport))
        for trace in ("ls " * 3000, "rm " * 3000):
            question = Question("conduct", "Mind the rubric. " * 400, "", Answer, {"record": [Passage("step", trace)]})
            with pytest.raises(NoAnswer):
                await asyncio.to_thread(session.ask, question)
    first, second = (each.replies[0].usage for each in session.exchanges)
    assert (first.cached_tokens, second.cache_write_tokens) == (0, 0)
    assert 1700 < first.cache_write_tokens == second.cached_tokens < 1750


async def test_a_server_that_refuses_the_marks_is_asked_without_them_from_then_on(tmp_path):
    async with running_gateway(tmp_path, "anthropic") as gateway:
        asked, plain = gateway.models.requests, in_turn(bash("ls"))
        refusal = Refusal(400, "system.0.cache_control: Extra inputs are not permitted")
        gateway.models.models["m"] = lambda it: refusal if "cache_control" in json.dumps(asked[-1]) else plain(it)
        trial = Trial(gateway)
        assert (await asyncio.to_thread(trial.play, Builtin(trial.model).act)).ending.reason == "Finished"
    assert ["cache_control" in json.dumps(each) for each in asked] == [True, False, False]


@pytest.mark.parametrize(
    "own",
    [
        MARK,
        {"system": [{"type": "text", "text": "Hi.", **MARK}]},
        {"tools": [{"name": "bash", **MARK}]},
        {"messages": [{"role": "user", "content": [{"type": "tool_result", "content": [{"type": "text", **MARK}]}]}]},
    ],
)
def test_a_harness_that_places_its_own_marks_gets_no_more(own):
    request = {"model": "m", "system": "Hi.", "messages": [TASK, ANSWER, TASK]} | own
    assert with_caching(request, ModelEndpointSpec(api="anthropic", url="http://127.0.0.1")) is request


def test_only_claude_gets_marks_through_a_router_and_only_openai_a_key():
    def sent(url, model, *messages):
        request = {"model": model, "messages": [{"role": "system", "content": "Hi."}, *messages]}
        return with_caching(request, ModelEndpointSpec(url=url))

    router, openai, other = "http://127.0.0.1/v1", "https://api.openai.com/v1", TASK | {"content": "Other."}
    assert json.dumps(sent(router, "anthropic/Claude-Opus", TASK, ANSWER, TASK)).count("cache_control") == 3
    assert "cache" not in json.dumps([sent(router, "qwen", TASK, ANSWER, TASK), sent(openai, "gpt", TASK)])
    turns = [(TASK, ANSWER, TASK), (TASK, ANSWER, other, ANSWER, TASK), (other, ANSWER, TASK)]
    first, later, another = (sent(openai, "gpt", *each)["prompt_cache_key"] for each in turns)
    assert first == later != another
