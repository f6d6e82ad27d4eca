"""`evalop trace`."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Annotated

import typer

from evalop.cli.located import RunArgument, located
from evalop.cli.locating import Whereabouts
from evalop.cli.options import AsJson
from evalop.cli.terminal import tell
from evalop.cli.transcript import Transcript
from evalop.errors import InputError, Unfinished
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import AttemptId, TrialId
from evalop.records.trace import Event
from evalop.records.verdict import Judgement, Verdict
from evalop.results.attempts import chunks_of, find_trial, read_attempts
from evalop.results.reading import RunResults
from evalop.store import layout

_POLL_SECONDS = 1


async def _happenings(
    run: RunResults, trial: TrialId, where: Whereabouts
) -> AsyncIterator[Event | AttemptRecord | Judgement]:
    """Through any retries, until the trial has its verdict or its run has ended."""
    attempt, chunks, record = trial.attempt(1), 0, None
    while True:
        has_ended = where.has_ended(run.store) or await run.store.exists(layout.SUMMARY)
        is_told, record = record is not None, await run.store.read(layout.closing_record(attempt), AttemptRecord)
        async for chunk in chunks_of(run.store, attempt, record, chunks):
            chunks += 1
            for event in chunk.events:
                yield event
        if record and not is_told:
            yield record
        if (
            record
            and not record.ending.is_result
            and await _has_begun(run, following := trial.attempt(attempt.number + 1))
        ):
            attempt, chunks, record = following, 0, None
            continue
        verdict = await run.store.read(layout.verdict(run.plan.judging_key, attempt), Verdict)
        if verdict and record and record.ending.is_result:
            yield verdict.judgement
            return
        if record and not record.ending.is_result and await _is_given_up(run, trial):
            yield Judgement.unscored(record.ending.reason, record.ending.message)
            return
        if has_ended:
            raise Unfinished(f"The run has ended, and {trial} has no verdict.")
        await asyncio.sleep(_POLL_SECONDS)


async def _has_begun(run: RunResults, attempt: AttemptId) -> bool:
    return await run.store.exists(layout.chunk(attempt, 0)) or await run.store.exists(layout.closing_record(attempt))


async def _is_given_up(run: RunResults, trial: TrialId) -> bool:
    await run.refresh()
    return run.trial(trial).state == "done"


async def _follow(run: RunResults, trial: TrialId, where: Whereabouts, transcript: Transcript | None) -> None:
    tell(f"Following {trial}. Ctrl-C stops this, and not the trial.")
    async for each in _happenings(run, trial, where):
        if isinstance(each, AttemptRecord):
            transcript.ending(each.ending) if transcript else None
        elif transcript:
            transcript.judgement(each) if isinstance(each, Judgement) else transcript.event(each)
        else:
            print(json.dumps({"type": "verdict", **each.as_data()}), flush=True)


@located
async def trace(
    where: Whereabouts,
    reference: RunArgument,
    case: Annotated[str, typer.Argument(metavar="TRIAL", help="A case's id, or CASE/AGENT/EPOCH.")],
    agent: Annotated[str | None, typer.Option(help="Needed where the run has several.")] = None,
    epoch: Annotated[int | None, typer.Option(help="Default: 1.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Show it as it happens, up to its verdict.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Shorten nothing, and show set-up and probes too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what the agent did in one trial, and how it was judged."""
    run = await where.planned(await where.find(reference), waits=follow)
    trial, transcript = find_trial(run, case, agent, epoch), Transcript(is_full=full)
    if follow:
        return await _follow(run, trial, where, None if as_json else transcript)
    if not (attempts := await read_attempts(run, trial)):
        raise InputError(f"{trial} has not begun. To wait for it, pass --follow.")
    if as_json:
        head = {"run": run.snapshot.run.reference, "case": run.plan.case(trial.case).id, "agent": trial.agent}
        return print(json.dumps({**head, "epoch": trial.epoch, "attempts": [each.as_data() for each in attempts]}))
    for attempt in attempts:
        transcript.attempt(attempt)
    if not (attempts[-1].judgement or attempts[-1].is_abandoned):
        tell("It has no verdict yet. To wait for one, pass --follow.")
    return None
