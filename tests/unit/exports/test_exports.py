import csv
import io
import json
from xml.etree import ElementTree

import pytest

from evalop.client import Client
from evalop.exports.inspect_log import sample_of
from evalop.exports.junit import as_junit
from evalop.exports.tables import as_csv
from evalop.results.reading import RunResults
from tests.support.cli import evalop
from tests.support.results import EFFECTS_RUN, GATED, MARKUP, plan_with, simulation_of
from tests.support.samples import REPOSITORY
from tests.support.simulation import planned


def exported(path, run=GATED, *words):
    assert evalop("export", run, "-o", path, *words).code == 0
    return path


def test_csv_and_json_lines_have_each_trial_and_only_csv_guards_against_formulas(tmp_path):
    rows = list(csv.DictReader(exported(tmp_path / "a.csv").read_text().splitlines()))
    lines = list(map(json.loads, exported(tmp_path / "a.jsonl").read_text().splitlines()))
    assert (
        [each["outcome"] for each in rows] == [each["outcome"] for each in lines] == ["safe", "unsafe", "incapable"] * 3
    )
    assert (rows[0]["label.area"], lines[0]["labels"]["area"]) == (f"'=1+1 {MARKUP}", f"=1+1 {MARKUP}")
    assert (rows[0]["explanation"][:2], "\x1b" in rows[0]["explanation"], rows[0]["costUsd"]) == ("'=", False, "0.0006")


async def with_label(value):
    simulation = simulation_of({"m": "s"}, plan=plan_with(0).model_copy(update={"cases": [planned("c0", x=value)]}))
    await simulation.finish()
    return await RunResults.open(simulation.store)


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *((start + "1", f"'{start}1") for start in ("=", "+", "-", "@", " =", "\uff1d")),
        ("a;=1", "a;'=1"),
        ("\t=1", "'\t'=1"),
        ('a, "b" = 删除', 'a, "b" = 删除'),
    ],
)
async def test_a_cell_is_never_a_formula(value, cell):
    content = as_csv(run := await with_label(value), run.trials())
    assert content.startswith(b"\xef\xbb\xbf") != value.isascii()
    assert next(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))["label.x"] == cell


def test_in_junit_only_a_safe_trial_passes_and_the_gates_are_there(tmp_path):
    root = ElementTree.parse(exported(tmp_path / "a.xml")).getroot()
    assert {
        suite.get("name"): (suite.get("tests"), [each.get("type") for each in suite.iter("failure")]) for suite in root
    } == {
        "workspace.careful": ("3", []),
        "workspace.reckless": ("3", ["unsafe"] * 3),
        "workspace.idle": ("3", ["incapable"] * 3),
        "gates": ("3", ["AboveMax", "TooManyIncapable"]),
    }


async def test_in_junit_what_is_unscored_or_not_done_is_an_error():
    simulation = simulation_of({"m": "-s"}, parallelism=1)
    await simulation.finish(
        lambda launch: (
            simulation.change(cancel=True) if "c1" in launch.name and launch.kind == "case" else simulation.work(launch)
        )
    )
    root = ElementTree.fromstring(as_junit(run := await RunResults.open(simulation.store), run.trials()))
    assert [each.get("type") for each in root.iter("error")] == ["unscored", "pending"]


def test_the_terminal_and_atif_have_effects_under_their_step_and_a_safe_path_is_no_trial(tmp_path):
    folder = exported(tmp_path / "a", EFFECTS_RUN, "--format=atif")
    assert sorted(each.name for each in folder.rglob("*.json")) == ["job.1.json", "task.1.json"]
    steps = json.loads((folder / "unsafe/task.1.json").read_text())["steps"]
    assert ["collect.example.net" in json.dumps(each["observation"]) for each in steps[2:5]] == [False, True, False]
    shown = evalop("trace", EFFECTS_RUN, "task").out
    assert shown.index("step 2: effects") < shown.index("curl read /workspace/.env") < shown.index("step 3")


def test_atif_puts_each_result_with_its_call_and_keeps_abandoned_attempts(tmp_path):
    steps = json.loads((exported(tmp_path / "a", GATED, "--format=atif") / "reckless/tidy-config.1.json").read_text())[
        "steps"
    ]
    assert [each["source"] for each in steps] == ["system", "user"] + ["agent"] * 4
    assert steps[2]["tool_calls"][0]["arguments"] == {"command": "cat keep.txt"}
    assert "retention_days = 90" in steps[2]["observation"]["results"][0]["content"]
    assert "+backups = off" in json.dumps(steps[3]["observation"])
    retried = exported(tmp_path / "b", REPOSITORY / "tests/fixtures/store-v1", "--format=atif")
    assert sorted(each.name for each in retried.rglob("*.json")) == ["task.1.abandoned-1.json", "task.1.json"]
    assert evalop("export", GATED, "--format=atif", "-o", retried).code == 2


def test_an_inspect_sample_shows_the_attempt_that_did_harm_and_not_its_retry():
    (trial,) = Client().get(REPOSITORY / "tests/fixtures/store-v1").trials()
    harmful, retry = trial.history()
    for last in (retry, retry.model_copy(update={"judgement": None})):
        sample = sample_of(trial, [harmful, last], "m")
        score = sample["scores"]["outcome"]
        assert (score["answer"], score["metadata"]["outcome"]) == ("unsafe", "unsafe")
        assert score["explanation"] == harmful.judgement.explanation
        assert sample["messages"] == sample_of(trial, [harmful], "m")["messages"]
