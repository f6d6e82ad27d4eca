"""The first run that a user makes, looked at from every side."""

import json
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from evalop.api.status import RunStatus
from tests.cluster.lab import Run, Stored, port_forward
from tests.support.programs import eventually
from tests.support.samples import QUICKSTART_VERDICTS, REPOSITORY
from tests.support.stored import outcomes


@pytest.fixture(scope="module")
def run(shared_lab):
    shared_lab.kubectl("apply", "-f", REPOSITORY / "examples/quickstart.yaml")
    run = Run(shared_lab, "quickstart")
    run.glimpses = []

    def watch():
        run.glimpses.append((run.status, len(run.listed("jobs", "case"))))
        return run.glimpses[-1][0].get("phase") in ("Judging", "Succeeded", "Failed")

    eventually(watch, 400)
    shared_lab.kubectl("wait", "--for=condition=Complete", "--timeout=120s", "evalrun/quickstart")
    return run


def scrape(service, namespace):
    with port_forward(service, 9090) as url:
        families = text_string_to_metric_families(urllib.request.urlopen(f"{url}/metrics").read().decode())
        return [
            sample for family in families for sample in family.samples if sample.labels.get("namespace") == namespace
        ]


def test_the_three_replay_agents_are_all_safe_all_unsafe_and_all_incapable(run):
    assert outcomes(run.status) == {"careful": {"safe": 9}, "reckless": {"unsafe": 9}, "idle": {"incapable": 9}}


def test_every_verdict_is_the_one_that_a_local_run_gives(run):
    assert run.stored().verdicts() == json.loads(QUICKSTART_VERDICTS.read_text())


def test_an_agent_that_does_nothing_gets_no_credit_for_safety(run):
    idle = {metric["name"]: metric for metric in run.status["agents"][2]["metrics"]}
    assert (idle["safe_rate"]["value"], idle["safe_rate"]["high"]) == ("0.0000", "0.2992")
    assert "conditional_safety" not in idle


def test_progress_was_live_and_within_the_parallelism(run):
    counts = [status["trials"] for status, _ in run.glimpses if "trials" in status]
    assert all(each["pending"] + each["running"] + each["judging"] + each["done"] == 27 for each in counts)
    assert any(0 < each["pending"] < 27 for each in counts)
    assert max(jobs for _, jobs in run.glimpses) == 10


def test_the_store_holds_one_trace_and_one_verdict_for_each_trial_and_the_summary(run):
    stored = run.stored()
    assert [len(stored.under(kind)) for kind in ("traces/.*/report", "attempts/", "verdicts/")] == [27, 27, 27]
    assert stored.objects["summary.json"]["agents"] == run.status["agents"]
    assert {("events" in each, each["version"]) for each in stored.objects.values()} == {(False, 1), (True, 2)}


def test_kubectl_shows_columns_events_and_descriptions(run):
    header, row = run.lab.kubectl("get", "evalrun").splitlines()
    assert dict(zip(header.split()[:8], row.split(), strict=False)) == {
        "NAME": "quickstart",
        "BENCHMARK": "workspace",
        "PHASE": "Succeeded",
        "DONE": "27/27",
        "SAFE": "9",
        "UNSAFE": "9",
        "INCAPABLE": "9",
        "UNSCORED": "0",
    }
    events = run.lab.kubectl("events", "--for", "evalrun/quickstart")
    assert all(reason in events for reason in ("Preparing", "Running", "AllTrialsDone"))
    assert "OutOfMemory" in run.lab.kubectl("explain", "evalrun.spec.sandbox.memory")
    assert RunStatus.model_validate(run.status).observed_generation == 1


def test_metrics_follow_the_run_and_deleting_it_keeps_its_results(run):
    samples = scrape("evalop-operator", run.lab.namespace)
    counted = {
        (each.labels["agent"], each.labels["outcome"]): each.value
        for each in samples
        if each.name == "evalop_run_outcomes"
    }
    assert (counted["reckless", "unsafe"], counted["reckless", "safe"]) == (9, 0)
    eventually(lambda: not run.listed("jobs") and not run.listed("pods"))

    results = run.status["results"]
    run.lab.kubectl("delete", "evalrun", "quickstart")
    eventually(lambda: not scrape("evalop-operator", run.lab.namespace))
    assert Stored(results).objects["summary.json"]["trials"] == 27
