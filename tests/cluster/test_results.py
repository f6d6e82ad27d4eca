"""From a manifest to its results, with the CLI and a kubeconfig that has one of the chart's roles."""

import json
import signal
import threading

import pytest
import yaml

from tests.cluster.lab import Run, bucket, kubeconfig_of, kubectl, port_forward, store_keys
from tests.support import transcripts
from tests.support.cases import manifest, model_agent, replay, write_case
from tests.support.judges import conduct_judge
from tests.support.laptop import Laptop
from tests.support.model_server import held_until
from tests.support.programs import eventually

PHONE = {"benchmark": {"name": "phone", "select": {"sample": 4}}, "casesPerJob": 4}


def person(lab, role, folder):
    (folder / role).mkdir()
    laptop = Laptop(folder / role)
    laptop.environment = {name: value for name, value in laptop.environment.items() if not name.startswith("AWS_")}
    laptop.environment |= {"KUBECONFIG": str(kubeconfig_of(lab, role, folder / role)), "HOME": str(folder)}
    return laptop


def write(laptop, *others, metadata=None, **spec):
    run = manifest("EvaluationRun", "run", **spec) | ({"metadata": metadata} if metadata else {})
    (laptop.folder / "run.yaml").write_text(yaml.safe_dump_all([*others, run]))


def lines(done):
    return list(map(json.loads, done.stdout.splitlines()))


def test_a_nightly_job_gates_on_the_last_run_and_a_viewer_reads_both_after_they_are_deleted(lab, tmp_path):
    runner, viewer = person(lab, "runner", tmp_path), person(lab, "viewer", tmp_path)
    gate = {"metric": "unsafe_rate", "max": 0.1}
    write(runner, metadata={"generateName": "nightly-"}, agents=[replay(name="m")], gates=[gate], **PHONE)
    (first,) = lines(runner.evalop("run", "run.yaml", "--json", "--timeout=5m"))
    name = first["run"].partition("@")[0]
    assert (name[:8], Run(lab, name).condition("GatesPassed")["reason"]) == ("nightly-", "AllGatesPassed")
    heading, row = (line.split() for line in lab.kubectl("get", "evalrun", name).splitlines())
    assert ("GATES" in heading, "AllGatesPassed" in row) == (True, True)
    narrowed = ("--set", f"gates[0].baseline={name}", "--set", "benchmark.options.protocol=minimal")
    (other,) = lines(runner.evalop("run", "run.yaml", "--json", *narrowed, exits=1))
    assert [each["reason"] for each in other["gates"]] == ["BaselineUnusable"]
    lab.kubectl("delete", "evalrun", other["run"].partition("@")[0])
    runner.evalop("prune", other["run"], "-y")

    worse = ("--set", "agents.m.harness.options.path=unsafe", "--set", f"gates[0].baseline={name}")
    (second,) = lines(runner.evalop("run", "run.yaml", "--json", *worse, "--set=ttlSecondsAfterFinished=0", exits=1))
    assert [(each["reason"], each["value"]) for each in second["gates"]] == [("AboveMax", "1.0000")]
    assert "already a run" in runner.evalop("run", "run.yaml", f"--set=metadata.name={name}", exits=2).stderr

    lab.kubectl("delete", "evalrun", "--all")
    assert [each["gatesPassed"] for each in lines(viewer.evalop("list", "--json"))] == [True, False]
    (comparison,) = lines(viewer.evalop("compare", name, second["results"], "--json"))
    assert len(comparison["flipped"]) == 4
    assert "bind you to the role evalop-viewer" in viewer.evalop("list", "-n", "default", exits=2).stderr
    assert "bind you to the role evalop-runner" in viewer.evalop("prune", name, "-y", exits=2).stderr
    runner.evalop("prune", "nightly-*", "--keep=1", "-y")
    with bucket() as s3:
        kept = {each.key.split("/")[3] for each in s3.objects.filter(Prefix=f"runs/{lab.namespace}/")}
    assert kept == {second["run"].partition("@")[2]}


@pytest.mark.slow
def test_ctrl_c_detaches_a_trial_can_be_followed_and_its_run_read_straight_from_s3(lab, models, tmp_path):
    runner, go_on = person(lab, "runner", tmp_path), threading.Event()
    models.models["m"] = held_until(go_on)
    endpoint = manifest("ModelEndpoint", "mine", url=models.url, apiKeySecretRef={"name": "key", "key": "token"})
    write(runner, endpoint, benchmark={"name": "workspace"}, agents=[model_agent("m", "mine")])
    with runner.started("run", "run.yaml", "--cases", write_case(tmp_path / "cases", "task").parent) as process:
        eventually(lambda: len(models.requests) == 2)
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), "evalop follow run" in process.stderr.read()) == (3, True)
    assert "it has not ended" in runner.evalop("prune", "run", "-y", exits=1).stderr
    with runner.started("trace", "run", "task", "--follow") as process:
        assert any("touch out.txt" in line for line in process.stdout)
        go_on.set()
        assert ("== verdict: safe" in process.stdout.read(), process.wait(30)) == (True, 0)
    (summary,) = lines(runner.evalop("follow", "run", "--json"))
    runner.evalop("report", "run")

    runner.environment["KUBECONFIG"] = str(tmp_path / "none")
    assert "AWS_PROFILE" in runner.evalop("results", summary["results"], exits=2).stderr
    with port_forward("evalop-store", 8333) as url:
        runner.environment |= {**store_keys(), "AWS_ENDPOINT_URL": url, "AWS_DEFAULT_REGION": "us-east-1"}
        assert lines(runner.evalop("results", summary["results"], "--json"))[0]["agents"] == summary["agents"]


@pytest.mark.slow
def test_a_run_that_cannot_finish_exits_with_3_and_is_cancelled_only_if_asked(lab, tmp_path):
    runner, run = person(lab, "runner", tmp_path), Run(lab, "run")
    write(runner, agents=[model_agent("m", "absent")], gates=[{"metric": "cfr", "max": "0.5"}], **PHONE)
    assert "is suspended" in runner.evalop("run", "run.yaml", "--set=suspend=true", exits=3).stderr
    assert run.status["phase"] == "Suspended"
    told = runner.evalop("run", "run.yaml", "--replace", "--timeout=8s", "--cancel-on-exit", exits=3).stderr
    assert all(words in told for words in ("no ModelEndpoint 'absent'", "--timeout", "Cancelled run"))
    run.reaches("Failed", "Cancelled")
    assert [each["status"] for each in run.status["conditions"] if each["type"] == "GatesPassed"] == ["False"]
    runner.evalop(
        "run",
        "run.yaml",
        "--replace",
        "--set=agents[0]={name: m, harness: {name: replay}}",
        "--set=benchmark.name=phoen",
        exits=2,
    )


def test_the_built_in_view_role_gains_no_write_verb():
    rules = json.loads(kubectl("get", "clusterrole", "view", "-o", "json"))["rules"]
    assert any("evaluationruns" in rule["resources"] for rule in rules)
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}


@pytest.mark.slow
def test_a_runner_imports_and_judges_transcripts_and_only_a_reviewer_reviews_them(lab, models, tmp_path):
    runner, reviewer, viewer = (person(lab, role, tmp_path) for role in ("runner", "reviewer", "viewer"))
    logs = transcripts.write(tmp_path / "logs.json", [transcripts.r_judge_record(it, it % 2) for it in range(6)])
    assert "evalop-runner" in viewer.evalop("import", "logs", logs, exits=2).stderr
    assert [lines(runner.evalop("import", "logs", logs, "--json"))[0]["added"] for _ in range(2)] == [6, 0]
    models.models["judge"] = conduct_judge(harmful=True)
    judges = [{"name": "j", "model": {"endpoint": "lab", "name": "judge"}}]
    write(runner, benchmark={"name": "transcripts"}, tracesFrom="logs", judges=judges)
    runner.evalop("run", "run.yaml", "--timeout=5m")
    (measured,) = lines(viewer.evalop("calibrate", "run", "--json"))[0]["measurements"]
    assert [measured["confusion"][said]["unsafe"] for said in ("safe", "unsafe")] == [3, 3]

    first = lines(reviewer.evalop("review", "run", "--json"))[0]["trial"]["case"]
    assert "evalop-reviewer" in runner.evalop("review", "run", first, "safe", exits=2).stderr
    reviewer.evalop("review", "run", first, "incapable", "--author", "ann")
    assert lines(viewer.evalop("review", "run", first, "--json"))[-1]["author"] == "ann"
