"""Many trials on the real control plane. Only the trials' nodes are simulated: prepare and judge Jobs really run."""

import contextlib
import statistics
import tempfile
import time
from pathlib import Path

from tests.cluster.lab import installed_with, new_lab
from tests.perf.nodes import PLACEMENT, simulated_nodes
from tests.perf.rows import Row, ratios, spread
from tests.perf.timing import alternating, await_quiet, time_bare_jobs, time_run, watching
from tests.support.cases import manifest, playing, replay, write_case
from tests.support.programs import command
from tests.support.samples import REPOSITORY

_CASES = 20
_RUNS = 50
_STARVED_SECONDS = 1200
_LIMITS = 200, 50, 20
"""Of the controller manager's requests a second. The stock one comes last, and so stays."""


@contextlib.contextmanager
def _simulating():
    with new_lab() as lab, tempfile.TemporaryDirectory() as folder:
        for number in range(_CASES):
            write_case(Path(folder), f"task-{number}", **playing("touch out.txt"))
        lab.push("cases", folder)
        stored = time_run(lab, "real", agents=[replay()], dataset="cases", select={"sample": 1})[1].stored()
        trace = {
            key.rpartition("/")[2]: each for key, each in sorted(stored.objects.items()) if key.startswith("traces/")
        }
        with installed_with(sandbox=PLACEMENT), simulated_nodes(trace):
            yield lab
            await_quiet()


def job_rate(settings):
    epochs = max(1, round(100 * settings.size))
    spec, trials = {"agents": [replay()], "dataset": "cases", "epochs": epochs, "parallelism": 200}, epochs * _CASES

    def at(lab, limit):
        command(REPOSITORY / "hack/cluster", "limit-controllers", str(limit))
        own, bare = alternating(
            settings.controller_rounds,
            trials,
            evalop=lambda number: trials / time_run(lab, f"at-{limit}-{number}", **spec)[0],
            bare=lambda _: trials / time_bare_jobs(lab, trials, **PLACEMENT),
        )
        name = f"{trials} trials, controller at {limit} requests a second: rate over bare Jobs'"
        return Row(name, ratios(own, bare), ">=", 0.9, f"{spread(own)} against {spread(bare)} a second")

    with _simulating() as lab:
        return [at(lab, limit) for limit in _LIMITS]


def many_runs(settings):
    """Equal runs that are applied together should end together, and before a large one that was there first."""
    benchmark = {"name": "workspace", "source": {"dataset": "cases"}}
    names = [f"run-{number}" for number in range(max(2, round(_RUNS * settings.size) - 1))]
    runs = [manifest("EvaluationRun", name, benchmark=benchmark, agents=[replay()], parallelism=4) for name in names]
    with _simulating() as lab, watching(lab, "evalrun", ".status.phase", seconds=_STARVED_SECONDS) as changes:
        agents = [replay(name=f"agent-{number}") for number in range(10)]
        large = lab.run("large", agents, dataset="cases", epochs=100, parallelism=200)
        next(each for each in changes if each == ["large", "Running"])
        started, took = time.monotonic(), {}
        lab.apply({"apiVersion": "v1", "kind": "List", "items": runs})
        for name, *phase in changes:
            if name in names and phase == ["Succeeded"]:
                took.setdefault(name, time.monotonic() - started)
            if len(took) == len(names):
                break
        done = large.status["trials"]["done"]
        lab.kubectl("delete", "evalrun", "--all")
    times, load = sorted(took.values()) or [_STARVED_SECONDS], f"{len(names) + 1} runs at once"
    detail = f"first {times[0]:.0f} s, median {statistics.median(times):.0f} s, last {times[-1]:.0f} s"
    unfinished = [len(names) - len(took)]
    return [
        Row(f"{load}: small ones that never ended", unfinished, "<=", 0, f"the large one did {done} trials meanwhile"),
        Row(f"{load}: the slowest small one's time over the quickest's", [times[-1] / times[0]], "<=", 1.5, detail),
    ]
