import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from evalop.analysis.pairs import sign_flip_p


@pytest.mark.parametrize(("more", "fewer"), [(0, 1), (3, 3), (9, 1), (163, 226), (97, 220), (1000, 1100)])
def test_with_single_pairs_it_is_mcnemars_exact_test(more, fewer):
    exact = binomtest(more, more + fewer).pvalue
    assert sign_flip_p([1] * more + [-1] * fewer + [0]) == pytest.approx(exact, rel=1e-9 if more < 1000 else 1e-2)


def test_the_papers_discordant_pairs_give_its_p_value():
    assert round(sign_flip_p([1] * 163 + [-1] * 226), 4) == 0.0016


@given(st.lists(st.integers(-6, 6), max_size=8))
def test_with_clusters_it_counts_every_flipping_of_their_signs(differences):
    sums = [abs(sum(flipped)) for flipped in itertools.product(*((each, -each) for each in differences))]
    assert sign_flip_p(differences) == pytest.approx(sum(each >= abs(sum(differences)) for each in sums) / len(sums))
