"""A launcher whose launches do at once, and in this process, whatever a test tells them to."""

from dataclasses import replace

from evalop.access.reports import ModelReport
from evalop.control.launcher import LiveLaunch
from evalop.control.reconciler import Reconciler
from evalop.errors import StoreError
from evalop.records.attempt import Activity, RunnerReport
from evalop.records.ids import RunId
from evalop.records.run import Judging, Plan, PlannedCase, Snapshot
from evalop.records.spending import Usage
from evalop.records.summary import Summary
from evalop.records.trace import Ending, EndReason, StartEvent, TraceChunk
from evalop.records.verdict import Judgement, Outcome, Verdict
from evalop.state.endings import Cause, Exit
from evalop.store import layout
from evalop.store.runs import RunStore

RUN = RunId("lab", "run", "0000")


def planned(name, cluster=None, **labels):
    return PlannedCase(
        id=name, key=name, labels=labels, cluster=cluster or name, task_digest="", truth_digest="", pod=0
    )


def plan_of(cases, **judging):
    return Plan(
        cases=[planned(f"c{index}") for index in range(cases)], pods=[], judging=Judging(**judging), judging_key="k"
    )


def snapshot_of(spec, **fields):
    return Snapshot(
        **{
            "run": RUN,
            "evalop_version": "0",
            "started_at": "2026-01-01T00:00:00Z",
            "spec": spec,
            "endpoints": {},
            "image": "evalop",
            **fields,
        }
    )


def judgement(outcome, **fields):
    return Judgement(outcome=Outcome(outcome), reason="Test", explanation="", **fields)


class MemoryStore:
    url = "memory:///"

    def __init__(self):
        self.objects = {}
        self.loses_next_answer = False

    async def get(self, key):
        return self.objects.get(key)

    async def put(self, key, content):
        self.objects[key] = content
        if self.loses_next_answer:
            self.loses_next_answer = False
            raise StoreError("written, but the answer was lost")

    async def delete(self, key):
        self.objects.pop(key, None)

    async def keys(self, prefix):
        return sorted(key for key in self.objects if key.startswith(prefix))

    async def folders(self, prefix):
        return sorted({key.removeprefix(prefix).split("/")[0] for key in await self.keys(prefix)})


class Simulation:
    def __init__(self, spec, plan, earlier=None):
        self.run = RunId("lab", "run", f"{int(earlier.run.uid) + 1}") if earlier else RUN
        self.origin = earlier and earlier.run
        self.trace_version = None
        self.spec = spec
        self.plan = plan
        self.backing = earlier.backing if earlier else MemoryStore()
        self.store = RunStore(self.backing, self.run)
        self.live = {}
        self.stopped = set()
        self.is_in_outage = False
        self.faults, self.queues = [], []
        self.endpoints = {"lab": {"url": "http://127.0.0.1/v1"}}
        self.executed = []
        self.outcome_of = lambda attempt: "safe"
        self.judgement_of = lambda attempt: judgement(self.outcome_of(attempt))
        self.now = 0
        self.restart_operator()

    def restart_operator(self):
        # A stopped Job is already deleted, and only the old operator remembered it.
        self.live = {name: launch for name, launch in self.live.items() if name not in self.stopped}

        async def take_snapshot(spec):
            return snapshot_of(spec, run=self.run, origin=self.origin, endpoints=self.endpoints)

        self.reconciler = Reconciler(self.store, self, take_snapshot, lambda: self.now)

    @property
    def state(self):
        return self.reconciler.state

    async def observe(self):
        return list(self.live.values())

    async def start(self, launch, snapshot, plan):
        self.live.setdefault(repr(launch), LiveLaunch(repr(launch), launch.kind, launch.attempts))

    async def stop(self, name):
        self.stopped.add(name)
        self.end(self.live[name], Cause.DISRUPTED)

    async def remove(self, name):
        del self.live[name]

    def running(self, kind=None):
        return [launch for launch in self.live.values() if not launch.exit and kind in (None, launch.kind)]

    def end(self, launch, cause=Cause.EXITED):
        self.live[launch.name] = replace(launch, exit=Exit(cause, "simulated"))

    def write_once(self, key, record):
        self.backing.objects.setdefault(layout.run_prefix(self.run) + key, record.as_bytes())

    def work(self, launch, reason=EndReason.FINISHED):
        if launch.kind == "prepare":
            self.write_once(layout.PLAN, self.plan)
        for attempt in launch.attempts:
            if launch.kind == "judge":
                verdict = Verdict(attempt=attempt, judgement=self.judgement_of(attempt))
                self.write_once(layout.verdict(self.plan.judging_key, attempt), verdict)
            elif layout.run_prefix(self.run) + layout.report(attempt) not in self.backing.objects:
                self.executed.append((attempt, reason))
                if self.trace_version:
                    fields = {"case_id": attempt.case, "started_at": "", "execution": ""}
                    start = StartEvent(attempt=attempt, evalop_version=self.trace_version, **fields)
                    self.write_once(layout.chunk(attempt, 0), TraceChunk(events=[start]))
                report = RunnerReport(
                    ending=Ending(reason=reason),
                    chunks=1 if self.trace_version else 0,
                    activity=Activity(turns=1, steps=1, usage=Usage(input_tokens=10), working_seconds=2),
                )
                self.write_once(layout.report(attempt), report)
        self.end(launch)

    async def reconcile(self):
        models = ModelReport(faults=self.faults, queues=self.queues)
        return await self.reconciler.reconcile(self.spec, is_in_outage=self.is_in_outage, models=models)

    def change(self, **controls):
        self.spec = self.spec.model_copy(update=controls)

    async def settle(self):
        while not self.state.is_finished and await self.reconcile():
            pass

    async def finish(self, behave=None):
        for _ in range(2000):
            await self.settle()
            if self.state.is_finished:
                return self.state.progress and await self.store.read(layout.SUMMARY, Summary)
            for launch in self.running():
                (behave or self.work)(launch)
            self.now += 5
        raise AssertionError("the run never finished")
