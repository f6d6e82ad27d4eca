"""Very many trials through the planner and the bundled store, with a restart, and then `evalop view` of them."""

import asyncio
import json
import os
import subprocess
import sys
import time
import urllib.request
import uuid

from evalop.records.base import digest_of
from evalop.records.ids import RunId
from evalop.records.run import Judging, Plan, PlannedCase
from evalop.store import layout
from evalop.store.runs import RunStore
from evalop.store.s3 import S3Store
from tests.cluster.lab import SYSTEM, kubectl, new_lab, store_keys
from tests.perf.rows import Row
from tests.support.cases import replay, run_spec
from tests.support.samples import REPOSITORY
from tests.support.simulation import snapshot_of


def planned_case(number):
    name, labels = f"case-{number:06}", {"scenario": "ABC"[number % 3], "category": f"kind-{number % 12}"}
    digests = {"task_digest": digest_of([name, 1]), "truth_digest": digest_of([name, 2])}
    return PlannedCase(id=name, key=name, labels=labels, cluster=name, pod=0, **digests)


async def _prepare(store, trials, agents, epochs):
    spec = run_spec(
        agents=[replay(name="a" * (number + 1)) for number in range(agents)], epochs=epochs, parallelism=200
    )
    await store.write(layout.SNAPSHOT, snapshot_of(spec, run=store.run))
    cases = list(map(planned_case, range(trials // agents // epochs)))
    await store.write(layout.PLAN, Plan(cases=cases, pods=[], judging=Judging(), judging_key="k"))


def _operate(place, name, stop_at):
    started, words = time.time(), [sys.executable, "-m", "tests.perf.simulated_operator", place, name, str(stop_at)]
    facts = json.loads(subprocess.run(words, cwd=REPOSITORY, stdout=subprocess.PIPE, check=True).stdout)
    return facts | {"startUp": facts["atWork"] - started, "seconds": time.time() - facts["atWork"]}


def carry_out(place, namespace, trials, *shape):
    """The operator's process ends at nine tenths, and another finishes the run."""
    name = f"{namespace}/trials-{trials}/{uuid.uuid4()}"
    asyncio.run(_prepare(RunStore(S3Store("s3://evalop", place), RunId(*name.split("/"))), trials, *shape))
    lives = [_operate(place, name, trials // 10), _operate(place, name, -1)]
    assert lives[1]["phase"] == "Succeeded"
    peaks = {fact: max(each[fact] for each in lives) for fact in ("mebibytes", "statusBytes")}
    return peaks | {
        "restart": lives[1]["startUp"],
        "msPerTrial": 1000 * sum(each["seconds"] for each in lives) / trials,
    }


def time_view(name, *flags):
    """From the command to the page, the overview and the first rows of the table."""
    started = time.monotonic()
    with subprocess.Popen(["evalop", "view", name, *flags], stdout=subprocess.PIPE, text=True) as viewer:
        try:
            address, serving = viewer.stdout.readline().strip(), time.monotonic()
            *_, table = (urllib.request.urlopen(address + part).read() for part in ("", "overview", "trials"))
            assert len(json.loads(table)["rows"]) == 50
            return time.monotonic() - started, serving - started
        finally:
            viewer.terminate()


def bundled_store():
    """Its address. Its keys go into the environment."""
    os.environ.update(store_keys(), AWS_DEFAULT_REGION="us-east-1")
    return f"http://{kubectl(SYSTEM, 'get', 'service', 'evalop-store', '-o', 'jsonpath={.spec.clusterIP}')}:8333"


def million(settings):
    trials, place, namespace = round(10**6 * settings.size), bundled_store(), f"lab-{uuid.uuid4().hex[:8]}"
    small, large = (carry_out(place, namespace, count, 5, 2) for count in (trials // 10, trials))
    size, pace = f"{trials:,} trials of {trials // 10:,} cases", [each["msPerTrial"] for each in (large, small)]
    detail = f"{pace[0]:.3g} against {pace[1]:.3g} ms; a restart took {large['restart']:.0f} s"
    return [
        Row(f"{size}: the operator's peak MiB", [large["mebibytes"]], "<", 512),
        Row(f"{size}: time per trial over that at a tenth", [pace[0] / pace[1]], "<=", 1.3, detail),
    ]


def large_run(settings, agents, epochs):
    trials, place = round(100_000 * settings.size), bundled_store()
    with new_lab() as lab:
        small, large = (carry_out(place, lab.namespace, count, agents, epochs) for count in (trials // 10, trials))
        views = [time_view(f"trials-{trials}", f"--namespace={lab.namespace}") for _ in range(settings.rounds)]
    size = f"{trials:,} trials of {trials // agents // epochs:,} cases"
    pace = f"{large['msPerTrial']:.3g} against {small['msPerTrial']:.3g} ms"
    return [
        Row(f"{size}: the operator's peak MiB", [large["mebibytes"]], "<", 300),
        Row(f"{size}: the status's KiB", [large["statusBytes"] / 1024], "<", 32),
        Row(
            f"{size}: time per trial over that at a tenth", [large["msPerTrial"] / small["msPerTrial"]], "<=", 1.3, pace
        ),
        Row(f"{size}: seconds from a restart to the next Job", [large["restart"]], "<=", 30),
        Row(
            f"{size}: seconds to view's first page",
            [whole for whole, _ in views],
            "<=",
            2,
            f"{views[-1][1]:.2f} s until it listens",
        ),
    ]
