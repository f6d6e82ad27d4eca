"""Finds a namespace's stored runs, and describes them in brief."""

import asyncio
import re
from typing import Literal

from evalop.api.base import Model
from evalop.api.status import Outcomes
from evalop.errors import Unreadable
from evalop.records.ids import RunId
from evalop.records.run import Snapshot
from evalop.records.summary import Summary
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.runs import RunStore

_AT_ONCE = 16
State = Literal["Complete", "Partial", "Refused", "Unfinished", "Damaged"]


class Listing(Model):
    name: str
    uid: str
    namespace: str
    benchmark: str
    agents: list[str]
    started_at: str
    state: State
    phase: str | None = None
    """Of its resource, while it has one."""
    outcomes: Outcomes | None = None
    gates_passed: bool | None = None
    cost_usd: str | None = None
    dataset: str | None = None
    results: str


async def run_ids(store: Store, namespace: str, name: str | None = None) -> list[RunId]:
    """With what is left of deleted runs, but no folder that someone has made among them."""
    names = [name] if name else await store.folders(layout.runs_in(namespace))
    folders = [(each, uid) for each in names for uid in await store.folders(layout.runs_named(namespace, each))]
    return [RunId(namespace, each, uid) for each, uid in folders if re.fullmatch("[-0-9a-f]+", uid)]


async def snapshots_of(store: Store, runs: list[RunId]) -> tuple[list[Snapshot], dict[RunId, Unreadable]]:
    """The earliest first, and apart from them the runs that cannot be read."""
    damaged: dict[RunId, Unreadable] = {}

    async def read(run: RunId) -> Snapshot | None:
        try:
            return await RunStore(store, run).read(layout.SNAPSHOT, Snapshot)
        except Unreadable as error:
            damaged[run] = error
            return None

    found: list[Snapshot] = []
    for start in range(0, len(runs), _AT_ONCE):
        found += filter(None, await asyncio.gather(*map(read, runs[start : start + _AT_ONCE])))
    return sorted(found, key=lambda each: (each.started_at, each.run.reference)), damaged


async def _standing(run: RunStore) -> tuple[State, Summary | None]:
    try:
        summary, is_refused = await asyncio.gather(run.read(layout.SUMMARY, Summary), run.exists(layout.REJECTION))
    except Unreadable:
        return "Damaged", None
    if summary:
        return "Partial" if summary.partial else "Complete", summary
    return "Refused" if is_refused else "Unfinished", None


async def listing_of(store: Store, snapshot: Snapshot) -> Listing:
    state, summary = await _standing(run := RunStore(store, snapshot.run))
    return Listing(
        name=snapshot.run.name,
        uid=snapshot.run.uid,
        namespace=snapshot.run.namespace,
        benchmark=snapshot.spec.benchmark.name,
        agents=[agent.name for agent in snapshot.spec.agents],
        started_at=snapshot.started_at,
        state=state,
        outcomes=summary.overall.outcomes if summary else None,
        gates_passed=all(check.passed for check in summary.gates) if summary and summary.gates else None,
        cost_usd=summary.cost.usd if summary and summary.cost else None,
        dataset=str(snapshot.dataset) if snapshot.dataset else None,
        results=run.url,
    )
