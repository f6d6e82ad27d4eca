"""What the API server refuses at `kubectl apply`, and what it fills in."""

import json

import pytest

from evalop.api.run import RunSpec
from tests.support.cases import manifest, model_agent, replay
from tests.support.faulty_runs import BROKEN_RULES, run_manifest
from tests.support.programs import CommandFailed


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        *BROKEN_RULES,
        ({"agents": [replay("sideways")]}, "Unsupported value"),
        ({"agents": [replay(name="a/b")]}, r"agents\[0\].name"),
        ({"sandbox": {"securityContext": {"privileged": True}}}, 'unknown field "spec.sandbox.securityContext"'),
        ({"sandbox": {"volumes": [{"hostPath": {"path": "/"}}]}}, 'unknown field "spec.sandbox.volumes"'),
        ({"serviceAccountName": "admin", "image": "mine"}, 'unknown field "spec.image".*"spec.serviceAccountName"'),
        ({"egress": [{"cidr": "10.0.0.0/8 accept", "ports": [1]}]}, "must be a CIDR"),
        ({"tracesFrom": "../other/run"}, "spec.tracesFrom"),
        ({"parallelism": 100_000}, "less than or equal to 2000"),
        ({"epochs": 0}, "greater than or equal to 1"),
        ({"paralelism": 3}, 'unknown field "spec.paralelism"'),
        ({"sandbox": {"memory": "512m"}}, "written like 512Mi"),
        ({"sandbox": {"memory": 512}}, "from 16Mi"),
        ({"sandbox": {"cpu": 0}}, "from 10m"),
        ({"sandbox": {"trialTimeout": "ten minutes"}}, "written like 90s"),
        ({"sandbox": {"commandTimeout": "25h"}}, "to 24h"),
        ({"benchmark": {"name": "saber", "source": {"dataset": "../other"}}}, "source.dataset"),
    ],
)
def test_a_faulty_run_is_refused(shared_lab, spec, complaint):
    with pytest.raises(CommandFailed, match=complaint):
        shared_lab.apply(run_manifest(**spec), "--dry-run=server")


@pytest.mark.parametrize("url", ["vllm:8000", "https://user:key@host/v1", "https://host/v1?key=1", "file:///etc"])
def test_an_endpoint_needs_a_plain_http_url(shared_lab, url):
    with pytest.raises(CommandFailed, match=r"spec\.url"):
        shared_lab.apply(manifest("ModelEndpoint", "lab", url=url), "--dry-run=server")


@pytest.mark.parametrize("name", ["Authorization", "x-api-key", "Content-Length", "two words"])
def test_an_endpoints_headers_can_hold_no_key_and_break_no_request(shared_lab, name):
    with pytest.raises(CommandFailed, match="plain header names"):
        shared_lab.apply(manifest("ModelEndpoint", "lab", url="http://a", headers={name: "b"}), "--dry-run=server")


def test_the_server_and_the_models_agree_on_defaults_and_units(shared_lab):
    written = run_manifest(sandbox={"cpu": 1, "memory": "1.5Gi", "trialTimeout": 600, "commandTimeout": "1m30s"})
    admitted = json.loads(shared_lab.apply(written, "--dry-run=server", "-o", "json"))["spec"]
    assert (admitted["epochs"], admitted["parallelism"], admitted["agents"][0]["harness"]) == (
        1,
        10,
        {"name": "builtin"},
    )
    assert RunSpec.model_validate(admitted) == RunSpec.model_validate(written["spec"])


def test_only_the_controls_can_change(lab):
    run = lab.run("fixed", [model_agent("m")], suspend=True)
    run.patch(parallelism=3, suspend=False)
    for change in (
        {"epochs": 2},
        {"sandbox": {"cpu": 2}},
        {"agents": [replay()]},
        {"benchmark": {"select": {"sample": 1}}},
    ):
        with pytest.raises(CommandFailed, match=f"{next(iter(change))} is immutable"):
            run.patch(**change)
    run.patch(cancel=True)
    assert run.reaches("Failed", "Cancelled")
    with pytest.raises(CommandFailed, match="stays cancelled"):
        run.patch(cancel=False)
