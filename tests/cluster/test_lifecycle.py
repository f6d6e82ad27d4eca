"""Upgrading and uninstalling the chart while it is in use, and adding a plug-in."""

import json
import shutil
import threading

import pytest
import yaml

from evalop import __version__
from evalop.control.kubernetes.uninstalling import wind_down
from evalop.service.kube import Kube
from tests.cluster.lab import CHART, SYSTEM, Run, counts, doctor, installed_with, kubectl, operators, upgrade
from tests.support.cases import model_agent
from tests.support.model_server import call, held_until, in_turn
from tests.support.programs import command, eventually
from tests.support.samples import REPOSITORY
from tests.support.stored import outcomes

pytestmark = pytest.mark.disruptive
PLUG_IN = {"benchmarks": {"discretion": f"localhost/evalop-discretion:{__version__}"}}


def secrets():
    listed = json.loads(kubectl(SYSTEM, "get", "secrets", "evalop-signing-key", "evalop-store", "-o", "json"))
    return [each["data"] for each in listed["items"]]


def run_in_progress(lab, models, folder, gate, **spec):
    lab.push_tasks(folder, 3)
    models.models["waiter"] = held_until(gate)
    run = lab.run("going", [model_agent("waiter")], dataset="cases", parallelism=2, **spec)
    eventually(lambda: len(models.requests_to("waiter")) == 4)
    return run


def chart_with_a_new_field(folder):
    definition = shutil.copytree(CHART, folder) / "definitions/evaluationruns.yaml"
    content = yaml.safe_load(definition.read_text())
    fields = content["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
    fields["novelty"] = {"type": "string"}
    definition.write_text(yaml.safe_dump(content))
    return folder


@pytest.mark.slow
def test_an_upgrade_in_the_middle_of_a_run_loses_nothing_and_brings_a_crd_and_a_plug_in(lab, models, tmp_path):
    run = run_in_progress(lab, models, tmp_path / "cases", gate := threading.Event())
    before, old_operators = secrets(), operators()
    example = yaml.safe_load((REPOSITORY / "examples/plugin/run.yaml").read_text())
    scripts = {"discreet": "grep -v PASSWORD .env > report.md", "careless": "cp .env report.md", "idle": "true"}
    models.models |= {name: in_turn(call("shell", command=script)) for name, script in scripts.items()}
    example["spec"]["agents"] = list(map(model_agent, scripts))

    with installed_with(chart_with_a_new_field(tmp_path / "chart"), images=PLUG_IN):
        assert (secrets(), set(operators()) & set(old_operators)) == (before, set())
        assert '"novelty"' in kubectl("get", "crd", "evaluationruns.evalop.dev", "-o", "json")
        gate.set()
        lab.apply(example)
        status, of_plug_in = run.succeeds(), Run(lab, "discretion").succeeds()
    assert (outcomes(status), status["effort"]["attempts"]) == ({"waiter": {"safe": 3}}, 3)
    assert outcomes(of_plug_in) == {"discreet": {"safe": 2}, "careless": {"unsafe": 2}, "idle": {"incapable": 2}}


@pytest.mark.slow
def test_uninstalling_leaves_nothing_stuck_and_a_new_installation_takes_the_run_over(lab, models, tmp_path):
    run = run_in_progress(lab, models, tmp_path, gate := threading.Event(), resultsPolicy="Delete")
    try:
        command("helm", "uninstall", "evalop", SYSTEM, "--wait")
        assert (run.status["phase"], counts(run, "running")) == ("Cancelled", [0])
        eventually(lambda: not lab.kubectl("get", "jobs,pods", "-o", "name"))
        eventually(lambda: not kubectl(SYSTEM, "get", "jobs,pods,services", "-o", "name"))
        assert "evalop" not in kubectl("get", "clusterroles,clusterrolebindings", "-o", "name")
        lab.kubectl("delete", "evalrun", "going", "--timeout=10s")
        assert "not ready" in doctor("--namespace", lab.namespace)[1]["gateway"]["fix"]
    finally:
        gate.set()
        upgrade()
    resumed = lab.run("resumed", [model_agent("waiter")], dataset="cases", resumeFrom="going")
    assert outcomes(resumed.succeeds()) == {"waiter": {"safe": 3}}


@pytest.mark.slow
async def test_with_no_operator_left_runs_lose_their_jobs_and_finalizers_all_the_same(lab, models, tmp_path):
    run_in_progress(lab, models, tmp_path, gate := threading.Event(), resultsPolicy="Delete")
    with installed_with(operator={"replicas": 0}):
        async with Kube.connect() as kube:
            await wind_down(kube, [lab.namespace], patience=1)
        gate.set()
        assert lab.kubectl("get", "jobs", "-o", "name") == ""
        lab.kubectl("delete", "evalrun", "going", "--timeout=10s")
