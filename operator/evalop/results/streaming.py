"""Reads a finished run's trials with none of them held in memory."""

import contextlib
import itertools
import pickle
import sqlite3
from collections.abc import Iterator

from evalop.records.ids import TrialId
from evalop.records.index import IndexPage
from evalop.records.trace import EndReason
from evalop.results.reading import RunResults
from evalop.results.trials import AttemptBrief, TrialBrief, TrialRow
from evalop.store import layout


def _in_order(run: RunResults, table: sqlite3.Connection) -> Iterator[TrialRow]:
    agents = run.snapshot.spec.agents
    with contextlib.closing(table):
        stored = table.execute("SELECT * FROM attempts ORDER BY position, agent, epoch, number")
        for (position, agent, epoch), group in itertools.groupby(stored, lambda row: row[:3]):
            case, briefs = run.plan.cases[position], [pickle.loads(row[-1]) for row in group]
            yield TrialBrief(TrialId(case.key, agents[agent].name, epoch), case, briefs, "done").row()


async def streamed_trials(run: RunResults) -> Iterator[TrialRow] | None:
    """In the order of `run.trials()`. None unless the run is complete, and its index has every attempt."""
    if not (run.final and run.final.effort) or run.final.partial:
        return None
    # The index is in the order in which attempts ended. With no name, SQLite sorts it in a temporary file.
    table = sqlite3.connect("", check_same_thread=False)
    key = "position, agent, epoch, number"
    table.execute(f"CREATE TABLE attempts ({key}, was_run, brief, PRIMARY KEY ({key}))")
    agents = {agent.name: number for number, agent in enumerate(run.snapshot.spec.agents)}
    for name in await run.store.keys(layout.INDEX):
        page = await run.store.read(name, IndexPage)
        # An import may have put a longer transcript in place of one.
        for each in (it for it in (page.attempts if page else []) if run.plan.has(it.record.attempt.case)):
            attempt, brief = each.record.attempt, AttemptBrief.of(each.record, each.judgement)
            place = run.plan.position(attempt.case), agents[attempt.agent], attempt.epoch, attempt.number
            row = (*place, brief.ending is not EndReason.NOT_RUN, pickle.dumps(brief))
            table.execute("REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?)", row)
    counts = table.execute("SELECT total(number = 1), total(was_run) FROM attempts").fetchone()
    if counts == (run.total, run.final.effort.attempts):
        return _in_order(run, table)
    table.close()
    return None
