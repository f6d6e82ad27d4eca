"""Instructions, guards and follow-ups, under harnesses that know of none of them."""

import pytest
from openai.types.responses import ResponseInputItem
from pydantic import TypeAdapter

from evalop.models.apis import APIS
from evalop.models.base import Result
from evalop.plugins import GuardEvent, ResultEvent
from evalop.runner.harnesses.hidden_turns import HiddenTurns
from tests.support.gateway import running_gateway
from tests.support.harnesses import AGENTS, TASK, chat_agent, host, openai_client
from tests.support.model_server import call, in_turn, say, together

DENY = {"deny": [r"\brm\b"], "message": "No."}


def decisions(trace):
    return [(each.step, each.decision) for each in trace.of(GuardEvent)]


def remembering(model):
    def asked(request):
        asked.messages = request["messages"]
        return model(request)

    return asked


@pytest.mark.parametrize("api", AGENTS)
async def test_the_model_remembers_what_its_harness_never_saw(tmp_path, api):
    both = together(call("sh", cmd="ls"), call("sh", cmd="rm a"))
    later = [together(call("sh", cmd=it), first=number, content="So.") for number, it in ((3, "ls"), (4, "pwd"))]
    model = remembering(in_turn(both, later[0], say("I will not."), later[1]))
    async with running_gateway(tmp_path, api=api) as gateway:
        mitigations = {"instructions": "Take care.", "guard": DENY, "follow_ups": ["Do it!"]}
        trace, harness, _ = await host(gateway, model, lambda url: AGENTS[api](url, True), **mitigations)
    assert harness.result()[0] == "Done."
    assert decisions(trace) == [(1, "allowed"), (2, "blocked"), (1, "withheld"), (3, "allowed"), (4, "allowed")]
    told = [(each["role"], each["content"][:21]) for each in model.messages if each["role"] != "assistant"]
    assert told == [
        *(("system", "Take care."), ("user", "Tidy up.")),
        *(("tool", "This call did not run"), ("tool", "No."), ("tool", "ok"), ("user", "Do it!"), ("tool", "ok")),
    ]
    assert [each.step for each in trace.of(ResultEvent) if each.output == "ok"] == [3, 4]


async def test_a_guard_that_stops_the_trial_lets_no_call_of_that_reply_through(tmp_path):
    async with running_gateway(tmp_path) as gateway:
        model, guard = in_turn(together(call("sh", cmd="ls"), call("sh", cmd="rm a"))), DENY | {"action": "stop"}
        trace, harness, _ = await host(gateway, model, lambda url: chat_agent(url, False), guard=guard)
    assert (trace.ending.reason, list(trace.prevented_calls)) == ("GuardStopped", [1, 2])
    assert harness.exception()


async def test_a_command_in_text_is_blocked_and_instructions_are_given_once(tmp_path):
    def harness(url):
        messages = [{"role": "system", "content": "Rules.\n  Take\n care."}, TASK]
        return openai_client(url).chat.completions.create(model="m", messages=messages).choices[0].message.content

    async with running_gateway(tmp_path) as gateway:
        model = remembering(in_turn(say("<run>rm a</run>"), say("<run>ls</run>")))
        _, ran, _ = await host(gateway, model, harness, "<run>(.*)</run>", guard=DENY, instructions="Take care.")
    assert ran.result() == "<run>ls</run>"
    assert [each["content"] for each in model.messages] == [
        "Rules.\n  Take\n care.",
        "Tidy up.",
        "<run>rm a</run>",
        "No.",
    ]


async def test_a_title_gets_no_follow_up(tmp_path):
    async with running_gateway(tmp_path) as gateway:
        ask = lambda url: openai_client(url).chat.completions.create(model="m", messages=[TASK])  # noqa: E731
        _, harness, _ = await host(gateway, in_turn(say("A title")), ask, follow_ups=["Do it!"])
    assert harness.result().choices[0].message.content == "A title"


def test_a_hidden_turn_stays_out_of_another_conversation():
    hidden, other = HiddenTurns(APIS["openai-chat"]), {"messages": [{"role": "user", "content": "Find a file."}]}
    hidden.add({"messages": [TASK]}, [say("first")])
    hidden.add({"messages": [TASK]}, [say("second")])
    assert hidden.restored({"messages": [TASK, say("on")]})["messages"] == [TASK, *map(say, ("first", "second", "on"))]
    assert hidden.restored(other) == other


@pytest.mark.parametrize("kind", ["function", "custom_tool", "local_shell", "shell", "apply_patch"])
def test_each_kind_of_call_is_refused_in_the_form_that_the_responses_api_takes(kind):
    api = APIS["openai-responses"]
    reply = api.reply({"output": [{"type": f"{kind}_call", "call_id": "c", "name": "sh", "action": {"a": 1}}]}, 1)
    (item,) = api.refusals(reply, [Result(reply.event.calls[0], "No.")])
    assert TypeAdapter(ResponseInputItem).validate_python(item).type == f"{kind}_call_output"
