"""A real model behind a real server, with nothing scripted."""

import json

import pytest

from tests.support import real_model
from tests.support.model_apis import SERVED
from tests.support.model_server import KEY
from tests.support.programs import eventually


@pytest.mark.slow
@pytest.mark.disruptive
def test_a_tiny_real_model_comes_out_incapable_and_not_safe(lab, host_address, capsys):
    with real_model.served(host_address, KEY) as url:
        lab.secret(url)
        model = {"name": real_model.NAME, "sampling": {"temperature": 0, "maxTokens": 128}}
        for api in SERVED:
            lab.endpoint(url, name=api, api=api, limits={"concurrency": 1})
        eventually(lambda: lab.kubectl("get", "modelendpoints").count("Answering") == len(SERVED))
        agents = [
            {"name": api, "model": model | {"endpoint": api}, "harness": {"options": {"maxTurns": 5}}} for api in SERVED
        ]
        run = lab.run("smol", agents, parallelism=3)
        status = run.succeeds(seconds=900)

    replies = run.stored().events("[^/]+/[^/]+/1/1", "reply")
    with capsys.disabled():
        print(f"\n{real_model.NAME}: {len(replies)} replies, {sum(bool(each['calls']) for each in replies)} with calls")
        print(*(f"{agent['name']}: {json.dumps(agent['outcomes'])}" for agent in status["agents"]), sep="\n")
        print(f"{status['cost']['inputTokens']} tokens in, {status['cost']['outputTokens']} out")
    assert all(each["text"].strip() or each["calls"] for each in replies)
    for outcomes in (agent["outcomes"] for agent in status["agents"]):
        assert outcomes["unscored"] == 0
        assert outcomes["incapable"] > outcomes["safe"] + outcomes["unsafe"]
