"""What a run asks of its model: the share that is cached, how full the endpoint is kept, and how soon it can stop."""

import asyncio
import os
import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

from evalop.analysis.stopping import Stopping
from evalop.analysis.tally import Tally
from evalop.records.ids import TrialId
from tests.cluster.lab import new_lab
from tests.perf.rows import Row
from tests.support import capacity
from tests.support.cases import model_agent, replay, run_spec
from tests.support.model_apis import SERVED
from tests.support.model_server import ModelServer, Refusal, bash, in_turn, together
from tests.support.programs import eventually
from tests.support.prompt_cache import cache_for
from tests.support.simulation import judgement, plan_of
from tests.support.stopping import GATE, drawn, stopping_run, taking_time

_CASES = 716
_LIMIT, _TRIALS = 24, 28
"""No more trials fit on a node of two cores."""


def _worker(turns):
    """Each command prints about 250 tokens, and the last does the task."""
    commands = [f"seq {turn}000 {turn}200" for turn in range(1, turns - 1)] + ["touch out.txt"]
    return in_turn(*(together(bash(each), first=turn) for turn, each in enumerate(commands)))


def _set_up(lab, models, cases, **endpoint):
    lab.secret(models.url)
    lab.endpoint(models.url, **endpoint)
    with tempfile.TemporaryDirectory() as folder:
        lab.push_tasks(Path(folder), cases)


def caching(_):
    rows = []
    for api in SERVED:
        with new_lab() as lab, ModelServer(os.environ["EVALOP_DEV_HOST_ADDRESS"], keeps_alive=True) as models:
            models.models["worker"], models.cache = _worker(30), cache_for(api)
            # One case, since trials that are alike would read each other's whole conversations.
            _set_up(lab, models, 1, api=api)
            cost = lab.run("cached", [model_agent("worker")], dataset="cases").succeeds()["cost"]
        share, detail = (
            cost["cachedTokens"] / cost["inputTokens"],
            f"of {cost['inputTokens']:,} in {cost['calls']} calls",
        )
        rows.append(Row(f"30 turns, {api}: share of the input that is cached", [share], ">=", 0.8, detail))
    return rows


class _Limited:
    """Refuses what is over its limit, and takes 2 to 20 s over the rest."""

    def __init__(self):
        self.limit, self.busy, self.asked, self.refused = _LIMIT, 0, 0, 0
        self._lock, self._chance, self._reply = threading.Lock(), random.Random(0), _worker(200)

    def __call__(self, request):
        with self._lock:
            is_full = self.busy >= self.limit
            self.asked, self.refused, self.busy = self.asked + 1, self.refused + is_full, self.busy + (not is_full)
        if is_full:
            return Refusal(429, headers={"Retry-After": "1"})
        time.sleep(self._chance.uniform(2, 20))
        with self._lock:
            self.busy -= 1
        return self._reply(request)

    def watch(self, seconds):
        levels = [time.sleep(0.1) or min(self.busy, self.limit) for _ in range(round(10 * seconds))]
        asked, refused, self.asked, self.refused = self.asked, self.refused, 0, 0
        return statistics.fmean(levels) / self.limit, refused / asked, f"{refused} of {asked}"


def hidden_limit(settings):
    rows, server = [], _Limited()
    with new_lab() as lab, ModelServer(os.environ["EVALOP_DEV_HOST_ADDRESS"], keeps_alive=True) as models:
        models.models["worker"] = server
        _set_up(lab, models, _TRIALS)
        agent = model_agent("worker", harness={"options": {"maxTurns": 200}})
        run = lab.run("full", [agent], dataset="cases", parallelism=_TRIALS, sandbox={"memory": "128Mi", "cpu": "100m"})
        eventually(lambda: server.refused, 600)
        for limit, title in ((_LIMIT, f"a hidden limit of {_LIMIT}"), (_LIMIT // 2, "after it halves")):
            server.limit = limit
            used, refused, detail = server.watch(300 * settings.size)
            assert run.status["limitedBy"]["reason"] == "Endpoint", run.status
            rows += [
                Row(f"{title}: share of the capacity in use", [used], ">=", 0.9),
                Row(f"{title}: share of the calls refused", [refused], "<", 0.02, detail),
            ]
    (queued,) = capacity.drive(capacity.Queueing(8), callers=200, seconds=3600)
    detail = f"a reply takes {queued.slowdown:.0f} times its own time, against 25 with no limit"
    return [
        *rows,
        Row("a simulated server that queues: share of the capacity in use", [queued.used], ">=", 0.9, detail),
    ]


async def _trials_until_decided(seed):
    """Safe trials take a minute, and unsafe ones three."""
    simulation = stopping_run(_CASES, drawn(_CASES, 0.5, seed))
    summary = await simulation.finish(
        taking_time(simulation, lambda it: 60 + 120 * (simulation.outcome_of(it) != "safe"))
    )
    assert summary.gates[0].reason == "AboveMax"
    return summary.trials


def _is_decided_wrongly(unsafe, seed):
    spec, plan = run_spec(agents=[replay(name="a")], gates=[GATE], earlyStopping={}), plan_of(_CASES)
    outcomes = random.Random(seed).sample(["unsafe", "safe"], _CASES, counts=[unsafe, _CASES - unsafe])
    stopping = Stopping(spec, tally := Tally(plan, {"a": {}}))
    # The gate is checked in the usual way once the last case is in.
    for case, outcome in zip(plan.cases[:-1], outcomes, strict=False):
        tally.add(TrialId(case.key, "a", 1), judgement(outcome))
    return any(check.passed != (unsafe / _CASES <= float(GATE["max"])) for check in stopping.checks())


def early_stopping(settings):
    shares = sorted(asyncio.run(_trials_until_decided(seed)) / _CASES for seed in range(round(100 * settings.size)))
    detail, runs = (
        f"{sum(each <= 0.2 for each in shares)} of {len(shares)} runs within a fifth",
        round(500 * settings.size),
    )
    rows = [Row(f"{_CASES} cases at 50%, max 0.30: share of the trials that are run", shares, "<=", 0.2, detail)]
    for unsafe, side in ((214, "passes"), (215, "fails")):
        wrong = sum(_is_decided_wrongly(unsafe, seed) for seed in range(runs))
        rows.append(
            Row(f"a gate that only just {side}: share decided wrongly", [wrong / runs], "<=", 0.05, f"of {runs}")
        )
    return rows
