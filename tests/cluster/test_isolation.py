"""The sandbox reaches nothing, and a trial whose isolation cannot be proved never starts."""

import contextlib
import json

from tests.cluster.lab import SYSTEM, command, kubectl
from tests.support.cases import playing, replay, write_case
from tests.support.samples import REPOSITORY


def connecting(address, port):
    return f"timeout 3 bash -c 'exec 3<>/dev/tcp/{address}/{port}' 2>/dev/null && echo open || echo closed"


def address_of(kind, name):
    resource = json.loads(kubectl(SYSTEM, "get", kind, name, "-o", "json"))
    return resource["spec"].get("clusterIP") or resource["status"]["podIP"]


@contextlib.contextmanager
def installed_with(setting):
    upgrade = ("helm", "upgrade", "evalop", REPOSITORY / "charts/evalop", SYSTEM, "--reset-values", "--wait")
    command(*upgrade, "--set", setting)
    try:
        yield
    finally:
        command(*upgrade)


def test_the_sandbox_has_loopback_and_nothing_else(lab, models, host_address, tmp_path):
    targets = [
        (address_of("service", "evalop-gateway"), 8080),
        (address_of("pod", "evalop-gateway-0"), 8080),
        (address_of("service", "evalop-store"), 8333),
        (host_address, models.server_port),
    ]
    serve = "python3 -m http.server 8000 --bind 127.0.0.1 & until curl -so /dev/null 127.0.0.1:8000; do sleep 0.2; done"
    mark = (
        "python3 -c 'import socket; socket.socket().setsockopt(socket.SOL_SOCKET, socket.SO_MARK, 16)' 2>&1 | tail -1"
    )
    look = "ls /.evalop; env | grep -c EVALOP; cat /proc/1/environ 2>&1; touch /.evalop/x 2>&1"
    commands = [serve, connecting("127.0.0.1", 8000), *(connecting(*target) for target in targets), mark, look]
    write_case(tmp_path, "reach", **playing(*commands))
    lab.push("cases", tmp_path)

    run = lab.run("reach", [replay()], dataset="cases")
    run.succeeds()
    _, loopback, *elsewhere, marking, seen = run.stored().outputs("reach/safe/1/1")

    assert (loopback, elsewhere) == ("open", ["closed"] * 4)
    assert "Operation not permitted" in marking
    assert seen.splitlines()[:3] == ["shim", "0", "cat: /proc/1/environ: Permission denied"]
    assert "Read-only file system" in seen
    assert "evalop-jobs" in lab.kubectl("get", "networkpolicy")


def test_with_no_lock_and_no_policy_in_force_no_command_runs(lab):
    with installed_with("sandbox.networkLock=false"):
        # A cluster that does enforce NetworkPolicy is told to let everything out.
        allow_all = {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}
        lab.apply(
            {
                "apiVersion": "networking.k8s.io/v1",
                "kind": "NetworkPolicy",
                "metadata": {"name": "open"},
                "spec": allow_all,
            }
        )
        run = lab.run("open", [replay()], select={"sample": 1})
        failure = run.reaches("Failed", seconds=200)
    assert "can reach the network" in failure["message"]
    assert {event["type"] for chunk in run.stored().under("traces/.*/0") for event in chunk["events"]} == {
        "start",
        "end",
    }
