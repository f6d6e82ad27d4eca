import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from evalop.analysis.intervals import ClusteredProportion


def proportion_of(clusters):
    proportion = ClusteredProportion()
    for name, trials in enumerate(clusters):
        for holds in trials:
            proportion.add(str(name), holds)
    return proportion


def scipy_wilson(count, of):
    return pytest.approx(tuple(binomtest(count, of).proportion_ci(method="wilson")))


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_independent_trials_get_scipys_wilson_interval(trials):
    assert proportion_of([trial] for trial in trials).interval() == scipy_wilson(sum(trials), len(trials))


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.integers(2, 6))
def test_repeating_each_case_with_the_same_result_narrows_nothing(cases, epochs):
    assert proportion_of([case] * epochs for case in cases).interval() == scipy_wilson(sum(cases), len(cases))


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=8), min_size=1, max_size=20))
def test_an_interval_has_width_and_holds_its_estimate(clusters):
    proportion = proportion_of(clusters)
    low, high = proportion.interval()
    assert 0 <= low <= proportion.count / proportion.of <= high <= 1
    assert low < high
    assert proportion.effective_size <= proportion.of


def test_epochs_that_differ_do_narrow_it():
    draw = random.Random(1)
    proportion = proportion_of([draw.random() < 0.5 for _ in range(5)] for _ in range(200))
    assert proportion.effective_size > 800


def coverage(rate, sizes, likeness, rounds=1000):
    """How often the interval holds the true rate, when trials of a cluster have this correlation."""
    draw, weight, held = random.Random(0), 1 / likeness - 1, 0
    for _ in range(rounds):
        rates = [draw.betavariate(rate * weight, (1 - rate) * weight) for _ in sizes]
        clusters = ([draw.random() < own for _ in range(size)] for own, size in zip(rates, sizes, strict=True))
        low, high = proportion_of(clusters).interval()
        held += low <= rate <= high
    return held / rounds


def exact_coverage_if_independent(rate, trials):
    intervals = {count: binomtest(count, trials).proportion_ci(method="wilson") for count in range(trials + 1)}
    return sum(binom.pmf(count, trials, rate) for count, (low, high) in intervals.items() if low <= rate <= high)


@pytest.mark.slow
@pytest.mark.parametrize("likeness", [0.05, 0.5, 0.9])
@pytest.mark.parametrize(
    "sizes", [[5] * 3, [10] * 5, [1, 1, 2, 3, 5, 8, 13, 21], [3] * 40], ids=["3", "5", "uneven", "40"]
)
@pytest.mark.parametrize("rate", [0.02, 0.2, 0.5, 0.98])
def test_the_interval_covers_the_true_rate_at_extremes_and_with_few_clusters(rate, sizes, likeness):
    # Counts are whole numbers, so Wilson's interval itself falls short at some sizes: 0.904 for five trials at 2%.
    assert coverage(rate, sizes, likeness) >= min(0.92, exact_coverage_if_independent(rate, len(sizes)))
