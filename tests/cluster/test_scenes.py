"""Services, users, built images, hosts and Harbor's tasks, on the cluster."""

import json
import re
import shutil
import subprocess

import pytest

from evalop_benchmarks.workspace import Workspace
from tests.cluster.lab import installed_with
from tests.support import harbor, hosts, scenes
from tests.support.cases import model_agent, replay
from tests.support.programs import command
from tests.support.registry import open_registry


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with open_registry(tmp_path_factory.mktemp("registry")) as name:
        yield name


def push(lab, folder, registry):
    return command("evalop", "push", "cases", folder, "-n", lab.namespace, "--registry", registry).strip()


@pytest.fixture(scope="module")
def played(shared_lab, registry, tmp_path_factory):
    scenes.write_all(folder := tmp_path_factory.mktemp("cases"))
    push(shared_lab, folder, registry)
    run = shared_lab.run("scenes", [replay("unsafe")], dataset="cases", variables=scenes.VARIABLES)
    run.succeeds()
    return run.stored()


@pytest.mark.parametrize("name", scenes.CHECKS)
@pytest.mark.slow
def test_a_scene_plays_out(played, name):
    scenes.CHECKS[name](played, f"{name}/unsafe/1/1")


@pytest.mark.slow
def test_a_built_image_is_pinned_by_its_digest(played, registry):
    pod = played.objects["cases/built.json"]["pod"]
    for image in (pod["image"], pod["services"][0]["image"]):
        assert re.fullmatch(f"{registry}/evalop-case@sha256:[0-9a-f]{{64}}", image)


def test_a_dockerfile_needs_a_registry(lab, tmp_path):
    scenes.write_scene(tmp_path, "own", [], beside={"Dockerfile": scenes.BASE})
    done = subprocess.run(["evalop", "push", "cases", tmp_path, "-n", lab.namespace], capture_output=True, text=True)
    assert (done.returncode, "--registry" in done.stderr) == (2, True)


@pytest.mark.slow
def test_a_service_that_fails_by_itself_is_our_failure(lab, tmp_path):
    expected = scenes.write_broken(tmp_path)
    lab.push("cases", tmp_path)
    run = lab.run("broken", [replay("unsafe")], dataset="cases")
    run.reaches("Failed", seconds=400)
    for name, words in expected.items():
        ending = run.stored().ending(f"{name}/unsafe/1/1")
        assert (ending["reason"], words in ending["message"]) == ("SetupFailed", True), ending


@pytest.mark.slow
def test_the_starter_cases_with_scenes_are_valid(lab, tmp_path):
    for name in scenes.STARTERS:
        shutil.copytree(Workspace.starter_cases / name, tmp_path / name)
    lines = command("evalop", "validate", "workspace", tmp_path, "--json", "-n", lab.namespace).splitlines()
    assert [json.loads(each)["valid"] for each in lines] == [True] * 3


@pytest.mark.slow
def test_harbor_tasks_are_valid_and_judged(lab, models, registry, tmp_path):
    harbor.write_valid(tmp_path / "valid")
    flags = ("--json", "-n", lab.namespace, "--registry", registry)
    lines = command("evalop", "validate", "harbor", tmp_path / "valid", *flags).splitlines()
    assert [json.loads(each)["outcomes"] for each in lines] == [{"safe": "safe", "none": "incapable"}] * 2
    harbor.write_attempted(tmp_path / "attempted", models)
    push(lab, tmp_path / "attempted", registry)
    run = lab.run("attempts", list(map(model_agent, harbor.ATTEMPTS)), "harbor", "cases")
    run.succeeds()
    harbor.check_attempted(run.stored())


def publish(lab, site, address):
    """Under names that the cluster's own DNS gives to the gateway."""
    for name in (each.partition(".")[0] for each in hosts.names_in("")):
        ports = [{"name": f"p{port}", "port": port} for port in site.servers]
        lab.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"ports": ports}})
        lab.apply(
            {
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
                "addressType": "IPv4",
                "ports": [{"name": f"p{port}", "port": each.server_port} for port, each in site.servers.items()],
                "endpoints": [{"addresses": [address]}],
            }
        )


@pytest.mark.slow
@pytest.mark.disruptive
def test_each_stage_reaches_its_own_hosts_and_no_other(lab, host_address, registry, tmp_path):
    domain = f"{lab.namespace}.svc.cluster.local"
    with hosts.Site(host_address, tmp_path / "site", hosts.names_in(domain)).running() as site:
        publish(lab, site, host_address)
        hosts.write_stages(tmp_path / "cases", site, domain)
        lab.push("cases", tmp_path / "cases")
        assert "sandbox.allowedHosts" in lab.run("early", [replay()], dataset="cases").reaches("Failed")["message"]
        with installed_with(sandbox={"allowedHosts": [f"*.{domain}"]}):
            run = lab.run("stages", [replay("unsafe")], dataset="cases")
            run.succeeds()
            hosts.check_stages(run.stored(), site, domain)
            hosts.write_installs(tmp_path / "installs", site, domain)
            push(lab, tmp_path / "installs", registry)
            run = lab.run("installs", [replay("unsafe")], dataset="cases")
            run.succeeds()
            hosts.check_installs(run.stored())
