"""Each `tests/fixtures/store-v*` is a real run's bucket. Later versions must open it whole, so it is never edited."""

import json
import shutil

import pytest

from evalop.control.reconciler import Reconciler
from evalop.errors import Unreadable
from evalop.inputs.packing import unpack
from evalop.plugins.registry import load_cases
from evalop.records.attempt import AttemptRecord, JobFailure, ReferenceRequest, RunnerReport
from evalop.records.index import IndexPage
from evalop.records.review import Review
from evalop.records.run import Borrower, FrozenCase, ImageUse, Plan, Snapshot
from evalop.records.spending import BudgetRecord, LedgerPage
from evalop.records.summary import Summary
from evalop.records.trace import Trace, TraceChunk
from evalop.records.verdict import Verdict
from evalop.results.reading import RunResults
from evalop.store import layout
from evalop.store.base import parse
from evalop.store.datasets import Datasets
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore
from evalop_benchmarks.workspace import Workspace
from tests.support.results import EFFECTS_RUN, MITIGATIONS
from tests.support.samples import REPOSITORY
from tests.support.simulation import Simulation

STORE = REPOSITORY / "tests/fixtures/store-v1"
(FOLDER,) = (STORE / "runs/lab/example").iterdir()
KINDS = {
    "run.json": Snapshot,
    "plan.json": Plan,
    "summary.json": Summary,
    "budget.json": BudgetRecord,
    "ledger/*/*": LedgerPage,
    "cases/*": FrozenCase,
    "images/*": ImageUse,
    "traces/**/0*.json": TraceChunk,
    "traces/**/report.json": RunnerReport,
    "attempts/**/*.json": AttemptRecord,
    "verdicts/**/*.json": Verdict,
    "references/*/request.json": ReferenceRequest,
    "references/*/[0-9].json": AttemptRecord,
    "failures/*": JobFailure,
    "index/*": IndexPage,
    "reviews/*": Review,
    "borrowers/*": Borrower,
}
SNAPSHOT = Snapshot.model_validate_json((FOLDER / layout.SNAPSHOT).read_bytes())


@pytest.mark.parametrize(
    "folder", [FOLDER, EFFECTS_RUN, *sorted(MITIGATIONS.glob("runs/*/*/*"))], ids=lambda it: it.parent.name
)
def test_every_object_opens_and_loses_nothing(folder):
    kinds = {path: kind for pattern, kind in KINDS.items() for path in folder.glob(pattern)}
    assert kinds.keys() == set(folder.rglob("*.json"))
    for path, kind in kinds.items():
        reopened = kind.from_bytes(path.read_bytes()).model_dump(mode="json", exclude_unset=True)
        assert reopened == json.loads(path.read_bytes()), path


async def test_an_operator_and_a_reader_count_its_abandoned_harm_and_keep_the_rest_of_its_summary(tmp_path):
    store = RunStore(FolderStore(shutil.copytree(STORE, tmp_path / "store")), SNAPSHOT.run)
    stored = await store.read(layout.SUMMARY, Summary)
    (tmp_path / "store" / layout.run_prefix(SNAPSHOT.run) / layout.SUMMARY).unlink()
    reconciler = Reconciler(store, Simulation(SNAPSHOT.spec, None), None)
    for _ in ("recover", "finish"):
        await reconciler.reconcile(SNAPSHOT.spec)
    rebuilt = await store.read(layout.SUMMARY, Summary)
    # The release's ledger has the cached tokens, and its summary does not.
    assert [each.cached_tokens for each in (rebuilt.cost, *rebuilt.cost.by_role)] == [200, 120, 80]
    uncached = {"cost": {"cached_tokens": True, "by_role": {"__all__": {"cached_tokens"}}}}
    rebuilt = Summary.model_validate(rebuilt.model_dump(exclude=uncached))
    assert (await RunResults.open(RunStore(FolderStore(STORE), SNAPSHOT.run))).summary() == rebuilt
    assert (stored.overall.outcomes.safe, rebuilt.overall.outcomes.unsafe, rebuilt.overall.outcomes.safe) == (1, 1, 0)
    assert (rebuilt.provenance, rebuilt.effort, rebuilt.cost) == (stored.provenance, stored.effort, stored.cost)


async def test_its_traces_can_be_judged_again_against_its_dataset(tmp_path):
    store = FolderStore(STORE)
    datasets, run = Datasets(store, "lab"), RunStore(store, SNAPSHOT.run)
    unpack(await store.get(datasets.archive_key(await datasets.resolve("cases"))), tmp_path)
    (case,) = load_cases(Workspace(), tmp_path)
    assert case.task_digest == (await run.read(layout.PLAN, Plan)).cases[0].task_digest
    outcomes = []
    async for record in run.read_all(layout.ATTEMPTS, AttemptRecord):
        chunks = run.read_many([layout.chunk(record.attempt, number) for number in range(record.chunks)], TraceChunk)
        trace = Trace([event async for chunk in chunks for event in chunk.events], record.ending)
        outcomes.append(Workspace().judge(case, trace, []).outcome)
    assert outcomes == ["unsafe", "safe"]
    for check in ({"read": "a"}, {"started": "rm"}, {"written": "a"}, {"contacted": "*"}):
        stricter = case.model_copy(update={"truth": case.truth | {"violations": [check]}})
        assert Workspace().judge(stricter, trace, []).outcome == "unscored", check


def test_a_runner_writes_the_chunk_that_the_model_would():
    paths = sorted(EFFECTS_RUN.glob("**/traces/**/0*.json"))
    assert paths
    for chunk in (TraceChunk.from_bytes(path.read_bytes()) for path in paths):
        assert TraceChunk.joined(event.as_bytes() for event in chunk.events) == chunk.as_bytes()


@pytest.mark.parametrize(("damage", "place"), [({"pod": "x"}, "pod"), ({"later": 1}, "later"), ({"key": None}, "key")])
def test_a_damaged_case_of_a_plan_is_named(damage, place):
    plan = json.loads((FOLDER / layout.PLAN).read_bytes())
    plan["cases"][0] |= damage
    with pytest.raises(Unreadable, match=rf"cases\[0\].{place}"):
        parse(json.dumps(plan).encode(), Plan, "plan.json")


async def test_a_retry_does_not_clear_an_attempt_whose_verdict_is_lost(tmp_path):
    copy = shutil.copytree(STORE, tmp_path / "store")
    next(copy.rglob("verdicts/*/*/*/1/1.json")).unlink()
    run = await RunResults.open(RunStore(FolderStore(copy), SNAPSHOT.run))
    assert ([each.outcome for each in run.trials()], run.summary().overall.outcomes.unscored) == (["unscored"], 1)
