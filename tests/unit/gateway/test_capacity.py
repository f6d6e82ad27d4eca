"""With no limits given, the gateway finds what a server can take. The clock is fake."""

import pytest

from evalop.api.endpoint import Limits
from tests.support.capacity import Batching, Flaky, Queueing, RateLimited, Server, drive

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("retry_after", [0, 1])
def test_a_hidden_limit_is_filled_with_few_refusals_also_after_it_halves(retry_after):
    for period in drive(Server(16, retry_after), callers=40, seconds=600, later_limit=8):
        assert (period.used > 0.9, period.refused < 0.02) == (True, True), period
    assert [(each.run, each.model, each.in_flight) for each in period.queues] == [("a", "m", 8)]


def test_a_limit_that_rises_is_found():
    _, later = drive(Server(10), callers=40, seconds=600, later_limit=30)
    assert (later.used > 0.7, later.queues[0].in_flight) == (True, 30)


def test_a_server_that_takes_everything_is_not_held_back():
    (period,) = drive(Queueing(50), callers=50, seconds=400)
    assert (period.used > 0.95, period.queues) == (True, [])


@pytest.mark.parametrize("limits", [None, Limits(concurrency=50)])
def test_refusals_by_chance_are_not_taken_for_a_limit(limits):
    used = [drive(Flaky(50, seed=seed), callers=50, seconds=600, limits=limits)[0].used for seed in range(3)]
    assert sum(used) / len(used) > 0.85, used


def test_a_limit_on_the_rate_is_filled_too():
    (period,) = drive(RateLimited(20), callers=60, seconds=900)
    assert (period.used > 0.9, period.refused < 0.1) == (True, True), period


def test_a_server_that_queues_is_kept_full_with_a_far_shorter_queue():
    (_, later), (_, untended) = (
        drive(Queueing(4), callers=120, seconds=1800, later_limit=4, limits=limits)
        for limits in (None, Limits(concurrency=120))
    )
    assert (later.used > 0.97, later.slowdown < untended.slowdown / 2, len(later.queues)) == (True, True, 1), later


def test_a_server_that_is_slower_under_load_but_does_more_keeps_its_load():
    (period,) = drive(Batching(12), callers=60, seconds=2400)
    assert period.used > 0.9 * 60 / (60 + 12)
