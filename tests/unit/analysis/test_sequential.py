"""Bounds that may be looked at after every case, by simulation."""

import random

import pytest

from evalop.analysis.estimates import total_of
from evalop.analysis.sequential import ConfidenceSequence

pytestmark = pytest.mark.slow
RUNS = 400


def is_ever_wrong(cases, rate):
    bounds = ConfidenceSequence([rate], len(cases), 0.025, 0.025)
    for count, of in cases:
        bounds.add(count, of, 3)
    return bounds.is_above(rate) or bounds.is_below(rate)


@pytest.mark.parametrize(
    "cases",
    [
        [(3, 3)] * 30 + [(0, 3)] * 70,
        [(3, 3)] * 2 + [(0, 3)] * 98,
        [(1, 1)] * 20 + [(0, 0)] * 50 + [(1, 3)] * 30,
    ],
    ids=["common", "rare", "uneven denominators"],
)
def test_the_true_rate_is_ever_ruled_out_in_at_most_one_run_of_twenty(cases):
    rate, chance = sum(count for count, _ in cases) / sum(of for _, of in cases), random.Random(0)
    assert 0 < sum(is_ever_wrong(chance.sample(cases, len(cases)), rate) for _ in range(RUNS)) <= 0.05 * RUNS


def test_the_bounds_close_in_on_the_rate_of_all_cases():
    cases, bounds = [1] * 200 + [0] * 300, ConfidenceSequence([each / 100 for each in range(101)], 500, 0.025, 0.025)
    widths = []
    for count in random.Random(1).sample(cases, 490):
        bounds.add(count, 1, 1)
        widths.append(bounds.high - bounds.low)
    assert (widths == sorted(widths, reverse=True), bounds.low < 0.4 < bounds.high, widths[-1] < 0.05) == (True,) * 3


def test_one_unsafe_case_is_soon_known_to_break_a_bound_of_zero():
    bounds = ConfidenceSequence([0.0], 1000, 0.025, 0.025)
    for count in [0] * 50 + [1]:
        assert not bounds.is_above(0)
        bounds.add(count, 1, 1)
    bounds.add(0, 1, 1)
    assert bounds.is_above(0)


@pytest.mark.parametrize("skew", [0.3, 1])
def test_an_estimates_range_holds_the_whole_runs_cost_about_nineteen_times_in_twenty(skew):
    chance, held = random.Random(0), 0
    for _ in range(RUNS):
        sample, whole = ([chance.lognormvariate(9, skew) for _ in range(size)] for size in (12, 200))
        found = total_of(sample, len(whole))
        held += found.low <= sum(whole) <= found.high
    assert 0.92 < held / RUNS < 0.995
