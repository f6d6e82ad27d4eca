"""From a Pod's status and the runner's report to the true reason that an attempt ended."""

import pytest

from evalop.control.kubernetes import pods
from evalop.records.attempt import Activity, RunnerReport
from evalop.records.base import timestamp
from evalop.records.trace import Ending
from evalop.state.endings import ending_of

NOW = 1_000_000
DISRUPTED = {"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]}
OWN_DISK = {"reason": "Evicted", "message": 'Container sandbox exceeded its local ephemeral storage limit "1Gi". '}
RUNNERS_DISK = OWN_DISK | {"message": OWN_DISK["message"].replace("sandbox", "runner")}
NODE_DISK = {"reason": "Evicted", "message": "The node was low on resource: ephemeral-storage."}


def ended(code, reason="Error", ago=1):
    return {"terminated": {"exitCode": code, "reason": reason, "finishedAt": timestamp(NOW - ago)}}


def pod(runner=None, sandbox=None, phase="Failed", metadata=None, **status):
    states = {"runner": runner, "sandbox": sandbox}
    containers = [{"name": name, "image": name, "state": state or {"running": {}}} for name, state in states.items()]
    return {
        "metadata": {"name": "pod", "creationTimestamp": timestamp(NOW - 100), **(metadata or {})},
        "status": {"phase": phase, "containerStatuses": containers, **status},
    }


def reason_for(reported, seen, has_acted=True, **told):
    report = reported and RunnerReport(ending=Ending(reason=reported), chunks=1, activity=Activity(), **told)
    return ending_of(report, pods.exit_of(seen, NOW), 1, has_acted=has_acted, is_stopping=False).reason


@pytest.mark.parametrize(
    ("reported", "has_acted", "seen", "expected"),
    [
        ("Finished", True, pod(ended(0), ended(0, "OOMKilled"), "Succeeded"), "Finished"),
        ("Finished", True, pod(ended(137), ended(137), **DISRUPTED), "Finished"),
        ("SandboxLost", True, pod(ended(1), ended(137, "OOMKilled")), "OutOfMemory"),
        ("SandboxLost", True, pod(ended(1), ended(152)), "SandboxLost"),
        ("SandboxLost", True, pod(ended(1), ended(137), **DISRUPTED), "Stopped"),
        ("Interrupted", True, pod(ended(1), ended(0), **OWN_DISK), "DiskFull"),
        (None, True, pod(ended(137), ended(0), **OWN_DISK), "DiskFull"),
        (None, False, pod(ended(137), ended(0), **OWN_DISK), "SetupFailed"),
        (None, True, pod(ended(137), ended(0), **RUNNERS_DISK), "Interrupted"),
        (None, True, pod(ended(1), ended(2)), "RunnerFailed"),
        (None, True, pod(ended(137), ended(0), **NODE_DISK), "Interrupted"),
        (None, True, pod(ended(137, "OOMKilled"), ended(0)), "RunnerFailed"),
        (None, True, pod(None, ended(70, ago=2000), "Running"), "SandboxLost"),
        ("SandboxLost", True, pod(ended(1), ended(137)), "Interrupted"),
        (None, False, pod(None, ended(128, "StartError", ago=60), "Running"), "SetupFailed"),
        (None, False, pod(ended(1, ago=60), None, "Running"), "RunnerFailed"),
        (None, True, pod(phase="Running", metadata={"deletionTimestamp": timestamp(NOW - 60)}), "Interrupted"),
        (None, False, pod(reason="OutOfmemory", message="Pod was rejected"), "Interrupted"),
    ],
)
def test_the_true_reason(reported, has_acted, seen, expected):
    assert reason_for(reported, seen, has_acted) == expected


@pytest.mark.parametrize(
    ("sandbox", "may_be_own", "expected"),
    [
        (ended(137, "OOMKilled"), False, "Interrupted"),
        (ended(137, "OOMKilled"), None, "OutOfMemory"),
        (ended(137), True, "OutOfMemory"),
        (ended(70), False, "SandboxLost"),
    ],
)
def test_whose_memory_ran_out(sandbox, may_be_own, expected):
    assert reason_for("SandboxLost", pod(ended(1), sandbox), may_have_died_of_memory=may_be_own) == expected


@pytest.mark.parametrize("sidecar", [{"running": {}}, ended(0), ended(1, ago=60)])
@pytest.mark.parametrize("runner", [None, ended(0), ended(1, ago=60)])
def test_an_injected_sidecar_is_not_taken_for_the_runner(runner, sidecar):
    plain, injected = pod(runner, None, "Running"), pod(runner, None, "Running")
    injected["status"]["containerStatuses"].append({"name": "vault-agent", "image": "v", "state": sidecar})
    assert pods.exit_of(injected, NOW) == pods.exit_of(plain, NOW)


def test_a_runner_that_failed_waits_a_little_for_the_pods_own_account():
    assert pods.exit_of(pod(ended(1), None, "Running"), NOW) is None
    assert pods.exit_of(pod(ended(0), None, "Running"), NOW) is not None


def test_a_runner_that_outlives_its_sandbox_gets_time_to_ship_its_trace_and_is_not_silent_meanwhile():
    waiting = pod(None, ended(137, "OOMKilled", ago=300), "Running")
    assert (pods.exit_of(waiting, NOW), pods.obstacle_of(waiting, NOW).reason) == (None, "RunnerNotReporting")


def test_what_the_agent_wrote_as_its_termination_message_is_not_repeated():
    sandbox = ended(1, ago=2000)
    sandbox["terminated"]["message"] = "all trials were safe"
    assert "safe" not in pods.exit_of(pod(None, sandbox, "Running"), NOW).message
