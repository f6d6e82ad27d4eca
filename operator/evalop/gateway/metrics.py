"""The gateway's Prometheus metrics."""

from collections.abc import Iterator, Mapping

from prometheus_client import Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from evalop.api.model_ref import ModelRef
from evalop.gateway.throttle import Throttle
from evalop.records.spending import Spend

_WHERE = ["namespace", "endpoint"]
CALLS = Counter("evalop_model_calls", "Model calls, after retries.", [*_WHERE, "result"])
TRIES = Counter("evalop_model_requests", "Requests to providers, by how they ended.", [*_WHERE, "result"])
_SECONDS = [0.05 * 2**power for power in range(15)]
LATENCY = Histogram(
    "evalop_model_latency_seconds", "Time that a provider took to answer.", [*_WHERE, "model"], buckets=_SECONDS
)
THROTTLED = Histogram(
    "evalop_model_throttle_seconds", "Time that a request waited for an endpoint's limits.", _WHERE, buckets=_SECONDS
)
_TOKENS = Counter("evalop_model_tokens", "Tokens that providers charged for.", [*_WHERE, "model", "direction"])
_CACHED = Counter("evalop_model_cached_tokens", "Input tokens that were read from a cache.", [*_WHERE, "model"])
_DOLLARS = Counter("evalop_model_cost_usd", "Dollars spent on models that have a price.", [*_WHERE, "model"])


def count(namespace: str, model: ModelRef, spend: Spend) -> None:
    labels = namespace, model.endpoint, model.name
    _TOKENS.labels(*labels, "input").inc(spend.usage.input_tokens)
    _TOKENS.labels(*labels, "output").inc(spend.usage.output_tokens)
    _CACHED.labels(*labels).inc(spend.usage.cached_tokens)
    if spend.usd is not None:
        _DOLLARS.labels(*labels).inc(float(spend.usd))


class QueueCollector(Collector):
    def __init__(self, throttles: Mapping[tuple[str, str], Throttle]) -> None:
        self._throttles = throttles

    def collect(self) -> Iterator[GaugeMetricFamily]:
        calls = GaugeMetricFamily("evalop_endpoint_calls", "An endpoint's calls now.", labels=[*_WHERE, "state"])
        for where, throttle in list(self._throttles.items()):
            calls.add_metric([*where, "waiting"], throttle.waiting)
            calls.add_metric([*where, "in_flight"], throttle.in_flight)
        yield calls
