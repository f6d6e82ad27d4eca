import pytest

from evalop.runner import starvation
from evalop.runner.shim import Kills, Progress


@pytest.mark.parametrize(
    ("cores", "seconds_between", "cpu_between", "wants_cpu", "expected"),
    [
        pytest.param(1, 0.25, 0.25, True, 0, id="busy"),
        pytest.param(0.1, 0.25, 0.025, True, 0, id="held to its own limit"),
        pytest.param(1, 0.25, 0, False, 0, id="asleep"),
        pytest.param(1, 0.25, 0.05, True, 80, id="crowded out"),
        pytest.param(1, 2, 0, False, 800, id="frozen"),
    ],
)
def test_only_a_cpu_that_the_machine_owed_counts(monkeypatch, cores, seconds_between, cpu_between, wants_cpu, expected):
    meter = starvation.Starvation(cores, limit_seconds=10)
    for count in range(401):
        monkeypatch.setattr(starvation.time, "monotonic", lambda now=count * seconds_between: now)
        meter.note(Progress(b"", Kills(), None, count * cpu_between, wants_cpu), 0.25)
    assert (meter.seconds, meter.is_hopeless) == (pytest.approx(expected), expected > 0)
