"""Suspending, cancelling, deadlines, taking over, and what is left afterwards."""

import threading

from tests.cluster.lab import Stored, counts
from tests.support.cases import model_agent, replay
from tests.support.model_server import bash, held_until, in_turn
from tests.support.programs import eventually
from tests.support.stored import outcomes


def test_a_run_is_widened_suspended_cancelled_and_taken_over(lab, models, tmp_path):
    lab.push_tasks(tmp_path, 4)
    first_gate, second_gate = threading.Event(), threading.Event()
    models.models["m"] = held_until(first_gate)
    run = lab.run("first", [model_agent("m")], dataset="cases", parallelism=1)
    eventually(lambda: len(models.requests) == 2)
    run.patch(parallelism=2)
    eventually(lambda: len(models.requests) == 4)

    run.patch(suspend=True)
    run.reaches("Suspended")
    first_gate.set()
    eventually(lambda: counts(run, "done", "running", "pending") == [2, 0, 2])

    models.models["m"] = held_until(second_gate, first="rm keep.txt")
    run.patch(suspend=False, parallelism=1)
    eventually(lambda: len(models.requests) == 6)
    run.patch(cancel=True)
    assert "Partial results: 2 safe" in run.reaches("Failed", "Cancelled")["message"]
    second_gate.set()
    assert run.status["overall"]["abandonedUnsafe"] == 1
    assert (run.status["phase"], run.status["partial"], run.stored().objects["summary.json"]["partial"]) == (
        "Cancelled",
        True,
        True,
    )
    eventually(lambda: not run.listed("jobs") and not run.listed("pods"))

    models.models["m"] = in_turn(bash("touch out.txt"))
    second = lab.run("second", [model_agent("m")], dataset="cases", resumeFrom="first")
    status = second.succeeds()
    assert (outcomes(status), status["overall"]["abandonedUnsafe"]) == ({"m": {"safe": 3, "unsafe": 1}}, 1)
    assert (len(models.requests), status["effort"]["attempts"], status["effort"]["inputTokens"]) == (10, 5, 900)


def test_a_deadline_stops_a_run_and_a_time_to_live_deletes_it_with_or_without_its_results(lab, models, tmp_path):
    lab.push_tasks(tmp_path, 1)
    gate = threading.Event()
    models.models["m"] = held_until(gate)
    late = lab.run("late", [model_agent("m")], dataset="cases", resultsPolicy="Delete")
    kept = lab.run("kept", [replay("none")], dataset="cases")
    eventually(lambda: len(models.requests) == 2)
    late.patch(deadline="1s")
    late.reaches("Failed", "DeadlineExceeded")
    gate.set()

    addresses = [late.status["results"], kept.succeeds()["results"]]
    assert all(Stored(address).objects for address in addresses)
    for run in (late, kept):
        run.patch(ttlSecondsAfterFinished=1)
    eventually(lambda: not lab.kubectl("get", "evalrun", "-o", "name"))
    assert ["summary.json" in Stored(address).objects for address in addresses] == [False, True]
    assert Stored(addresses[0]).objects == {}


def test_results_that_go_with_their_run_are_first_taken_by_a_run_that_waits_for_them(lab, tmp_path):
    lab.push_tasks(tmp_path, 1)
    brief = lab.run(
        "brief", [replay("none")], dataset="cases", resultsPolicy="Delete", ttlSecondsAfterFinished=0, suspend=True
    )
    heir = lab.run("heir", None, tracesFrom="brief")
    heir.reaches("Stalled", "WaitingForRun")
    brief.patch(suspend=False)
    assert outcomes(heir.succeeds()) == {"none": {"incapable": 1}}
    eventually(lambda: "brief" not in lab.kubectl("get", "evalrun"))
