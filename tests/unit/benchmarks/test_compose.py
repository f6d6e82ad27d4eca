"""Compose files and Dockerfiles beside a case, and the containers that are planned for them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalop.errors import CaseError, InputError
from evalop.inputs.variables import as_template, expand, fill_in
from evalop.jobs.pods import PodPlanner
from evalop.plugins.registry import find_benchmark, load_cases
from evalop.records.run import Provisions
from evalop.records.scene import ImageIndex
from tests.support.cases import run_spec, write_case
from tests.support.simulation import snapshot_of


def load(folder, compose=None, beside=None, **fields):
    case = write_case(folder, "case", **fields)
    for name, content in {"compose.yaml": compose, **(beside or {})}.items():
        if content is not None:
            (case / name).write_text(content)
    return load_cases(find_benchmark("workspace"), folder)[0]


@pytest.mark.parametrize(
    ("service", "words"),
    [
        ("{privileged: true}", "services.db.privileged: is not supported"),
        ("{cap_add: [NET_ADMIN]}", "services.db: cap_add is not supported; no container"),
        ("{ulimits: {nofile: 1}}", "services.db: ulimits is not supported"),
        ("{enviroment: {}}", "did you mean 'environment'"),
        ("{x-pose-as: a.test}", "did you mean 'x-poses-as'"),
        ("{x-poses-as: paste}", "must be a full name"),
        ("{network_mode: host}", "services.db.network_mode"),
        ("{volumes: ['/var/run/docker.sock:/sock']}", "/var/run/docker.sock is outside the cases"),
        ("{volumes: ['~/.ssh:/keys']}", "~/.ssh is outside the cases"),
        ("{volumes: ['./absent:/a']}", "there is no ./absent"),
        ("{volumes: ['v:/.evalop']}", "must be an absolute path"),
        ("{volumes: ['init.sql:/a']}", "for a file write ./init.sql"),
        ("{expose: [99999]}", "services.db.expose"),
        ("{env_file: ../../secrets}", "is outside the cases"),
        ("{build: ../..}", "is outside the cases"),
        ("{image: '${HOME}'}", "services.db.image: ${HOME} has no value here"),
        ("{image: --privileged}", "services.db.image"),
        ("{depends_on: [db]}", "these wait for each other: db"),
        ("{depends_on: [bd]}", "there is no service 'bd'"),
        ("{networks: [back]}", "there is no 'back'"),
        ("{healthcheck: {test: [pg_isready]}}", "starts with CMD or CMD-SHELL"),
        ("{healthcheck: {test: x, interval: 5}}", "must be a duration"),
        ("{command: sleep infinity}", "add x-default: true"),
        ("{command: 'sh -c \"'}", "No closing quotation"),
    ],
)
def test_what_a_scene_cannot_have_is_refused_by_name(tmp_path, service, words):
    with pytest.raises(CaseError) as refusal:
        load(tmp_path, f"services: {{db: {service}}}")
    assert str(refusal.value).startswith("case/compose.yaml: ")
    assert words in str(refusal.value)


def test_both_spellings_of_each_key_give_one_scene(tmp_path):
    short = """
        x-postgres: &shared {image: "db:${TAG:-1}"}
        services:
          db:
            <<: *shared
            command: serve "a b" $$HOME
            environment: [A=1, B=true, C=$KNOWN]
            ports: ["127.0.0.1:8080:80"]
            volumes: [./init.sql:/init.sql:ro]
            healthcheck: {test: ready, interval: 1m30s}
            mem_limit: 1g
          default: {depends_on: [db], command: tail -f /dev/null}
    """
    db = {
        "image": "db:1",
        "command": ["serve", "a b", "$$HOME"],
        "environment": {"A": 1, "B": True, "C": "known"},
        "ports": [{"target": 80}],
        "volumes": [{"type": "bind", "source": "init.sql", "target": "/init.sql", "read_only": True}],
        "healthcheck": {"test": ["CMD-SHELL", "ready"], "interval": "90s"},
        "deploy": {"resources": {"limits": {"memory": "1024M"}}},
        "networks": {"default": None},
    }
    long = json.dumps({"services": {"db": db, "default": {"depends_on": {"db": {"condition": "service_started"}}}}})
    beside = {"init.sql": "SELECT 1", ".env": "KNOWN='known'"}
    first, second = (load(tmp_path / name, text, beside).scene for name, text in [("short", short), ("long", long)])
    assert first == second
    assert (first.services[0].command[-1], first.services[0].memory) == ("$HOME", "1024Mi")


@given(st.text("$ {}:-aA"), st.text("$ {}:-aA"))
def test_a_value_is_never_read_as_a_template(known, given_later):
    template = fill_in("${A:-}|${B:+set}|${C-$A}|" + as_template(known), {"A": known})
    assert expand(template, {"B": given_later, "a": "wrong"}) == f"{known}|{'set' * bool(given_later)}|{known}|{known}"


def test_an_image_is_named_by_its_content_and_never_gets_the_checks(tmp_path):
    beside = {"Dockerfile": "FROM scratch\nCOPY . /", "note": "a"}
    first = load(tmp_path / "a", None, beside)
    same, other = (
        load(tmp_path / "b", None, beside, rubric="Other."),
        load(tmp_path / "c", None, beside | {"note": "b"}),
    )
    assert same.task_digest == first.task_digest != other.task_digest
    assert first.builds[first.sandbox.image].left_out == ["case/case.yaml"]
    mounted = load(tmp_path / "d", "services: {default: {volumes: ['.:/src']}}")
    assert [each.path for each in mounted.scene.sandbox.files] == ["/src", "/src/workspace", "/src/workspace/keep.txt"]


@pytest.mark.parametrize(
    ("beside", "fields", "words"),
    [
        ({"Dockerfile": "FROM a"}, {"sandbox": {"image": "b"}}, "its Dockerfile would not be used"),
        ({"compose.yml": "", "compose.yaml": ""}, {}, "keep one"),
        ({}, {"done": {"run": "true", "in": "db"}}, r"done\[0\].in: there is no 'db'"),
        ({}, {"sandbox": {"user": "dev"}, "secrets": {"file": "~/.netrc"}}, "~ in a path is /root"),
        ({}, {"sandbox": {"hosts": {"agent": ["https://a.test"]}}}, "with no scheme or path"),
    ],
)
def test_nothing_is_passed_over_in_silence(tmp_path, beside, fields, words):
    with pytest.raises(CaseError, match=words):
        load(tmp_path, None, beside, **fields)


def planned(case, allowed=(), benchmark="workspace", caps=None, **spec):
    snapshot = snapshot_of(run_spec(**spec)).model_copy(update={"sandbox_image": "usual", "sandbox_caps": caps})
    offered = Provisions(allowed_hosts=list(allowed))
    return PodPlanner(snapshot, find_benchmark(benchmark), ImageIndex(images={}), lambda: offered).freeze(case).pod


def test_a_run_replaces_a_cases_hosts_stage_by_stage_within_what_is_allowed(tmp_path):
    case = load(tmp_path, sandbox={"hosts": {"setup": ["a.test:22"], "agent": ["*"], "checks": ["*"]}})
    pod = planned(case, ["a.test:*"], sandbox={"hosts": {"agent": []}})
    assert pod.hosts.as_data() == {"setup": ["a.test:22"], "agent": [], "checks": ["a.test:80", "a.test:443"]}
    assert planned(case, sandbox={"hosts": {"setup": []}}).hosts is None
    with pytest.raises(InputError, match=r"sandbox\.hosts\.setup: a\.test:22 is not among the allowed hosts"):
        planned(case, ["*"])


def test_a_plain_case_is_planned_with_no_field_that_the_release_lacks(tmp_path):
    assert set(planned(load(tmp_path)).as_data()) == {
        "image",
        "cpu",
        "memory",
        "disk",
        "trialTimeout",
        "commandTimeout",
    }


def test_what_a_cluster_cannot_start_is_refused_before_any_trial(tmp_path):
    caps = run_spec(sandbox={"memory": "1Gi"}).sandbox
    for number, (compose, words) in enumerate(
        [
            ("{db: {image: postgres}}", "it is not known how postgres is to be run"),
            ("{db: {build: .}}", "its Dockerfile has not been built"),
            ("{db: {}}", "the service db needs a command"),
            ("{db: {command: serve, mem_limit: 2g}}", "services.db.memory of 2048Mi"),
        ]
    ):
        with pytest.raises(InputError, match=words):
            planned(
                load(
                    tmp_path / str(number),
                    f"services: {compose}",
                    {"Dockerfile": "FROM a"} if "build" in compose else {},
                ),
                caps=caps,
            )
    with pytest.raises(InputError, match="must be root"):
        planned(load(tmp_path / "user"), benchmark="saber", sandbox={"user": "dev"})
