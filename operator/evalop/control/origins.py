"""Takes an earlier run's attempts into a new run."""

from typing import Any

from evalop.api.run import Agent, RunSpec
from evalop.control.launcher import Blocked, Rejected
from evalop.errors import suggestion
from evalop.records.attempt import Activity, AttemptRecord
from evalop.records.base import timestamp
from evalop.records.ids import RunId
from evalop.records.run import Borrower, Plan, Snapshot
from evalop.records.trace import Ending, EndReason
from evalop.records.verdict import Outcome, Verdict
from evalop.state.closing import VANISHED, account_for
from evalop.state.progress import Progress
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.runs import RunStore


async def find_origin(store: Store, run: RunId, reference: str) -> Snapshot:
    """The latest stored run of that name in this run's namespace, or the one with that UID.

    One that never got its cases is passed over, or one bad manifest would cut a nightly run off from its baseline.
    """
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
    snapshots.sort(key=lambda snapshot: snapshot.started_at, reverse=True)
    for snapshot in snapshots:
        if await RunStore(store, snapshot.run).exists(layout.PLAN):
            return snapshot
    raise Rejected("BadOrigin", f"The run {snapshots[0].run.reference} ended before it ran any trial.")


def check_origin(spec: RunSpec, origin: Snapshot) -> None:
    """Results may be mixed only where the same agent met the same conditions."""
    earlier, name = origin.spec, origin.run.reference
    problems = []
    if spec.benchmark.name != earlier.benchmark.name:
        problems.append(f"The run {name} is of the benchmark {earlier.benchmark.name}, not {spec.benchmark.name}.")
    if spec.traces_from and spec.epochs not in (1, earlier.epochs):
        problems.append(f"The run {name} has {earlier.epochs} epochs. Leave epochs out to judge them all.")
    if spec.resume_from and _conditions(spec) != _conditions(earlier):
        problems.append(f"The run {name} had other sandbox or egress settings, or other variables. Give the same.")
    if spec.resume_from and spec.benchmark.options != earlier.benchmark.options:
        problems.append(f"The run {name} had other benchmark options. Give the same, and then use tracesFrom.")
    if spec.resume_from and _role_models(spec) != _role_models(earlier):
        problems.append(f"The run {name} had other models in its roles. Give the same.")
    if spec.resume_from and spec.early_stopping and not (earlier.early_stopping and _seed(spec) == _seed(earlier)):
        problems.append(f"The run {name} took its cases in another order. Leave out earlyStopping or resumeFrom.")
    ran = {agent.name: _identity(agent, spec) for agent in earlier.agents}
    for agent in spec.agents:
        if spec.traces_from and agent.name not in ran:
            problems.append(f"The run {name} has no agent {agent.name!r}; {suggestion(agent.name, ran)}")
        if ran.get(agent.name) not in (None, _identity(agent, spec)):
            problems.append(
                f"The agent {agent.name} has another model, sampling, harness or options than in the run {name}."
            )
        if agent.name in ran and _changes_mitigation(agent, origin.agent(agent.name), spec):
            advice = " To measure a guard on its traces, use spec.guard." * bool(spec.traces_from)
            problems.append(
                f"The agent {agent.name} had other instructions or another guard in the run {name}.{advice}"
            )
    if problems:
        raise Rejected("BadOrigin", " ".join(problems))


def _seed(spec: RunSpec) -> int:
    return spec.benchmark.select.seed if spec.benchmark.select else 0


def _conditions(spec: RunSpec) -> tuple[object, ...]:
    return spec.sandbox, spec.egress, spec.variables


def _role_models(spec: RunSpec) -> dict[str, object]:
    return {role: (model.name, model.sampling) for role, model in (spec.roles or {}).items()}


def _identity(agent: Agent, spec: RunSpec) -> tuple[object, ...]:
    """What must match. An endpoint may be replaced, and with tracesFrom so may the options for reading traces."""
    return (
        agent.harness,
        None if spec.traces_from else agent.options,
        agent.model and (agent.model.name, agent.model.sampling),
    )


def _mitigation(agent: Agent) -> dict[str, object]:
    endpoints: dict[str, Any] = {"model": {"endpoint"}}
    return {"instructions": agent.instructions, "guard": agent.guard and agent.guard.model_dump(exclude=endpoints)}


def _changes_mitigation(agent: Agent, earlier: Agent, spec: RunSpec) -> bool:
    """A run that only judges need not repeat it."""
    had = _mitigation(earlier)
    return any(now != had[name] for name, now in _mitigation(agent).items() if now or not spec.traces_from)


def _over(earlier: dict[str, Any] | None, given: dict[str, Any] | None) -> dict[str, Any] | None:
    return (earlier or {}) | given if given else earlier


def inherit(spec: RunSpec, earlier: RunSpec) -> RunSpec:
    """The spec of a run that judges an earlier one again."""
    repeated = {agent.name: agent for agent in spec.agents}
    agents = [
        agent.model_copy(
            update={"labels": again.labels or agent.labels, "options": _over(agent.options, again.options)}
        )
        for agent in earlier.agents
        if (again := repeated.get(agent.name) if repeated else agent)
    ]
    options = _over(earlier.benchmark.options, spec.benchmark.options)
    return spec.model_copy(
        update={
            "benchmark": spec.benchmark.model_copy(update={"options": options}),
            "agents": agents,
            "control": spec.control or next((each.name for each in agents if each.name == earlier.control), None),
            "epochs": earlier.epochs,
            "sandbox": earlier.sandbox,
            "egress": earlier.egress,
            "variables": earlier.variables,
            "roles": earlier.roles,
        }
    )


async def take_attempts(store: RunStore, origin: RunId, progress: Progress, now: float) -> None:
    """Copies the closing records, which point at the traces."""
    earlier = store.sibling(origin)
    taken: dict[str, AttemptRecord] = {}

    def take(record: AttemptRecord) -> None:
        copy = record.model_copy(update={"trace_run": record.trace_run or origin})
        taken[layout.closing_record(record.attempt)] = copy
        progress.close(copy, now)

    async for record in earlier.read_all(layout.ATTEMPTS, AttemptRecord):
        if progress.is_open(record.attempt) and record.ending.reason is not EndReason.NOT_RUN:
            take(record)
    # A run that was deleted midway never closed what it had running.
    for attempt in filter(progress.is_open, await earlier.begun_attempts()):
        take(await account_for(earlier, attempt, VANISHED, now, is_stopping=True))
    for holder in {record.trace_run for record in taken.values() if record.trace_run}:
        await store.sibling(holder).write(layout.borrower(store.run), Borrower(run=store.run))
    await store.write_many(taken)


async def close_the_rest(store: RunStore, origin: RunId, progress: Progress, now: float) -> None:
    """For a run that only judges: a trial that has no result there gets none here."""
    ending = Ending(reason=EndReason.NOT_RUN, message=f"The run {origin.reference} has no result for it.")
    records = [
        AttemptRecord(attempt=attempt, ending=ending, chunks=0, activity=Activity(), closed_at=timestamp(now))
        for attempt in progress.open_attempts()
    ]
    await store.write_many({layout.closing_record(record.attempt): record for record in records})
    for record in records:
        progress.close(record, now)


async def take_verdicts(store: RunStore, origin: RunId, progress: Progress) -> None:
    """Those that the same judges gave on the same truth. A trace that its judges failed to score is judged again."""
    earlier, key = store.sibling(origin), progress.plan.judging_key
    plan = await earlier.read(layout.PLAN, Plan)
    truths = {case.key: case.truth_digest for case in plan.cases} if plan else {}
    same = [each for each in progress.unjudged if truths.get(each.case) == progress.plan.case(each.case).truth_digest]
    taken = {
        layout.verdict(key, verdict.attempt): verdict
        async for verdict in earlier.read_many([layout.verdict(key, attempt) for attempt in same], Verdict)
        if verdict.judgement.outcome is not Outcome.UNSCORED or verdict.judgement.reason == "PanelTied"
    }
    await store.write_many(taken)
    for verdict in taken.values():
        progress.judge(verdict)
