"""The chart's settings for a lab's cluster."""

import json

import pytest
import yaml

from tests.cluster.lab import CHART, Run, installed_with, kubectl, rendered
from tests.support.cases import manifest, replay, write_case
from tests.support.programs import CommandFailed, command, eventually
from tests.support.stored import outcomes

TOLERATION = {"key": "sandboxes", "operator": "Exists"}


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"sandbox": {"nodeselector": {}}}, "nodeselector"),
        ({"store": {"url": "https://s3.example"}}, "/store/url"),
        ({"limits": {"sandbox": {"memory": "lots"}}}, "/memory"),
    ],
)
def test_a_wrong_value_is_refused(values, named):
    with pytest.raises(CommandFailed, match=named):
        rendered(**values)


def test_our_own_pods_are_placed_as_told_and_meet_the_restricted_level(lab):
    objects = rendered(
        system={"priorityClassName": "system-cluster-critical", "tolerations": [TOLERATION]},
        images={"pullSecrets": ["a", "b"]},
    )
    lab.kubectl("label", "namespace", lab.namespace, "pod-security.kubernetes.io/enforce=restricted")
    workloads = [each for (kind, _), each in objects.items() if kind in ("Deployment", "StatefulSet")]
    assert len(workloads) == 3
    for spec in (each["spec"]["template"]["spec"] for each in workloads):
        assert (spec["tolerations"], spec["imagePullSecrets"]) == ([TOLERATION], [{"name": "a"}, {"name": "b"}])
        # The store's claim comes from its StatefulSet.
        own = spec | {
            "serviceAccountName": "default",
            "volumes": [*spec.get("volumes", []), {"name": "data", "emptyDir": {}}],
        }
        eventually(lambda: "default" in lab.kubectl("get", "serviceaccounts"))
        lab.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "own"}, "spec": own}, "--dry-run=server")


@pytest.mark.slow
@pytest.mark.disruptive
def test_jobs_are_placed_capped_and_queued_as_the_administrator_says(lab, tmp_path):
    lab.push_tasks(tmp_path / "small", 2)
    lab.push("large", write_case(tmp_path / "large", "task", sandbox={"memory": "1Gi"}).parent)
    node = kubectl("get", "nodes", "-o", "jsonpath={.items[0].metadata.name}")
    values = {
        "images": {"pullSecrets": ["registry"]},
        "jobs": {"nodeSelector": {"kubernetes.io/os": "linux"}},
        "sandbox": {"nodeSelector": {"kubernetes.io/hostname": node}, "tolerations": [TOLERATION]},
        "limits": {"parallelism": 1, "sandbox": {"memory": "256Mi"}},
        "sources": {"allowed": ["dataset"]},
    }
    with installed_with(**values):
        assert (
            "allow 256Mi"
            in lab.run("large", [replay("none")], dataset="large").reaches("Failed", "InvalidRun")["message"]
        )
        lab.run("fetching", [replay()], {"name": "phone", "source": {"configMap": {"name": "a"}}}).reaches(
            "Failed", "SourceNotAllowed"
        )
        queued = manifest(
            "EvaluationRun",
            "queued",
            benchmark={"name": "workspace", "source": {"dataset": "cases"}},
            agents=[replay("none")],
        )
        lab.apply(queued | {"metadata": {"name": "queued", "labels": {"kueue.x-k8s.io/queue-name": "evals"}}})
        (run := Run(lab, "queued")).reaches("Stalled", "Queued")
        admitted = {}

        def admit_until_done():
            assert len(run.listed("jobs", "case")) <= 1
            for job in (each for each in run.listed("jobs") if each["spec"]["suspend"]):
                assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "evals"
                admitted[job["metadata"]["labels"]["evalop.dev/kind"]] = job["spec"]["template"]["spec"]
                lab.kubectl("patch", "job", job["metadata"]["name"], "-p", json.dumps({"spec": {"suspend": False}}))
            return run.condition("Complete")

        eventually(admit_until_done)
    assert outcomes(run.status) == {"none": {"incapable": 2}}
    judge, case = admitted["judge"], admitted["case"]
    assert (judge["nodeSelector"], "tolerations" in judge) == (values["jobs"]["nodeSelector"], False)
    assert (case["nodeSelector"], case["tolerations"]) == (values["sandbox"]["nodeSelector"], [TOLERATION])
    assert (case["imagePullSecrets"], case["containers"][1]["resources"]["limits"]["memory"]) == (
        [{"name": "registry"}],
        "256Mi",
    )


def test_on_openshift_no_user_is_fixed_and_only_tenants_sandboxes_may_be_root():
    words = ("helm", "template", CHART, "--api-versions=security.openshift.io/v1", "--set-json=tenants.safety={}")
    text = command(*words)
    assert "65532" not in text
    (constraints,) = (each for each in yaml.safe_load_all(text) if each and each["kind"].startswith("SecurityContext"))
    assert constraints["users"] == ["system:serviceaccount:safety:evalop-sandbox"]
    assert "65532" in command(*words, "--set=openShift=false")
