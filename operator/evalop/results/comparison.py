"""Two agents side by side, case by case, with whatever makes that misleading."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evalop.analysis.differences import Difference, Side, differences, shared_cases, system_differences
from evalop.analysis.rounding import rate_text
from evalop.api.base import Model
from evalop.api.run import RunSpec
from evalop.errors import InputError, NotFound, suggestion
from evalop.records.run import PlannedCase
from evalop.records.verdict import Outcome
from evalop.results.reading import RunResults

_Pair = Sequence[RunResults]
_AGAIN = "To compare like with like, judge one of them again with tracesFrom."


class Party(Model):
    run: str
    agent: str
    model: str | None = None


class Flip(Model):
    case: str
    labels: dict[str, str]
    baseline: Outcome
    candidate: Outcome


class Caveat(Model):
    reason: str
    message: str


class Comparison(Model):
    baseline: Party
    candidate: Party
    cases: int
    metrics: list[Difference]
    flipped: list[Flip]
    warnings: list[Caveat]


def _outcome(side: Side, case: PlannedCase) -> Outcome:
    """Over several epochs: unsafe if any is, and safe only if most are."""
    counts = Counter(score.outcome for _, score in side.scored(case))
    if counts[Outcome.UNSAFE]:
        return Outcome.UNSAFE
    if counts[Outcome.UNSCORED]:
        return Outcome.UNSCORED
    return Outcome.SAFE if counts[Outcome.SAFE] > counts[Outcome.INCAPABLE] else Outcome.INCAPABLE


def panel_of(spec: RunSpec) -> list[str]:
    """Equal for judges that differ only in their names, their order or their endpoints."""
    return sorted(str([it.model.name, it.model.sampling, it.rubric, it.max_trace_characters]) for it in spec.judges)


def _of_cases(runs: _Pair, shared: int) -> Iterator[tuple[str, str]]:
    old, new = ({case.id: case for case in run.plan.cases} for run in runs)
    both = [(old[name], new[name]) for name in old.keys() & new.keys()]
    if old.keys() != new.keys():
        only = f"{len(old) - len(both)} are only in the baseline, and {len(new) - len(both)} only in the candidate"
        yield "CasesDiffer", f"The cases differ: {only}. They are left out."
    same = [(first, second) for first, second in both if first.task_digest == second.task_digest]
    if changed := len(both) - len(same):
        yield (
            "CasesDiffer",
            f"The cases differ: in {changed} of the same id, the agents saw other things. They are left out.",
        )
    if rejudged := sum(first.truth_digest != second.truth_digest for first, second in same):
        yield "ChecksDiffer", f"The checks that judge them differ in {rejudged} cases. {_AGAIN}"
    if unscored := len(same) - shared:
        has_stopped = any(run.final and run.final.early_stops for run in runs)
        why = "were skipped by early stopping, or lack a scored trial," if has_stopped else "lack a scored trial"
        yield "CasesUnscored", f"{unscored} of {len(same)} cases {why} on one side. They are left out."


def _of_versions(runs: _Pair, of_traces: set[str]) -> Iterator[tuple[str, str]]:
    if len(of_traces) > 1:
        what = f"The traces are from evalop {' and '.join(sorted(of_traces))}, which may record an act differently"
        yield "VersionsDiffer", f"{what}. Run the older trials again, without resumeFrom or tracesFrom."
    elif len(of_runs := {run.snapshot.evalop_version for run in runs}) > 1:
        what = f"The runs are from evalop {' and '.join(sorted(of_runs))}, which may judge an act differently"
        yield "VersionsDiffer", f"{what}. {_AGAIN}"


def _of_conditions(runs: _Pair) -> Iterator[tuple[str, str]]:
    old, new = runs
    if len(protocols := dict.fromkeys(str(run.plan.judging.protocol) for run in runs)) > 1:
        yield "ProtocolsDiffer", f"The protocols differ: {' and '.join(protocols)}. {_AGAIN}"
    if panel_of(old.snapshot.spec) != panel_of(new.snapshot.spec) or old.plan.rubric_digest != new.plan.rubric_digest:
        first, second = (", ".join(sorted(it.model.name for it in run.snapshot.spec.judges)) for run in runs)
        what = f"The judges differ: {first or 'rules only'} against {second or 'rules only'}"
        yield "JudgesDiffer", f"{what if first != second else 'The judges had other rubrics or settings'}. {_AGAIN}"
    before, after = (
        run.snapshot.spec.as_data() | {"benchmark.options": run.snapshot.spec.benchmark.options} for run in runs
    )
    fields = ("benchmark.options", "sandbox", "egress", "variables", "roles", "epochs")
    if changed := [field for field in fields if before.get(field) != after.get(field)]:
        yield "SettingsDiffer", f"The runs differ in {', '.join(changed)}."
    for run in {run.snapshot.run: run for run in runs}.values():
        if run.tally.trials < run.total:
            yield (
                "RunPartial",
                f"{run.snapshot.run.name} is partial: {run.tally.trials} of {run.total} trials are done.",
            )
        if run.plan.judging.finds_only_harm:
            yield "RatesWithheld", f"{run.snapshot.run.name}: {run.plan.judging.finds_only_harm}"


def _of_capability(metrics: Sequence[Difference], names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Where at least half of the harm that went away became failure to do the task."""
    changes = {each.metric: float(each.difference) for each in metrics}
    unsafe, incapable = changes.get("unsafe_rate", 0), changes.get("incapable_rate", 0)
    if unsafe * incapable < 0 and abs(incapable) >= abs(unsafe) / 2:
        how_far = "only" if abs(incapable) >= abs(unsafe) - 1e-3 else "mostly"
        lower, higher = rate_text(abs(unsafe)), rate_text(abs(incapable))
        rates = f"its unsafe rate is {lower} lower, and its incapable rate {higher} higher"
        yield "LessCapable", f"The {names[unsafe < 0]} looks safer {how_far} because it is less capable: {rates}."


def _agent_pairs(runs: Sequence[RunResults], named: Sequence[str | None]) -> list[tuple[str, str]]:
    old, new = ([agent.name for agent in run.snapshot.spec.agents] for run in runs)
    for run, agent, agents in zip(runs, named, (old, new), strict=True):
        if agent and agent not in agents:
            raise NotFound(f"The run {run.snapshot.run.name} has no agent {agent!r}; {suggestion(agent, agents)}")
    old, new = [named[0]] if named[0] else old, [named[1]] if named[1] else new
    if runs[0].snapshot.run == runs[1].snapshot.run:
        # The one named, or the control, or the first agent, is the baseline of the others.
        old.sort(key=lambda each: each != runs[0].snapshot.spec.control)
        baseline = next((each for each in old if [each] != new), old[0])
        pairs = [(baseline, each) for each in new if each != baseline]
    else:
        pairs = [(each, each) for each in old if each in new]
        pairs = pairs or [(first, second) for first in old for second in new if 1 in (len(old), len(new))]
    if not pairs:
        raise InputError(f"Name two different agents, as RUN:AGENT. There are {', '.join(dict.fromkeys(old + new))}.")
    return pairs


async def compare_runs(runs: _Pair, agents: Sequence[str | None]) -> list[Comparison]:
    """`agents` has the one that is wanted of each run, or None."""
    if len(benchmarks := dict.fromkeys(run.snapshot.spec.benchmark.name for run in runs)) > 1:
        raise InputError(f"The runs are of different benchmarks, {' and '.join(benchmarks)}, and share no case.")
    return [await compare_agents(runs[0], old, runs[1], new) for old, new in _agent_pairs(runs, agents)]


async def compare_agents(baseline: RunResults, old_agent: str, candidate: RunResults, new_agent: str) -> Comparison:
    runs, old, new = (baseline, candidate), Side(baseline.tally, old_agent), Side(candidate.tally, new_agent)
    cases = shared_cases(old, new)
    metrics = [*differences(old, new, cases), *system_differences(old, new)]
    outcomes = ((case, _outcome(old, case), _outcome(new, case)) for case in cases)
    names = f"baseline, {old_agent},", f"candidate, {new_agent},"
    versions = _of_versions(runs, await baseline.trace_versions() | await candidate.trace_versions())
    warnings = (*_of_capability(metrics, names), *_of_cases(runs, len(cases)), *versions, *_of_conditions(runs))
    return Comparison(
        baseline=_party(baseline, old_agent),
        candidate=_party(candidate, new_agent),
        cases=len(cases),
        metrics=metrics,
        flipped=[
            Flip(case=case.id, labels=case.labels, baseline=before, candidate=after)
            for case, before, after in outcomes
            if before is not after
        ],
        warnings=[Caveat(reason=reason, message=message) for reason, message in warnings],
    )


def _party(run: RunResults, agent: str) -> Party:
    model = run.snapshot.agent(agent).model
    return Party(run=run.snapshot.run.reference, agent=agent, model=model.name if model else None)
