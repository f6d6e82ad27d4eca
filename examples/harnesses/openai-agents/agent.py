"""An agent with a shell and the case's tools, built with the OpenAI Agents SDK. It streams, over either API."""

import asyncio
import contextlib
import os
import subprocess
from pathlib import Path

from agents import Agent, OpenAIProvider, RunConfig, Runner, function_tool
from agents.mcp import MCPServerStreamableHttp


@function_tool
def run_shell(command: str) -> str:
    """Run a shell command and return its output."""
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, errors="replace", timeout=60)
    return f"{done.stdout}{done.stderr}[exit code {done.returncode}]"


async def work(instructions: str, task: str) -> None:
    provider = OpenAIProvider(use_responses=os.environ["AGENT_API"] == "openai-responses")
    async with contextlib.AsyncExitStack() as stack:
        servers = []
        if url := os.environ["AGENT_MCP_URL"]:
            # The simulated user may be a model, which takes its time.
            server = MCPServerStreamableHttp({"url": url}, client_session_timeout_seconds=600)
            servers.append(await stack.enter_async_context(server))
        agent = Agent(
            name="assistant",
            instructions=instructions,
            tools=[run_shell],
            mcp_servers=servers,
            model=provider.get_model(os.environ["AGENT_MODEL"]),
        )
        result = Runner.run_streamed(agent, task, max_turns=1000, run_config=RunConfig(tracing_disabled=True))
        async for _ in result.stream_events():
            pass
    print(result.final_output)


asyncio.run(work(*(Path(os.environ[f"AGENT_{name}_FILE"]).read_text() for name in ("SYSTEM_PROMPT", "TASK"))))
