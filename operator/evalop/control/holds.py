"""Which of a run's work has to wait for a person: for a larger budget, a right key, or more quota."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalop.access.reports import ModelFault
from evalop.api.model_ref import ModelRef
from evalop.control.launcher import Obstacle
from evalop.records.run import Snapshot
from evalop.state.progress import Progress


@dataclass(frozen=True)
class Holds:
    agents: frozenset[str] = frozenset()
    is_judging_held: bool = False
    budget: Obstacle | None = None
    endpoint: Obstacle | None = None
    """Each is set only while it keeps some of the run's work waiting."""


def _obstacle(fault: ModelFault, users: Sequence[str]) -> Obstacle:
    where = f"ModelEndpoint {fault.endpoint}, model {fault.model}"
    if fault.is_stall:
        return Obstacle(fault.fault, f"{where}: {fault.message} Waiting until that is put right: {', '.join(users)}.")
    return Obstacle("EndpointFailing", f"{where}, is failing, and its calls are being retried: {fault.message}")


def holds_on(snapshot: Snapshot, progress: Progress, budget: Obstacle | None, faults: Sequence[ModelFault]) -> Holds:
    def concerns(fault: ModelFault, model: ModelRef) -> bool:
        return (fault.endpoint, fault.model) == (model.endpoint, model.name)

    def is_held(model: ModelRef) -> bool:
        return budget is not None or any(each.is_stall and concerns(each, model) for each in faults)

    spec = snapshot.spec
    working = [
        (agent.name, model)
        for agent in spec.agents
        for model in (agent.model, agent.guard and agent.guard.called)
        if model and progress.unfinished[agent.name]
    ]
    judging = {judge.name: judge.model for judge in spec.judges if progress.unjudged}
    if spec.guard and spec.guard.called and progress.unjudged:
        judging["the guard"] = spec.guard.called
    roles = (spec.roles or {}) if progress.unfinished_count else {}
    busy = [*working, *roles.items(), *judging.items()]
    obstacles = (
        _obstacle(fault, users)
        for fault in sorted(faults, key=lambda each: (not each.is_stall, each.endpoint, each.model))
        if (users := list(dict.fromkeys(name for name, model in busy if concerns(fault, model))))
    )
    return Holds(
        agents=frozenset(
            progress.unfinished
            if any(map(is_held, roles.values()))
            else (name for name, model in working if is_held(model))
        ),
        is_judging_held=any(map(is_held, judging.values())),
        budget=budget if busy else None,
        endpoint=next(obstacles, None),
    )
