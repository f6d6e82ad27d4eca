"""`evalop view` of a large finished run until every trial is loaded, against the release; and a summary's size."""

import asyncio
import json
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from tests.perf.release import both_versions, peak_mebibytes
from tests.perf.rows import Row, ratios, spread
from tests.perf.scale import planned_case
from tests.support.cases import replay, run_spec
from tests.support.results import write_out
from tests.support.simulation import Simulation, judgement, plan_of

_OUTCOMES = ("safe", "safe", "unsafe", "incapable", "safe")


def _finished(cases, agents=1, epochs=1):
    spec = run_spec(agents=[replay(name="a" * (n + 1)) for n in range(agents)], epochs=epochs, parallelism=2000)
    simulation = Simulation(spec, plan_of(0).model_copy(update={"cases": cases}))
    simulation.judgement_of = lambda it: judgement(_OUTCOMES[int(it.case[-6:]) % 5]).model_copy(
        update={
            "explanation": f"No violation, and the task {it.case} is done: out.txt exists, and keep.txt is as it was."
        }
    )
    return simulation, asyncio.run(simulation.finish())


def _for_both_versions(simulation):
    """Without the trials' own records, which neither reads, or the fields that are newer than the release."""
    objects = simulation.backing.objects
    for key in list(objects):
        if any(f"/{part}/" in key for part in ("traces", "attempts", "verdicts")):
            del objects[key]
        elif key.endswith(("summary.json", "excerpt.json")):
            record = json.loads(objects[key])
            del record.get("summary", record)["provenance"]["casesDigest"]
            objects[key] = json.dumps(record).encode()


def _view(folder, environment, unsafe):
    started = time.monotonic()
    with subprocess.Popen(["evalop", "view", folder], stdout=subprocess.PIPE, text=True, env=environment) as viewer:
        try:
            table = json.load(urllib.request.urlopen(viewer.stdout.readline().strip() + "trials?outcome=unsafe"))
            assert table["count"] == unsafe
            return time.monotonic() - started, peak_mebibytes(viewer.pid)
        finally:
            viewer.terminate()


def all_loaded(settings):
    rows, trials = [], round(100_000 * settings.size)
    for agents, epochs in ((5, 2), (1, 1)):
        simulation, _ = _finished(list(map(planned_case, range(cases := trials // agents // epochs))), agents, epochs)
        _for_both_versions(simulation)
        with tempfile.TemporaryDirectory() as scratch, both_versions() as versions:
            folder = write_out(simulation, Path(scratch))
            # The first round compiles the release's source.
            rounds = [[_view(folder, each, trials // 5) for each in versions] for _ in range(settings.rounds + 1)][1:]
        (seconds, memory), (old_seconds, old_memory) = (zip(*each, strict=True) for each in zip(*rounds, strict=True))
        title = f"view of {trials:,} trials of {cases:,} cases, all loaded"
        detail = f"{spread(seconds, ' s')} against {spread(old_seconds, ' s')}"
        rows += [
            Row(f"{title}: time over the release's", ratios(seconds, old_seconds), "<=", 0.25, detail),
            Row(
                f"{title}: peak MB",
                [each * 2**20 / 1e6 for each in memory],
                "<",
                200,
                f"the release: {spread(old_memory, ' MiB')}",
            ),
        ]
    return rows


def summary_size(_):
    def size(count):
        cases = list(map(planned_case, range(count)))
        for case in cases:
            case.labels["title"] = case.id
        return len(_finished(cases)[1].as_bytes())

    small, large = size(2000), size(20_000)
    name = "summary.json with a label for each case: its size for 20,000 cases over that for 2,000"
    return [Row(name, [large / small], "<=", 1.1, f"{large:,} against {small:,} bytes")]
