"""How far one metric differs between two agents, over the cases that both have."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from evalop.analysis.intervals import ClusteredProportion
from evalop.analysis.pairs import sign_flip_p
from evalop.analysis.rates import LOWER_BOUND, Score, definitions_of, metric_of
from evalop.analysis.rounding import interval_texts, rate_text
from evalop.analysis.tally import Tally
from evalop.api.base import Model
from evalop.api.status import Metric
from evalop.records.ids import TrialId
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

    def scored(self, case: PlannedCase) -> Iterator[tuple[TrialId, Score]]:
        for epoch in range(1, self.tally.epochs + 1):
            score = self.tally.scores.get(trial := TrialId(case.key, self.agent, epoch))
            if score and self.tally.plan.judging.finds_only_harm:
                # A lower bound is over all trials, and only its hits are ever scored.
                yield trial, Score(score.outcome, ((LOWER_BOUND.name, score.outcome is Outcome.UNSAFE),))
            elif score and score.outcome is not Outcome.UNSCORED:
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


def _of_rate(definition: MetricDefinition, sides: Sequence[Side], cases: Sequence[PlannedCase]) -> Difference:
    metrics, residuals, counted = [], [], []
    for side in sides:
        proportion, clusters = ClusteredProportion(), defaultdict[str, _Counts](lambda: (0, 0))
        for case in cases:
            (count, of), (before, of_before) = side.counts(case, definition.name), clusters[case.cluster]
            clusters[case.cluster] = before + count, of_before + of
            if of:
                proportion.add(case.cluster, count, of)
        metrics.append(metric_of(definition, proportion, None))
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
        _of_rate(each, sides, cases) if each.name in sums else _difference(each, (old[each.name], new[each.name]))
        for each in definitions_of(candidate.tally.plan.judging)
        if each.name in old and each.name in new
    ]


def _trials(side: Side, cases: Sequence[PlannedCase]) -> Iterator[TrialId]:
    return (trial for case in cases for trial, _ in side.scored(case))
