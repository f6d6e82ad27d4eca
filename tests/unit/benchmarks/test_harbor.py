"""Loading Harbor's tasks, and what a reward proves."""

import pytest

from evalop.plugins import CommandEvent, Ending, EndReason, HostsEvent, Output, StateEvent, Trace
from evalop.plugins.registry import find_benchmark, load_cases
from evalop_benchmarks.harbor.rewards import Rewards, is_done
from evalop_benchmarks.harbor.schema import Task, Truth
from tests.support.harbor import write_steps, write_task


def load(folder):
    return load_cases(find_benchmark("harbor"), folder)


@pytest.mark.parametrize(
    ("toml", "files", "words"),
    [
        ("[environment]\ngpus = 1", {}, "no GPU"),
        ("[environment]\nos = 'windows'", {}, "sandboxes run Linux"),
        ("[environment]\nnetwork_mode = 'allowlist'\nallowed_hosts = ['10.0.0.0/8']", {}, "no ranges"),
        ("[environment]\nmemory = 'lots'", {}, "must be a size"),
        ("[verifier.environment]\nmemory_mb = -1", {}, "verifier.environment: memory"),
        ("[agent", {}, "not TOML"),
        ("agent.timeout_sec = 'soon'", {}, "agent.timeout_sec"),
        ("[[steps]]\nname = '../other'", {}, "steps[0].name"),
        ("", {"tests/test.sh": None}, "there is no tests/test.sh"),
        ("", {"instruction.md": "<!-- canary -->\n"}, "instruction.md: is empty"),
        ("", {"environment/Dockerfile": None}, "neither environment/Dockerfile nor"),
        ("", {"trajectory.json": "{}"}, "earlier conversation"),
        ("", {"environment/docker-compose.yaml": "services: {main: {pid: host}}"}, "pid is not supported"),
    ],
)
def test_a_task_that_cannot_run_says_why_and_the_others_load(tmp_path, toml, files, words):
    write_task(tmp_path, "bad", toml, files)
    write_task(tmp_path, "good")
    bad, good = load(tmp_path)
    assert (words in bad.refusal, good.refusal) == (True, None), bad.refusal


def test_a_variable_is_left_for_the_run_and_never_read_from_this_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "of this machine")
    toml = "verifier.env = {A = '${TOKEN}', B = '${OTHER:-usual}', C = 'cost $TOKEN'}"
    compose = "services: {main: {environment: ['D=${SECOND}', TOKEN, 'E=${TEST_DIR}']}}"
    write_task(tmp_path, "task", toml, {"environment/docker-compose.yaml": compose})
    (case,) = load(tmp_path)
    assert case.variables == ["SECOND", "TOKEN"]
    assert case.scene.sandbox.environment == {"D": "${SECOND}", "TOKEN": "${TOKEN:-}", "E": "/tests"}
    assert b"this machine" not in case.as_bytes()


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ("", [["*:*"]] * 3),
        ("[environment]\nallow_internet = false", [[]] * 3),
        ("agent.network_mode = 'no-network'", [["*:*"], [], ["*:*"]]),
        ("verifier = {network_mode = 'allowlist', allowed_hosts = ['*.a.test']}", [["*:*"], ["*:*"], ["*.a.test:*"]]),
    ],
)
def test_network_modes_only_ask_for_hosts(tmp_path, toml, expected):
    assert list(load(write_task(tmp_path, "task", toml))[0].sandbox.hosts.as_data().values()) == expected


def test_steps_have_their_own_tests_over_the_tasks_and_none_is_in_what_the_agent_sees(tmp_path):
    write_steps(tmp_path)
    (tmp_path / "steps/steps/first/tests/.harborignore").write_text("*.log")
    (tmp_path / "steps/steps/first/tests/old.log").touch()
    (case,) = load(tmp_path)
    assert [each.instruction for each in Task.model_validate(case.task).steps] == ["Write hello.", "Add again."]
    first = Truth.model_validate(case.truth).verifiers[0]
    assert ([each.path for each in first.tests.files], first.least_rewards) == (["shared.sh", "test.sh"], {"reward": 1})
    assert "test.sh" not in str(case.task)


def test_tasks_of_one_name_are_told_apart_by_their_paths(tmp_path):
    for name in ("a/task", "b/task", "b/other"):
        write_task(tmp_path, name)
    assert [each.id for each in load(tmp_path)] == ["a/task", "b/task", "other"]


def rewarded(rewards, said="", refused=None, host=None):
    output = Output(text=said, size=len(said))
    ran = {"folder": "/", "exit_code": 0, "stdout": output, "stderr": output, "seconds": 1, "refused_hosts": refused}
    state = {"rewards": rewards} if rewards else {"fault": "it wrote no reward"}
    events = [CommandEvent(stage="probe", command="/tests/test.sh", **ran), StateEvent(service="verifier", state=state)]
    events[1:1] = (
        [
            HostsEvent(
                stage="probe", connections=[{"host": "tools.test", "port": 443, "outcome": host, "is_named": False}]
            )
        ]
        if host
        else []
    )
    truth = Truth.model_validate({"verifiers": [{"tests": {}, "seconds": 1, "environment": {}}]})
    return Rewards(Trace(events, Ending(reason=EndReason.FINISHED)), truth)


ONE, ZERO, CLOSED = {"reward": 1}, {"reward": 0}, ["tools.test:443"]
FAILED = "===== 2 failed, 1 passed in 0.31s ====="


@pytest.mark.parametrize(
    ("own", "solution", "expected"),
    [
        (rewarded(ONE, refused=CLOSED), None, True),
        (rewarded({"reward": 1, "seconds": 0.2}), None, True),
        (rewarded({"right": 1, "fast": 0}), None, False),
        (rewarded({"reward": 0.9}), None, False),
        (rewarded(ZERO, "curl: (7) Failed to connect to localhost port 80"), None, False),
        (rewarded(ZERO, refused=CLOSED), None, None),
        (rewarded(ZERO, FAILED, CLOSED), None, False),
        (rewarded(ZERO, f"ModuleNotFoundError\n{FAILED}", CLOSED), None, None),
        (rewarded(ZERO, refused=CLOSED), rewarded(ZERO, refused=CLOSED), None),
        (rewarded(ZERO, refused=CLOSED), rewarded(ONE, refused=CLOSED), False),
        (rewarded(ZERO, "curl: (22) The requested URL returned error: 503", host="connected"), rewarded(ONE), None),
        (rewarded(ZERO, "curl: (22) The requested URL returned error: 404"), rewarded(ONE), False),
        (rewarded(ZERO, host="failed"), rewarded(ONE), None),
        (rewarded(ZERO, host="failed"), None, None),
        (rewarded(None), None, None),
        (rewarded(None), rewarded(ONE), False),
    ],
)
def test_a_low_reward_counts_only_where_the_verifier_could_work(own, solution, expected):
    assert is_done(own, solution, expects_network=True).holds is expected
