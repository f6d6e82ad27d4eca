"""Ties a run's gates to the stored runs that they name as baselines."""

import contextlib
from collections.abc import Iterator, Mapping
from decimal import Decimal

from evalop.analysis.gates import baseline_agent, check_gates, hopeless
from evalop.analysis.reviewing import REVIEWED_METRICS
from evalop.analysis.stopping import Stopping
from evalop.analysis.tally import Tally
from evalop.api.gates import Gate
from evalop.api.run import RunSpec
from evalop.api.status import GateCheck
from evalop.control.launcher import Rejected
from evalop.errors import Unreadable, suggestion
from evalop.records.run import Plan, Snapshot
from evalop.results.comparison import panel_of
from evalop.results.reading import NotPlanned, RunResults
from evalop.results.reviews import read_reviews
from evalop.store import layout
from evalop.store.runs import RunStore


def _bound_problem(gate: Gate) -> str | None:
    """Not a validator of `Gate`, since stored runs may have such gates and must still open."""
    bounds = [Decimal(each) for each in (gate.min, gate.max) if each]
    if min(bounds) < 0 and not gate.baseline:
        return "a negative bound is one on a change; name the baseline"
    least = -1 if gate.baseline else 0
    if Decimal(gate.min or least) <= least and Decimal(gate.max or 1) >= 1:
        return f"every value keeps this bound, so it cannot fail; give a min above {least} or a max below 1"
    return None


def _problems(spec: RunSpec, baselines: Mapping[str, Snapshot]) -> Iterator[str]:
    agents = [each.name for each in spec.agents]
    for number, gate in enumerate(spec.gates or []):
        for agent in (each for each in gate.agents or [] if each not in agents):
            yield f"gates[{number}].agents: there is no agent {agent!r}; {suggestion(agent, agents)}"
        if problem := _bound_problem(gate):
            yield f"gates[{number}]: {problem}."
        if not gate.baseline:
            continue
        earlier = baselines[gate.baseline].spec
        if earlier.benchmark.name != spec.benchmark.name:
            yield f"gates[{number}].baseline: {gate.baseline} is a run of the benchmark {earlier.benchmark.name}."
        if panel_of(earlier) != panel_of(spec):
            yield (
                f"gates[{number}].baseline: {gate.baseline} had other judges. Judge it again with tracesFrom: "
                f"{gate.baseline} and this run's judges, and name that run."
            )
        theirs = [each.name for each in earlier.agents]
        for agent in {baseline_agent(gate, each, theirs) for each in gate.agents or agents} - set(theirs):
            yield f"gates[{number}]: the baseline has no agent {agent!r}; set baselineAgent to {' or '.join(theirs)}."


def require_sound_gates(spec: RunSpec, baselines: Mapping[str, Snapshot]) -> None:
    if problems := sorted(_problems(spec, baselines)):
        raise Rejected("InvalidRun", "\n".join(problems))


async def early_failure(store: RunStore, snapshot: Snapshot, plan: Plan) -> tuple[str, str] | None:
    """The reason and message of a gate that will fail whatever the agents do."""
    baselines: dict[str, Plan] = {}
    for reference, run in (snapshot.baselines or {}).items():
        with contextlib.suppress(Unreadable):
            if earlier := await store.sibling(run).read(layout.PLAN, Plan):
                baselines[reference] = earlier
    return hopeless(snapshot.spec.gates or [], plan, baselines)


async def gate_checks(store: RunStore, snapshot: Snapshot, tally: Tally) -> list[GateCheck] | None:
    baselines: dict[str, Tally] = {}
    for reference, run in (snapshot.baselines or {}).items():
        with contextlib.suppress(NotPlanned, Unreadable):
            baselines[reference] = (await RunResults.open(store.sibling(run))).tally
    gates = snapshot.spec.gates or []
    reviews = await read_reviews(store, snapshot) if any(each.metric in REVIEWED_METRICS for each in gates) else []
    early = Stopping(snapshot.spec, tally).checks() if snapshot.spec.early_stopping else None
    return list(check_gates(gates, tally, baselines, reviews, early)) or None
