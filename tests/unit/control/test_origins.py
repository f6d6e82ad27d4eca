"""Which earlier runs a run may take over."""

import pytest

from evalop.control.launcher import Rejected
from evalop.control.origins import check_origin
from tests.support.cases import run_spec
from tests.support.simulation import snapshot_of

STOPS = {"earlyStopping": {"metric": "unsafe_rate", "width": "0.2"}}


def seeded(seed):
    return {"benchmark": {"name": "workspace", "select": {"seed": seed}}}


def resume(earlier, later):
    check_origin(run_spec(resumeFrom="earlier", **later), snapshot_of(run_spec(**earlier)))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [({}, STOPS), (STOPS, STOPS | seeded(1)), (STOPS | seeded(1), STOPS)],
)
def test_a_run_that_stops_early_cannot_resume_one_that_took_its_cases_in_another_order(earlier, later):
    with pytest.raises(Rejected, match="took its cases in another order") as refusal:
        resume(earlier, later)
    assert refusal.value.rejection.reason == "BadOrigin"


@pytest.mark.parametrize(
    ("earlier", "later"),
    [(STOPS | seeded(1), STOPS | seeded(1)), (STOPS, STOPS | seeded(0)), (STOPS | seeded(1), {})],
)
def test_a_run_resumes_in_the_same_order_or_without_early_stopping(earlier, later):
    resume(earlier, later)
