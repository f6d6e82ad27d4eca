"""The hours of `Client.estimate`, on local runs that need no container."""

import json
import time

import pytest

from evalop.client import Client
from evalop.plugins import ReplyEvent
from tests.support.cases import manifest, model_agent
from tests.support.model_server import KEY, ModelServer, say
from tests.support.moments import click, moment, write_moments

pytestmark = pytest.mark.slow
TRIALS = 20_000


def slow(_):
    time.sleep(0.2)
    return say(json.dumps(click(200, 800)))


@pytest.fixture
def estimate(bare_machine, tmp_path, monkeypatch):
    """Gives, in seconds: the estimate of the whole run, the sample's mean reply, and how long the sample took."""
    write_moments(tmp_path / "cases", [moment(f"v5_{number:03}") for number in range(200)])
    monkeypatch.setenv("EVALOP_KEY_LAB", KEY)

    def estimated(agents, limits, sample, **spec):
        spec |= {"benchmark": {"name": "phone"}, "agents": list(map(model_agent, agents))}
        run = manifest("EvaluationRun", "run", **spec, epochs=100 // len(agents))
        with ModelServer() as server, Client.local(tmp_path / "results") as client:
            server.models |= dict.fromkeys(agents, slow)
            secret = {"name": "key", "key": "token"}
            lab = manifest("ModelEndpoint", "lab", url=server.url, apiKeySecretRef=secret, limits=limits)
            started = time.monotonic()
            (found,) = client.estimate(lab, run, cases=tmp_path / "cases", sample=sample)
            took = time.monotonic() - started
            replies = [it.seconds for trial in client.get(found.sample).trials() for it in trial.trace().of(ReplyEvent)]
        assert (found.trials, len(replies), min(replies) >= 0.2) == (TRIALS, sample * len(agents), True)
        return found.hours.value * 3600, sum(replies) / len(replies), took

    return estimated


def test_an_endpoints_concurrency_sets_the_hours_of_all_the_agents_that_share_it(estimate):
    whole, reply, took = estimate(["a", "b"], {"concurrency": 2}, sample=3, parallelism=1000, casesPerJob=3)
    # The rest is the time in which the sample ran no trial, such as while it loaded its cases.
    assert 0 <= whole - TRIALS * reply / 2 <= took


def test_the_trials_of_one_job_share_its_time(estimate):
    whole, reply, took = estimate(["a"], {}, sample=10, parallelism=1, casesPerJob=50)
    assert TRIALS * reply <= whole <= TRIALS * took / 10 + took
