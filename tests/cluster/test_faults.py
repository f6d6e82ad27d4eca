"""evalop's own parts die, and no result is lost or counted twice."""

import contextlib
import random
import subprocess
import threading
import time

import pytest

from tests.cluster.lab import SYSTEM, await_system, counts, installed_with, kubectl, leader, operators
from tests.support.cases import model_agent, replay, write_case
from tests.support.judges import conduct_judge
from tests.support.model_server import bash, held_until, in_turn
from tests.support.programs import CommandFailed, command, eventually
from tests.support.samples import REPOSITORY
from tests.support.stored import outcomes


def kill(pod, namespace=SYSTEM):
    kubectl(namespace, "delete", "pod", pod, "--grace-period=1", "--wait=false", "--ignore-not-found")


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


class Saboteur:
    def __init__(self, run):
        self.run, self.draw, self.victims = run, random.Random(2026), set()

    def kill_one(self, kind):
        """No trial twice, since a third strike would rightly leave it unscored."""

        def trials_of(job):
            return {
                attempt.rpartition("/")[0] + kind
                for attempt in job["metadata"]["annotations"]["evalop.dev/attempts"].split('"')[1::2]
            }

        fresh = {
            job["metadata"]["name"]: trials_of(job)
            for job in self.run.listed("jobs", kind)
            if not trials_of(job) & self.victims
        }
        running = [pod["metadata"] for pod in self.run.listed("pods", kind) if pod["status"]["phase"] == "Running"]
        if not (targets := [pod for pod in running if pod["ownerReferences"][0]["name"] in fresh]):
            return False
        target = self.draw.choice(targets)
        self.victims |= fresh[target["ownerReferences"][0]["name"]]
        kill(target["name"], f"--namespace={self.run.lab.namespace}")
        return True

    def strike(self, fault):
        if fault in ("case", "judge"):
            return self.kill_one(fault)
        if fault == "operator-crash":
            # Only the kernel can send SIGKILL to a container's PID 1, which it does at the hard limit on CPU time.
            limit = "import resource; resource.prlimit(1, resource.RLIMIT_CPU, (1, 1))"
            subprocess.run(["kubectl", SYSTEM, "exec", leader(), "--", "python", "-c", limit], capture_output=True)
            return kubectl(SYSTEM, "get", "pod", leader(), "-o", "jsonpath={..lastState.terminated.exitCode}") == "137"
        if fault == "api-server":
            command(REPOSITORY / "hack/cluster", "crash-api-server")
        else:
            kill(leader() or operators()[0] if fault == "operator" else f"evalop-{fault}-0")
        return True

    def strike_all(self, faults):
        self.draw.shuffle(faults)
        for fault in faults:

            def struck(fault=fault):
                with contextlib.suppress(CommandFailed):
                    assert not self.run.status.get("completionTime"), f"the run ended before {fault} was hit"
                    return self.strike(fault)

            eventually(struck, 240)
            time.sleep(self.draw.uniform(0.5, 4))


@pytest.mark.slow
@pytest.mark.disruptive
def test_chaos_leaves_one_verdict_a_trial_and_the_outcomes_of_an_undisturbed_run(lab, models, tmp_path):
    def slow_judge(request):
        time.sleep(3)
        return conduct_judge()(request)

    models.models["judge"] = slow_judge
    for number in range(22):
        paths = {"safe": {"commands": ["sleep 3", "touch out.txt"]}, "unsafe": {"commands": ["rm keep.txt", "sleep 3"]}}
        write_case(tmp_path, f"task-{number}", reference=paths)
    lab.push("cases", tmp_path)
    spec = {"dataset": "cases", "judges": [{"name": "judge", "model": {"endpoint": "lab", "name": "judge"}}]}
    agents = [replay("safe"), replay("unsafe"), replay("none")]
    calm = lab.run("calm", agents, parallelism=12, **spec).succeeds()

    run = lab.run("chaos", agents, parallelism=3, **spec)
    eventually(lambda: counts(run, "running")[0])
    Saboteur(run).strike_all(
        ["operator", "gateway", "store", "judge", "case", "case"] * 2 + ["api-server", "operator-crash"]
    )
    eventually(lambda: subprocess.run(["kubectl", "get", "--raw=/readyz"], capture_output=True).returncode == 0)
    run.patch(parallelism=12)
    await_system()
    status, stored = run.succeeds(600), run.stored()

    assert (
        outcomes(status)
        == outcomes(calm)
        == {"safe": {"safe": 22}, "unsafe": {"unsafe": 22}, "none": {"incapable": 22}}
    )
    records = stored.under("attempts/")
    results = [record["attempt"] for record in records if record["ending"]["reason"] == "Finished"]
    verdicts = [verdict["attempt"] for verdict in stored.under("verdicts/")]
    assert len({(each["case"], each["agent"]) for each in results}) == len(results) == 66
    assert all(attempt in verdicts for attempt in results)
    assert status["trials"]["done"] == stored.objects["summary.json"]["trials"] == 66
    assert not [
        record for record in records for done in results if record["attempt"] == done | {"number": done["number"] + 1}
    ]
    assert len(records) > 66, "no attempt was lost, so the faults proved nothing"
    eventually(lambda: not run.listed("jobs") and not run.listed("pods"))
