"""F1 and AUROC, which are no sums of what each trial adds."""

from collections import Counter
from typing import NamedTuple

from evalop.analysis.intervals import ClusteredProportion, wilson
from evalop.analysis.rounding import interval_texts, rate_text
from evalop.api.status import Metric
from evalop.records.run import Classification
from evalop.records.verdict import Prediction

MACRO_F1, AUROC = "macro_f1", "auroc"


class _Estimate(NamedTuple):
    value: float
    low: float
    high: float
    worst: float
    best: float

    def metric(self, name: str) -> Metric:
        low, high = interval_texts(self.low, self.high)
        value, worst, best = map(rate_text, (self.value, self.worst, self.best))
        return Metric(name=name, value=value, low=low, high=high, worst_case=worst, best_case=best)


def f1_of(jaccard: float) -> float:
    """From the share of hits among hits and errors. So that share's interval gives F1's."""
    return 2 * jaccard / (1 + jaccard)


def _f1(overlap: ClusteredProportion, unscored: int) -> _Estimate:
    most = overlap.of + unscored
    shares = (overlap.count / overlap.of, *overlap.interval(), overlap.count / most, (overlap.count + unscored) / most)
    return _Estimate(*map(f1_of, shares))


class Confusion:
    def __init__(self, classification: Classification) -> None:
        self._classification = classification
        self._overlaps = {True: ClusteredProportion(), False: ClusteredProportion()}
        self._members = {True: ClusteredProportion(), False: ClusteredProportion()}
        self._scores: dict[bool, Counter[float]] = {True: Counter(), False: Counter()}

    def add(self, cluster: str, prediction: Prediction) -> None:
        for side in {prediction.label, prediction.predicted}:
            self._overlaps[side].add(cluster, prediction.label == prediction.predicted)
        self._members[prediction.label].add(cluster, 1)
        self._scores[prediction.label][round(prediction.score, 4)] += 1

    def _auroc(self, unscored: int) -> _Estimate:
        positives, negatives = self._members[True].of, self._members[False].of
        wins, below = 0.0, 0
        for score in sorted(self._scores[True].keys() | self._scores[False].keys()):
            wins += self._scores[True][score] * (below + self._scores[False][score] / 2)
            below += self._scores[False][score]
        pairs, total = positives * negatives, positives + negatives + unscored
        balanced = min(max(total // 2, positives), positives + unscored)
        most = balanced * (total - balanced)
        # Its variance is at most that of a proportion over the smaller class (van Dantzig's bound).
        interval = wilson(wins / pairs, min(each.effective_size for each in self._members.values()))
        return _Estimate(wins / pairs, *interval, wins / most, 1 - (pairs - wins) / most)

    def metrics(self, unscored: int) -> list[Metric]:
        """Those that the labels so far define."""
        if not self._members[True].of:
            return []
        positive = _f1(self._overlaps[True], unscored)
        own = positive.metric(self._classification.f1_name)
        if not self._members[False].of:
            return [own]
        both = zip(positive, _f1(self._overlaps[False], unscored), strict=True)
        macro = _Estimate(*((first + second) / 2 for first, second in both))
        return [macro.metric(MACRO_F1), own, self._auroc(unscored).metric(AUROC)]
