"""Takes an earlier run's attempts into a new run."""

import asyncio
from collections.abc import Sequence

from evalop.api.run import RunSpec
from evalop.control.launcher import Blocked, Rejected
from evalop.control.progress import Progress
from evalop.errors import suggestion
from evalop.records.attempt import Activity, AttemptRecord
from evalop.records.base import timestamp
from evalop.records.ids import RunId
from evalop.records.run import Plan, Snapshot
from evalop.records.trace import Ending, EndReason
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.runs import RunStore

_WRITES_AT_ONCE = 32


async def find_origin(store: Store, run: RunId, reference: str) -> Snapshot:
    """The latest stored run of that name in this run's namespace, or the one with that UID."""
    name, _, uid = reference.partition("@")
    uids = await store.folders(layout.runs_named(run.namespace, name))
    earlier = [RunId(run.namespace, name, each) for each in uids if each.startswith(uid) and each != run.uid]
    snapshots = [
        snapshot for each in earlier if (snapshot := await RunStore(store, each).read(layout.SNAPSHOT, Snapshot))
    ]
    if not snapshots:
        names = set(await store.folders(layout.runs_in(run.namespace))) - {run.name}
        advice = f"its UIDs are {', '.join(uids)}" if uids and uid else suggestion(name, names)
        raise Blocked(
            "RunNotFound", f"There is no stored run {reference!r} in the namespace {run.namespace} ({advice})."
        )
    return max(snapshots, key=lambda snapshot: snapshot.started_at)


async def require_plan(store: Store, origin: RunId) -> None:
    if await RunStore(store, origin).read(layout.PLAN, Plan) is None:
        raise Rejected("BadOrigin", f"The run {origin.reference} ended before it ran any trial.")


def inherit(spec: RunSpec, origin: Snapshot) -> RunSpec:
    """The spec of a run that judges `origin` again."""
    earlier, name = origin.spec, origin.run.reference
    if spec.benchmark.name != earlier.benchmark.name:
        raise Rejected(
            "BadOrigin", f"The run {name} is of the benchmark {earlier.benchmark.name}, not {spec.benchmark.name}."
        )
    if spec.epochs not in (1, earlier.epochs):
        raise Rejected("BadOrigin", f"The run {name} has {earlier.epochs} epochs. Leave epochs out to judge them all.")
    ran = {agent.name: (agent.model, agent.harness) for agent in earlier.agents}
    for agent in spec.agents:
        if agent.name not in ran:
            raise Rejected("BadOrigin", f"The run {name} has no agent {agent.name!r}; {suggestion(agent.name, ran)}")
        if (agent.model, agent.harness) != ran[agent.name]:
            raise Rejected("BadOrigin", f"The agent {agent.name} has another model or harness than in the run {name}.")
    return spec.model_copy(
        update={"agents": spec.agents or earlier.agents, "epochs": earlier.epochs, "sandbox": earlier.sandbox}
    )


async def take_attempts(store: RunStore, origin: RunId, progress: Progress, now: float) -> None:
    """Copies the closing records, which point at the traces. A trial that has no result there gets none here."""
    earlier = store.sibling(origin)
    taken: list[AttemptRecord] = []
    async for record in earlier.read_all(layout.ATTEMPTS, AttemptRecord):
        if progress.is_open(record.attempt):
            taken.append(record.model_copy(update={"trace_run": record.trace_run or origin}))
            progress.close(taken[-1], now)
    ending = Ending(reason=EndReason.NOT_RUN, message=f"The run {origin.reference} has no result for it.")
    for attempt in progress.open_attempts():
        taken.append(
            AttemptRecord(attempt=attempt, ending=ending, chunks=0, activity=Activity(), closed_at=timestamp(now))
        )
        progress.close(taken[-1], now)
    await _store_all(store, taken)


async def _store_all(store: RunStore, records: Sequence[AttemptRecord]) -> None:
    for start in range(0, len(records), _WRITES_AT_ONCE):
        batch = records[start : start + _WRITES_AT_ONCE]
        await asyncio.gather(*(store.write(layout.closing_record(record.attempt), record) for record in batch))
