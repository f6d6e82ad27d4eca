"""Who may do what, with the chart's roles and nothing more."""

import os
import subprocess

import pytest

from tests.cluster.lab import kubeconfig_of
from tests.support.cases import write_case


def may(account, *request):
    asked = subprocess.run(
        ["kubectl", "auth", "can-i", f"--as=system:serviceaccount:{account}", *request], capture_output=True
    )
    return {b"yes": True, b"no": False}[asked.stdout.split()[0]]


def push_with(kubeconfig, *arguments):
    environment = {**os.environ, "KUBECONFIG": str(kubeconfig)}
    return subprocess.run(["evalop", "push", "mine", *arguments], env=environment, capture_output=True, text=True)


def test_a_runner_pushes_to_their_own_namespace_and_a_viewer_only_looks(lab, tmp_path):
    cases = write_case(tmp_path / "cases", "task")
    runner, viewer = kubeconfig_of(lab, "runner", tmp_path), kubeconfig_of(lab, "viewer", tmp_path)

    pushed = push_with(runner, cases)
    assert pushed.stdout.startswith("mine@sha256:"), pushed.stderr
    for refused in (push_with(viewer, cases), push_with(runner, cases, "--namespace=default")):
        assert refused.returncode == 2
        assert "bind you to the role evalop-runner" in refused.stderr
    lost = push_with(runner, cases, "--system-namespace=default")
    assert (lost.returncode, "--system-namespace" in lost.stderr) == (3, True)

    here, runner, viewer = f"--namespace={lab.namespace}", f"{lab.namespace}:runner", f"{lab.namespace}:viewer"
    assert (may(runner, "create", "evalrun", here), may(viewer, "create", "evalrun", here)) == (True, False)
    assert may(viewer, "list", "evalrun", here)
    assert not any(may(runner, "get", kind, here) for kind in ("secrets", "jobs", "pods"))
    assert not may(runner, "create", "pods/evalop-store-0", "--subresource=portforward", "--namespace=evalop-system")


@pytest.mark.parametrize(
    ("program", "request_"),
    [
        ("operator", "get secrets"),
        ("operator", "create pods --subresource=exec"),
        ("operator", "update evaluationruns"),
        ("gateway", "list secrets"),
        ("gateway", "create jobs"),
    ],
)
def test_the_programs_have_no_right_that_they_do_not_need(program, request_):
    assert not may(f"evalop-system:evalop-{program}", *request_.split())
