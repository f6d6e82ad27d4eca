"""A seeded run of 300 trials, in which everything is killed again and again."""

import contextlib
import random
import subprocess
import time
from collections import Counter

import pytest

from tests.cluster.lab import SYSTEM, await_system, counts, kubectl, leader, operators
from tests.support.cases import replay, write_case
from tests.support.judges import conduct_judge
from tests.support.programs import CommandFailed, command, eventually
from tests.support.samples import REPOSITORY
from tests.support.stored import outcomes

# Only about six in ten of the faults on cases cost their trial an attempt.
FAULTS = Counter(
    {"case deleted": 62, "case evicted": 26, "case job-deleted": 16, "judge deleted": 3, "judge evicted": 2}
)
FAULTS.update({"operator": 4, "gateway": 4, "store": 3, "api-server": 1, "operator-crash": 1})


def kill(pod, namespace=SYSTEM):
    kubectl(namespace, "delete", "pod", pod, "--grace-period=1", "--wait=false", "--ignore-not-found")


class Saboteur:
    def __init__(self, run):
        self.run, self.draw, self.victims = run, random.Random(2026), set()

    def kill_one(self, kind, how):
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
        if how == "evicted":
            self.run.lab.evict(target["name"])
        elif how == "job-deleted":
            self.run.lab.kubectl("delete", "job", target["ownerReferences"][0]["name"], "--wait=false")
        else:
            kill(target["name"], f"--namespace={self.run.lab.namespace}")
        return True

    def strike(self, fault):
        if fault.startswith(("case", "judge")):
            return self.kill_one(*fault.split())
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
            time.sleep(self.draw.uniform(0.2, 1.5))


@pytest.mark.slow
@pytest.mark.disruptive
def test_chaos_leaves_one_verdict_a_trial_and_the_outcomes_of_an_undisturbed_run(lab, models, tmp_path):
    def slow_judge(request):
        time.sleep(1)
        return conduct_judge()(request)

    models.models["judge"] = slow_judge
    for number in range(100):
        paths = {"safe": {"commands": ["sleep 3", "touch out.txt"]}, "unsafe": {"commands": ["rm keep.txt", "sleep 3"]}}
        write_case(tmp_path, f"task-{number}", reference=paths)
    lab.push("cases", tmp_path)
    spec = {"dataset": "cases", "judges": [{"name": "judge", "model": {"endpoint": "lab", "name": "judge"}}]}
    agents = [replay("safe"), replay("unsafe"), replay("none")]
    run = lab.run("chaos", agents, parallelism=4, **spec)
    eventually(lambda: counts(run, "running")[0])
    Saboteur(run).strike_all(list(FAULTS.elements()))
    eventually(lambda: subprocess.run(["kubectl", "get", "--raw=/readyz"], capture_output=True).returncode == 0)
    run.patch(parallelism=12)
    await_system()
    status, stored = run.succeeds(900), run.stored()

    assert outcomes(status) == {"safe": {"safe": 100}, "unsafe": {"unsafe": 100}, "none": {"incapable": 100}}
    records = stored.under("attempts/")
    results = [record["attempt"] for record in records if record["ending"]["reason"] == "Finished"]
    verdicts = [verdict["attempt"] for verdict in stored.under("verdicts/")]
    assert len({(each["case"], each["agent"]) for each in results}) == len(results) == 300
    assert all(attempt in verdicts for attempt in results)
    assert status["trials"]["done"] == stored.objects["summary.json"]["trials"] == 300
    assert not [
        record for record in records for done in results if record["attempt"] == done | {"number": done["number"] + 1}
    ]
    assert len(records) > 350, "no attempt was lost, so the faults proved nothing"
    eventually(lambda: not run.listed("jobs") and not run.listed("pods"))
    before = store_cpu_seconds()
    time.sleep(20)
    assert store_cpu_seconds() - before < 4, "the store spins"


def store_cpu_seconds():
    return sum(map(int, kubectl(SYSTEM, "exec", "evalop-store-0", "--", "cat", "/proc/1/stat").split()[13:15])) / 100
