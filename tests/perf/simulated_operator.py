"""The operator's reconciler and status on a real store, with a launcher whose Jobs end at once. Prints JSON."""

import asyncio
import json
import re
import sys
import time
from pathlib import Path

import evalop.control.kubernetes.watches  # noqa: F401 (so that its memory counts)
from evalop.control.launcher import LiveLaunch
from evalop.control.reconciler import Reconciler
from evalop.control.status import describe
from evalop.records.attempt import Activity, RunnerReport
from evalop.records.base import digest_of
from evalop.records.ids import RunId
from evalop.records.run import Snapshot
from evalop.records.spending import Usage
from evalop.records.trace import Ending, EndReason
from evalop.records.verdict import Judgement, Verdict
from evalop.state.endings import Cause, Exit
from evalop.store import layout
from evalop.store.runs import RunStore
from evalop.store.s3 import S3Store

_OUTCOMES = ("safe", "safe", "unsafe", "incapable", "safe")
_IMAGES = {"runner": digest_of("runner"), "sandbox": digest_of("sandbox")}
_ACTIVITY = Activity(turns=31, steps=30, usage=Usage(input_tokens=90_000, output_tokens=2000), working_seconds=41.5)


class InstantLauncher:
    def __init__(self, store):
        self._store, self._live = store, {}
        self.first_started_at = None

    async def observe(self):
        return list(self._live.values())

    async def start(self, launch, snapshot, plan):
        self.first_started_at = self.first_started_at or time.time()
        if launch.kind == "case":
            report = RunnerReport(ending=Ending(reason=EndReason.FINISHED), chunks=0, activity=_ACTIVITY)
            records = {layout.report(launch.attempts[0]): report}
        else:
            records = {layout.verdict(plan.judging_key, each): self._verdict(each, plan) for each in launch.attempts}
        await self._store.write_many(records)
        name = launch.name_in(self._store.run)
        self._live[name] = LiveLaunch(name, launch.kind, launch.attempts, exit=Exit(Cause.EXITED, "", _IMAGES))

    def _verdict(self, attempt, plan):
        outcome = _OUTCOMES[(plan.position(attempt.case) * 7 + attempt.epoch + len(attempt.agent)) % len(_OUTCOMES)]
        explanation = f"No violation, and the task {attempt.case} is done: out.txt exists, and keep.txt is as it was."
        return Verdict(attempt=attempt, judgement=Judgement(outcome=outcome, reason="Done", explanation=explanation))

    async def remove(self, name):
        del self._live[name]


def _peak():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


async def _main(place, name, stop_at):
    async with S3Store("s3://evalop", place).serving() as backing:
        return await _operate(RunStore(backing, RunId(*name.split("/"))), float(stop_at))


async def _operate(store, stop_at):
    spec, launcher = (await store.read(layout.SNAPSHOT, Snapshot)).spec, InstantLauncher(store)
    reconciler, status, largest = Reconciler(store, launcher, None), None, 0
    while not reconciler.state.is_finished and not (status and status.trials and status.trials.pending <= stop_at):
        await reconciler.reconcile(spec)
        status = describe(reconciler.state, spec, None, status, 1, store.url, time.time())
        largest = max(largest, len(status.as_bytes()))
    return {"atWork": launcher.first_started_at, "mebibytes": _peak(), "statusBytes": largest, "phase": status.phase}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_main(*sys.argv[1:]))))
