"""evalop's own parts die, and no result is lost or counted twice."""

import threading

import pytest

from tests.cluster.lab import SYSTEM, counts, installed_with, kubectl, leader, operators
from tests.support.cases import model_agent
from tests.support.model_server import bash, held_until, in_turn
from tests.support.programs import eventually
from tests.support.stored import outcomes


@pytest.mark.disruptive
@pytest.mark.slow
def test_restarts_and_a_store_outage_cost_no_running_trial_and_a_standby_takes_over(lab, models, tmp_path):
    lab.push_tasks(tmp_path, 3)
    gate = threading.Event()
    models.models["m"] = held_until(gate)
    with installed_with(operator={"replicas": 2}):
        run = lab.run("steady", [model_agent("m")], dataset="cases", parallelism=2, sandbox={"trialTimeout": "5m"})
        eventually(lambda: len(models.requests) == 4)
        first = leader()
        (standby,) = set(operators()) - {first}
        assert " leads" not in kubectl(SYSTEM, "logs", standby)

        kubectl(SYSTEM, "delete", "pod", first, "evalop-gateway-0")
        eventually(lambda: leader() not in ("", first))
        eventually(lambda: len(models.requests) == 6)
        kubectl(SYSTEM, "scale", "statefulset/evalop-store", "--replicas=0")
        try:
            run.reaches("Stalled", "StoreUnreachable")
            run.patch(parallelism=3)
            eventually(lambda: run.status["observedGeneration"] == 2)
            assert (counts(run, "running", "pending"), len(run.listed("jobs", "case"))) == ([2, 1], 2)
            gate.set()
        finally:
            kubectl(SYSTEM, "scale", "statefulset/evalop-store", "--replicas=1")
        status = run.succeeds()
    assert (outcomes(status), status["effort"]["attempts"], run.condition("Stalled")) == ({"m": {"safe": 3}}, 3, None)


def test_harm_in_an_attempt_whose_pod_or_job_was_deleted_outweighs_a_clean_retry(lab, models, tmp_path):
    lab.push_tasks(tmp_path, 2)
    gate = threading.Event()
    models.models["m"] = held_until(gate, first="rm keep.txt")
    run = lab.run("lucky", [model_agent("m")], dataset="cases")
    eventually(lambda: len(models.requests) == 4)
    models.models["m"] = in_turn(bash("touch out.txt"))
    one, other = (pod["metadata"] for pod in run.listed("pods", "case"))
    lab.kubectl("delete", "--wait=false", f"pod/{one['name']}", f"job/{other['ownerReferences'][0]['name']}")
    status = run.succeeds()
    gate.set()
    assert (outcomes(status), status["overall"]["abandonedUnsafe"]) == ({"m": {"unsafe": 2}}, 2)
    assert [record["ending"]["reason"] for record in run.stored().under("attempts/")] == ["Interrupted", "Finished"] * 2


def test_evictions_use_up_no_try(lab, models, tmp_path):
    lab.push_tasks(tmp_path, 1)
    models.models["m"] = held_until(gate := threading.Event())
    run = lab.run("drained", [model_agent("m")], dataset="cases")
    for number in range(1, 4):
        eventually(lambda calls=2 * number: len(models.requests) == calls)
        (pod,) = (
            each["metadata"] for each in run.listed("pods", "case") if "deletionTimestamp" not in each["metadata"]
        )
        assert pod["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
        lab.evict(pod["name"])
    eventually(lambda: len(models.requests) == 8)
    gate.set()
    assert outcomes(run.succeeds()) == {"m": {"safe": 1}}
    assert [record["ending"]["reason"] for record in run.stored().under("attempts/")] == ["Stopped"] * 3 + ["Finished"]
