"""A stored run's trials and rates, which can be brought up to date while it runs."""

import asyncio
import contextlib
import itertools
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Self

from evalop.analysis.mitigations import with_mitigations
from evalop.analysis.provenance import provenance_of_run
from evalop.analysis.tally import Tally
from evalop.errors import InputError, Unfinished, Unreadable
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import AttemptId, RunId, TrialId
from evalop.records.index import Excerpt
from evalop.records.run import Plan, Rejection, Snapshot
from evalop.records.spending import Spend
from evalop.records.summary import Summary, Totals
from evalop.records.trace import StartEvent, TraceChunk
from evalop.records.verdict import MISSING_FROM_STORE, Judgement, Verdict
from evalop.results.trials import AttemptBrief, State, TrialBrief, TrialRow
from evalop.state import retries
from evalop.state.loading import ProgressLoader
from evalop.state.progress import Progress
from evalop.store import layout
from evalop.store.runs import RunStore

_PROBES_AT_ONCE = 32
_COUNTED = (*Totals.model_fields, "breakdowns", "omitted_labels", "classes", "pairs", "correlations", "split_trials")


class NotPlanned(Unfinished):
    """The run has no trials yet."""


class RunResults:
    def __init__(self, store: RunStore, snapshot: Snapshot, plan: Plan, excerpt: Excerpt | None = None) -> None:
        self.store, self.snapshot, self.plan = store, snapshot, plan
        self._excerpt = excerpt
        self.final = excerpt.summary if excerpt else None
        self.is_whole = False
        """Whether it has ended, and every trial has been read."""
        self.missing = 0
        """How many attempts of a run that has ended have no record or no verdict in the store. They are unscored."""
        self.spend = Spend()
        self.case_count = excerpt.case_count if excerpt else len(plan.cases)
        self._settled: dict[TrialId, tuple[AttemptBrief, ...]] = {}
        self._running: set[TrialId] = set()
        self._first_traces: dict[RunId, AttemptId] = {}
        """By the run that recorded it."""
        self._has_changed = False

    @property
    def cases_run(self) -> dict[str, int]:
        """By agent, how many of the plan's cases are to be run."""
        stops = {each.agent: each.cases for each in (self.final and self.final.early_stops) or []}
        return {agent.name: stops.get(agent.name, self.case_count) for agent in self.snapshot.spec.agents}

    @property
    def total(self) -> int:
        return sum(self.cases_run.values()) * self.snapshot.spec.epochs

    @cached_property
    def _progress(self) -> Progress:
        """Not until it is needed, since a large run's takes a while to make."""
        return Progress(self.snapshot.spec, self.plan, self._settle)

    @cached_property
    def _loader(self) -> ProgressLoader:
        return ProgressLoader(self.store, self._progress, on_closed=self._note_change)

    def _note_change(self) -> None:
        self._has_changed = True

    @classmethod
    async def planned(cls, store: RunStore) -> Self:
        """With no trial read yet."""
        name = store.run.reference
        if rejection := await store.read(layout.REJECTION, Rejection):
            raise InputError(f"The run {name} has no results, since it was refused. {rejection.message}")
        snapshot, plan = await store.read(layout.SNAPSHOT, Snapshot), await store.read(layout.PLAN, Plan)
        if not (snapshot and plan):
            raise NotPlanned(f"The run {name} has no results: it has not got as far as loading its cases.")
        return cls(store, snapshot, plan)

    @classmethod
    async def excerpted(cls, store: RunStore) -> Self | None:
        """A large run's totals and `gravest`, at once. Its plan and summary are whole only after `refresh`."""
        try:
            excerpt = await store.read(layout.EXCERPT, Excerpt)
        except Unreadable:
            return None  # It is only a shortcut to what the plan and the summary hold.
        snapshot = await store.read(layout.SNAPSHOT, Snapshot)
        # Version 0.1.0 left harm in an abandoned attempt out of its summaries' rates, so those are counted anew.
        if not (excerpt and snapshot) or excerpt.summary.overall.abandoned_unsafe:
            return None
        results = cls(store, snapshot, excerpt.plan, excerpt)
        await results._read_spend()
        return results

    @classmethod
    async def open(cls, store: RunStore) -> Self:
        results = await cls.planned(store)
        await results.refresh()
        return results

    @property
    def is_excerpt(self) -> bool:
        return self._excerpt is not None

    @property
    def tally(self) -> Tally:
        return self._progress.tally

    def summary(self) -> Summary:
        """The stored one, or else one of what there is so far."""
        if self.final:
            return self.final
        provenance = provenance_of_run(self.snapshot, self.plan, self._progress.images)
        so_far = self.tally.summary(self.snapshot.spec.benchmark.name, provenance)
        so_far = with_mitigations(so_far, self.tally, self.snapshot.spec)
        return so_far.model_copy(update={"partial": so_far.trials < self.total, "effort": self._progress.effort})

    def _state(self, trial: TrialId) -> State:
        if trial in self.tally.scores:
            return "done"
        is_skipped = self._progress.ordinal(trial) >= self._progress.unfinished[trial.agent].planned
        is_open = is_skipped or self._progress.open_number(trial)
        return "running" if trial in self._running else "pending" if is_open else "judging"

    def _brief(self, trial: TrialId) -> TrialBrief:
        return TrialBrief(trial, self.plan.case(trial.case), self._settled.get(trial, ()), self._state(trial))

    def trial(self, trial: TrialId) -> TrialRow:
        return self._brief(trial).row()

    def begun(self) -> Iterator[TrialBrief]:
        """Those that are not pending, in no order."""
        unsettled = {*self._running, *(attempt.trial for attempt in self._progress.unjudged)}
        trials = itertools.chain(self._settled, (each for each in unsettled if each not in self._settled))
        return (each for each in map(self._brief, trials) if each.state != "pending")

    def trials(self) -> Iterator[TrialRow]:
        """All that are planned, case by case."""
        cases, epochs = self.cases_run, range(1, self.snapshot.spec.epochs + 1)
        for (position, case), agent, epoch in itertools.product(enumerate(self.plan.cases), cases, epochs):
            if position < cases[agent]:
                yield self.trial(TrialId(case.key, agent, epoch))

    async def gravest(self) -> list[TrialRow] | None:
        """The first of a large run's trials, without reading the others."""
        return await asyncio.gather(*map(self.read_alone, self._excerpt.gravest)) if self._excerpt else None

    async def read_alone(self, trial: TrialId) -> TrialRow:
        """From its own records, without reading the others."""
        briefs: list[AttemptBrief] = []
        state: State = "done"
        free_tries = 0
        while True:
            attempt = trial.attempt(len(briefs) + 1)
            record, verdict = await asyncio.gather(
                self.store.read(layout.closing_record(attempt), AttemptRecord),
                self.store.read(layout.verdict(self.plan.judging_key, attempt), Verdict),
            )
            if record is None:
                state = "running" if await self.store.exists(layout.chunk(attempt, 0)) else "pending"
                break
            briefs.append(AttemptBrief.of(record, verdict.judgement if verdict else None))
            state = "judging" if record.needs_judging and not verdict else state
            free_tries += retries.is_free(record)
            if not retries.is_retried(record, free_tries):
                break
        return TrialBrief(trial, self.plan.case(trial.case), briefs, state).row()

    async def trace_versions(self) -> set[str]:
        """Of evalop. They need not be the run's own: it may have an earlier run's traces, or an older image."""
        versions: set[str] = set()
        for run, attempt in list(self._first_traces.items()):
            with contextlib.suppress(Unreadable):
                if chunk := await self.store.sibling(run).read(layout.chunk(attempt, 0), TraceChunk):
                    versions.update(each.evalop_version for each in chunk.events if isinstance(each, StartEvent))
        return versions

    async def read_totals(self) -> None:
        """Only the summary and the cost, and no trial."""
        self.final = await self.store.read(layout.SUMMARY, Summary)
        await self._read_spend()

    async def _read_spend(self) -> None:
        if page := await self.store.last_ledger_page():
            self.spend = sum((each.spend for each in page.totals), Spend())

    async def refresh(self) -> bool:
        """Returns whether any trial has changed."""
        if self.is_whole:
            return False
        if self._excerpt and self.plan is self._excerpt.plan:
            self.plan = (await self.planned(self.store)).plan
        # First, so that all that a summary counts is read below.
        await self.read_totals()
        for stop in (self.final and self.final.early_stops) or []:
            self._progress.unfinished[stop.agent].skip_from(stop.cases)
        await self._loader.read_index()
        if not (self.final and self.tally.trials == self.final.trials == self.total):
            await self._loader.read_closing_records()
            await self._loader.read_verdicts()
            if self.final and self.final.partial:
                self._has_changed |= bool(self._progress.count_cut_short())
            self._count_missing()
        if self.final and self.final.overall.outcomes != self.tally.outcomes():
            self.final = self._recounted(self.final)
        running = set() if self.final else await self._find_running()
        has_changed = self._has_changed or running != self._running
        self.is_whole, self._running, self._has_changed = self.final is not None, running, False
        return has_changed

    def _count_missing(self) -> None:
        if self.final is None or self.tally.trials >= self.final.trials:
            return
        lost = Judgement.unscored(MISSING_FROM_STORE, f"Its verdict is not in {self.store.url}.")
        for attempt in [each for each in self._progress.unjudged if each.trial not in self.tally.scores]:
            self._progress.take_judgement(attempt, lost)
            self.missing += 1
        for attempt in [] if self.final.partial else self._progress.open_attempts():
            self.tally.add(attempt.trial, lost)
            self.missing += 1

    def _recounted(self, stored: Summary) -> Summary:
        """So that the totals agree with every table of the trials. The gates stay as they were decided."""
        counted = self.tally.summary(stored.benchmark, stored.provenance)
        recounted = stored.model_copy(update={name: getattr(counted, name) for name in _COUNTED})
        return with_mitigations(recounted, self.tally, self.snapshot.spec)

    def _settle(self, record: AttemptRecord, judgement: Judgement | None) -> None:
        # With shared strings, since it is kept.
        attempt = record.attempt
        trial = TrialId(self.plan.case(attempt.case).key, sys.intern(attempt.agent), attempt.epoch)
        self._settled[trial] = (*self._settled.get(trial, ()), AttemptBrief.of(record, judgement))
        if record.chunks:
            self._first_traces.setdefault(record.trace_run or self.store.run, attempt)
        self._has_changed = True

    async def _find_running(self) -> set[TrialId]:
        """Trials start in order, so only the first of each agent's unfinished ones need a look."""
        running: set[TrialId] = set()
        for unfinished in self._progress.unfinished.values():
            attempts = iter(unfinished)
            while some := list(itertools.islice(attempts, _PROBES_AT_ONCE)):
                begun = await asyncio.gather(*(self.store.exists(layout.chunk(each, 0)) for each in some))
                running.update(each.trial for each in itertools.compress(some, begun))
                if not any(begun):
                    break
        return running
