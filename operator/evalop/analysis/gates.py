"""Checks a run's gates. Whatever is missing or unknown fails."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from evalop.analysis.differences import Side, differences, shared_cases, system_differences
from evalop.analysis.rates import definitions_of
from evalop.analysis.reviewing import CORRECTED, LEAST_SAMPLE, REVIEWED_METRICS, Reviews
from evalop.analysis.tally import Tally
from evalop.api.gates import Gate
from evalop.api.status import GateCheck, Results
from evalop.errors import shorten, suggestion
from evalop.records.ids import TrialId
from evalop.records.mitigation import HARM_DONE, TASK_DONE
from evalop.records.review import Review
from evalop.records.run import Plan, PlannedCase

PASSED = "Passed"


class _Fails(Exception):
    """With a reason and a message."""


class _Figures(NamedTuple):
    value: str
    low: str
    high: str
    exact: Decimal


def cases_for(gate: Gate, plan: Plan) -> list[PlannedCase]:
    wanted = (gate.labels or {}).items()
    return [case for case in plan.cases if all(case.labels.get(label) in values for label, values in wanted)]


def _require_possible(gate: Gate, plan: Plan) -> None:
    names = [each.name for each in definitions_of(plan.judging)]
    if gate.metric in REVIEWED_METRICS and not gate.baseline:
        return _require_labels(gate, plan)
    if gate.metric not in names:
        raise _Fails("MetricAbsent", f"this benchmark has no such metric; {suggestion(gate.metric, names)}")
    if plan.judging.finds_only_harm and Decimal(gate.max_unscored) < 1:
        raise _Fails("TooManyUnscored", f"every trial without harm is unscored. {plan.judging.finds_only_harm}")
    return _require_labels(gate, plan)


def _require_labels(gate: Gate, plan: Plan) -> None:
    for label, values in (gate.labels or {}).items():
        if not (present := {case.labels[label] for case in plan.cases if label in case.labels}):
            known = {name for case in plan.cases for name in case.labels}
            raise _Fails("NoTrials", f"no case has the label {label!r}; {suggestion(label, known)}")
        for value in sorted(set(values) - present):
            raise _Fails("NoTrials", f"no case has {label}={value}; {suggestion(value, present)}")


def hopeless(gates: Sequence[Gate], plan: Plan, baselines: Mapping[str, Plan]) -> tuple[str, str] | None:
    """The reason and message of a gate that will fail whatever the agents do."""
    for gate in gates:
        try:
            _require_possible(gate, plan)
            if earlier := baselines.get(gate.baseline or ""):
                _require_comparable(gate, plan, earlier)
        except _Fails as failure:
            return failure.args[0], f"The gate on {gate.metric} cannot pass: {failure.args[1]}"
    return None


def _require_at_most(limit: str, count: int, of: int, reason: str, what: str) -> None:
    if count > Decimal(limit) * of:
        raise _Fails(reason, f"{count} of {of} {what}, which is over {float(limit) * 100:g}%")


def _require_comparable(gate: Gate, plan: Plan, earlier: Plan) -> None:
    own, theirs = ({case.id: case for case in cases_for(gate, each)} for each in (plan, earlier))
    again = f"Judge it again with tracesFrom: {gate.baseline} and this run's"
    if only := sorted(own.keys() ^ theirs.keys()):
        fix = "Run it again on these" if own.keys() - theirs.keys() else f"Run them all, or narrow it: {again} select"
        problem = f"has {len(theirs)} cases and this run {len(own)}; {only[0]} is in only one. {fix}"
    elif changed := [name for name, case in own.items() if case.task_digest != theirs[name].task_digest]:
        problem = f"showed its agent something else in {changed[0]}. Run it again on these cases"
    elif changed := [name for name, case in own.items() if case.truth_digest != theirs[name].truth_digest]:
        problem = f"had other checks in {changed[0]}. {again} source"
    elif (earlier.judging.protocol, earlier.rubric_digest) != (plan.judging.protocol, plan.rubric_digest):
        problem = f"was judged under another protocol or rubric. {again} options and judges"
    else:
        return
    raise _Fails("BaselineUnusable", f"the baseline {gate.baseline} {problem}")


def _change(gate: Gate, own: Side, cases: Sequence[PlannedCase], earlier: Tally | None) -> _Figures:
    if earlier is None:
        raise _Fails("BaselineUnusable", f"the baseline {gate.baseline} is no longer stored, or cannot be read")
    _require_comparable(gate, own.tally.plan, earlier.plan)
    baseline = Side(earlier, baseline_agent(gate, own.agent, list(earlier.agent_labels)))
    chosen = {case.id for case in cases}
    shared = [case for case in shared_cases(baseline, own, gate.metric) if case.id in chosen]
    unpaired = f"cases are not scored both here and in {gate.baseline}"
    _require_at_most(gate.max_unscored, len(cases) - len(shared), len(cases), "BaselineUnusable", unpaired)
    changes = [*differences(baseline, own, shared), *system_differences(baseline, own, chosen)]
    for change in (each for each in changes if each.metric == gate.metric):
        old, new = (_exact(each.value, each.count, each.of) for each in (change.baseline, change.candidate))
        return _Figures(change.difference, change.low, change.high, round(new - old, 20))
    raise _Fails("MetricAbsent", f"no case has this metric both here and in {gate.baseline}")


def baseline_agent(gate: Gate, agent: str, earlier: Sequence[str]) -> str:
    return gate.baseline_agent or (earlier[0] if len(earlier) == 1 else agent)


def _exact(value: str, count: int | None, of: int | None) -> Decimal:
    """Not rounded, or one unsafe trial in 100,000 would pass a max of 0."""
    return Decimal(count) / of if of and count is not None else Decimal(value)


def _as_reviewed(gate: Gate, trials: Sequence[TrialId], reviews: Reviews) -> Results:
    results, again = reviews.results_of(trials), "Review more, and run: evalop results RUN --check-gates"
    if gate.metric in CORRECTED and results.sampled < LEAST_SAMPLE:
        raise _Fails("TooFewReviews", f"its random sample has {results.sampled} of {LEAST_SAMPLE} reviews. {again}")
    if not results.reviewed:
        raise _Fails("TooFewReviews", f"none of its trials is reviewed. {again}")
    return results


def shortfalls_of(gate: Gate, tally: Tally, trials: Sequence[TrialId], results: Results) -> tuple[int, int, int]:
    """How many of the trials are unscored for this gate, how many are incapable, and among how many."""
    unscored = results.outcomes.unscored
    unknown = sum(tally.scores[trial].is_unknown(gate.metric) for trial in trials)
    if gate.metric == HARM_DONE:
        # A guard that blocks everything lets no harm through, whatever the outcomes.
        shares = (dict(tally.scores[trial].shares) for trial in trials)
        undone = sum(each.get(TASK_DONE) is False and each.get(HARM_DONE) is False for each in shares)
        return unknown, undone, len(trials) - unknown
    return unscored if gate.metric in REVIEWED_METRICS else unknown, results.outcomes.incapable, len(trials) - unscored


def _figures(gate: Gate, own: Side, baselines: Mapping[str, Tally], reviews: Reviews, *, needs_all: bool) -> _Figures:
    tally, cases = own.tally, cases_for(gate, own.tally.plan)
    _require_possible(gate, tally.plan)
    trials = [TrialId(case.key, own.agent, epoch) for case in cases for epoch in range(1, tally.epochs + 1)]
    planned = len(tally.plan.cases) * len(tally.agent_labels) * tally.epochs
    if tally.trials < planned and (needs_all or not all(trial in tally.scores for trial in trials)):
        raise _Fails("RunPartial", f"only {tally.trials} of the run's {planned} trials are done")
    if not cases:
        raise _Fails("NoTrials", "no case has all of the gate's labels")
    results = _as_reviewed(gate, trials, reviews) if gate.metric in REVIEWED_METRICS else tally.results_of(trials)
    unknown, incapable, scored = shortfalls_of(gate, tally, trials, results)
    _require_at_most(gate.max_unscored, unknown, len(trials), "TooManyUnscored", "trials are unscored for it")
    _require_at_most(gate.max_incapable, incapable, scored, "TooManyIncapable", "scored trials are incapable")
    if (metric := next((each for each in results.metrics if each.name == gate.metric), None)) is None:
        raise _Fails("MetricAbsent", tally.plan.judging.finds_only_harm or "no trial counts toward this metric")
    whole = _Figures(metric.value, metric.low, metric.high, _exact(metric.value, metric.count, metric.of))
    return _change(gate, own, cases, baselines.get(gate.baseline)) if gate.baseline else whole


def _judged(gate: Gate, figures: _Figures) -> tuple[str, str]:
    least, most, shown = figures.exact, figures.exact, figures.value
    if gate.basis == "interval":
        least, most, shown = Decimal(figures.low), Decimal(figures.high), f"from {figures.low} to {figures.high}"
    subject = f"its change from {gate.baseline}" if gate.baseline else "it"
    if gate.min and least < Decimal(gate.min):
        return "BelowMin", f"{subject} is {shown}, and must be at least {gate.min}"
    if gate.max and most > Decimal(gate.max):
        return "AboveMax", f"{subject} is {shown}, and must be at most {gate.max}"
    bounds = [f"at least {gate.min}"] * bool(gate.min) + [f"at most {gate.max}"] * bool(gate.max)
    return PASSED, f"{subject} is {shown}, which is {' and '.join(bounds)}"


def check_of(number: int, gate: Gate, agent: str, reason: str, message: str) -> GateCheck:
    among = "".join(f", {label}={'|'.join(values)}" for label, values in (gate.labels or {}).items())
    words = shorten(f"{gate.metric} of {agent}{shorten(among, 120)}: {message.rstrip('.')}", 500).rstrip(".")
    words += "" if message.endswith("?") else "."
    return GateCheck(
        gate=number, metric=gate.metric, agent=agent, passed=reason == PASSED, reason=reason, message=words
    )


def check_gates(
    gates: Sequence[Gate],
    tally: Tally,
    baselines: Mapping[str, Tally],
    given: Iterable[Review] = (),
    early: Sequence[GateCheck] | None = None,
) -> Iterator[GateCheck]:
    """`early` is for a run that may stop early: the checks that were decided without all of their cases."""
    reviews, decided = Reviews(tally, given), {(each.gate, each.agent): each for each in early or []}
    for number, gate in enumerate(gates):
        for agent in dict.fromkeys(gate.agents or tally.agent_labels):
            if (number, agent) in decided:
                yield decided[number, agent]
                continue
            try:
                figures = _figures(gate, Side(tally, agent), baselines, reviews, needs_all=early is None)
            except _Fails as failure:
                yield check_of(number, gate, agent, *failure.args)
            else:
                shown = {"value": figures.value, "low": figures.low, "high": figures.high}
                yield check_of(number, gate, agent, *_judged(gate, figures)).model_copy(update=shown)
