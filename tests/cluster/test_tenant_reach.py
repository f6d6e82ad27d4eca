"""What a tenant cannot make evalop's trusted programs do. Each address is one of the throwaway cluster's own."""

import json
import threading
import urllib.error
import urllib.request

import pytest

from tests.cluster.lab import SYSTEM, kubectl, port_forward
from tests.support.cases import manifest, model_agent, replay
from tests.support.model_server import KEY, held_until
from tests.support.programs import eventually
from tests.support.source_server import SourceServer


def test_no_endpoint_or_source_is_aimed_at_the_cluster_itself(lab, host_address, tmp_path):
    store = kubectl(SYSTEM, "get", "pod", "evalop-store-0", "-o", "jsonpath={.status.podIP}")
    api = kubectl("-n", "default", "get", "endpointslice", "kubernetes", "-o", "jsonpath={..addresses[0]}:{..port}")
    aims = {
        "loopback": ("http://localhost:9090", "a loopback address"),
        "service": ("http://evalop-operator.evalop-system.svc:9090", "evalop's own services"),
        "pod": (f"http://{store}:8333", "evalop's own services"),
        "api": ("https://kubernetes.default.svc", "the Kubernetes API"),
        "api-server": (f"https://{api}", "the Kubernetes API"),
    }
    for name, (url, _) in aims.items():
        lab.apply(manifest("ModelEndpoint", name, url=url))
    for name, (_, why) in aims.items():
        told = eventually(lambda name=name: lab.kubectl("get", "modelendpoint", name, "-o", "jsonpath={..message}"))
        assert why in told, name
    with SourceServer(tmp_path, host_address) as server:
        server.answers["/cases.zip"] = 302, b"", {"Location": f"{aims['service'][0]}/metrics"}
        source = {"url": f"{server.url}/cases.zip", "sha256": "0" * 64}
        refusal = lab.run("led", [replay()], {"name": "phone", "source": source}).reaches("Failed", "BadSource")
    assert "evalop's own services" in refusal["message"]


def test_a_token_dies_with_its_attempt_and_no_header_is_stored(lab, models, tmp_path):
    lab.endpoint(
        models.url, headers={"api-key": "in-the-clear"}, secretHeaders={"X-Key": {"name": "key", "key": "token"}}
    )
    lab.push_tasks(tmp_path, 1)
    models.models["m"] = held_until(gate := threading.Event())
    run = lab.run("run", [model_agent("m")], dataset="cases")
    eventually(lambda: len(models.requests) == 2)
    (pod,) = run.listed("pods", "case")
    (token,) = (each["value"] for each in pod["spec"]["containers"][0]["env"] if each["name"] == "EVALOP_TOKEN")
    with port_forward("evalop-gateway", 8080) as url:
        request = urllib.request.Request(f"{url}/v1/objects/run.json", headers={"Authorization": f"Bearer {token}"})
        assert urllib.request.urlopen(request).status == 200
        gate.set()
        eventually(lambda: not run.listed("jobs", "case"))
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(request)
    run.succeeds()
    assert (models.headers[-1]["api-key"], models.headers[-1]["X-Key"]) == ("in-the-clear", KEY)
    assert [each for each in ("in-the-clear", KEY) if each in json.dumps(run.stored().objects)] == []
