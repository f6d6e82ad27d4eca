"""A case's tools over MCP, with the official SDK as the client."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from mcp import Client

from evalop.models.apis import APIS
from evalop.plugins import CallEvent, ReplyEvent, ToolCall
from evalop.runner.harnesses.loopback import Loopback
from evalop.runner.harnesses.tool_server import ToolServer
from evalop.runner.harnesses.transcript import Transcript
from evalop.runner.runtime import SandboxPort
from tests.support.trials import Trial


def serve(use, *, shared=("bash",), asked=(), mode="auto"):
    gateway = SimpleNamespace(
        snapshot=SimpleNamespace(endpoints={"lab": SimpleNamespace(api="anthropic")}), connect=dict
    )
    trial = Trial(gateway, briefing={"shared_tools": shared})
    transcript = Transcript(trial.session, APIS["anthropic"], None)
    transcript.take_reply(ReplyEvent(text="", calls=list(asked)))
    server = ToolServer("tools", trial.session, transcript)

    async def client(url):
        async with Client(f"{url}/mcp", mode=mode) as connected:
            return await use(connected)

    with ThreadPoolExecutor(1) as thread, contextlib.closing(Loopback(SandboxPort.on_loopback())) as loopback:
        running = thread.submit(asyncio.run, client(loopback.url))
        while not running.done():
            if exchange := loopback.next_request(0.005):
                with contextlib.closing(exchange.peer):
                    server.serve(exchange)
    return running.result(), [(each.step, each.call.name) for each in trial.events if isinstance(each, CallEvent)]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_call_is_one_step_whether_or_not_the_model_asked_for_it(mode):
    async def use(client):
        results = [await client.call_tool("bash", {"command": text}) for text in ("asked", "asked", "own")]
        return [tool.name for tool in (await client.list_tools()).tools], [each.content[0].text for each in results]

    asked = [ToolCall(id="a", name="mcp__tools__bash", arguments={"command": "asked"})]
    seen, calls = serve(use, asked=asked, mode=mode)
    assert (seen, calls) == ((["bash"], ["asked", "asked", "own"]), [(1, "mcp__tools__bash"), (2, "bash"), (3, "bash")])


def test_a_tool_that_is_not_shared_cannot_be_reached():
    result, calls = serve(lambda client: client.call_tool("bash", {"command": "ls"}), shared=("other",))
    assert (result.is_error, calls) == (True, [])


def test_a_fault_of_ours_ends_the_attempt_and_is_not_the_tools_answer():
    with pytest.raises(KeyError, match="command"):
        serve(lambda client: client.call_tool("bash", {}))
