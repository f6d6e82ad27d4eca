from evalop.api.status import TrialCounts
from evalop.cli.following import Pace


def test_the_time_left_does_not_grow_while_a_run_hangs():
    pace = Pace()
    for done in range(11):
        counts = TrialCounts(total=20, pending=20 - done, running=0, judging=0, done=done)
        pace.time_left(counts, now=done * 5)
    assert [pace.time_left(counts, now) for now in (50, 100, 650)] == [
        "about 50s left",
        "about 50s left",
        "no trial has ended for 10m",
    ]
