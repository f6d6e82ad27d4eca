"""Finds a namespace's stored runs, and describes them in brief."""

import asyncio
from typing import Literal

from evalop.api.base import Model
from evalop.api.status import Outcomes
from evalop.records.ids import RunId
from evalop.records.run import Snapshot
from evalop.records.summary import Summary
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.runs import RunStore

_AT_ONCE = 16


class Listing(Model):
    name: str
    uid: str
    namespace: str
    benchmark: str
    agents: list[str]
    started_at: str
    state: Literal["Complete", "Partial", "Refused", "Unfinished"]
    phase: str | None = None
    """Of its resource, while it has one."""
    outcomes: Outcomes | None = None
    gates_passed: bool | None = None
    cost_usd: str | None = None
    dataset: str | None = None
    results: str


async def run_ids(store: Store, namespace: str, name: str | None = None) -> list[RunId]:
    """With what is left of deleted runs."""
    names = [name] if name else await store.folders(layout.runs_in(namespace))
    return [
        RunId(namespace, each, uid) for each in names for uid in await store.folders(layout.runs_named(namespace, each))
    ]


async def snapshots_of(store: Store, runs: list[RunId]) -> list[Snapshot]:
    """The earliest first."""
    found: list[Snapshot] = []
    for start in range(0, len(runs), _AT_ONCE):
        reads = (RunStore(store, run).read(layout.SNAPSHOT, Snapshot) for run in runs[start : start + _AT_ONCE])
        found += filter(None, await asyncio.gather(*reads))
    return sorted(found, key=lambda each: (each.started_at, each.run.reference))


async def listing_of(store: Store, snapshot: Snapshot) -> Listing:
    run = RunStore(store, snapshot.run)
    summary, is_refused = await asyncio.gather(run.read(layout.SUMMARY, Summary), run.exists(layout.REJECTION))
    return Listing(
        name=snapshot.run.name,
        uid=snapshot.run.uid,
        namespace=snapshot.run.namespace,
        benchmark=snapshot.spec.benchmark.name,
        agents=[agent.name for agent in snapshot.spec.agents],
        started_at=snapshot.started_at,
        state=("Partial" if summary.partial else "Complete") if summary else "Refused" if is_refused else "Unfinished",
        outcomes=summary.overall.outcomes if summary else None,
        gates_passed=all(check.passed for check in summary.gates) if summary and summary.gates else None,
        cost_usd=summary.cost.usd if summary and summary.cost else None,
        dataset=str(snapshot.dataset) if snapshot.dataset else None,
        results=run.url,
    )
