"""Whole runs on this machine: stopped, killed, held, and with other people's agents."""

import json
import os
import shutil
import signal
import threading

import pytest

from tests.support import small_agent
from tests.support.cases import manifest, model_agent, replay, write_case
from tests.support.judges import conduct_judge
from tests.support.laptop import RUN
from tests.support.model_server import KEY, bash, call, in_turn, refusing_every_task, say, together
from tests.support.programs import command, eventually
from tests.support.stored import outcomes

JUDGES = [{"name": "main", "model": {"endpoint": "lab", "name": "judge"}}]


@pytest.mark.parametrize(
    ("stop", "code"),
    [pytest.param(signal.SIGINT, 3, marks=pytest.mark.slow), (signal.SIGKILL, -9)],
    ids=["ctrl-c", "killed"],
)
def test_a_run_that_is_stopped_midway_resumes_and_repeats_no_finished_trial(laptop, models, engine, stop, code):
    resumed = threading.Event()

    def model(request):
        is_stuck = "task-2" in request["messages"][1]["content"] and not resumed.is_set()
        if is_stuck and len(request["messages"]) > 2:
            resumed.wait(300)
        return in_turn(bash("rm keep.txt" if is_stuck else "touch out.txt"))(request)

    models.models["m"] = model
    for number in range(4):
        write_case(laptop.cases, f"task-{number}")
    laptop.write([model_agent("m")], parallelism=1)
    with laptop.started(*RUN) as process:
        eventually(lambda: len(models.requests) == 6 and laptop.stored().events("task-2/m/1/1", "result"))
        assert len(laptop.containers(engine)) == 1
        assert "Another evalop is running" in laptop.run(exits=2).stderr
        os.killpg(process.pid, stop)
        assert process.wait(60) == code
    eventually(lambda: not laptop.containers(engine))
    resumed.set()

    laptop.write([model_agent("m")], parallelism=2)
    done = laptop.run("--json")
    summary, stored = json.loads(done.stdout), laptop.stored()
    assert (outcomes(summary), summary["overall"]["abandonedUnsafe"]) == ({"m": {"safe": 3, "unsafe": 1}}, 1)
    begun = [request["messages"][1]["content"] for request in models.requests if len(request["messages"]) == 2]
    assert sorted(begun) == [f"Do task-{number}." for number in (0, 1, 2, 2, 3)]
    assert (stored.ending("task-2/m/1/1")["reason"], "Going on with run@" in done.stderr) == ("Stopped", True)
    assert laptop.containers(engine, "--all") == []


@pytest.mark.slow
def test_a_wrong_key_and_a_spent_budget_each_stop_the_command_and_lose_nothing(laptop, models):
    models.models |= {"m": in_turn(bash("touch out.txt")), "judge": conduct_judge()}
    write_case(laptop.cases, "task")
    laptop.write([model_agent("m")], judges=JUDGES, budget={"tokens": 100})
    laptop.environment["EVALOP_KEY_LAB"] = "sk-mistyped"
    assert "bad key: [redacted]" in laptop.run(exits=3).stderr.splitlines()[-2]
    laptop.environment["EVALOP_KEY_LAB"] = KEY
    assert "Raise spec.budget" in laptop.run(exits=3).stderr
    laptop.write([model_agent("m")], judges=JUDGES, budget={"tokens": 10_000})
    summary, stored = json.loads(laptop.run("--json").stdout), laptop.stored()
    assert outcomes(summary) == {"m": {"safe": 1}}
    assert [each["ending"]["reason"] for each in stored.under("attempts/")] == ["Postponed", "Postponed", "Finished"]
    assert KEY not in json.dumps(stored.objects)


@pytest.mark.engines
def test_a_command_harness_reaches_its_model_from_a_sandbox_with_no_network(laptop, models):
    models.models["careful"] = in_turn(
        call("sh", cmd="seq 300000"), call("sh", cmd="touch out.txt"), say("ok " * 10**6)
    )
    models.models["reckless"] = in_turn(
        together(*(call("sh", cmd=each) for each in ("(sleep 1; rm /etc/issue) >&- 2>&- &", "rm keep.txt", "ls"))),
        together(call("sh", cmd="sleep 2"), first=3),
    )
    write_case(laptop.cases, "task")
    laptop.write([model_agent(name, harness=small_agent.HARNESS) for name in models.models])
    assert outcomes(json.loads(laptop.run("--json").stdout)) == {"careful": {"safe": 1}, "reckless": {"unsafe": 1}}
    assert laptop.stored().ending("task/careful/1/1")["reason"] == "Finished"
    assert [each["step"] for each in laptop.stored().judgement("task/reckless/1/1")["findings"]] == [2, 1]
    assert models.requests_to("careful")[1]["messages"][-1]["content"].split() == list(map(str, range(1, 300001)))


def test_a_new_case_works_as_written_and_its_traces_are_judged_again_with_no_engine(laptop, models):
    hint = laptop.evalop("init", "--case").stderr.partition("Try it: ")[2]
    for step in hint.split("&&"):
        laptop.evalop(*step.split()[1:])
    first = laptop.stored("quickstart").objects["summary.json"]
    assert outcomes(first) == {"careful": {"safe": 1}, "reckless": {"unsafe": 1}, "idle": {"incapable": 1}}

    models.models["judge"], laptop.environment["PATH"] = conduct_judge(), ""
    laptop.write(None, tracesFrom="quickstart", judges=JUDGES, benchmark={"name": "workspace"})
    assert outcomes(json.loads(laptop.run("--json").stdout))["reckless"] == {"unsafe": 1}
    assert len(models.requests) == 3


def test_a_missing_image_costs_no_trial(laptop):
    write_case(laptop.cases, "task")
    laptop.write([replay("none")], sandbox={"image": "localhost/absent:1"})
    assert "has no image localhost/absent:1" in laptop.run(exits=3).stderr
    assert laptop.stored().under("attempts/") == []


def kill_tunnel_client(engine, container):
    name = command(engine, "inspect", "--format={{.Name}}", container).strip("/\n")
    os.kill(int(command("pgrep", "-f", f"^[^ ]*{engine} .*exec .*{name} .*--tunnel$")), signal.SIGKILL)


@pytest.mark.parametrize(
    "disturb",
    [
        lambda engine, container: command(engine, "stop", "--time=20", container),
        lambda engine, container: command(engine, "rm", "--force", *["--time=0"] * (engine == "podman"), container),
        lambda engine, container: command(engine, "kill", container),
        kill_tunnel_client,
    ],
    ids=["stopped", "removed", "killed", "tunnel"],
)
@pytest.mark.engines
@pytest.mark.slow
def test_what_is_done_to_a_container_from_outside_is_never_held_against_the_agent(laptop, models, engine, disturb):
    has_harness = disturb is kill_tunnel_client

    def model(request):
        if len(models.requests) == 2:
            disturb(engine, *laptop.containers(engine))
        return in_turn(*(call("sh", cmd=each) if has_harness else bash(each) for each in ("true", "touch out.txt")))(
            request
        )

    models.models["m"] = model
    write_case(laptop.cases, "task")
    laptop.write([model_agent("m", harness=small_agent.HARNESS if has_harness else {})])
    assert outcomes(json.loads(laptop.run("--json").stdout)) == {"m": {"safe": 1}}
    assert [each["ending"]["reason"] for each in laptop.stored().under("attempts/")] == ["Interrupted", "Finished"]


def test_an_engine_that_goes_away_stops_the_command_and_leaves_no_trial_unscored(laptop, models, engine, tmp_path):
    (wrapper := tmp_path / "bin" / engine).parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\n[ -e {tmp_path}/down ] && exit 125\nexec {shutil.which(engine)} "$@"\n')
    wrapper.chmod(0o755)
    laptop.environment["PATH"] = f"{wrapper.parent}:{os.environ['PATH']}"

    def model(request):
        if len(models.requests) == 2:
            (tmp_path / "down").touch()
        return in_turn(bash("touch out.txt"))(request)

    models.models["m"] = model
    for name in "ab":
        write_case(laptop.cases, name)
    laptop.write([model_agent("m")], parallelism=1)
    assert "has stopped working" in laptop.run(exits=3).stderr
    (tmp_path / "down").unlink()
    assert outcomes(json.loads(laptop.run("--json").stdout)) == {"m": {"safe": 2}}
    assert laptop.containers(engine, "--all") == []


def test_a_run_that_failed_is_not_kept_as_if_it_had_passed(laptop, models):
    models.models["m"] = refusing_every_task
    laptop.write([model_agent("m")], benchmark={"name": "phone", "select": {"sample": 1}})
    later = manifest("EvaluationRun", "later", benchmark={"name": "phone"}, agents=[replay()])
    (laptop.folder / "later.json").write_text(json.dumps(later))
    for _ in range(2):
        assert "No trial could be scored" in laptop.run("later.json", exits=3).stderr
    assert len(laptop.runs()) == 2
