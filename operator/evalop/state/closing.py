"""Writes an attempt's closing record."""

import functools
import itertools

from evalop.records.attempt import Activity, AttemptRecord, RunnerReport
from evalop.records.base import timestamp
from evalop.records.ids import AttemptId
from evalop.records.trace import TraceChunk
from evalop.state.endings import Cause, Exit, ending_of
from evalop.store import layout
from evalop.store.runs import RunStore

VANISHED = Exit(Cause.DISRUPTED, "Its Job is gone.")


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
    ending = ending_of(report, outside, attempt.number, has_acted=activity.steps > 0, is_stopping=is_stopping)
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
