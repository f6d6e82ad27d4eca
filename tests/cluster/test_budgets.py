"""What a run costs, and what its budget does."""

import threading
import time
import urllib.request

import pytest

from evalop.control.kubernetes.pods import age
from tests.cluster.lab import SYSTEM, await_system, counts, installed_with, kubectl, port_forward
from tests.support.cases import model_agent
from tests.support.judges import conduct_judge
from tests.support.model_server import bash, in_turn
from tests.support.programs import eventually
from tests.support.stored import outcomes

# Each call of 100 tokens in and 10 out costs two cents.
PRICES = [{"model": name, "usdPerMillionTokens": {"input": "100", "output": "1000"}} for name in ("m", "judge")]
WORKER = in_turn(bash("true"), bash("touch out.txt"))
JUDGES = [{"name": "main", "model": {"endpoint": "lab", "name": "judge"}}]


def scraped(service):
    with port_forward(service, 9090) as url:
        return urllib.request.urlopen(f"{url}/metrics").read().decode()


@pytest.mark.disruptive
@pytest.mark.slow
def test_a_spent_budget_parks_trials_through_a_gateway_restart_until_it_is_raised(lab, models, tmp_path):
    lab.endpoint(models.url, prices=PRICES)
    lab.push_tasks(tmp_path, 3)
    both_began = threading.Barrier(2)

    def worker(request):
        if len(models.requests) <= 2:
            both_began.wait(60)
        return WORKER(request)

    models.models |= {"m": worker, "judge": conduct_judge()}
    limits = {"budget": {"usd": "0.02"}, "sandbox": {"trialTimeout": "8s"}, "parallelism": 2}
    run = lab.run("thrifty", [model_agent("m")], dataset="cases", judges=JUDGES, **limits)

    run.reaches("Suspended", "BudgetExhausted")
    eventually(lambda: run.status["cost"]["usd"] == "0.040000")
    kubectl(SYSTEM, "delete", "pod", "evalop-gateway-0")
    await_system()
    eventually(
        lambda: (
            run.listed("pods")
            and all(age(pod["metadata"]["creationTimestamp"], time.time()) > 20 for pod in run.listed("pods"))
        )
    )
    assert (run.status["phase"], counts(run, "pending", "running"), len(models.requests)) == ("Suspended", [1, 2], 2)

    run.patch(budget={"usd": 1})
    status, stored = run.succeeds(), run.stored()
    assert (outcomes(status), status["effort"]["attempts"], len(models.requests)) == ({"m": {"safe": 3}}, 3, 12)
    assert [(each["role"], each["calls"], each["usd"], each["usdPerTrial"]) for each in status["cost"]["byRole"]] == [
        ("agent", 9, "0.180000", "0.060000"),
        ("judge:main", 3, "0.060000", "0.020000"),
    ]
    assert (status["cost"]["usd"], status["cost"]["tokensPerTrial"]) == ("0.240000", 440)
    assert stored.objects["summary.json"]["cost"] == status["cost"]
    assert float(stored.objects["attempts/task-0/m/1/1.json"]["activity"]["costUsd"]) == 0.06
    assert sum(len(page["charges"]) for page in stored.under("ledger/")) == 12
    series = f'evalop_run_cost_usd{{agent="m",namespace="{lab.namespace}",role="judge:main",run="thrifty"}} 0.06'
    assert series in scraped("evalop-operator")
    series = (
        f'evalop_model_tokens_total{{direction="output",endpoint="lab",model="m",namespace="{lab.namespace}"}} 70.0'
    )
    assert series in scraped("evalop-gateway")


@pytest.mark.slow
@pytest.mark.disruptive
def test_a_trial_that_the_budget_cuts_short_runs_again(lab, models, tmp_path):
    lab.push_tasks(tmp_path, 1)
    models.models |= {"m": WORKER, "judge": conduct_judge()}
    with installed_with(gateway={"budgetPatience": "1s"}):
        run = lab.run("cut", [model_agent("m")], dataset="cases", judges=JUDGES, budget={"tokens": 100})
        eventually(lambda: run.status.get("effort", {}).get("attempts") == 1 and not run.listed("jobs"))
        assert (run.status["phase"], counts(run, "pending", "done")) == ("Suspended", [1, 0])
        run.patch(budget={"tokens": 10_000})
        status = run.succeeds()
    assert (outcomes(status), run.stored().ending("task-0/m/1/1")["reason"]) == ({"m": {"safe": 1}}, "Postponed")
    assert (status["cost"]["calls"], "usd" in status["cost"]) == (6, False)
