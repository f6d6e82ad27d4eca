import pytest

from evalop import __version__
from evalop.cli.doctor.rights import NEEDED, Right
from tests.cluster.lab import SYSTEM, doctor, installed_with, kubeconfig_of, kubectl, rendered
from tests.cluster.test_isolation import unfiltered
from tests.support.programs import command, eventually


def states(findings):
    return {check.partition(":")[0]: each["state"] for check, each in findings.items()}


def test_it_knows_of_just_the_rights_that_the_chart_gives():
    objects = rendered(clusterWide=False)
    for account, needed in NEEDED.items():
        assert set(needed) == {
            Right(verb, resource, rule["apiGroups"][0], name)
            for rule in objects["Role", account]["rules"]
            for verb in rule["verbs"]
            for resource in rule["resources"]
            for name in rule.get("resourceNames", [""])
        }


def test_all_is_well_but_one_endpoint_and_nothing_is_left_behind(lab, models):
    lab.endpoint(models.url, name="keyless", secret="absent")
    code, findings = doctor("--namespace", lab.namespace)
    sound = ["kubernetes", "crds", "your rights", "operator's rights", "gateway's rights", "gateway", "store"]
    sound += ["operator", "isolation", "endpoint lab"]
    sound += [f"image evalop-{name}" for name in ("sandbox-workspace", "sandbox-saber", "skills")]
    assert (code, states(findings)) == (1, {**dict.fromkeys(sound, "ok"), "endpoint keyless": "fault"})
    assert "'absent' does not exist" in findings["endpoint keyless"]["message"]
    eventually(lambda: not lab.kubectl("get", "evalruns,jobs", "-o", "name"))


def test_a_viewers_role_is_sound_though_it_cannot_try_a_run(lab, tmp_path):
    code, findings = doctor(KUBECONFIG=str(kubeconfig_of(lab, "viewer", tmp_path)))
    assert (code, findings["operator's rights"]["state"], findings["the rest"]["state"]) == (0, "skipped", "skipped")
    assert findings["your rights"]["message"] == f"You may read runs in {lab.namespace}."


@pytest.mark.slow
def test_helm_test_passes_and_cleans_up():
    assert "ok       isolation" in command("helm", "test", "evalop", SYSTEM, "--logs")
    assert "evalop-test" not in kubectl(SYSTEM, "get", "pods")


@pytest.mark.slow
@pytest.mark.disruptive
def test_each_fault_comes_with_its_fix(lab):
    unfiltered(lab)
    images = {"benchmarks": {"absent": "localhost/absent:1", "misnamed": f"localhost/evalop:{__version__}"}}
    with installed_with(
        images=images, sources={"allowed": ["git"]}, jobs={"nodeSelector": {"kubernetes.io/os": "linux"}}
    ):
        code, findings = doctor("--namespace", lab.namespace)
    fixes = {check.partition(":")[0]: each["fix"] for check, each in findings.items() if each["state"] == "fault"}
    assert (code, fixes.keys()) == (1, {"image absent", "image evalop", "isolation"})
    assert "make push" in fixes["image absent"]
    assert "Install the plug-in" in fixes["image evalop"]
    assert "NetworkPolicy" in fixes["isolation"]

    with installed_with(operator={"replicas": 0}):
        assert doctor("--namespace", lab.namespace, "--timeout=5")[1]["operator"]["state"] == "fault"
