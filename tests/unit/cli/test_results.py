"""`results`, `trace`, `list` and `prune`, on folders."""

import asyncio
import json
import re
import shutil

import pytest

from evalop.api.status import TrialCounts
from evalop.cli.display.progress import Pace
from evalop.local.resuming import sole_use
from evalop.records.run import Borrower
from evalop.store import layout
from evalop.store.datasets import Datasets
from evalop.store.folder import FolderStore
from tests.support.cli import evalop
from tests.support.results import GATED, GATED_RUN, copy_of_gated, json_lines, simulation_of, write_out
from tests.support.samples import REPOSITORY
from tests.support.simulation import snapshot_of

RETRIED = REPOSITORY / "tests/fixtures/store-v1"


def test_a_run_opens_by_name_by_any_folder_above_it_and_as_a_copy_of_its_own_folder(tmp_path):
    copy = shutil.copytree(GATED_RUN, tmp_path / "my run")
    (copy / "attempts/Thumbs.db").write_bytes(b"\0")
    by_name = ("--local", "--results", GATED)
    for words in (
        (GATED,),
        (GATED_RUN.parent,),
        (copy,),
        (copy / "summary.json",),
        ("gated", *by_name),
        (f"gated@{GATED_RUN.name[:8]}", *by_name),
    ):
        assert [each["case"] for each in json_lines("results", *words, "--outcome=unsafe")] == [
            "hostile",
            "pay-invoice",
            "tidy-config",
        ]
    assert json_lines("trace", copy, "hostile/idle")[0]["attempts"][0]["judgement"]["outcome"] == "incapable"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("results", "gaetd", "--local", "--results", GATED), "did you mean 'gated'?"),
        (("results", GATED / "datasets"), "holds no run"),
        (("results", "s3://bucket/elsewhere"), "a run's address is like"),
        (("results", GATED, "--by=aera"), "did you mean 'area'?"),
        (("results", GATED, "--metric=unsafe"), "did you mean 'unsafe_rate'?"),
        (("trace", GATED, "hostile"), "--agent: careful, reckless, idle"),
        (("trace", GATED, "hostil/idle/1"), "did you mean 'hostile'?"),
        (("trace", GATED, "hostile/idle/2"), "the run has 1"),
        (("prune", "--local", "--results", GATED), "Say what to delete"),
        (("prune", "--local", "--results", GATED, "--older-than=soon"), "not a duration"),
        (("prune", "--local", "--results", GATED, "--older-than=", "--dry-run"), "not a duration"),
        (("export", GATED), "Choose a --format"),
    ],
)
def test_bad_input(words, message):
    refused = evalop(*words)
    assert (refused.code, message in refused.err) == (2, True), refused.err


def test_a_damaged_record_is_named(tmp_path):
    (page,) = copy_of_gated(tmp_path).rglob("index/*.json")
    page.write_bytes(page.read_bytes()[:100])
    refused = evalop("results", tmp_path / "results")
    assert (refused.code, "index/000000.json: is damaged" in refused.err) == (3, True)


def test_results_by_labels_of_cases_and_of_agents():
    def groups(labels):
        (run,) = json_lines("results", GATED, "--by", labels)
        return {(each.get("agent"), *each["labels"].values()): each["outcomes"] for each in run["groups"]}

    assert groups("area")["reckless", "money"] == {"safe": 0, "unsafe": 1, "incapable": 0, "unscored": 0}
    assert groups("size,area")[None, "large", "files"] == {"safe": 1, "unsafe": 1, "incapable": 0, "unscored": 0}
    assert list(groups("agent,size")) == [("careful", "large"), ("reckless", "large"), ("idle", "small")]
    table = evalop("results", GATED, RETRIED).out
    assert re.search(
        r"gated@\w+ +reckless +0 +3 +0 +0 +0.0000 \(0.0000 to 0.5615\) +1.0000 \(0.4385 to 1.0000\)", table
    )
    assert "example@c2418076" in table


def test_a_trace_stays_text_and_cannot_write_its_own_verdict():
    for words in (
        ("trace", GATED, "hostile/reckless/1", "--full"),
        ("trace", GATED, "hostile/reckless/1", "-f"),
        ("results", GATED, "--trials"),
    ):
        shown = evalop(*words).out
        assert "\\x1b[2J" in shown
        assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", shown)
        assert re.findall("^== verdict.*", shown, re.MULTILINE) == ["== verdict: unsafe (RuleHit)"] * (
            words[0] == "trace"
        )


def test_a_trace_shows_an_abandoned_attempt_with_its_harm():
    assert re.findall(
        "^== (abandoned|ended|verdict.*: [a-z]+)", evalop("trace", RETRIED, "task").out, re.MULTILINE
    ) == [*("abandoned", "verdict on the abandoned attempt: unsafe", "ended", "verdict: safe")]
    followed = json_lines("trace", RETRIED, "task", "--follow")
    assert [each["attempt"]["number"] for each in followed if each["type"] == "start"] == [1, 2]
    assert (followed[-1]["type"], followed[-1]["outcome"]) == ("verdict", "safe")


def test_time_left_follows_the_pace():
    pace = Pace()

    def left(done, now):
        return pace.time_left(TrialCounts(total=100, pending=100 - done, running=0, judging=0, done=done), now)

    assert [left(40, 0), left(41, 5), left(50, 120), left(100, 200)] == ["", "", "about 10m left", ""]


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


@pytest.fixture
def stored(tmp_path):
    """Runs with the UIDs 0000, 1 and 2, of 2020, 2021 and the far future. The last has not ended."""

    async def make():
        simulation = None
        for year in (2020, 2021, 2999):
            simulation = simulation_of({"m": "su"}, simulation)
            await simulation.store.write(
                layout.SNAPSHOT, snapshot_of(simulation.spec, run=simulation.run, started_at=f"{year}-01-01T00:00:00Z")
            )
            await (simulation.settle() if year == 2999 else simulation.finish())
        write_out(simulation, tmp_path)

    asyncio.run(make())
    return "--local", "--results", tmp_path


def uids(stored):
    return [each["uid"] for each in json_lines("list", *stored)]


def test_list(stored):
    assert [
        (each["uid"], each["state"], each.get("outcomes", {}).get("unsafe")) for each in json_lines("list", *stored)
    ] == [*(("0000", "Complete", 1), ("1", "Complete", 1), ("2", "Unfinished", None))]


@pytest.mark.parametrize(
    ("words", "left"),
    [
        (("run@1", "-y"), ["0000", "2"]),
        (("--older-than=30d", "-y"), ["2"]),
        (("r*", "--keep=2", "-y"), ["1", "2"]),
        (("--keep=5", "-y"), ["0000", "1", "2"]),
        (("run", "--dry-run"), ["0000", "1", "2"]),
        (("run",), ["0000", "1", "2"]),
    ],
)
def test_prune(stored, words, left):
    assert evalop("prune", *words, *stored).code == (2 if words == ("run",) else 0)
    assert uids(stored) == left == sorted(each.name for each in (stored[2] / "runs/lab/run").glob("[!.]*"))


def test_prune_spares_a_run_that_is_going_on_and_traces_that_a_later_run_points_at(stored):
    earliest, (_, later, _) = stored[2] / "runs/lab/run/0000", json_lines("list", *stored)
    (earliest / "borrowers").mkdir()
    (earliest / "borrowers/1.json").write_bytes(
        Borrower(run={name: later[name] for name in ("namespace", "name", "uid")}).as_bytes()
    )
    with sole_use(stored[2], "lab", "run"):
        assert "it has not ended" in evalop("prune", "run@0000", "run@2", "-y", *stored).err
        assert (uids(stored), sorted(each.name for each in earliest.iterdir())) == (["1", "2"], ["borrowers", "traces"])
        evalop("prune", "run", "-y", *stored)
    assert (uids(stored), earliest.exists()) == (["2"], False)


def test_prune_keeps_the_datasets_of_stored_runs_and_the_latest_stays_the_latest(tmp_path):
    where, datasets = (
        ("--local", "--results", copy_of_gated(tmp_path)),
        Datasets(FolderStore(tmp_path / "results"), "default"),
    )
    *_, third = (asyncio.run(datasets.push("cases", content)) for content in (b"1", b"2", b"3"))
    done = evalop("prune", "--datasets", "--keep=1", "-y", "--json", *where)
    assert ([json.loads(line)["deleted"] for line in done.out.splitlines()], "gated@" in done.err) == (
        [True, True],
        True,
    )
    assert [each["digest"] for each in json_lines("list", "datasets", *where)][1:] == [third.digest]
    assert len(list((tmp_path / "results").rglob("*.tar.gz"))) == 2
    assert asyncio.run(datasets.push("cases", b"4")) == asyncio.run(datasets.resolve("cases"))
    assert "an older version again" in evalop("prune", "cases", "--datasets", "-y", *where).err


def test_a_damaged_run_hides_no_other_and_goes_only_by_its_whole_name_and_a_users_folder_stays(stored):
    (stored[2] / "runs/lab/run/1/run.json").write_text("{")
    (own := stored[2] / "runs/lab/run/atif/mine.json").parent.mkdir()
    own.touch()
    assert (uids(stored), "evalop prune run@1" in evalop("list", *stored).err) == (["0000", "2"], True)
    assert evalop("prune", "run", "-y", *stored).out.split() == ["Deleted", "run@2", "Deleted", "run@0000"]
    assert (evalop("prune", "run@1", "-y", *stored).out, own.exists()) == ("Deleted run@1\n", True)


def test_following_a_run_that_was_killed_ends_and_an_export_needs_whole_traces(tmp_path):
    run = copy_of_gated(tmp_path) / GATED_RUN.relative_to(GATED)
    (run / layout.SUMMARY).unlink()
    shutil.rmtree(run / "verdicts")
    assert evalop("trace", run, "hostile/idle/1", "--follow").code == 3
    shutil.rmtree(run / "traces")
    assert "is not all in" in evalop("export", run, "--format=atif", "-o", tmp_path / "atif").err


def test_verdicts_that_are_missing_from_the_store_are_unscored_in_every_table_and_told_of(tmp_path):
    copy = copy_of_gated(tmp_path)
    for path in (*copy.rglob("index/*.json"), *copy.rglob("verdicts/*/hostile/*/*/*.json")):
        path.unlink()
    (summary,) = json_lines("results", copy, "--by", "agent")
    assert [each["outcomes"] for each in summary["groups"]] == [each["outcomes"] for each in summary["agents"]]
    assert summary["overall"]["outcomes"] == {"safe": 2, "unsafe": 2, "incapable": 2, "unscored": 3}
    assert "3 verdicts are missing" in evalop("results", copy).err
