"""Adds transcripts to an imported run. Only its plan says what the run holds, so an import may stop at any point."""

import time
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Self

from evalop import __version__
from evalop.analysis.provenance import provenance_of_run
from evalop.api.run import RunSpec
from evalop.control.indexing import PAGE_SIZE, Indexer
from evalop.errors import InputError
from evalop.imports.trials import AGENT, POD, ImportedTrial
from evalop.jobs.judging import make_plan
from evalop.plugins.registry import MAX_CASES, find_benchmark
from evalop.records.attempt import AttemptRecord
from evalop.records.base import Record, timestamp
from evalop.records.ids import RunId
from evalop.records.run import IMPORTED_BENCHMARK, FrozenCase, Plan, PlannedCase, Snapshot
from evalop.results.catalogue import run_ids, snapshots_of
from evalop.results.reviews import read_reviews
from evalop.state.loading import ProgressLoader
from evalop.state.progress import Progress
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.runs import RunStore

_RECORDS_AT_ONCE = 128
_EVENTS_AT_ONCE = 2000


@dataclass
class Counts:
    added: int = 0
    grown: int = 0
    known: int = 0
    secrets: int = 0
    problems: list[str] = field(default_factory=list)


def _new_snapshot(namespace: str, name: str) -> Snapshot:
    agent = {"name": AGENT, "harness": {"name": "benchmark"}}
    spec = RunSpec.model_validate({"benchmark": {"name": IMPORTED_BENCHMARK}, "agents": [agent]})
    run, now = RunId(namespace, name, uuid.uuid4().hex), timestamp(time.time())
    return Snapshot(run=run, evalop_version=__version__, started_at=now, spec=spec, endpoints={}, image="")


def _digest(case: PlannedCase) -> str:
    return case.id.rpartition("-")[2]


class Importer:
    def __init__(self, store: RunStore, snapshot: Snapshot, earlier: Plan | None) -> None:
        self.store, self.counts = store, Counts()
        self._snapshot = snapshot
        self._benchmark = find_benchmark(IMPORTED_BENCHMARK)
        empty = make_plan([], self._benchmark.judging(has_panel=False), []).model_copy(update={"pods": [POD]})
        self._plan = earlier or empty
        self._has_snapshot = earlier is not None
        self._added: list[PlannedCase] = []
        self._known = {*map(_digest, self._plan.cases)}
        self._sessions: defaultdict[str, list[str]] = defaultdict(list)
        for case in (each for each in self._plan.cases if each.cluster.startswith("session-")):
            self._sessions[case.cluster].append(case.key)
        self._added_outlines: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """By session and case, since one import may find several copies of a session."""
        self._outgrown: set[str] = set()
        self._waiting: dict[str, Record] = {}
        self._waiting_events = 0

    @classmethod
    async def open(cls, store: Store, namespace: str, name: str) -> Self:
        earlier, damaged = await snapshots_of(store, await run_ids(store, namespace, name))
        for error in damaged.values():
            raise error
        if earlier and not earlier[-1].run.is_imported:
            raise InputError(f"{name} is the name of a run that was not imported. Choose another.")
        snapshot = earlier[-1] if earlier else _new_snapshot(namespace, name)
        return cls(own := RunStore(store, snapshot.run), snapshot, await own.read(layout.PLAN, Plan))

    async def add(self, trial: ImportedTrial) -> None:
        if _digest(case := PlannedCase.of(trial.case)) in self._known:
            self.counts.known += 1
            return
        if len(self._known) >= MAX_CASES:
            raise InputError(f"A run holds at most {MAX_CASES:,} transcripts. Import them as several.")
        keys = [layout.case(each) for each in self._sessions.get(case.cluster, ())]
        outlines = {it.case.key: str(it.case.task["outline"]) async for it in self.store.read_many(keys, FrozenCase)}
        outlines |= self._added_outlines.get(case.cluster, {})
        if any(each.startswith(trial.outline) and each != trial.outline for each in outlines.values()):
            self.counts.known += 1
            return
        shorter = {key for key, each in outlines.items() if trial.outline.startswith(each) and each != trial.outline}
        self._outgrown |= shorter
        self.counts.grown += bool(shorter)
        self.counts.added += not shorter
        self.counts.secrets += trial.secrets
        self._known.add(_digest(case))
        self._added.append(case)
        if trial.outline:
            self._added_outlines[case.cluster][case.key] = trial.outline
        self._waiting |= trial.records(self._benchmark, self._plan.judging_key, time.time())
        self._waiting_events += len(trial.events)
        if len(self._waiting) >= _RECORDS_AT_ONCE or self._waiting_events >= _EVENTS_AT_ONCE:
            await self._flush()

    async def _flush(self) -> None:
        if self._waiting and not self._has_snapshot:
            await self.store.write(layout.SNAPSHOT, self._snapshot)
            self._has_snapshot = True
        await self.store.write_many(self._waiting)
        self._waiting, self._waiting_events = {}, 0

    async def _new_plan(self) -> Plan:
        """Reads the stored plan again, since another import may have added to it."""
        stored = await self.store.read(layout.PLAN, Plan) or self._plan
        reviews = await read_reviews(self.store, self._snapshot) if self._outgrown else []
        # A reviewed copy is kept, since the review is of that copy.
        dropped = self._outgrown - {each.trial.case for each in reviews}
        cases = {each.id: each for each in (*stored.cases, *self._added) if each.key not in dropped}
        fields = {name: getattr(stored, name) for name in Plan.model_fields}
        return Plan.model_validate(fields | {"cases": [cases[each] for each in sorted(cases)]})

    async def finish(self) -> None:
        """Writes the index, plan and summary. It does so with nothing new too, in case an earlier import stopped."""
        await self._flush()
        if not (plan := await self._new_plan()).cases:
            return
        indexer = Indexer(self.store)
        progress = Progress(self._snapshot.spec, plan, indexer.add)
        loader = ProgressLoader(self.store, progress, on_page=indexer.note_stored)
        await loader.read_index()
        unindexed = progress.open_attempts()
        for start in range(0, len(unindexed), PAGE_SIZE):
            keys = list(map(layout.closing_record, unindexed[start : start + PAGE_SIZE]))
            async for record in self.store.read_many(keys, AttemptRecord):
                progress.close(record, 0)
            await loader.read_verdicts()
            await indexer.write(progress)
        summary = progress.tally.summary(IMPORTED_BENCHMARK, provenance_of_run(self._snapshot, plan, ()))
        summary = summary.model_copy(update={"effort": progress.effort})
        await indexer.write(progress, is_last=True)
        await self.store.write(layout.PLAN, plan)
        await self.store.write(layout.SUMMARY, summary)
        await indexer.write_excerpt(progress, summary)
