"""One trial in full: each attempt's trace and verdict."""

import asyncio
import itertools
from collections.abc import AsyncIterator

from evalop.api.base import Model
from evalop.errors import InputError, NotFound, suggestion
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import AttemptId, TrialId, case_key
from evalop.records.trace import Ending, Event, TraceChunk
from evalop.records.verdict import Judgement, Verdict
from evalop.results.reading import RunResults
from evalop.store import layout
from evalop.store.runs import RunStore

_CHUNKS_AT_ONCE = 8


class Attempt(Model):
    """One try at a trial."""

    number: int
    """From 1."""
    events: list[Event]
    """Its trace so far."""
    ending: Ending | None = None
    """Absent while it runs."""
    is_abandoned: bool = False
    """Whether a fault of evalop's cut it short."""
    judgement: Judgement | None = None
    """Absent until it is judged."""
    missing_chunks: int = 0
    """Of its trace, that the store should have and does not."""


def find_trial(run: RunResults, wanted: str, agent: str | None, epoch: int | None) -> TrialId:
    """By a case's id, or by a trial's as tables show it."""

    def key_of(name: str) -> str | None:
        return next(filter(run.plan.has, (case_key(name), name)), None)

    spec = run.snapshot.spec
    parts, agents = wanted.rsplit("/", 2), [each.name for each in spec.agents]
    if not key_of(wanted) and len(parts) > 1:
        has_epoch = len(parts) == 3 and parts[2].isdecimal()
        wanted, agent = (parts[0], parts[1]) if has_epoch else wanted.rpartition("/")[::2]
        epoch = int(parts[2]) if has_epoch else epoch
    if not (key := key_of(wanted)):
        raise NotFound(f"The run has no case {wanted!r}; {suggestion(wanted, (case.id for case in run.plan.cases))}")
    if agent is None and len(agents) > 1:
        raise InputError(f"Say which agent's trial with --agent: {', '.join(agents)}.")
    if (agent := agent or agents[0]) not in agents:
        raise NotFound(f"The run has no agent {agent!r}; {suggestion(agent, agents)}")
    if not 1 <= (epoch := 1 if epoch is None else epoch) <= spec.epochs:
        raise NotFound(f"There is no epoch {epoch}; the run has {spec.epochs}.")
    return TrialId(key, agent, epoch)


async def chunks_of(
    store: RunStore, attempt: AttemptId, record: AttemptRecord | None, start: int = 0
) -> AsyncIterator[TraceChunk]:
    """Up to the first that is missing."""
    holder = store.sibling(record.trace_run) if record and record.trace_run else store
    numbers = iter(range(start, record.chunks)) if record else itertools.count(start)
    while some := list(itertools.islice(numbers, _CHUNKS_AT_ONCE)):
        for chunk in await asyncio.gather(*(holder.read(layout.chunk(attempt, each), TraceChunk) for each in some)):
            if chunk is None:
                return
            yield chunk


async def read_attempts(run: RunResults, trial: TrialId) -> list[Attempt]:
    attempts: list[Attempt] = []
    while True:
        attempt = trial.attempt(len(attempts) + 1)
        record, verdict = await asyncio.gather(
            run.store.read(layout.closing_record(attempt), AttemptRecord),
            run.store.read(layout.verdict(run.plan.judging_key, attempt), Verdict),
        )
        chunks = [chunk async for chunk in chunks_of(run.store, attempt, record)]
        if record or chunks:
            attempts.append(
                Attempt(
                    number=attempt.number,
                    events=[event for chunk in chunks for event in chunk.events],
                    ending=record.ending if record else None,
                    is_abandoned=bool(record and not record.ending.is_result),
                    judgement=verdict.judgement if verdict else None,
                    missing_chunks=record.chunks - len(chunks) if record else 0,
                )
            )
        if record is None or record.ending.is_result:
            return attempts


async def trials_in_full(run: RunResults, trials: list[TrialId]) -> AsyncIterator[tuple[TrialId, list[Attempt]]]:
    """A few at once, since most of the time goes on waiting for the store."""
    for start in range(0, len(trials), _CHUNKS_AT_ONCE):
        some = trials[start : start + _CHUNKS_AT_ONCE]
        for found in zip(some, await asyncio.gather(*(read_attempts(run, each) for each in some)), strict=True):
            yield found


def require_whole(run: RunResults, trial: TrialId, attempts: list[Attempt]) -> None:
    if any(each.missing_chunks for each in attempts):
        earlier = f", such as those of {origin.reference}" if (origin := run.snapshot.origin) else ""
        raise InputError(
            f"The trace of {trial} is not all in {run.store.url}. Copy the store's other objects too{earlier}."
        )


async def whole_trials(run: RunResults, trials: list[TrialId]) -> AsyncIterator[tuple[TrialId, list[Attempt]]]:
    """For a format that has no way to say that a trace is incomplete."""
    async for trial, attempts in trials_in_full(run, trials):
        require_whole(run, trial, attempts)
        yield trial, attempts
