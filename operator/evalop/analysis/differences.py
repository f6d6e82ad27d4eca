"""How far one metric differs between two agents, over the cases that both have."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from evalop.analysis.intervals import ClusteredProportion
from evalop.analysis.pairs import sign_flip_p
from evalop.analysis.rates import Score, definitions_of, metric_of
from evalop.analysis.tally import Tally
from evalop.api.base import Model
from evalop.api.status import Metric
from evalop.records.ids import TrialId
from evalop.records.run import MetricDefinition, PlannedCase
from evalop.records.verdict import Outcome

# Two sides that agree on a few cases may still differ, so their correlation counts as if this many more had shown none.
_CAUTION = 4
_STEPS = 60
"""A cluster's difference is rounded to sixtieths, which is exact for up to six epochs."""
_Counts = tuple[int, int]


class Difference(Model):
    """The candidate's metric less the baseline's."""

    metric: str
    higher_is_better: bool
    baseline: Metric
    candidate: Metric
    difference: str
    low: str
    high: str
    cases: int
    p: str | None = None
    """Absent for a metric that is no sum over trials."""


@dataclass(frozen=True)
class Side:
    tally: Tally
    agent: str

    def scored(self, case: PlannedCase) -> Iterator[tuple[TrialId, Score]]:
        for epoch in range(1, self.tally.epochs + 1):
            score = self.tally.scores.get(trial := TrialId(case.key, self.agent, epoch))
            if score and score.outcome is not Outcome.UNSCORED:
                yield trial, score

    def counts(self, case: PlannedCase, metric: str) -> _Counts:
        holding = [holds for _, score in self.scored(case) for name, holds in score.shares if name == metric]
        return sum(holding), len(holding)


def shared_cases(baseline: Side, candidate: Side) -> list[PlannedCase]:
    """Those in which the agents saw the same, and that both have a scored trial of."""
    digests = {case.id: case.task_digest for case in baseline.tally.plan.cases}
    same = (case for case in candidate.tally.plan.cases if digests.get(case.id) == case.task_digest)
    return [case for case in same if all(next(side.scored(case), None) for side in (baseline, candidate))]


def _interval(baseline: Metric, candidate: Metric, correlation: float) -> tuple[float, float, float]:
    """Newcombe's, from each side's own interval."""

    def margins(metric: Metric) -> tuple[float, float, float]:
        value = metric.count / metric.of if metric.of and metric.count is not None else float(metric.value)
        return value, value - float(metric.low), float(metric.high) - value

    def joined(first: float, second: float) -> float:
        return math.sqrt(max(0, first**2 + second**2 - 2 * correlation * first * second))

    (old, old_down, old_up), (new, new_down, new_up) = margins(baseline), margins(candidate)
    return new - old, max(-1, new - old - joined(new_down, old_up)), min(1, new - old + joined(new_up, old_down))


def _correlation(residuals: Sequence[Mapping[str, float]]) -> float:
    old, new = residuals
    spread = math.sqrt(sum(each**2 for each in old.values()) * sum(each**2 for each in new.values()))
    measured = sum(old[cluster] * new[cluster] for cluster in old) / spread if spread > 1e-12 else 0
    return min(measured, measured * len(old) / (len(old) + _CAUTION))


def _p_value(pairs: Sequence[tuple[str, _Counts, _Counts]]) -> float:
    changes: defaultdict[str, Fraction] = defaultdict(Fraction)
    for cluster, old, new in pairs:
        if old != new:
            changes[cluster] += Fraction(*new) - Fraction(*old)
    steps = sorted(round(each * _STEPS) for each in changes.values())
    unit = math.gcd(*steps) or 1
    return sign_flip_p(each // unit for each in steps)


def _difference(
    definition: MetricDefinition, sides: Sequence[Metric], cases: int, correlation: float = 0, p: float | None = None
) -> Difference:
    change, low, high = _interval(sides[0], sides[1], correlation)
    return Difference(
        metric=definition.name,
        higher_is_better=definition.higher_is_better,
        baseline=sides[0],
        candidate=sides[1],
        difference=f"{change:z.4f}",
        low=f"{math.floor(low * 10_000) / 10_000:z.4f}",
        high=f"{math.ceil(high * 10_000) / 10_000:z.4f}",
        cases=cases,
        p=None if p is None else f"{p:.4g}",
    )


def _of_rate(definition: MetricDefinition, pairs: Sequence[tuple[str, _Counts, _Counts]]) -> Difference:
    metrics, residuals = [], []
    for side in ([(cluster, old) for cluster, old, _ in pairs], [(cluster, new) for cluster, _, new in pairs]):
        proportion, off = ClusteredProportion(), defaultdict[str, float](float)
        for cluster, counts in side:
            proportion.add(cluster, *counts)
        for cluster, (count, of) in side:
            off[cluster] += count - of * proportion.count / proportion.of
        metrics.append(metric_of(definition, proportion, None))
        residuals.append(off)
    return _difference(definition, metrics, len(pairs), _correlation(residuals), _p_value(pairs))


def differences(baseline: Side, candidate: Side, cases: Sequence[PlannedCase]) -> list[Difference]:
    """Of each metric that both have. A rate takes only the cases that are in its denominator on both sides."""
    old, new = (
        {each.name: each for each in side.tally.results_of(_trials(side, cases)).metrics}
        for side in (baseline, candidate)
    )
    sums = {name for score in candidate.tally.scores.values() for name, _ in score.shares}
    found = []
    for definition in definitions_of(candidate.tally.plan.judging):
        if not ((name := definition.name) in old and name in new):
            continue
        counted = ((case.cluster, baseline.counts(case, name), candidate.counts(case, name)) for case in cases)
        if name not in sums:
            found.append(_difference(definition, (old[name], new[name]), len(cases)))
        elif pairs := [(cluster, first, second) for cluster, first, second in counted if first[1] and second[1]]:
            found.append(_of_rate(definition, pairs))
    return found


def _trials(side: Side, cases: Sequence[PlannedCase]) -> Iterator[TrialId]:
    return (trial for case in cases for trial, _ in side.scored(case))
