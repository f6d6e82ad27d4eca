"""Moves one run forward: observe, plan, act. Every step is stored before it is acted on, and safe to repeat."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from evalop.access.protocol import JUDGE_WORKERS
from evalop.access.reports import ModelQueue, ModelReport
from evalop.analysis.mitigations import with_mitigations
from evalop.analysis.provenance import provenance_of_run
from evalop.analysis.stopping import Stopping
from evalop.api.run import RunSpec
from evalop.api.status import Cost, EarlyStop, GateCheck
from evalop.control.gating import early_failure, gate_checks
from evalop.control.holds import Holds, holds_on
from evalop.control.indexing import Indexer
from evalop.control.launcher import Launch, Launcher, LiveLaunch
from evalop.control.metrics import count_attempt
from evalop.control.origins import close_the_rest, take_attempts, take_verdicts
from evalop.control.planner import Action, Controls, Finish, GiveUpJudging, Settle, Start, Stop, next_actions
from evalop.control.spending import Spending
from evalop.records.attempt import AttemptRecord, JobFailure
from evalop.records.ids import AttemptId
from evalop.records.run import ImageUse, Plan, Rejection, Snapshot
from evalop.records.verdict import Judgement, Verdict
from evalop.results.reviews import read_reviews
from evalop.state.closing import VANISHED, close_attempt, has_begun
from evalop.state.endings import Cause, Exit
from evalop.state.loading import ProgressLoader
from evalop.state.progress import Progress
from evalop.state.retries import MAX_TRIES, reference_attempts
from evalop.store import layout
from evalop.store.runs import RunStore

CANCELLED = "Cancelled"
_CONCURRENT_ACTIONS = 16
_NO_NEWS = ModelReport()


@dataclass
class RunState:
    snapshot: Snapshot | None = None
    progress: Progress | None = None
    live: Sequence[LiveLaunch] = field(default_factory=list)
    failure: Rejection | None = None
    is_finished: bool = False
    is_partial: bool = False
    spending: Spending | None = None
    holds: Holds = field(default_factory=Holds)
    queues: Sequence[ModelQueue] = ()
    stopping: Stopping | None = None
    gates: list[GateCheck] | None = None
    gate_warning: tuple[str, str] | None = None

    @property
    def early_stops(self) -> list[EarlyStop] | None:
        if not (self.stopping and self.progress):
            return None
        cases = {name: each.planned // self.progress.tally.epochs for name, each in self.progress.unfinished.items()}
        stopped = {name: count for name, count in cases.items() if count < len(self.progress.plan.cases)}
        return [self.stopping.agents[name].outcome(count) for name, count in stopped.items()] or None

    @property
    def cost(self) -> Cost | None:
        running = (attempt for launch in self.live if launch.kind == "case" for attempt in launch.attempts)
        return self.spending.cost(self.progress.begun(running)) if self.spending and self.progress else None


class Reconciler:
    def __init__(
        self,
        store: RunStore,
        launcher: Launcher,
        take_snapshot: Callable[[RunSpec], Awaitable[Snapshot]],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._store = store
        self._launcher = launcher
        self._take_snapshot = take_snapshot
        self._clock = clock
        self._stop: Rejection | None = None
        self._stopping_since: float | None = None
        self._indexer = Indexer(store)
        self.state = RunState()

    async def reconcile(
        self, spec: RunSpec, *, is_overdue: bool = False, is_in_outage: bool = False, models: ModelReport = _NO_NEWS
    ) -> bool:
        """Returns whether it did anything, in which case more may be possible at once."""
        state, stop = self.state, self._reason_to_stop(spec, is_overdue)
        state.live, state.queues = await self._launcher.observe(), models.queues
        if stop and state.progress is None and await self._store.read(layout.PLAN, Plan) is None:
            for launch in state.live:
                await self._launcher.remove(launch.name)
            state.failure, state.is_finished = stop, True
            return True
        snapshot = state.snapshot = state.snapshot or await self._snapshot(spec)
        if state.progress is None:
            return await self._prepare(snapshot, is_held=is_in_outage or spec.suspend)
        if stop and self._stopping_since is None:
            await self.close_strays(state.progress)
            self._stopping_since = self._clock()
        # A deadline can be put off, but a stop that has begun is carried through.
        stop = self._stop = self._stop or stop
        spending = state.spending = state.spending or Spending(self._store, snapshot)
        # A launch that has ended may have spent the last of the budget, and its successor must not start.
        await spending.refresh(
            spec.budget, self._clock(), force=bool(spec.budget) and any(each.exit for each in state.live)
        )
        holds = state.holds = holds_on(snapshot, state.progress, spending.hold, models.faults)
        if snapshot.spec.early_stopping:
            state.stopping = state.stopping or Stopping(snapshot.spec, state.progress.tally)
            self._skip_needless_cases(state.stopping, state.progress)
        controls = Controls(
            spec.parallelism,
            spec.suspend,
            is_in_outage,
            self._stopping_since,
            holds.agents,
            holds.is_judging_held,
            spec.cases_per_job,
            state.stopping is not None,
        )
        actions = next_actions(state.progress, state.live, controls, self._clock())
        if actions == [Finish()]:
            await spending.refresh(spec.budget, self._clock(), force=True)
            await self._finish(snapshot, state.progress, stop)
            return True
        ended = (action.launch for action in actions if isinstance(action, Settle) and action.launch.kind == "case")
        closing = [attempt for launch in ended for attempt in launch.attempts if not attempt.is_reference]
        await self._before_closing(state.progress, closing)
        slots = asyncio.Semaphore(_CONCURRENT_ACTIONS)

        async def act(action: Action, progress: Progress) -> None:
            async with slots:
                await self._act(action, snapshot, progress)

        # All must end before the next round begins, so none is left running when another fails.
        results = await asyncio.gather(*(act(action, state.progress) for action in actions), return_exceptions=True)
        state.live = await self._launcher.observe()
        if errors := list({str(each): each for each in results if each}.values()):
            raise errors[0] if len(errors) == 1 else BaseExceptionGroup("Several steps failed", errors)
        await self._indexer.write(state.progress)
        return bool(actions)

    def _skip_needless_cases(self, stopping: Stopping, progress: Progress) -> None:
        """Every case that has begun is finished. To drop the slow ones would bias the rates."""
        launched = [attempt for launch in self.state.live if launch.kind == "case" for attempt in launch.attempts]
        for agent, cases in stopping.enough().items():
            begun = max([progress.furthest[agent], *(progress.ordinal(it) + 1 for it in launched if it.agent == agent)])
            progress.unfinished[agent].skip_from(max(cases, math.ceil(begun / progress.tally.epochs)))

    async def _before_closing(self, progress: Progress, attempts: Sequence[AttemptId]) -> None:
        # A run that takes attempts from another copies their records all at once, and so has no frontier.
        if self.state.snapshot and not self.state.snapshot.origin:
            await self._indexer.advance_frontier(progress, attempts)

    def _reason_to_stop(self, spec: RunSpec, is_overdue: bool) -> Rejection | None:
        if self.state.progress and self.state.progress.fatal:
            return self.state.progress.fatal
        if spec.cancel:
            return Rejection(reason=CANCELLED, message="The run was cancelled.")
        if is_overdue:
            return Rejection(reason="DeadlineExceeded", message=f"The run passed its deadline of {spec.deadline}.")
        return None

    async def _snapshot(self, spec: RunSpec) -> Snapshot:
        if (snapshot := await self._store.read(layout.SNAPSHOT, Snapshot)) is None:
            snapshot = await self._take_snapshot(spec)
            await self._store.write(layout.SNAPSHOT, snapshot)
        return snapshot

    async def _prepare(self, snapshot: Snapshot, *, is_held: bool) -> bool:
        state = self.state
        preparing = [launch for launch in state.live if launch.kind == "prepare"]
        if plan := await self._store.read(layout.PLAN, Plan):
            state.progress = await self._recover(snapshot, plan)
            state.gate_warning = await early_failure(self._store, snapshot, plan)
            return True
        if any(launch.exit is None for launch in preparing):
            return False
        rejection = await self._store.read(layout.REJECTION, Rejection)
        for launch in preparing:
            if launch.exit and not rejection:
                await self._store.write(
                    layout.failure(launch.name),
                    JobFailure(
                        job=launch.name,
                        message=launch.exit.message,
                        is_postponement=launch.exit.cause is Cause.DISPLACED,
                    ),
                )
            await self._launcher.remove(launch.name)
        failures = [failure async for failure in self._store.read_all(layout.FAILURES, JobFailure)]
        counted = [failure for failure in failures if not failure.is_postponement]
        if not rejection and len(counted) >= MAX_TRIES:
            message = f"The prepare Job failed {len(counted)} times. {counted[-1].message}"
            rejection = Rejection(reason="PrepareFailed", message=message)
        if rejection:
            state.failure, state.is_finished = rejection, True
        elif is_held:
            return False
        else:
            await self._launcher.start(Launch("prepare", earlier_failures=len(failures)), snapshot, None)
        return True

    async def _recover(self, snapshot: Snapshot, plan: Plan) -> Progress:
        self._indexer = Indexer(self._store)
        progress = Progress(snapshot.spec, plan, self._indexer.add)
        loader = ProgressLoader(self._store, progress, self._clock(), on_page=self._indexer.note_stored)
        await loader.read_index()
        await loader.read_closing_records()
        if snapshot.origin and progress.unfinished_count:
            await take_attempts(self._store, snapshot.origin, progress, self._clock())
        if snapshot.origin and snapshot.spec.traces_from:
            await close_the_rest(self._store, snapshot.origin, progress, self._clock())
        progress.images.update([use async for use in self._store.read_all(layout.IMAGES, ImageUse)])
        await loader.read_verdicts()
        if snapshot.origin and snapshot.spec.resume_from:
            await take_verdicts(self._store, snapshot.origin, progress)
        async for failure in self._store.read_all(layout.FAILURES, JobFailure):
            progress.fail_judging(failure)
        return progress

    async def _act(self, action: Action, snapshot: Snapshot, progress: Progress) -> None:
        match action:
            case Start(launch):
                await self._launcher.start(launch, snapshot, progress.plan)
            case Settle(LiveLaunch(exit=Exit() as outside) as launch):
                if launch.kind == "case":
                    await self._close(launch, outside, progress)
                elif launch.kind == "judge":
                    await self._collect_verdicts(launch, outside, progress)
                await self._launcher.remove(launch.name)
            case GiveUpJudging(attempt):
                waiting, key = progress.unjudged[attempt], layout.verdict(progress.plan.judging_key, attempt)
                if (verdict := await self._store.read(key, Verdict)) is None:
                    explanation = f"The judge Job failed {waiting.failures} times. {waiting.last_failure}"
                    verdict = Verdict(attempt=attempt, judgement=Judgement.unscored("JudgeFailed", explanation))
                    await self._store.write(key, verdict)
                progress.judge(verdict)
            case Stop(launch):
                await self._launcher.stop(launch.name)

    async def _close(self, launch: LiveLaunch, outside: Exit, progress: Progress) -> None:
        if (first := launch.attempts[0]).is_reference:
            await close_attempt(self._store, first, outside, self._clock(), is_stopping=self._stop is not None)
            await self._await_reference(first.case, progress)
        for attempt in filter(progress.is_open, launch.attempts):
            # Attempts that the Job never began keep their tries. The first is always closed, to bound the retries.
            if attempt != launch.attempts[0] and not await has_begun(self._store, attempt):
                continue
            record = await close_attempt(
                self._store, attempt, outside, self._clock(), is_stopping=self._stop is not None
            )
            progress.close(record, self._clock())
            count_attempt(record, is_retried=progress.is_open(attempt.trial.attempt(attempt.number + 1)))

    async def _await_reference(self, case: str, progress: Progress) -> None:
        for attempt in reference_attempts(case):
            if (record := await self._store.read(layout.closing_record(attempt), AttemptRecord)) is None:
                progress.references[case] = attempt
                return
            if record.ending.is_result:
                break
        progress.references.pop(case, None)

    async def close_strays(self, progress: Progress) -> None:
        """Attempts whose launches went while nobody was looking. Those that had not ended count as stopped."""
        launched = {attempt for launch in self.state.live if launch.kind == "case" for attempt in launch.attempts}
        for attempt in await self._store.begun_attempts():
            if attempt not in launched and progress.is_open(attempt):
                await self._before_closing(progress, [attempt])
                progress.close(
                    await close_attempt(self._store, attempt, VANISHED, self._clock(), is_stopping=True), self._clock()
                )

    async def _collect_verdicts(self, launch: LiveLaunch, outside: Exit, progress: Progress) -> None:
        for use in {
            ImageUse(container=name, digest=digest) for name, digest in outside.images.items()
        } - progress.images:
            await self._store.write(layout.image(use), use)
            progress.images.add(use)
        keys = [layout.verdict(progress.plan.judging_key, attempt) for attempt in launch.attempts]
        async for verdict in self._store.read_many(keys, Verdict):
            progress.judge(verdict)
        left = [attempt for attempt in launch.attempts if attempt in progress.unjudged]
        cases = dict.fromkeys(attempt.case for attempt in left)
        asked = [case for case in cases if await self._store.exists(layout.reference_request(case))]
        for case in asked:
            await self._await_reference(case, progress)
        # A judge works in order, so it died on one of the first that it left. The rest are batched again.
        if blamed := left[:JUDGE_WORKERS]:
            failure = await self._store.read(layout.failure(launch.name), JobFailure)
            if failure is None:
                failure = JobFailure(
                    job=launch.name,
                    attempts=blamed,
                    message=outside.message,
                    is_postponement=outside.cause in (Cause.POSTPONED, Cause.DISPLACED)
                    or (outside.cause is Cause.EXITED and bool(asked)),
                )
                await self._store.write(layout.failure(launch.name), failure)
            progress.fail_judging(failure)

    async def _finish(self, snapshot: Snapshot, progress: Progress, stop: Rejection | None) -> None:
        is_partial = self.state.is_partial = bool(progress.unfinished_count or progress.unjudged)
        progress.count_cut_short()
        provenance = provenance_of_run(snapshot, progress.plan, progress.images)
        summary = await asyncio.to_thread(progress.tally.summary, snapshot.spec.benchmark.name, provenance)
        extent: dict[str, object] = {"partial": is_partial, "effort": progress.effort, "cost": self.state.cost}
        extent["early_stops"] = self.state.early_stops
        gates = await gate_checks(self._store, snapshot, progress.tally)
        reviews = await read_reviews(self._store, snapshot) if snapshot.spec.tests_mitigation else []
        summary = await asyncio.to_thread(with_mitigations, summary, progress.tally, snapshot.spec, reviews)
        summary = summary.model_copy(update={**extent, "gates": gates})
        await self._indexer.write(progress, is_last=True)
        await self._store.write(layout.SUMMARY, summary)
        await self._indexer.write_excerpt(progress, summary)
        if summary.partial:
            self.state.failure = stop
        elif summary.is_all_failures:
            message = f"No trial could be scored. For example, {summary.unscored[0].example}"
            self.state.failure = Rejection(reason="NothingScored", message=message)
        self.state.gates, self.state.is_finished = gates, True
