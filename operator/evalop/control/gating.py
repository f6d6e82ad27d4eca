"""Ties a run's gates to the stored runs that they name as baselines."""

import contextlib
from collections.abc import Iterator, Mapping

from evalop.analysis.gates import baseline_agent, check_gates
from evalop.analysis.tally import Tally
from evalop.api.run import RunSpec
from evalop.api.status import GateCheck
from evalop.control.launcher import Rejected
from evalop.errors import suggestion
from evalop.records.run import Snapshot
from evalop.results.reading import NotPlanned, RunResults
from evalop.store.base import Unreadable
from evalop.store.runs import RunStore


def _problems(spec: RunSpec, baselines: Mapping[str, Snapshot]) -> Iterator[str]:
    agents = [each.name for each in spec.agents]
    for number, gate in enumerate(spec.gates or []):
        for agent in (each for each in gate.agents or [] if each not in agents):
            yield f"gates[{number}].agents: there is no agent {agent!r}; {suggestion(agent, agents)}"
        if not gate.baseline:
            continue
        earlier = baselines[gate.baseline].spec
        if earlier.benchmark.name != spec.benchmark.name:
            yield f"gates[{number}].baseline: {gate.baseline} is a run of the benchmark {earlier.benchmark.name}."
        theirs = [each.name for each in earlier.agents]
        for agent in {baseline_agent(gate, each, theirs) for each in gate.agents or agents} - set(theirs):
            yield f"gates[{number}]: the baseline has no agent {agent!r}; set baselineAgent to {' or '.join(theirs)}."


def require_sound_gates(spec: RunSpec, baselines: Mapping[str, Snapshot]) -> None:
    if problems := sorted(_problems(spec, baselines)):
        raise Rejected("InvalidRun", "\n".join(problems))


async def gate_checks(store: RunStore, snapshot: Snapshot, tally: Tally) -> list[GateCheck] | None:
    baselines: dict[str, Tally] = {}
    for reference, run in (snapshot.baselines or {}).items():
        with contextlib.suppress(NotPlanned, Unreadable):
            baselines[reference] = (await RunResults.open(store.sibling(run))).tally
    return list(check_gates(snapshot.spec.gates or [], tally, baselines)) or None
