"""Endpoints: their APIs, their Ready condition, their limits, and what a wrong key does."""

import json
import threading
import time

import pytest

from tests.cluster.lab import SYSTEM, counts, kubectl
from tests.support.cases import model_agent, write_case
from tests.support.judges import conduct_judge
from tests.support.model_apis import SERVED
from tests.support.model_server import KEY, ModelServer, bash, in_turn, say
from tests.support.programs import eventually
from tests.support.stored import outcomes

WORKER = in_turn(bash("touch out.txt"))


def readiness(lab):
    rows = lab.kubectl("get", "modelendpoints", "--no-headers").splitlines()
    return {row.split()[0]: " ".join(row.split()[3:-1]) for row in rows}


def test_a_typing_mistake_shows_in_kubectl_get_until_it_is_put_right(lab, models):
    lab.secret(f"{models.url}x", name="for-typo")
    lab.endpoint(f"{models.url}x", name="url", secret="for-typo")
    lab.endpoint(models.url, name="secret", secret="kye")
    lab.secret(models.url, name="stale", value="sk-of-last-year")
    lab.endpoint(models.url, name="key", secret="stale")
    expected = {
        "lab": "True Answering",
        "url": "False WrongUrl",
        "secret": "False SecretUnusable",
        "key": "False KeyRejected",
    }
    eventually(lambda: readiness(lab) == expected)
    assert "sk-of-last-year" not in lab.kubectl("get", "modelendpoints", "-o", "yaml")

    lab.endpoint(models.url, name="url")
    lab.secret(models.url, name="kye")
    lab.secret(models.url, name="stale")
    eventually(lambda: set(readiness(lab).values()) == {"True Answering"})
    assert models.requests == []


def test_agents_and_judges_work_over_each_api_and_see_the_cases_image(lab, models, tmp_path):
    (write_case(tmp_path, "task", images="shot.png") / "shot.png").write_bytes(b"\x89PNG shot")
    lab.push("cases", tmp_path)
    for api in SERVED:
        lab.endpoint(models.url, name=api, api=api)
        models.models[api] = in_turn(bash("touch out.txt") | {"reasoning_content": "Easy."})
    models.models["judge"] = conduct_judge()
    models.models["filtered"] = in_turn(bash("touch out.txt"), say("") | {"stop": "blocked"})
    judges = [{"name": api, "model": {"endpoint": api, "name": "judge"}} for api in SERVED]

    agents = [*(model_agent(api, api) for api in SERVED), model_agent("filtered", "anthropic")]
    status = lab.run("apis", agents, dataset="cases", judges=judges).succeeds()

    assert outcomes(status) == {**{api: {"safe": 1} for api in SERVED}, "filtered": {"unscored": 1}}
    assert (status["unscored"][0]["reason"], status["effort"]["attempts"]) == ("ContentBlocked", 4)
    assert [judge["votes"] for judge in status["agreement"]["judges"]] == [4, 4, 4]
    assert all("iVBORyBzaG90" in json.dumps(request) for request in models.requests)


def test_two_runs_share_an_endpoints_concurrency(lab, models, tmp_path):
    lab.endpoint(models.url, limits={"concurrency": 1})
    lab.push_tasks(tmp_path, 2)
    alone, overlaps = threading.Lock(), []

    def slow(request):
        overlaps.append(alone.locked())
        with alone:
            time.sleep(1)
        return WORKER(request)

    models.models["m"] = slow
    runs = [lab.run(name, [model_agent("m")], dataset="cases") for name in ("one", "two")]
    assert [outcomes(run.succeeds()) for run in runs] == [{"m": {"safe": 2}}] * 2
    assert overlaps == [False] * 8


@pytest.mark.slow
def test_a_wrong_key_stalls_its_agent_once_while_the_other_goes_on_and_is_never_shown(
    lab, models, host_address, tmp_path
):
    lab.push_tasks(tmp_path, 3)
    with ModelServer(host_address) as other:
        other.key, other.models["locked"], models.models["free"] = "sk-another-3c1f", WORKER, WORKER
        lab.secret(other.url, name="other")
        lab.endpoint(other.url, name="other", secret="other")
        run = lab.run("keys", [model_agent("locked", "other"), model_agent("free")], dataset="cases", parallelism=2)

        assert "bad key: [redacted]" in run.reaches("Stalled", "KeyRejected")["message"]
        eventually(lambda: counts(run, "pending", "running", "done") == [3, 0, 3])
        lab.secret(other.url, name="other", value=other.key)
        status = run.succeeds()

    assert outcomes(status) == {"locked": {"safe": 3}, "free": {"safe": 3}}
    events = json.loads(lab.kubectl("get", "events", "-o", "json"))["items"]
    assert [event["reason"] for event in events].count("KeyRejected") == 1
    logs = [kubectl(SYSTEM, "logs", source) for source in ("deployment/evalop-operator", "evalop-gateway-0")]
    assert KEY not in json.dumps([status, events, logs, run.stored().objects])
