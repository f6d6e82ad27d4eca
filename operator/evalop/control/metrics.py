"""The operator's Prometheus metrics. A run's series are read from its status, so they go when the run does."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from prometheus_client import Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from evalop.api.status import Cost, RunStatus
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import RunId
from evalop.records.trace import Ending, EndReason

_ATTEMPTS_CLOSED = Counter("evalop_attempts_closed", "Attempts that have ended, by why.", ["reason"])
_RETRIES = Counter("evalop_retries", "Abandoned attempts after which the trial is tried again.", ["cause"])
JOBS_CREATED = Counter("evalop_jobs_created", "Jobs that the operator has created.", ["kind"])
RECONCILE_ERRORS = Counter("evalop_reconcile_errors", "Reconciles that were cut short, by why.", ["reason"])
RECONCILE_SECONDS = Histogram("evalop_reconcile_duration_seconds", "Time taken by one reconcile of one run.")
_ATTEMPT_SECONDS = Histogram(
    "evalop_attempt_duration_seconds",
    "An agent's working time in one attempt.",
    buckets=[0.25 * 2**power for power in range(17)],
)
_ATTEMPT_TOKENS = Histogram(
    "evalop_attempt_tokens",
    "Tokens that an agent used in one attempt.",
    buckets=[1000 * 4**power for power in range(8)],
)
_ATTEMPT_DOLLARS = Histogram(
    "evalop_attempt_cost_usd",
    "What an agent's model cost in one attempt.",
    buckets=[0.001 * 4**power for power in range(8)],
)


# A series that first appears at 1 shows no increase.
for _reason in EndReason:
    _ATTEMPTS_CLOSED.labels(_reason)
    if not Ending(reason=_reason).is_result:
        _RETRIES.labels(_reason)
for _kind in ("prepare", "case", "judge"):
    JOBS_CREATED.labels(_kind)


def count_attempt(record: AttemptRecord, *, is_retried: bool) -> None:
    _ATTEMPT_SECONDS.observe(record.activity.working_seconds)
    if is_retried:
        _RETRIES.labels(record.ending.reason).inc()
    _ATTEMPTS_CLOSED.labels(record.ending.reason).inc()
    if record.activity.usage.tokens:
        _ATTEMPT_TOKENS.observe(record.activity.usage.tokens)
    if record.activity.cost_usd is not None:
        _ATTEMPT_DOLLARS.observe(float(record.activity.cost_usd))


_GAUGES = {
    "info": ("1, with the run's benchmark.", "benchmark"),
    "phase": ("1 for the phase that a run is in.", "phase"),
    "condition": ("1 while a run's condition is true, 0 while it is false.", "condition"),
    "duration_seconds": ("From a run's start to its end, or to now.",),
    "trials": ("A run's trials by state.", "state"),
    "outcomes": ("An agent's trials by outcome.", "agent", "outcome"),
    "metric": ("An agent's rates, as in the run's status.", "agent", "metric"),
    "metric_low": ("The lower end of a rate's 95% interval.", "agent", "metric"),
    "metric_high": ("The upper end of a rate's 95% interval.", "agent", "metric"),
    "tokens": ("Tokens spent on an agent's trials.", "agent", "role", "direction"),
    "cost_usd": ("Dollars spent on an agent's trials.", "agent", "role"),
    "budget_used_ratio": ("The share of its budget that a run has spent, in the unit that is nearest its limit.",),
}
_Sample = tuple[str, list[str], float]


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def _of_progress(spec: Mapping[str, Any], status: RunStatus) -> Iterator[_Sample]:
    yield "info", [spec["benchmark"]["name"]], 1
    yield "phase", [status.phase], 1
    end = _seconds(status.completion_time) if status.completion_time else time.time()
    yield "duration_seconds", [], end - _seconds(status.start_time)
    yield from (
        ("condition", [each.type], each.status == "True") for each in status.conditions if each.status != "Unknown"
    )
    counts = status.trials.as_data() if status.trials else {}
    yield from (("trials", [state], count) for state, count in counts.items() if state != "total")
    for agent in status.agents or ():
        yield from (("outcomes", [agent.name, outcome], count) for outcome, count in agent.outcomes)
        for rate in agent.metrics:
            for name, value in (("metric", rate.value), ("metric_low", rate.low), ("metric_high", rate.high)):
                yield name, [agent.name, rate.name], float(value)


def _of_cost(budget: Mapping[str, Any], cost: Cost) -> Iterator[_Sample]:
    for spent in cost.by_role:
        yield "tokens", [spent.agent, spent.role, "input"], spent.input_tokens
        yield "tokens", [spent.agent, spent.role, "output"], spent.output_tokens
        if spent.usd is not None:
            yield "cost_usd", [spent.agent, spent.role], float(spent.usd)
    used = {"usd": float(cost.usd or 0), "tokens": cost.input_tokens + cost.output_tokens}
    if shares := [used[unit] / float(limit) if float(limit) else 1 for unit, limit in budget.items()]:
        yield "budget_used_ratio", [], max(shares)


class RunCollector(Collector):
    def __init__(self, runs: Callable[[], Iterable[tuple[RunId, Mapping[str, Any], RunStatus]]]) -> None:
        self._runs = runs

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges = {
            name: GaugeMetricFamily(f"evalop_run_{name}", description, labels=["namespace", "run", *labels])
            for name, (description, *labels) in _GAUGES.items()
        }
        # A run that was deleted and applied again may briefly be known twice; the later one counts.
        for run, (spec, status) in {
            (run.namespace, run.name): (spec, status) for run, spec, status in self._runs()
        }.items():
            of_cost = _of_cost(spec.get("budget", {}), status.cost) if status.cost else ()
            for name, labels, value in (*_of_progress(spec, status), *of_cost):
                gauges[name].add_metric([*run, *labels], value)
        yield from gauges.values()
