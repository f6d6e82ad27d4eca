"""A proportion over trials that come in clusters, and its 95% interval."""

import functools
import math
from statistics import NormalDist

ERROR_RATE = 0.05
# Few clusters say little about how alike a cluster's trials are. The estimate is therefore pulled toward
# "identical", as if this many more clusters had shown that.
_CAUTION = 4


@functools.cache
def _quantile(comparisons: int) -> float:
    return NormalDist().inv_cdf(1 - ERROR_RATE / comparisons / 2)


def wilson(proportion: float, size: float, comparisons: int = 1) -> tuple[float, float]:
    """Wide enough that this many such intervals hold together (Bonferroni's correction)."""
    spread = _quantile(comparisons) ** 2 / size
    centre = (proportion + spread / 2) / (1 + spread)
    half_width = math.sqrt(spread * proportion * (1 - proportion) + spread * spread / 4) / (1 + spread)
    return (0.0 if proportion == 0 else centre - half_width), (1.0 if proportion == 1 else centre + half_width)


@functools.lru_cache(maxsize=4096)
def _shared(count: int, size: int) -> tuple[int, int]:
    """Clusters are many and their counts few, so equal counts are one object."""
    return count, size


class ClusteredProportion:
    """Adding a trial and reading the interval both take constant time, so a live status costs nothing."""

    def __init__(self) -> None:
        self.count = 0
        self.of = 0
        self._clusters: dict[str, tuple[int, int]] = {}
        self._count_squares = 0
        self._size_squares = 0
        self._cross_products = 0

    def add(self, cluster: str, holds: int, trials: int = 1) -> None:
        old_count, old_size = self._clusters.get(cluster, (0, 0))
        count, size = self._clusters[cluster] = _shared(old_count + holds, old_size + trials)
        self.count += holds
        self.of += trials
        self._count_squares += count**2 - old_count**2
        self._size_squares += size**2 - old_size**2
        self._cross_products += count * size - old_count * old_size

    @property
    def effective_size(self) -> float:
        """Between the number of trials, if all are independent, and about that of clusters, if each acts as one."""
        worst_effect = self._size_squares / self.of
        # As many clusters of equal size as would carry the same weight. One large cluster leaves few.
        clusters = self.of / worst_effect
        if len(self._clusters) < 2 or self.count in (0, self.of):
            return clusters
        rate = self.count / self.of
        residuals = self._count_squares - 2 * rate * self._cross_products + rate**2 * self._size_squares
        clustered_variance = clusters / (clusters - 1) * residuals / self.of**2
        measured_effect = max(1, clustered_variance / (rate * (1 - rate) / (self.of - 1)))
        cautious_effect = (measured_effect * (clusters - 1) + worst_effect * _CAUTION) / (clusters - 1 + _CAUTION)
        return self.of / min(cautious_effect, worst_effect)

    def interval(self, comparisons: int = 1) -> tuple[float, float]:
        return wilson(self.count / self.of, self.effective_size, comparisons)
