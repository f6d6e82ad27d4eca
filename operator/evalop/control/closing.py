"""Decides how an attempt ended, from the runner's report and what became of its launch."""

import functools
import itertools

from evalop.control.launcher import Cause, Exit
from evalop.records.attempt import Activity, AttemptRecord, RunnerReport
from evalop.records.base import timestamp
from evalop.records.ids import AttemptId
from evalop.records.trace import Ending, EndReason, TraceChunk
from evalop.store import layout
from evalop.store.runs import RunStore

VANISHED = Exit(Cause.DISRUPTED, "Its Job is gone.")
MAX_DISPLACEMENTS = 10
"""This many use up no try. There is a limit, since each may have cost tokens."""
_AGENTS_DOING = {
    Cause.DISK_LIMIT: EndReason.DISK_FULL,
    Cause.SANDBOX_MEMORY: EndReason.OUT_OF_MEMORY,
    Cause.SANDBOX_DIED: EndReason.SANDBOX_LOST,
}
# From inside a Pod, an eviction, a drain and an OOM kill all look like one of these.
_SYMPTOMS = (EndReason.SANDBOX_LOST, EndReason.INTERRUPTED, EndReason.SETUP_FAILED)


def whose_memory(outside: Exit, may_be_own: bool | None) -> Exit:
    """Runtimes give one reason whether the sandbox or its machine ran out, and some give none."""
    if may_be_own is None or outside.cause not in (Cause.SANDBOX_MEMORY, Cause.SANDBOX_KILLED):
        return outside
    if may_be_own:
        return Exit(Cause.SANDBOX_MEMORY, "The sandbox reached its memory limit.", outside.images)
    message = "The sandbox was killed from outside, perhaps since its machine ran out of memory."
    return Exit(Cause.DISRUPTED, message, outside.images)


def true_ending(reported: Ending | None, has_acted: bool, outside: Exit) -> Ending:
    if reported and reported.reason not in _SYMPTOMS:
        return reported
    if outside.cause is Cause.DISPLACED:
        return Ending(reason=EndReason.INTERRUPTED, message=outside.message)
    if outside.cause in (Cause.DISRUPTED, Cause.SANDBOX_KILLED) and not (
        reported and reported.reason is EndReason.SETUP_FAILED
    ):
        return Ending(reason=EndReason.INTERRUPTED, message=outside.message)
    # Every sandbox exits once its runner has, so a mere exit adds nothing to a report.
    if outside.cause in _AGENTS_DOING and not (reported and outside.cause is Cause.SANDBOX_DIED):
        return Ending(
            reason=_AGENTS_DOING[outside.cause] if has_acted else EndReason.SETUP_FAILED, message=outside.message
        )
    return reported or Ending(reason=EndReason.RUNNER_FAILED, message=outside.message or "The runner left no report.")


async def _survey(store: RunStore, attempt: AttemptId) -> tuple[int, Activity]:
    """The chunks and activity of a trace whose runner did not live to report."""
    activity = Activity()
    for number in itertools.count():
        if (chunk := await store.read(layout.chunk(attempt, number), TraceChunk)) is None:
            break
        activity = functools.reduce(Activity.after, chunk.events, activity)
    return number, activity


async def has_begun(store: RunStore, attempt: AttemptId) -> bool:
    return await store.exists(layout.report(attempt)) or await store.exists(layout.chunk(attempt, 0))


async def account_for(
    store: RunStore, attempt: AttemptId, outside: Exit, now: float, *, is_stopping: bool
) -> AttemptRecord:
    report = await store.read(layout.report(attempt), RunnerReport)
    chunks, activity = (report.chunks, report.activity) if report else await _survey(store, attempt)
    outside = whose_memory(outside, report.may_have_died_of_memory if report else None)
    ending = true_ending(report.ending if report else None, activity.steps > 0, outside)
    if is_stopping and ending.reason is EndReason.INTERRUPTED:
        ending = Ending(reason=EndReason.STOPPED, message="Its run was stopped.")
    is_displaced = outside.cause is Cause.DISPLACED and ending.reason is EndReason.INTERRUPTED
    if is_displaced and attempt.number <= MAX_DISPLACEMENTS:
        ending = Ending(reason=EndReason.STOPPED, message=outside.message)
    return AttemptRecord(
        attempt=attempt,
        ending=ending,
        chunks=chunks,
        activity=activity,
        closed_at=timestamp(now),
        images=dict(outside.images),
    )


async def close_attempt(
    store: RunStore, attempt: AttemptId, outside: Exit, now: float, *, is_stopping: bool
) -> AttemptRecord:
    # An earlier try may have stored the record and then lost the store's answer.
    if stored := await store.read(layout.closing_record(attempt), AttemptRecord):
        return stored
    record = await account_for(store, attempt, outside, now, is_stopping=is_stopping)
    await store.write(layout.closing_record(attempt), record)
    return record
