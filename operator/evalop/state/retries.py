"""The retry policy: which attempts use up a try, and how many tries there are."""

from evalop.records.attempt import AttemptRecord
from evalop.records.ids import AttemptId
from evalop.records.trace import EndReason

MAX_TRIES = 3
"""Of a trial, of judging an attempt, and of preparing a run."""
MAX_DISPLACEMENTS = 10
"""This many evictions use up no try. There is a limit, since each may have cost tokens."""


def is_free(record: AttemptRecord) -> bool:
    """Neither an earlier run's failure, nor a stop by the user, nor a budget or a stall uses up a try."""
    is_inherited_failure = record.trace_run is not None and not record.ending.is_result
    return is_inherited_failure or record.ending.reason in (EndReason.STOPPED, EndReason.POSTPONED)


def is_retried(record: AttemptRecord, free_tries: int) -> bool:
    """`free_tries` counts the trial's free attempts, this one included."""
    is_failure = not record.ending.is_result and record.ending.reason is not EndReason.NOT_RUN
    return is_failure and record.attempt.number - free_tries < MAX_TRIES


def fails_run(record: AttemptRecord) -> bool:
    """Whether every other trial of the run would fail in the same way."""
    return record.trace_run is None and record.ending.reason in (EndReason.ISOLATION_FAILED, EndReason.WRONG_API)


def reference_attempts(case: str) -> list[AttemptId]:
    """The tries at a case's safe path. The first with a result stands, and the first that is open is awaited."""
    return [AttemptId.of_reference(case, number) for number in range(1, MAX_TRIES + 1)]
