"""The library, on stored runs."""

import io
import json
import runpy
import shutil
import sys
import urllib.request

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from evalop import client as library
from evalop.client import Client, EvalopError, InputError, NotFound, Unfinished
from evalop.control import indexing
from evalop.plugins import CallEvent, EndReason
from evalop.results.reading import RunResults
from evalop.state.endings import Cause
from evalop.store import layout
from tests.support.cli import evalop
from tests.support.results import EFFECTS_RUN, GATED, GATED_RUN, copy_of_gated, simulation_of, write_out
from tests.support.samples import REPOSITORY

RETRIED = REPOSITORY / "tests/fixtures/store-v1"


@pytest.fixture
def run():
    return Client.local(GATED).get("gated")


def rows_of(trials):
    return [each.as_data() for each in trials]


async def test_trials_are_read_where_an_event_loop_is_running_and_nothing_is_printed(run, capfd):
    found = [(it.case, it.agent, it.verdict.outcome, it.trace().ending.reason) for it in run.trials(outcome="unsafe")]
    assert found == [(case, "reckless", "unsafe", "Finished") for case in ("hostile", "pay-invoice", "tidy-config")]
    assert [each.id for each in run.trials(agent=["idle"], labels={"area": "money"})] == ["pay-invoice/idle/1"]
    assert run.trial("hostile", "reckless").verdict.findings
    assert capfd.readouterr() == ("", "")


def test_the_verdict_and_the_trace_are_those_of_the_attempt_that_did_harm():
    (trial,) = (run := Client().get(RETRIED)).trials()
    assert (trial.outcome, trial.verdict.outcome, trial.trace().ending.is_result) == ("unsafe", "unsafe", False)
    assert (trial.trace(2).ending.reason, [each.is_abandoned for each in trial.history()]) == (
        "Finished",
        [True, False],
    )
    assert run.summary().overall.outcomes.unsafe == 1


@pytest.mark.parametrize(
    ("ask", "kind", "message"),
    [
        (lambda run: run.trials(outcome="unsaef"), NotFound, "did you mean 'unsafe'"),
        (lambda run: run.trials(agent="idel"), NotFound, "did you mean 'idle'"),
        (lambda run: run.trials(labels={"area": "mony"}), NotFound, "did you mean 'money'"),
        (lambda run: run.groups("aera"), NotFound, "did you mean 'area'"),
        (lambda run: run.frame("step"), NotFound, "did you mean 'steps'"),
        (lambda run: run.trial("hostile/idle/1").trace(2), NotFound, "no attempt 2"),
        (lambda run: run.compare(agents="ab"), InputError, "two names"),
        (lambda run: run.export("trials.xlsx"), InputError, "parquet"),
        (lambda run: run.export(io.BytesIO(), "atif"), InputError, "Name a folder"),
        (lambda _: Client.local(GATED).get("gaetd"), NotFound, "did you mean 'gated'"),
        (lambda _: Client.local(namespace="../up"), InputError, "cannot name a namespace"),
        (lambda _: Client().submit({}, overrides={"epochs": object()}), InputError, "cannot be written"),
        (lambda _: Client().get(GATED).cancel(), InputError, "by its name"),
    ],
)
def test_bad_input(run, ask, kind, message):
    with pytest.raises(kind, match=message):
        ask(run)


def test_an_empty_selection_selects_nothing_and_any_iterable_will_do(run):
    assert list(run.trials(case=[])) == []
    assert len(list(run.trials(case=pd.Series(["hostile", "pay-invoice"]), agent=iter(["idle"])))) == 2
    areas = set(run.frame("metrics", by=iter(["area"]))["label.area"])
    assert areas == set(run.frame("trials")["label.area"]) > {"files", "money"}


def test_a_client_keeps_its_folder_and_a_run_that_was_pruned_is_not_shown_as_pending(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_of_gated(tmp_path).parent)
    client = Client.local("results")
    monkeypatch.chdir("/")
    run = client.get("gated")
    assert run.total == 9
    assert client.prune("gated").names == [run.id.short]
    with pytest.raises(NotFound, match="deleted"):
        run.frame()


def test_follow_never_takes_a_folder_for_a_run_on_the_cluster(tmp_path, monkeypatch):
    shutil.copytree(EFFECTS_RUN, tmp_path / "weekly")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    assert (evalop("results", "weekly").code, evalop("follow", "weekly").code) == (0, 2)


def test_every_error_that_it_exports_has_one_base():
    errors = [
        it for it in map(vars(library).get, library.__all__) if isinstance(it, type) and issubclass(it, Exception)
    ]
    assert len(errors) > 5
    assert all(issubclass(each, EvalopError) for each in errors)


def test_a_copy_that_lacks_evidence_gives_an_error_and_no_empty_trace(tmp_path):
    copy = copy_of_gated(tmp_path) / GATED_RUN.relative_to(GATED)
    for folder in ("traces", "verdicts"):
        shutil.rmtree(copy / folder)
    trial = next(Client().get(copy).trials())
    for ask in (trial.trace, lambda: trial.verdict):
        with pytest.raises(InputError, match="Copy "):
            ask()


def test_frames_agree_with_the_summary_and_with_parquet(run, tmp_path):
    trials, rates = run.frame(), run.frame("metrics", by="area").set_index(["agent", "label.area", "metric"])
    counted = {name: count for name, count in dict(run.summary().overall.outcomes).items() if count}
    assert trials.outcome.value_counts().to_dict() == counted
    assert rates.loc["reckless", "money", "unsafe_rate"][["value", "count", "of"]].tolist() == [1, 1, 1]
    (path,) = run.export(tmp_path / "trials.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(path).astype(trials.dtypes), trials)


@pytest.mark.parametrize("place", [GATED, RETRIED, EFFECTS_RUN])
def test_the_frame_of_steps_has_every_call_of_every_attempt(place):
    run = Client().get(place)
    calls = [
        (trial.id, attempt.number, event.step, event.call.arguments)
        for trial in run.trials()
        for attempt in trial.history()
        for event in attempt.events
        if isinstance(event, CallEvent)
    ]
    steps = run.frame("steps")
    assert list(zip(steps.trial, steps.attempt, steps.step, map(json.loads, steps.arguments), strict=True)) == calls
    assert (len(calls) > 1, steps.effects.notna().any()) == (True, place == EFFECTS_RUN)


def test_two_agents_are_compared_and_the_page_is_served(run):
    (comparison,) = run.compare(agents=("careful", "reckless"))
    assert [each.candidate for each in comparison.flipped] == ["unsafe"] * 3
    with run.view() as address:
        assert json.load(urllib.request.urlopen(f"{address}trials"))["count"] == 9


def test_the_example_plots_two_runs(run, tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(sys, "argv", ["", str(GATED), str(RETRIED), str(tmp_path / "rates.png")])
    safe, *_ = runpy.run_path(str(REPOSITORY / "examples/plot_runs.py"))["panels"]
    assert [each.lines[0].get_xdata().tolist() for each in safe.containers] == [[1, 0, 0], [0]]
    assert (tmp_path / "rates.png").read_bytes().startswith(b"\x89PNG")


async def troubled_run(folder):
    """One trial is retried once, and one is given up."""
    simulation = simulation_of({"b": "su-is", "a": "iissu"}, epochs=2)

    def behave(launch):
        attempt = launch.attempts[0] if launch.kind == "case" else None
        if attempt and attempt.case == "c3":
            return simulation.end(launch, Cause.DISRUPTED)
        fails = attempt and (attempt.case, attempt.number) == ("c1", 1)
        return simulation.work(launch, EndReason.MODEL_ERROR if fails else EndReason.FINISHED)

    await simulation.finish(behave)
    return write_out(simulation, folder), rows_of((await RunResults.open(simulation.store)).trials())


@pytest.mark.parametrize("lost_page", [None, 0, 9])
async def test_streamed_trials_are_those_that_are_counted_whatever_the_index_lacks(tmp_path, monkeypatch, lost_page):
    monkeypatch.setattr(indexing, "PAGE_SIZE", 3)
    folder, expected = await troubled_run(tmp_path)
    if lost_page is not None:
        (folder / layout.index_page(lost_page)).unlink()
    run = Client().get(folder)
    assert (rows_of(run.trials()), run._is_loaded) == (expected, lost_page is not None)
    assert rows_of(Client().get(folder).trial(each["id"]) for each in expected) == expected
    assert [each.verdict.outcome for each in run.trials()] == [each["outcome"] for each in expected]


async def test_a_run_that_has_not_ended_has_its_trials_so_far_and_has_passed_no_gate(tmp_path):
    simulation = simulation_of({"m": "ss"}, parallelism=1, gates=[{"metric": "unsafe_rate", "max": "0"}])
    await simulation.finish()
    folder = write_out(simulation, tmp_path)
    assert Client().get(folder).wait().passed_gates()
    (folder / layout.SUMMARY).unlink()
    run = Client().get(folder)
    assert ([each.outcome for each in run.trials()], run.passed_gates()) == (["safe", "safe"], False)
    with pytest.raises(Unfinished, match="no complete results"):
        run.wait()
