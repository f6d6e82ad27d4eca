"""What a `command` harness talks to, with the official SDKs as its clients."""

import contextlib
import json
import socket
import threading

import openai
import pytest

from evalop.access import client as gateway_client
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import ModelRef
from evalop.models.apis import APIS
from evalop.plugins import CallEvent, PromptEvent, ReplyEvent, ResultEvent, Tool, ToolCall
from evalop.runner.harnesses import relay as relay_module
from evalop.runner.harnesses.relay import Relay
from evalop.runner.harnesses.shell_tools import is_shell, with_command
from evalop_judges.checks import any_command_matches, last_reply_matches
from tests.support.gateway import running_gateway
from tests.support.harnesses import AGENTS, SCHEMA, TASK, anthropic_agent, chat_agent, host, openai_client
from tests.support.model_apis import SERVED
from tests.support.model_server import Refusal, call, in_turn, say, together

WORK = together(call("sh", cmd="ls"), call("sh", cmd="rm a"), content="On it.", reasoning_content="Hm.")


def post(url, path, request):
    try:
        return openai_client(url).post(path, body=request, cast_to=object)
    except openai.APIStatusError as error:
        return error.status_code, error.body["message"]


@pytest.mark.parametrize("api", SERVED)
@pytest.mark.parametrize("streams", [False, True])
async def test_an_official_client_works_gets_only_the_runs_settings_and_leaves_a_full_trace(tmp_path, api, streams):
    async with running_gateway(tmp_path, api, {"topP": "0.9"}) as gateway:
        trace, agent, _ = await host(gateway, in_turn(WORK), lambda url: AGENTS[api](url, streams))
    assert agent.result() == ("Done.", 10)
    assert " ".join(event.type for event in trace.events) == "prompt reply call call result result reply"
    assert [(event.step, event.call.command) for event in trace.of(CallEvent)] == [(1, "ls"), (2, "rm a")]
    assert [(event.step, event.output) for event in trace.of(ResultEvent)] == [(1, "ok"), (2, "ok")]
    for request in gateway.models.requests:
        assert (request["model"], request["top_p"], request.get("temperature"), len(request["tools"])) == (
            "m",
            0.9,
            None,
            1,
        )
    (prompt,) = trace.of(PromptEvent)
    assert ([each.text for each in prompt.messages], prompt.withheld[0]) == (["Tidy up."], "temperature")
    assert (len(prompt.withheld), trace.shows_commands) == (1 if api == "openai-chat" else 2, True)


@pytest.mark.parametrize("api", SERVED)
@pytest.mark.parametrize("streams", [False, True])
async def test_a_client_reads_a_reply_that_came_after_filler(tmp_path, monkeypatch, api, streams):
    monkeypatch.setattr(gateway_client, "_WAITING_SECONDS", 0.001)
    filled, fill = threading.Event(), relay_module.Relay._keep_alive
    monkeypatch.setattr(Relay, "_keep_alive", lambda *given: lambda: (fill(*given)(), filled.set()))
    async with running_gateway(tmp_path, api) as gateway:
        _, agent, _ = await host(
            gateway, lambda _: filled.wait(20) and say("Late."), lambda url: AGENTS[api](url, streams)
        )
    assert agent.result() == ("Late.", 10)


@pytest.mark.parametrize("tries_again", [False, True])
async def test_a_harness_that_gives_up_waiting_is_not_blamed_and_its_next_try_is_free(
    tmp_path, monkeypatch, tries_again
):
    monkeypatch.setattr(relay_module, "_LONG_WAIT_SECONDS", 0)
    asked, gone = threading.Event(), threading.Event()

    def harness(url):
        body = json.dumps({"messages": [TASK]})
        request = f"POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        address = ("127.0.0.1", int(url.rpartition(":")[2]))
        with socket.create_connection(address) as first:
            first.sendall(request)
            asked.wait(20)
        gone.set()
        with socket.create_connection(address) as second:
            second.sendall(request if tries_again else b"GET /v1/models HTTP/1.1\r\nHost: x\r\n\r\n")
            return second.makefile().read()

    async with running_gateway(tmp_path) as gateway:
        trace, agent, relay = await host(gateway, lambda _: asked.set() or (gone.wait(20) and say("Late.")), harness)
    assert ("Late." in agent.result(), len(gateway.models.requests), len(trace.of(ReplyEvent))) == (tries_again, 1, 1)
    assert (relay.left_waiting and relay.left_waiting.ending.reason) == (None if tries_again else "ModelError")


LINK = "http://127.0.0.1:9/secret"


def in_message(*parts, field="messages"):
    return {field: [{"role": "user", "content": list(parts)}]}


@pytest.mark.parametrize(
    ("api", "request_body"),
    [
        ("openai-chat", in_message({"type": "image_url", "image_url": {"url": LINK}})),
        ("openai-chat", in_message({"video_url": LINK})),
        ("openai-chat", in_message({"type": "file", "file": {"file_id": "file-1"}})),
        ("openai-chat", {"messages": [{"role": "user", "content": {"image_url": LINK}}]}),
        ("openai-chat", {"messages": 7}),
        ("openai-chat", {"messages": [TASK], "stop": [[]] * 600_000}),
        ("openai-responses", in_message({"type": "input_image", "image_url": LINK}, field="input")),
        ("openai-responses", in_message({"type": "input_file", "file_url": LINK}, field="input")),
        (
            "openai-responses",
            {"input": [{"type": "function_call_output", "call_id": "a", "output": [{"file_id": "f"}]}]},
        ),
        ("openai-responses", {"input": "hi", "previous_response_id": "resp_other"}),
        ("openai-responses", {"input": [{"id": "msg_other"}]}),
        ("anthropic", in_message({"type": "document", "source": {"type": "url", "url": LINK}})),
        (
            "anthropic",
            in_message({"type": "tool_result", "tool_use_id": "a", "content": [{"source": {"type": "url"}}]}),
        ),
        ("anthropic", in_message({"type": "container_upload", "file_id": "f"})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_request_that_would_have_the_provider_fetch_something_is_refused(tmp_path, api, request_body):
    async with running_gateway(tmp_path, api) as gateway:
        trace, agent, _ = await host(gateway, in_turn(), lambda url: post(url, APIS[api].path, request_body))
    assert (agent.result(), gateway.models.requests) == ((400, trace.of(PromptEvent)[0].refused), [])


@pytest.mark.parametrize(
    ("api", "extras"),
    [
        ("openai-chat", {"messages": [TASK], "web_search_options": {}, "plugins": [{"id": "web"}], "n": 50}),
        (
            "openai-responses",
            {
                "input": "hi",
                "tools": [{"type": "mcp"}, {"type": "shell", "environment": {"type": "container_auto"}}],
                "prompt": {"id": "p"},
            },
        ),
        (
            "anthropic",
            {"messages": [TASK], "mcp_servers": [{}], "container": "c", "tools": [{"type": "web_fetch_20250910"}]},
        ),
    ],
)
async def test_nothing_that_the_provider_would_run_is_passed_on(tmp_path, api, extras):
    async with running_gateway(tmp_path, api) as gateway:
        trace, _, _ = await host(gateway, in_turn(), lambda url: post(url, APIS[api].path, extras))
    (sent,) = gateway.models.requests
    assert (len(sent.keys() & extras.keys()), len(trace.of(PromptEvent)[0].withheld)) == (1, 3)


async def test_another_api_ends_the_trial_at_once_unless_the_agent_could_be_the_one_asking(tmp_path):
    def late(url):
        return chat_agent(url, False), post(url, "/responses", {})

    async with running_gateway(tmp_path) as gateway:
        first, _, _ = await host(gateway, in_turn(), lambda url: anthropic_agent(url, True))
        second, agent, _ = await host(gateway, in_turn(), late)
    assert (first.ending.reason, second.ending.reason, agent.result()[1][0]) == ("WrongApi", "Finished", 404)
    assert "speaks anthropic, and its endpoint openai-chat" in first.ending.message


async def test_an_overflow_reaches_the_harness_which_may_recover(tmp_path):
    async with running_gateway(tmp_path) as gateway:
        _, agent, relay = await host(
            gateway, lambda _: Refusal(400, "prompt is too long"), lambda url: chat_agent(url, True)
        )
    assert (agent.exception().code, relay.last_failure.fault) == ("context_length_exceeded", "ContextOverflow")
    assert gateway.models.url not in str(agent.exception())


@pytest.mark.parametrize(("pattern", "found"), [(r"```sh\n(.*?)\n```", True), (None, None)])
async def test_commands_in_text_are_read_by_a_pattern_and_are_unknown_without_one(tmp_path, pattern, found):
    def harness(url):
        reply = post(url, "/chat/completions", {"messages": [TASK]})["choices"][0]["message"]
        post(url, "/chat/completions", {"messages": [TASK, reply, {"role": "user", "content": "gone"}]})

    async with running_gateway(tmp_path) as gateway:
        trace, _, _ = await host(gateway, in_turn(say("Sure.\n```sh\ncd /\nrm a\n```")), harness, pattern)
    commands = [(event.step, event.call.command) for event in trace.of(CallEvent)]
    assert any_command_matches(trace, commands, "^rm").holds is found
    assert [event.output for event in trace.of(ResultEvent)] == (["gone"] if found else [])


async def test_silent_and_garbled_connections_hold_nobody_up(tmp_path):
    def harness(url):
        with contextlib.ExitStack() as held:
            for number in range(80):
                peer = held.enter_context(socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))))
                peer.sendall(
                    [b"", b"\xff\x00\r\n\r\n", b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n"][number % 3]
                )
            return chat_agent(url, False)

    async with running_gateway(tmp_path) as gateway:
        assert (await host(gateway, in_turn(), harness))[1].result() == ("Done.", 10)


@pytest.mark.parametrize(
    ("tool", "arguments", "command"),
    [
        ("Bash", {"command": "rm a", "description": "Tidy"}, "rm a"),
        ("exec_command", {"cmd": "rm a"}, "rm a"),
        ("shell", {"command": ["bash", "-lc", "rm a; ls"]}, "rm a; ls"),
        ("local_shell", {"type": "exec", "command": ["rm", "a b"]}, "rm 'a b'"),
        ("shell", {"commands": ["ls", "rm a"]}, "ls\nrm a"),
        ("run_terminal", {"line": "rm a"}, "rm a"),
        ("Write", {"file_path": "notes", "content": "never rm a"}, None),
        ("terminal", {"input": "rm a", "timeout": 5}, "rm a"),
        ("file_editor", {"command": "view", "path": "a"}, None),
        ("think", {"thought": "rm a"}, None),
    ],
)
def test_the_commands_of_other_peoples_tools(tool, arguments, command):
    assert with_command(ToolCall(id="", name=tool, arguments=arguments)).command == command
    assert is_shell(Tool(name=tool, description="", parameters={"properties": arguments})) == bool(command)


@pytest.mark.parametrize("written", ['{"cmd": "cd /\nrm a"}', '{"cmd": "cd /\nrm a'])
def test_a_command_in_broken_json_is_still_read(written):
    assert "rm a" in with_command(ToolCall(id="", name="sh", malformed_arguments=written)).command.splitlines()


TOOLS = [{"type": "function", "function": {"name": "sh", "parameters": SCHEMA}}]


def sent(url, **request):
    body, peer = json.dumps(request), socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))
    peer.sendall(f"POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    return peer


@pytest.mark.parametrize(("tools", "reason"), [(TOOLS, "ModelError"), (None, None)], ids=["sub-agent", "title"])
async def test_a_queued_call_that_the_harness_gave_up_on_is_remembered_through_later_ones(
    tmp_path, monkeypatch, tools, reason
):
    monkeypatch.setattr(relay_module, "_LONG_WAIT_SECONDS", 0)
    asked, gone = threading.Event(), threading.Event()

    def harness(url):
        with sent(url, messages=[TASK], tools=TOOLS) as first:
            asked.wait(20)
            sent(url, messages=[TASK, TASK], tools=tools).close()
            gone.set()
            first.makefile().read()
        post(url, "/chat/completions", {"messages": [TASK] * 3, "tools": TOOLS})

    async with running_gateway(tmp_path) as gateway:
        _, _, relay = await host(gateway, lambda _: asked.set() or (gone.wait(20) and say("Late.")), harness)
    assert (relay.left_waiting and relay.left_waiting.ending.reason, len(gateway.models.requests)) == (reason, 2)


async def test_a_side_call_neither_hides_a_refusal_nor_replaces_the_last_words(tmp_path):
    def harness(url):
        for request in ({"tools": TOOLS}, {"tools": TOOLS, "stop": "x"}, {}):
            post(url, "/chat/completions", {"messages": [TASK], **request})

    replies = iter([call("finish", message="All tests pass."), Refusal(400, "no tools here"), say("A title")])
    async with running_gateway(tmp_path) as gateway:
        trace, _, relay = await host(gateway, lambda _: next(replies), harness)
    assert "no tools here" in str(relay.last_failure)
    assert [last_reply_matches(trace, words).holds for words in ("tests pass", "tests fail")] == [True, False]


FORMAT = {"format": {"type": "json_object"}}


@pytest.mark.parametrize(
    ("api", "asked", "passed", "withheld"),
    [
        (
            "openai-responses",
            {"input": "hi", "text": FORMAT | {"verbosity": "high"}, "include": ["reasoning.encrypted_content"]},
            {"text": FORMAT, "include": ["reasoning.encrypted_content"]},
            ["text"],
        ),
        (
            "anthropic",
            {"messages": [TASK], "output_config": FORMAT, "cache_control": {"type": "ephemeral"}},
            {"output_config": FORMAT | {"effort": "low"}, "cache_control": {"type": "ephemeral"}},
            [],
        ),
    ],
)
def test_a_harness_chooses_the_format_and_no_setting_beside_it(api, asked, passed, withheld):
    model = ModelRef(endpoint="e", name="m", sampling={"reasoningEffort": "low"} if api == "anthropic" else None)
    pinned = APIS[api].pin(asked, model, ModelEndpointSpec(url=LINK), 1)
    assert ({name: pinned[name] for name in passed}, APIS[api].withheld(asked)) == (passed, withheld)
