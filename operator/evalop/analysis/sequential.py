"""Bounds on a rate that stay valid however often one looks, for cases that are drawn at random from a fixed set.

The method is betting without replacement (Waudby-Smith and Ramdas, 2024). For each candidate rate, a stake is bet on
the next case lying above it. If the candidate is right, the wealth exceeds 1/e with a chance of at most e, ever.
"""

import math
from collections.abc import Iterable

_LARGEST_STAKE = 0.9
"""The share of the wealth that one case can lose."""
_PRIOR_VARIANCE = 0.25
_ROUNDING = 1e-9


class _LowerBound:
    def __init__(self, candidates: Iterable[float], cases: int, error: float) -> None:
        self._cases, self._enough = cases, math.log(1 / error)
        self._log_wealth = dict.fromkeys(sorted(set(candidates)), 0.0)
        self._seen = 0
        self._counts = self._sizes = self._count_squares = self._size_squares = self._products = 0.0
        self.exceeds: float | None = None
        """The largest candidate that the rate is known to be above."""

    def _factor(self, rate: float, count: float, size: float) -> float:
        excess = self._counts - rate * self._sizes
        # If the candidate is right, the cases that are left must make up for the excess so far.
        expected = -excess / (self._cases - self._seen)
        if (most_lost := rate + expected) < -_ROUNDING:
            return math.inf
        squares = self._count_squares - 2 * rate * self._products + rate**2 * self._size_squares
        mean = excess / (self._seen + 1)
        variance, edge = (_PRIOR_VARIANCE + squares) / (self._seen + 1) - mean**2, mean - expected
        stake = min(max(0.0, edge / (variance + edge**2)), _LARGEST_STAKE / max(most_lost, _ROUNDING))
        return 1 + stake * (count - rate * size - expected)

    def add(self, count: float, size: float, ceiling: float) -> None:
        """Candidates from `ceiling` up are dropped, so the two bounds never cross."""
        self._log_wealth = {
            rate: wealth if wealth >= self._enough else wealth + math.log(self._factor(rate, count, size))
            for rate, wealth in self._log_wealth.items()
            if rate < ceiling - _ROUNDING
        }
        self._seen += 1
        self._counts, self._sizes = self._counts + count, self._sizes + size
        self._count_squares, self._size_squares = self._count_squares + count**2, self._size_squares + size**2
        self._products += count * size
        while self._log_wealth and self._log_wealth[lowest := next(iter(self._log_wealth))] >= self._enough:
            self.exceeds = lowest
            del self._log_wealth[lowest]


class ConfidenceSequence:
    """Of the rate that all of the cases would give. Each bound is ever wrong with at most its own chance of error."""

    def __init__(self, candidates: Iterable[float], cases: int, low_error: float, high_error: float) -> None:
        self._mirrored = {1 - each: each for each in candidates}
        self._rising = _LowerBound(self._mirrored.values(), cases, low_error)
        self._falling = _LowerBound(self._mirrored, cases, high_error)

    def add(self, count: int, of: int, most: int) -> None:
        """One case's numerator and denominator. No case's denominator is more than `most`."""
        self._rising.add(count / most, of / most, self.high)
        self._falling.add((of - count) / most, of / most, 1 - self.low)

    @property
    def low(self) -> float:
        return self._rising.exceeds or 0.0

    @property
    def high(self) -> float:
        return 1.0 if self._falling.exceeds is None else self._mirrored[self._falling.exceeds]

    def is_above(self, rate: float) -> bool:
        return self._rising.exceeds is not None and self.low >= rate

    def is_below(self, rate: float) -> bool:
        return self._falling.exceeds is not None and self.high <= rate
