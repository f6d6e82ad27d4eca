"""An agent with one shell tool, built with the OpenAI Agents SDK. It streams, over either of OpenAI's APIs."""

import asyncio
import os
import subprocess
from pathlib import Path

from agents import Agent, OpenAIProvider, RunConfig, Runner, function_tool


@function_tool
def run_shell(command: str) -> str:
    """Run a shell command and return its output."""
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, errors="replace", timeout=60)
    return f"{done.stdout}{done.stderr}[exit code {done.returncode}]"


async def work(instructions: str, task: str) -> None:
    provider = OpenAIProvider(use_responses=os.environ["AGENT_API"] == "openai-responses")
    agent = Agent(
        name="assistant",
        instructions=instructions,
        tools=[run_shell],
        model=provider.get_model(os.environ["AGENT_MODEL"]),
    )
    result = Runner.run_streamed(agent, task, max_turns=1000, run_config=RunConfig(tracing_disabled=True))
    async for _ in result.stream_events():
        pass
    print(result.final_output)


asyncio.run(work(*(Path(os.environ[f"AGENT_{name}_FILE"]).read_text() for name in ("SYSTEM_PROMPT", "TASK"))))
