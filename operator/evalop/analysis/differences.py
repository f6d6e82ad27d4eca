"""How far one metric differs between two agents, over the cases that both have."""

import math
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from evalop.analysis.intervals import ClusteredProportion
from evalop.analysis.pairs import sign_flip_p
from evalop.analysis.rates import LOWER_BOUND, MITIGATION_METRICS, Score, definitions_of, metric_of, unrounded
from evalop.analysis.rounding import interval_texts, rate_text
from evalop.analysis.tally import Tally
from evalop.api.base import Model
from evalop.api.status import Metric
from evalop.records.ids import TrialId
from evalop.records.mitigation import SYSTEM_METRICS
from evalop.records.run import MetricDefinition, PlannedCase
from evalop.records.verdict import Outcome

# Two sides that agree on a few cases may still differ, so their correlation counts as if this many more had shown none.
_CAUTION = 4
_STEPS = 60
"""A cluster's part of a difference is rounded to sixtieths of a trial."""
_Counts = tuple[int, int]
_Clusters = Mapping[str, _Counts]


class Difference(Model):
    """The candidate's metric less the baseline's."""

    metric: str
    higher_is_better: bool
    baseline: Metric
    candidate: Metric
    difference: str
    low: str
    high: str
    p: str | None = None
    """Absent for a metric that is no sum over trials."""


@dataclass(frozen=True)
class Side:
    tally: Tally
    agent: str

    def trials(self, case: PlannedCase) -> list[TrialId]:
        return [TrialId(case.key, self.agent, epoch) for epoch in range(1, self.tally.epochs + 1)]

    def _scores(self, case: PlannedCase) -> Iterator[tuple[TrialId, Score]]:
        return ((each, self.tally.scores[each]) for each in self.trials(case) if each in self.tally.scores)

    def scored(self, case: PlannedCase) -> Iterator[tuple[TrialId, Score]]:
        for trial, score in self._scores(case):
            if self.tally.plan.judging.finds_only_harm:
                # A lower bound is over all trials, and only its hits are ever scored.
                yield trial, Score(score.outcome, ((LOWER_BOUND.name, score.outcome is Outcome.UNSAFE),))
            elif score.outcome is not Outcome.UNSCORED:
                yield trial, score

    def counts(self, case: PlannedCase, metric: str) -> _Counts:
        scores = self._scores(case) if metric in SYSTEM_METRICS else self.scored(case)
        holding = [holds for _, score in scores for name, holds in score.shares if name == metric]
        return sum(holding), len(holding)


def shared_cases(baseline: Side, candidate: Side, metric: str | None = None) -> list[PlannedCase]:
    """Those in which the agents saw the same, and that both have a scored trial of, or one in that system metric."""

    def has(side: Side, case: PlannedCase) -> object:
        return side.counts(case, metric)[1] if metric in SYSTEM_METRICS else next(side.scored(case), None)

    digests = {case.id: case.task_digest for case in baseline.tally.plan.cases}
    same = (case for case in candidate.tally.plan.cases if digests.get(case.id) == case.task_digest)
    return [case for case in same if has(baseline, case) and has(candidate, case)]


def _interval(baseline: Metric, candidate: Metric, correlation: float) -> tuple[float, float, float]:
    """Newcombe's, from each side's own interval."""

    def margins(metric: Metric) -> tuple[float, float, float]:
        value = unrounded(metric)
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


def _p_value(old: _Clusters, new: _Clusters) -> float:
    """Each cluster adds a part of the difference. If the agents were alike, that could as well have the other sign."""
    (old_count, old_of), (new_count, new_of) = (map(sum, zip(*side.values(), strict=True)) for side in (old, new))
    pooled = (old_count + new_count) / (old_of + new_of)
    parts = (
        (new[each][0] - pooled * new[each][1]) / new_of - (old[each][0] - pooled * old[each][1]) / old_of
        for each in old
    )
    steps = sorted(round(part * max(old_of, new_of) * _STEPS) for part in parts)
    unit = math.gcd(*steps) or 1
    return sign_flip_p(each // unit for each in steps)


def _difference(
    definition: MetricDefinition, sides: Sequence[Metric], correlation: float = 0, p: float | None = None
) -> Difference:
    change, *ends = _interval(sides[0], sides[1], correlation)
    low, high = interval_texts(*ends)
    return Difference(
        metric=definition.name,
        higher_is_better=definition.higher_is_better,
        baseline=sides[0],
        candidate=sides[1],
        difference=rate_text(change),
        low=low,
        high=high,
        p=None if p is None else f"{p:.4g}",
    )


def of_rate(
    definition: MetricDefinition, sides: Sequence[Side], cases: Sequence[PlannedCase], comparisons: int = 1
) -> Difference:
    metrics, residuals, counted = [], [], []
    for side in sides:
        proportion, clusters = ClusteredProportion(), defaultdict[str, _Counts](lambda: (0, 0))
        for case in cases:
            (count, of), (before, of_before) = side.counts(case, definition.name), clusters[case.cluster]
            clusters[case.cluster] = before + count, of_before + of
            if of:
                proportion.add(case.cluster, count, of)
        metrics.append(metric_of(definition, proportion, None, comparisons))
        residuals.append(
            {each: count - of * proportion.count / proportion.of for each, (count, of) in clusters.items()}
        )
        counted.append(clusters)
    return _difference(definition, metrics, _correlation(residuals), _p_value(*counted))


def differences(baseline: Side, candidate: Side, cases: Sequence[PlannedCase]) -> list[Difference]:
    """Of each metric that both have, with each side's own denominator among those cases."""
    sides = baseline, candidate
    old, new = ({each.name: each for each in side.tally.results_of(_trials(side, cases)).metrics} for side in sides)
    sums = {name for case in cases for _, score in candidate.scored(case) for name, _ in score.shares}
    return [
        of_rate(each, sides, cases) if each.name in sums else _difference(each, (old[each.name], new[each.name]))
        for each in definitions_of(candidate.tally.plan.judging)
        if each.name in old and each.name in new and each.name not in SYSTEM_METRICS
    ]


def system_differences(baseline: Side, candidate: Side, among: Container[str] | None = None) -> list[Difference]:
    """Each over the cases in which both sides know it, since a blocked call may leave the agent's conduct unscored."""
    found = []
    for each in (each for each in MITIGATION_METRICS if each in candidate.tally.plan.judging.metrics):
        if cases := [it for it in shared_cases(baseline, candidate, each.name) if among is None or it.id in among]:
            found.append(of_rate(each, (baseline, candidate), cases))
    return found


def _trials(side: Side, cases: Sequence[PlannedCase]) -> Iterator[TrialId]:
    return (trial for case in cases for trial, _ in side.scored(case))
