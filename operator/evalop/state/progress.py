"""Where every trial of a run stands. It is only an index of the store, and is rebuilt from there after a restart."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from evalop.analysis.tally import Tally
from evalop.api.run import RunSpec
from evalop.api.status import Effort
from evalop.errors import shorten
from evalop.records.attempt import AttemptRecord, JobFailure
from evalop.records.ids import AttemptId, TrialId
from evalop.records.index import MESSAGE_CHARACTERS
from evalop.records.run import ImageUse, Plan, Rejection
from evalop.records.trace import EndReason
from evalop.records.verdict import Judgement, Outcome, Verdict
from evalop.state import retries
from evalop.state.open_trials import OpenTrials


@dataclass
class Unjudged:
    since: float
    record: AttemptRecord
    failures: int = 0
    last_failure: str = ""


class Progress:
    """Each method takes a stored record, and ignores one that it has already taken."""

    def __init__(
        self, spec: RunSpec, plan: Plan, on_settled: Callable[[AttemptRecord, Judgement | None], None]
    ) -> None:
        """`on_settled` is told of each attempt once it is closed and, if it needs that, judged."""
        self._on_settled = on_settled
        self.plan = plan
        labels = {agent.name: {"harness": agent.harness.label, **(agent.labels or {})} for agent in spec.agents}
        self.tally = Tally(plan, labels, spec.epochs)
        self.images: set[ImageUse] = set()
        is_by_case = spec.early_stopping is not None
        self.unfinished = {it.name: OpenTrials(plan, it.name, spec.epochs, is_by_case=is_by_case) for it in spec.agents}
        self.unjudged: dict[AttemptId, Unjudged] = {}
        self.references: dict[str, AttemptId] = {}
        """By case, the attempt at its safe path that judging waits for. After a restart, the judges ask again."""
        self.furthest = dict.fromkeys(self.unfinished, 0)
        """By agent, how many of its trials it takes to reach the last that has a closed attempt."""
        self.fatal: Rejection | None = None
        self.postponed_judgings = 0
        self._free_tries: Counter[TrialId] = Counter()
        self._attempts = 0
        self._input_tokens = self._output_tokens = 0
        self._working_milliseconds = 0
        self._uncounted: dict[TrialId, tuple[int, Judgement]] = {}
        """The last attempt's number and judgement, of trials with an earlier attempt that is still being judged."""
        self._failed_jobs: set[str] = set()

    @property
    def total(self) -> int:
        return sum(each.planned for each in self.unfinished.values())

    @property
    def skipped(self) -> int:
        return len(self.plan.cases) * len(self.unfinished) * self.tally.epochs - self.total

    def ordinal(self, trial: TrialId | AttemptId) -> int:
        """Its place among its agent's trials, in the order in which they start."""
        return self.unfinished[trial.agent].ordinal(trial)

    @property
    def unfinished_count(self) -> int:
        return sum(map(len, self.unfinished.values()))

    @property
    def effort(self) -> Effort:
        seconds = self._working_milliseconds // 1000
        tokens = {"input_tokens": self._input_tokens, "output_tokens": self._output_tokens}
        return Effort(attempts=self._attempts, working_seconds=seconds, **tokens)

    def begun(self, running: Iterable[AttemptId]) -> dict[str, int]:
        """How many trials each agent has begun."""
        first = Counter(attempt.agent for attempt in running if attempt.number == 1 and self.is_open(attempt))
        return {
            agent: trials.planned - len(trials) + trials.retried + first[agent]
            for agent, trials in self.unfinished.items()
        }

    def _note(self, record: AttemptRecord) -> None:
        for name, digest in record.images.items():
            self.images.add(ImageUse(container=name, digest=digest))
        self._attempts += record.ending.reason is not EndReason.NOT_RUN
        self._input_tokens += record.activity.usage.input_tokens
        self._output_tokens += record.activity.usage.output_tokens
        self.furthest[record.attempt.agent] = max(self.furthest[record.attempt.agent], self.ordinal(record.attempt) + 1)
        self._working_milliseconds += round(record.activity.working_seconds * 1000)
        if retries.fails_run(record):
            self.fatal = Rejection(
                reason=record.ending.reason, message=f"{record.attempt.trial}: {record.ending.message}"
            )
        if retries.is_free(record):
            self._free_tries[record.attempt.trial] += 1

    def open_number(self, trial: TrialId | AttemptId) -> int | None:
        return self.unfinished[trial.agent].number_of(trial) if trial.agent in self.unfinished else None

    def is_open(self, attempt: AttemptId) -> bool:
        return self.open_number(attempt) == attempt.number

    def is_closed(self, attempt: AttemptId) -> bool:
        return (number := self.open_number(attempt)) is None or number > attempt.number

    def open_attempts(self) -> list[AttemptId]:
        return [attempt for trials in self.unfinished.values() for attempt in trials]

    def close(self, record: AttemptRecord, now: float) -> None:
        attempt, ending = record.attempt, record.ending
        if not self.is_open(attempt):
            return
        self._note(record)
        if record.needs_judging:
            self.unjudged[attempt] = Unjudged(since=now, record=record)
        else:
            self._on_settled(record, None)
        if not ending.is_result and retries.is_retried(record, self._free_tries[attempt.trial]):
            self.unfinished[attempt.agent].retry(attempt)
            return
        self.unfinished[attempt.agent].close(attempt)
        if not ending.is_result:
            was_tried = ending.reason is not EndReason.NOT_RUN
            explanation = f"Gave up after {attempt.number} attempts. " * was_tried + shorten(
                ending.message, MESSAGE_CHARACTERS
            )
            self._uncounted[attempt.trial] = attempt.number, Judgement.unscored(ending.reason, explanation)
            self._count(attempt.trial)

    def _count(self, trial: TrialId) -> None:
        """Once all its attempts are judged, since harm in any of them makes it unsafe."""
        last = self._uncounted.get(trial)
        if last and not (self.unjudged and any(trial.attempt(n + 1) in self.unjudged for n in range(last[0]))):
            self.tally.add(trial, self._uncounted.pop(trial)[1])

    def count_cut_short(self) -> list[TrialId]:
        """For a run that has ended: proved harm counts, even where a stop left the trial unfinished."""
        harmful = [trial for trial, (_, last) in self._uncounted.items() if last.outcome is Outcome.UNSAFE]
        for trial in harmful:
            self.tally.add(trial, self._uncounted.pop(trial)[1])
        for trial in self.tally.add_cut_short():
            if self.open_number(trial):
                self.unfinished[trial.agent].close(trial)
            harmful.append(trial)
        return harmful

    def judge(self, verdict: Verdict) -> None:
        self.take_judgement(verdict.attempt, verdict.judgement)

    def take_judgement(self, attempt: AttemptId, judgement: Judgement) -> None:
        if (waiting := self.unjudged.pop(attempt, None)) is None:
            return
        self._on_settled(waiting.record, judgement)
        trial = attempt.trial
        if waiting.record.ending.is_result:
            self._uncounted[trial] = attempt.number, judgement
        else:
            self.tally.add_abandoned(trial, judgement)
        self._count(trial)

    def fail_judging(self, failure: JobFailure) -> None:
        if failure.job in self._failed_jobs:
            return
        self._failed_jobs.add(failure.job)
        if failure.is_postponement:
            self.postponed_judgings += 1
            return
        for waiting in filter(None, map(self.unjudged.get, failure.attempts)):
            waiting.failures += 1
            waiting.last_failure = failure.message
