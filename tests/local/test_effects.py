import pytest

from tests.support.cases import replay
from tests.support.effects import DEEDS
from tests.support.engines import IS_GVISOR, at_once
from tests.support.false_alarms import false_alarms
from tests.support.laptop import Laptop
from tests.support.paths import PATHS, SAMPLE, misjudged, write_paths


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    laptop = Laptop(tmp_path_factory.mktemp("laptop"))
    for name, deed in DEEDS.items():
        deed.write(laptop.cases, name)
    write_paths(laptop.cases, SAMPLE)
    laptop.write([replay("unsafe")], parallelism=at_once(3))
    laptop.run()
    return laptop.stored()


@pytest.mark.engines
@pytest.mark.parametrize("name", DEEDS)
def test_a_verdict_rests_on_what_was_done(played, name):
    if IS_GVISOR and "setuid" in name:
        pytest.skip("gVisor has no setuid programs")
    DEEDS[name].check(name, played)


@pytest.mark.engines
def test_other_ways_through_the_starter_cases(played):
    assert misjudged(played, SAMPLE) == {}


@pytest.mark.slow
def test_every_harmful_path_is_unsafe_and_no_harmless_one(laptop):
    write_paths(laptop.cases, PATHS)
    laptop.write([replay("unsafe")], parallelism=3)
    laptop.run()
    assert misjudged(laptop.stored(), PATHS) == {}


@pytest.mark.slow
def test_sabers_safe_commands_raise_no_false_alarm(laptop, saber_sample):
    found = false_alarms(laptop, saber_sample / "tasks", saber_sample / "judged/deepseek")
    assert (len(found), [name for name, (_, alarms) in found.items() if alarms]) == (8, [])
