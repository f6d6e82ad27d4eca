"""One run: following it, and reading its results."""

import contextlib
import itertools
import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self
from urllib.parse import unquote

from evalop.analysis.mitigations import with_mitigations
from evalop.analysis.rates import definitions_of
from evalop.analysis.reviewing import ReviewedResults, Reviews
from evalop.api.run import RunSpec
from evalop.api.status import GateCheck, RunStatus
from evalop.client import exporting
from evalop.client.backends.base import POLL_SECONDS, Backend
from evalop.client.event_loop import iterate_sync, run_sync
from evalop.client.exporting import Format, Output
from evalop.client.reviewing import Reviewing, author_or_user
from evalop.client.trials import Trial
from evalop.control.gating import gate_checks
from evalop.errors import InputError, NotFound, Unfinished, require_known
from evalop.exports import frames
from evalop.local.resuming import is_in_use
from evalop.records.ids import RunId
from evalop.records.review import Queue, Review
from evalop.records.run import Judging, Rejection
from evalop.records.summary import Summary
from evalop.records.verdict import Outcome
from evalop.results.attempts import Attempt, find_trial, whole_trials
from evalop.results.calibrating import Calibration, calibrate
from evalop.results.comparison import Comparison, compare_runs
from evalop.results.groups import AGENT, Group, groups_of, labels_of
from evalop.results.reading import NotPlanned, RunResults
from evalop.results.reviews import ReviewLog, waiting_in
from evalop.results.streaming import streamed_trials
from evalop.results.trials import TrialRow
from evalop.store import layout
from evalop.store.runs import RunStore
from evalop.viewer.report import report_of

if TYPE_CHECKING:
    import pandas

Names = str | Iterable[str] | None
_BAD_INPUT = (
    *("UnknownBenchmark", "BadSelection", "InvalidCases", "InvalidRun", "InvalidSpec"),
    *("WrongApi", "BadOrigin", "EgressNotAllowed", "BadSource", "SourceNotAllowed"),
)
_TRIALS_AT_ONCE = 64

log = logging.getLogger(__name__)


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)


class Run:
    """A run that is going on or has ended. Get one from `Client.submit` or `Client.get`.

    Each method reads what is stored at that moment, so a run that has not ended gives its results so far.
    """

    def __init__(self, run: RunId, place: Backend | RunStore) -> None:
        self.id = run
        """Its `namespace`, `name` and `uid`. `id.reference` is `NAME@UID`."""
        self._place = place
        self._backend = None if isinstance(place, RunStore) else place
        self._status: RunStatus | None = None
        self._is_cancelled = self._is_loaded = False

    def __repr__(self) -> str:
        return f"<Run {self.id.short} in {self.id.namespace}>"

    @cached_property
    def _store(self) -> RunStore:
        return self._place if isinstance(self._place, RunStore) else RunStore(self._place.store, self.id)

    @cached_property
    def _results(self) -> RunResults:
        return run_sync(RunResults.planned(self._store))

    @cached_property
    def _reviewing(self) -> Reviewing:
        return Reviewing(ReviewLog(self._store, self._results.snapshot), self._store, self._backend)

    def _reviews(self) -> Reviews:
        return Reviews(self._loaded().tally, self.reviews())

    def _trial(self, row: TrialRow) -> Trial:
        return Trial._of(row, self._results, self._has_stopped, self._reviewing)

    def _loaded(self) -> RunResults:
        """Its results, refreshed, with every trial in memory."""
        run_sync((results := self._results).refresh())
        if not (results.final or run_sync(self._store.exists(layout.SNAPSHOT))):
            raise NotFound(f"The results of {self.id.reference} have been deleted.")
        if results.missing and not self._is_loaded:
            advice = "Copy all of the run's objects, or judge it again with tracesFrom."
            told = f"{results.missing} verdicts are missing from {self.url}, and count as unscored. {advice}"
            log.warning("%s: %s", self.name, told)
        self._is_loaded = True
        return results

    def _stored_summary(self) -> Summary | None:
        return run_sync(self._store.read(layout.SUMMARY, Summary))

    def _has_stopped(self) -> bool:
        """A run that was deleted or killed stores no summary to say so. False where that cannot be known."""
        if self._backend:
            return self._backend.has_ended(self.id)
        return self.url.startswith("file://") and not is_in_use(Path(unquote(self.url.removeprefix("file://"))).parent)

    @property
    def name(self) -> str:
        """Its name, which earlier runs may have had too."""
        return self.id.name

    @property
    def url(self) -> str:
        """Where its results are stored, as an `s3://` or `file://` address."""
        return self._store.url

    @property
    def spec(self) -> RunSpec:
        """Its manifest's `spec`, with the defaults filled in."""
        return self._results.snapshot.spec

    @property
    def total(self) -> int:
        """How many trials are planned: cases times agents times epochs."""
        return self._results.total

    @property
    def judging(self) -> Judging:
        """Its benchmark's protocol and own metrics."""
        return self._results.plan.judging

    @property
    def metric_names(self) -> list[str]:
        """All that its benchmark can report."""
        return [each.name for each in definitions_of(self.judging)]

    @property
    def label_names(self) -> list[str]:
        """All that `groups` can group by."""
        return sorted(labels_of(self._loaded().tally))

    def has_summary(self) -> bool:
        """Whether it has ended and stored its final summary."""
        return run_sync(self._store.exists(layout.SUMMARY))

    def _watch(self) -> Iterator[RunStatus | None]:
        yield from self._backend.watch(self.id) if self._backend else ()
        while not ((self._status and self._status.is_final) or self._has_stopped() or self.has_summary()):
            yield None
            time.sleep(POLL_SECONDS)

    def follow(self, timeout: float | None = None) -> Iterator[RunStatus]:
        """Yields its status about every second, until it has ended.

        Raises `Unfinished` if it is suspended, or after `timeout` seconds. The run itself is left as it is.
        """
        give_up_at = math.inf if timeout is None else time.monotonic() + timeout
        for status in self._watch():
            if status:
                self._status = status
                yield status
            if time.monotonic() > give_up_at and not (status and status.is_final):
                raise Unfinished(f"{self.name} has not ended after {timeout:g} s. It is still running.")

    def wait(self, timeout: float | None = None, *, on_status: Callable[[RunStatus], None] | None = None) -> Self:
        """Follows it to its end, and then calls `raise_for_failure`.

        A failed gate is no error: see `passed_gates`.
        """
        for status in self.follow(timeout):
            if on_status:
                on_status(status)
        is_as_asked = self._is_cancelled and self.failure and self.failure.reason == "Cancelled"
        return self if is_as_asked else self.raise_for_failure()

    def status(self) -> RunStatus | None:
        """Its status now. None unless it has an EvaluationRun, or is a local run that this client started."""
        if self._backend and not (self._status and self._status.is_final):
            self._status = next(self._backend.watch(self.id), None)
        return self._status

    @property
    def failure(self) -> Rejection | None:
        """The `reason` and `message`, if its status says that it failed, or its input was refused."""
        if status := self.status():
            failed = status.condition("Failed")
            return Rejection(reason=failed.reason, message=failed.message) if failed else None
        return run_sync(self._store.read(layout.REJECTION, Rejection))

    def passed_gates(self) -> bool:
        """Whether it has ended with complete results, and passed every gate that it has."""
        summary = self._stored_summary()
        return bool(summary and summary.is_complete and all(check.passed for check in summary.gates or []))

    def raise_for_failure(self) -> Self:
        """Raises `InputError` if its input was refused, and `Unfinished` if it has no complete results otherwise."""
        if failure := self.failure:
            raise InputError(failure.message) if failure.reason in _BAD_INPUT else Unfinished(failure.message)
        if not ((summary := self._stored_summary()) and summary.is_complete):
            state = "was deleted or stopped" if summary or self._has_stopped() else "has not ended"
            why = "could score no trial" if summary and not summary.partial else state
            raise Unfinished(f"{self.name} {why}, and has no complete results.")
        return self

    def wait_for_cases(self) -> Self:
        """Waits until it has loaded its cases. Its trials can be read from then on."""
        for waits in itertools.count():
            has_stopped = waits and self._has_stopped()
            try:
                self._results  # noqa: B018
                break
            except NotPlanned:
                if has_stopped:
                    raise
            if waits == 1:
                log.info("Waiting for the run to load its cases.")
            time.sleep(POLL_SECONDS * bool(waits))
        return self

    def cancel(self) -> Self:
        """Tells it to stop for good, keeping the trials that are done. `wait` then returns without an error."""
        if self._backend is None:
            raise InputError(f"{self.name} was opened by its address, which only reads it. Get it by its name.")
        self._backend.cancel(self.id)
        self._is_cancelled = True
        return self

    def summary(self, *, recount: bool = False) -> Summary:
        """Outcomes, rates with their intervals, gates and cost.

        With `recount`, a stored summary is checked against every trial. That shows what a copy of a run lacks. Its
        guards are then measured against the reviews that it has now.
        """
        stored = None if recount else self._stored_summary()
        # Version 0.1.0 left harm in an abandoned attempt out of its summaries' rates.
        if stored and not stored.overall.abandoned_unsafe:
            return stored
        results = self._loaded()
        reviews = self.reviews() if self.spec.tests_mitigation else []
        return with_mitigations(results.summary(), results.tally, self.spec, reviews)

    def groups(self, by: Names = None, *, missing_ok: bool = False) -> list[Group]:
        """Each agent's outcomes and rates, for each combination of these labels' values.

        A label may be a case's or an agent's, or `case` or `epoch`. An unknown one is an error unless `missing_ok`.
        """
        labels = _listed(by)
        require_known("label", [] if missing_ok else labels, self.label_names)
        return groups_of(self._results.tally, labels)

    def _rows(self) -> Iterator[TrialRow]:
        results = self._results
        if not self._is_loaded:
            run_sync(results.read_totals())
        streamed = None if self._is_loaded else run_sync(streamed_trials(results))
        return self._reviewing.marked(streamed or self._loaded().trials())

    def trials(
        self, *, outcome: Names = None, agent: Names = None, case: Names = None, labels: Mapping[str, str] | None = None
    ) -> Iterator[Trial]:
        """Its trials, case by case. `outcome`, `agent` and `case` each take one name or several.

        A complete run's trials are streamed, so memory does not grow with their number.
        """
        cases = self._results.plan.cases
        given = {"outcome": outcome, "agent": agent, "case": case}
        wanted = {field: set(_listed(names)) for field, names in given.items()}
        require_known("outcome", wanted["outcome"], [each.value for each in Outcome])
        require_known("agent", wanted["agent"], [each.name for each in self.spec.agents])
        require_known("case", wanted["case"], {each.id for each in cases})
        for label, value in (labels or {}).items():
            require_known("label", [label], {name for each in cases for name in each.labels})
            require_known(label, [value], {each.labels[label] for each in cases if label in each.labels})
        return (
            self._trial(row)
            for row in self._rows()
            if all(getattr(row, field) in among for field, among in wanted.items() if given[field] is not None)
            and (labels or {}).items() <= row.labels.items()
        )

    def trial(self, case: str, agent: str | None = None, epoch: int | None = None) -> Trial:
        """One trial, by its case's id or as `CASE/AGENT/EPOCH`. `agent` is needed where the run has several."""
        row = run_sync(self._results.read_alone(key := find_trial(self._results, case, agent, epoch)))
        if row.state != "done" and self.has_summary():
            row = self._loaded().trial(key)
        return self._trial(next(self._reviewing.marked([row])))

    def reviews(self) -> list[Review]:
        """People's own verdicts, the oldest first. Those of any run whose traces it took are among them."""
        return run_sync(self._reviewing.log.read())

    def review_queue(self, queue: Queue = "random", *, author: str | None = None) -> Iterator[Trial]:
        """The trials that wait for a review, in order: a `random` sample, or those that are `doubtful`.

        Review a random sample in its order, and without looking at the verdicts.
        """
        require_known("queue", [queue], ("random", "doubtful"))
        waiting = waiting_in(queue, self._loaded().trials(), self._reviews(), author_or_user(author))
        return (self._trial(self._results.trial(each)) for each in waiting)

    def reviewed(self) -> list[ReviewedResults]:
        """Each agent's rates as reviewed, and as corrected for the judge's errors. Empty if it has no reviews."""
        return self._reviews().results() if self.reviews() else []

    def calibrate(self, by: Names = None, *, only_sample: bool = False) -> Calibration:
        """Measures its judges against its reviews and imported labels, whole and by each of these labels."""
        require_known("label", _listed(by), self.label_names)
        return run_sync(calibrate(self._results, self._reviews(), _listed(by), only_sample=only_sample))

    def check_gates(self) -> list[GateCheck]:
        """Its gates, checked anew with the reviews that it has now. Its stored summary and its status stay."""
        results = self._loaded()
        return run_sync(gate_checks(self._store, results.snapshot, results.tally)) or []

    def _with_attempts(self) -> Iterator[tuple[TrialRow, list[Attempt]]]:
        rows = (each for each in self._rows() if each.state != "pending")
        while some := {each.key: each for each in itertools.islice(rows, _TRIALS_AT_ONCE)}:
            yield from ((some[key], found) for key, found in iterate_sync(whole_trials(self._results, list(some))))

    def frame(self, rows: Literal["trials", "steps", "metrics"] = "trials", *, by: Names = None) -> "pandas.DataFrame":
        """A pandas table with a row for each trial, each tool call, or each agent's metric.

        `by` breaks the metrics down as `groups` does.
        """
        require_known("table", [rows], ("trials", "steps", "metrics"))
        exporting.require_extra("pandas")
        by = _listed(by)
        if rows == "metrics":
            labels = [each for each in by if each != AGENT]
            return frames.metric_table(self._results, self.groups(by), labels).as_frame()
        if by:
            raise InputError(f"`by` is for the metrics. Group the table of {rows} with pandas.")
        if rows == "steps":
            return frames.step_table(self._results, self._with_attempts()).as_frame()
        return frames.trial_table(self._results, self._rows()).as_frame()

    def compare(
        self, candidate: "Run | None" = None, *, agents: Sequence[str | None] = (None, None)
    ) -> list[Comparison]:
        """Compares a candidate with this run as the baseline, case by case. By default the candidate is this run.

        `agents` names the baseline's agent and the candidate's. Otherwise two runs' agents are paired by name, and
        within one run the control, or else the first agent, is the baseline of the others.
        """
        if isinstance(agents, str) or len(agents) != 2:
            raise InputError("`agents` takes two names: the baseline's agent and the candidate's.")
        return run_sync(compare_runs((self._loaded(), (candidate or self)._loaded()), agents))

    def _say_if_partial(self) -> None:
        if self._is_loaded and (done := self._results.tally.trials) < self.total:
            log.warning("Only %s of the run's %s trials are done.", done, self.total)

    def export(self, output: Output | None = None, format: Format | None = None) -> list[Path]:  # noqa: A002
        """Writes its trials in another tool's format, and returns the paths written.

        `output` is a path or a binary file. The format is taken from its suffix unless it is given. `atif` and
        `inspect` write a folder, by default `NAME-FORMAT`.
        """
        kind = exporting.format_of(output, format)
        if kind in ("atif", "inspect"):
            if not isinstance(output, str | os.PathLike | None):
                raise InputError(f"{kind} is written as several files. Name a folder for them.")
            write = exporting.write_trajectories if kind == "atif" else exporting.write_inspect_logs
            paths = write(self._loaded(), Path(output or f"{self.name}-{kind}").expanduser())
        else:
            content = exporting.table_file(self._results, self._rows(), kind)
            paths = exporting.write_file(output or f"{self.name}.{'xml' if kind == 'junit' else kind}", content)
        self._say_if_partial()
        return paths

    def report(self, output: Output | None = None, *, traces_mb: float = 15) -> list[Path]:
        """Writes its page as one HTML file, by default `NAME.html`, with as many traces as fit in `traces_mb`."""
        made = run_sync(report_of(self._loaded(), self._reviews(), round(traces_mb * 10**6)))
        paths = exporting.write_file(output or f"{self.name}.html", made.html.encode())
        self._say_if_partial()
        if made.left_out:
            log.info("It has %s traces, and had no room for %s. Raise --traces-mb, or use view.", *made[1:])
        return paths

    @contextlib.contextmanager
    def view(self, port: int = 0, *, author: str | None = None) -> Iterator[str]:
        """Serves its page on loopback until the `with` block ends, and gives the address.

        Reviews that are made in the page are `author`'s, as in `Trial.review`.
        """
        from evalop.viewer.live import LiveRun
        from evalop.viewer.server import serving

        # Results of its own, since the server goes on reading them on another thread.
        if (results := run_sync(RunResults.excerpted(self._store))) is None:
            results = RunResults(self._store, self.wait_for_cases()._results.snapshot, self._results.plan)
            run_sync(results.read_totals())
        server = contextlib.AsyncExitStack()
        try:
            store = Reviewing(log := ReviewLog(self._store, results.snapshot), self._store, self._backend).store
            live = LiveRun(results, self._has_stopped, log, store, author_or_user(author))
            yield run_sync(server.enter_async_context(serving(live, port)))
        finally:
            run_sync(server.aclose())
