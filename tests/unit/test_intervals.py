import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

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
