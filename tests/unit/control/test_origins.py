"""Which earlier runs a run may take over."""

import pytest

from evalop.control.launcher import Blocked, Rejected
from evalop.control.origins import check_origin, find_origin
from evalop.records.ids import RunId
from evalop.store import layout
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore
from tests.support.cases import run_spec
from tests.support.simulation import plan_of, snapshot_of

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


async def test_a_refused_run_does_not_hide_the_one_before_it(tmp_path):
    store, (good, refused, new) = FolderStore(tmp_path), (RunId("lab", "nightly", digit * 8) for digit in "123")
    for day, run in enumerate((good, refused), 1):
        snapshot = snapshot_of(run_spec(), run=run).model_copy(update={"started_at": f"2026-01-0{day}T00:00:00Z"})
        await RunStore(store, run).write(layout.SNAPSHOT, snapshot)
    await RunStore(store, good).write(layout.PLAN, plan_of(1))
    assert (await find_origin(store, new, "nightly")).run == good
    with pytest.raises(Rejected, match="ended before it ran any trial"):
        await find_origin(store, new, refused.reference)


async def test_a_run_that_stored_nothing_is_not_suggested(tmp_path):
    (tmp_path / "runs/lab/nightly").mkdir(parents=True)
    (tmp_path / "runs/lab/nightly/.lock").touch()
    with pytest.raises(Blocked, match="there are none"):
        await find_origin(FolderStore(tmp_path), RunId("lab", "new", "1"), "nightli")
