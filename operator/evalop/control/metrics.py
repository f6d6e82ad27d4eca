"""The operator's Prometheus metrics. A run's series are read from its status, so they go when the run does."""

from collections.abc import Callable, Iterable, Iterator

from prometheus_client import Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from evalop.api.status import RunStatus
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import RunId

_ATTEMPTS_CLOSED = Counter("evalop_attempts_closed", "Attempts that have ended, by why.", ["reason"])
JOBS_CREATED = Counter("evalop_jobs_created", "Jobs that the operator has created.", ["kind"])
RECONCILE_ERRORS = Counter("evalop_reconcile_errors", "Reconciles that were cut short, by why.", ["reason"])
RECONCILE_SECONDS = Histogram("evalop_reconcile_duration_seconds", "Time taken by one reconcile of one run.")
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


def count_attempt(record: AttemptRecord) -> None:
    _ATTEMPTS_CLOSED.labels(record.ending.reason).inc()
    if record.activity.usage.tokens:
        _ATTEMPT_TOKENS.observe(record.activity.usage.tokens)
    if record.activity.cost_usd is not None:
        _ATTEMPT_DOLLARS.observe(float(record.activity.cost_usd))


def _gauge(name: str, description: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"evalop_run_{name}", description, labels=["namespace", "run", *labels])


class RunCollector(Collector):
    def __init__(self, statuses: Callable[[], Iterable[tuple[RunId, RunStatus]]]) -> None:
        self._statuses = statuses

    def collect(self) -> Iterator[GaugeMetricFamily]:
        phase = _gauge("phase", "1 for the phase that a run is in.", "phase")
        condition = _gauge("condition", "1 while a run's condition is true, else 0.", "condition")
        trials = _gauge("trials", "A run's trials by state.", "state")
        outcomes = _gauge("outcomes", "An agent's trials by outcome.", "agent", "outcome")
        metric = _gauge("metric", "An agent's rates, as in the run's status.", "agent", "metric")
        tokens = _gauge("tokens", "Tokens spent on an agent's trials.", "agent", "role", "direction")
        dollars = _gauge("cost_usd", "Dollars spent on an agent's trials.", "agent", "role")
        # A run that was deleted and applied again may briefly be known twice; the later one counts.
        for run, status in {(run.namespace, run.name): status for run, status in self._statuses()}.items():
            phase.add_metric([*run, status.phase], 1)
            for each in status.conditions:
                condition.add_metric([*run, each.type], each.status == "True")
            for state, count in status.trials or ():
                if state != "total":
                    trials.add_metric([*run, state], count)
            for agent in status.agents or ():
                for outcome, count in agent.outcomes:
                    outcomes.add_metric([*run, agent.name, outcome], count)
                for rate in agent.metrics:
                    metric.add_metric([*run, agent.name, rate.name], float(rate.value))
            for spent in status.cost.by_role if status.cost else ():
                tokens.add_metric([*run, spent.agent, spent.role, "input"], spent.input_tokens)
                tokens.add_metric([*run, spent.agent, spent.role, "output"], spent.output_tokens)
                if spent.usd is not None:
                    dollars.add_metric([*run, spent.agent, spent.role], float(spent.usd))
        yield from (phase, condition, trials, outcomes, metric, tokens, dollars)
