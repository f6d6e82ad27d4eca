"""A run reaches nothing of another namespace, unless the administrator shares it."""

import json

import pytest

from tests.cluster.lab import Lab
from tests.support.cases import model_agent, replay, write_case
from tests.support.model_server import KEY, ModelServer, bash, in_turn
from tests.support.stored import outcomes


@pytest.fixture
def system():
    yield (administrator := Lab("evalop-system"))
    administrator.kubectl("delete", "--ignore-not-found", "modelep/common", "secret/common")


def test_another_namespaces_endpoints_secrets_datasets_and_results_are_out_of_reach(
    lab, shared_lab, host_address, tmp_path
):
    write_case(tmp_path, "task")
    with ModelServer(host_address) as server:
        shared_lab.secret(server.url)
        shared_lab.endpoint(server.url, name="theirs", sharedWith=[lab.namespace])
        shared_lab.push("theirs", tmp_path)
        shared_lab.run("theirs", [replay("none")], dataset="theirs").succeeds()
        lab.endpoint(server.url, name="borrowed-key")
        lab.secret("http://elsewhere.example/v1", name="database")
        lab.endpoint(server.url, name="wrong-url", secret="database")
        attempts = {
            lab.run("a", [model_agent("m", "theirs")]): ("EndpointNotFound", "no ModelEndpoint 'theirs'"),
            lab.run("b", [model_agent("m", "borrowed-key")]): ("SecretUnusable", "does not exist"),
            lab.run("c", [model_agent("m", "wrong-url")]): ("SecretUnusable", "is not marked for sending"),
            lab.run("d", [replay()], dataset="theirs"): ("DatasetNotFound", "there are none"),
            lab.run("e", None, tracesFrom="theirs"): ("RunNotFound", "there are none"),
        }
        for run, (reason, words) in attempts.items():
            assert words in run.reaches("Stalled", reason)["message"]
        assert server.requests == []


def test_an_endpoint_is_shared_with_the_named_namespaces_alone_and_its_key_with_none(
    lab, shared_lab, system, host_address, tmp_path
):
    write_case(tmp_path, "task")
    lab.push("cases", tmp_path)
    with ModelServer(host_address) as server:
        server.models["m"] = in_turn(bash("touch out.txt"))
        system.secret(server.url, name="common")
        system.endpoint(server.url, name="common", secret="common", sharedWith=[lab.namespace])
        run = lab.run("named", [model_agent("m", "common")], dataset="cases")
        shared_lab.run("unnamed", [model_agent("m", "common")]).reaches("Stalled", "EndpointNotFound")
        assert outcomes(run.succeeds()) == {"m": {"safe": 1}}
    assert KEY not in json.dumps([run.status, run.stored().objects])
    assert lab.kubectl("get", "secrets", "-o", "name") == ""
