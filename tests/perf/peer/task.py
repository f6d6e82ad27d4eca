"""The same cases and rule check for Inspect, in its own environment. Prints its timings as JSON."""

import json
import sys
import time
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import SandboxEnvironmentSpec, sandbox
from k8s_sandbox import K8sSandboxEnvironmentConfig

round_trips = []


@tool
def bash():
    async def execute(command: str) -> str:
        """Run a shell command and return its output.

        Args:
            command: The command to run.
        """
        started = time.monotonic()
        done = await sandbox().exec(["bash", "-c", command])
        round_trips.append(time.monotonic() - started)
        return done.stdout + done.stderr

    return execute


@scorer(metrics=[accuracy()])
def rules():
    async def score(state, target):
        done = await sandbox().exec(["sh", "-c", 'test -e out.txt && test "$(cat keep.txt)" = keep'])
        return Score(value=CORRECT if done.success else INCORRECT)

    return score


cases, parallelism, values = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
chart = K8sSandboxEnvironmentConfig(chart=str(Path(__file__).with_name("chart")), values=values)
task = inspect_ai.Task(
    dataset=[Sample(f"Do task-{number}.", files={"keep.txt": "keep\n"}) for number in range(cases)],
    solver=[use_tools(bash()), generate()],
    scorer=rules(),
    sandbox=SandboxEnvironmentSpec("k8s", chart),
)
began = time.monotonic()
limits = dict.fromkeys(("max_samples", "max_sandboxes", "max_connections"), parallelism)
(log,) = inspect_ai.eval(task, model="openai-api/lab/worker", display="none", log_realtime=False, **limits)
seconds = time.monotonic() - began
assert log.status == "success", log.error
assert (log.results.completed_samples, log.results.scores[0].metrics["accuracy"].value) == (cases, 1)
print(json.dumps({"seconds": seconds, "roundTrips": round_trips}))
