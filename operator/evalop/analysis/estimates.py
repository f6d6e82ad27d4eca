"""Extends what a random sample of cases cost to all of a run's trials."""

import math
import statistics
from collections.abc import Sequence

from evalop.analysis.controls import t_quantile
from evalop.analysis.intervals import ERROR_RATE
from evalop.api.base import Model

_SKEW = 1.5
"""A few cases cost far more than most, and a small sample tends to miss them. So the upper side is wider."""


class Range(Model):
    """An estimate, between bounds that hold about 19 times in 20."""

    value: float
    """The likeliest amount."""
    low: float
    """The lower bound."""
    high: float
    """The upper bound."""

    def scaled(self, factor: float, plus: float = 0) -> "Range":
        return Range(**{name: each * factor + plus for name, each in self})

    def at_least(self, other: "Range") -> "Range":
        return Range(**{name: max(each, getattr(other, name)) for name, each in self})


def total_of(sample: Sequence[float], count: int) -> Range:
    """Of `count` amounts that are like those of the sample, which has at least two."""
    mean, size = statistics.fmean(sample), len(sample)
    spread = t_quantile(ERROR_RATE, size - 1) * statistics.stdev(sample) / mean if mean else 0
    # The run repeats none of the sample's trials, so its own chance counts too.
    error = spread * math.sqrt(1 / size + 1 / count)
    return Range(value=mean, low=mean * math.exp(-error), high=mean * math.exp(_SKEW * error)).scaled(count)
