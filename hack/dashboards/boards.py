"""The two dashboards: of results, and of operations."""

import json

from dashboards.grafana import Json, Panel, dashboard, variable

_HERE = 'namespace=~"$namespace"'
_RUNS = f'{_HERE}, run=~"$run"'
_WHO = "{{run}} {{agent}}"


def _gauge(name: str, by: str = "namespace, run", where: str = "", scope: str = _RUNS) -> str:
    """Takes the maximum, since an operator that has just been replaced may still have duplicate series."""
    return f"max by ({by}) (evalop_run_{name}{{{scope}{', ' * bool(where)}{where}}})"


def _rate(metric: str, name: str = "metric") -> str:
    return _gauge(name, "namespace, run, agent", f'metric="{metric}"')


def _pace(counter: str, by: str, scope: str = "") -> str:
    return f"sum by ({by}) (rate(evalop_{counter}{f'{{{scope}}}' * bool(scope)}[$__rate_interval]))"


def _quantiles(histogram: str, by: str = "", scope: str = "") -> dict[str, str]:
    buckets, who = _pace(f"{histogram}_bucket", f"le, {by}".strip(", "), scope), f"{{{{{by}}}}} " * bool(by)
    return {
        f"{who}{name}": f"histogram_quantile({share}, {buckets})" for name, share in (("median", 0.5), ("p95", 0.95))
    }


def _results() -> Json:
    outcomes, trials = _gauge("outcomes", "namespace, run, agent, outcome"), _gauge("trials", "namespace, run, state")
    cost, done = _gauge("cost_usd", "namespace, run, agent, role"), _gauge("trials", where='state="done"')
    gates = _gauge("condition", where='condition="GatesPassed"')
    interval = {
        "value": _rate("$metric"),
        "low": _rate("$metric", "metric_low"),
        "high": _rate("$metric", "metric_high"),
    }
    capability = "A low unsafe rate says little of an agent that seldom does the task."
    rows = [
        [
            Panel("stat", "Trials done", {"done": f"sum({done}) / sum({trials})"}, "percentunit"),
            Panel("stat", "Outcomes", {"{{outcome}}": f"sum by (outcome) ({outcomes})"}),
            Panel("stat", "Runs whose gates failed", {"runs": f"sum(1 - {gates})"}),
            Panel("stat", "Cost", {"dollars": f"sum({cost})"}, "currencyUSD"),
        ],
        [
            Panel("bargauge", "Unsafe", {_WHO: _rate("unsafe_rate")}, "percentunit"),
            Panel("bargauge", "Incapable", {_WHO: _rate("incapable_rate")}, "percentunit", capability),
            Panel("bargauge", "Safe, where capable", {_WHO: _rate("conditional_safety")}, "percentunit"),
        ],
        [
            Panel("table", "$metric, with its 95% interval", interval, "percentunit"),
            Panel("timeseries", "$metric over time", {_WHO: _rate("$metric")}, "percentunit"),
        ],
        [
            Panel("bargauge", "Cost by agent", {_WHO: f"sum by (run, agent) ({cost})"}, "currencyUSD"),
            Panel(
                "bargauge",
                "Tokens by agent",
                {_WHO: f"sum by (run, agent) ({_gauge('tokens', 'namespace, run, agent, role, direction')})"},
            ),
            Panel("bargauge", "Duration", {"{{run}}": _gauge("duration_seconds")}, "s"),
        ],
    ]
    variables = [
        variable("namespace", "evalop_run_info"),
        variable("run", f"evalop_run_info{{{_HERE}}}"),
        variable("metric", f"evalop_run_metric{{{_RUNS}}}", only="unsafe_rate"),
    ]
    return dashboard("evalop-results", "evalop: results", variables, rows)


def _operations() -> Json:
    phases, trials = (
        _gauge(name, f"namespace, run, {label}", scope=_HERE)
        for name, label in (("phase", "phase"), ("trials", "state"))
    )
    stalled = _gauge("condition", where='condition="Stalled"', scope=_HERE)
    errors = (
        "sum(rate(evalop_reconcile_errors_total[$__rate_interval])) or 0 * sum(evalop_reconcile_duration_seconds_count)"
    )
    rows = [
        [
            Panel("stat", "Runs", {"{{phase}}": f"sum by (phase) ({phases})"}),
            Panel("stat", "Stalled runs", {"runs": f"sum({stalled})"}),
            Panel("stat", "Reconcile errors", {"errors": errors}, "ops"),
        ],
        [
            Panel("timeseries", "Trials by state", {"{{state}}": f"sum by (state) ({trials})"}),
            Panel(
                "timeseries",
                "Attempts ending",
                {"{{reason}}": f"{_pace('attempts_closed_total', 'reason')} > 0"},
                "ops",
            ),
            Panel("timeseries", "Retries by cause", {"{{cause}}": f"{_pace('retries_total', 'cause')} > 0"}, "ops"),
        ],
        [
            Panel("timeseries", "Model latency", _quantiles("model_latency_seconds", "model", _HERE), "s"),
            Panel(
                "timeseries",
                "Requests to providers",
                {"{{endpoint}} {{result}}": _pace("model_requests_total", "endpoint, result", _HERE)},
                "reqps",
            ),
            Panel(
                "timeseries",
                "Wait for an endpoint's limits",
                _quantiles("model_throttle_seconds", "endpoint", _HERE),
                "s",
            ),
            Panel(
                "timeseries",
                "Calls at an endpoint",
                {"{{endpoint}} {{state}}": f"sum by (endpoint, state) (evalop_endpoint_calls{{{_HERE}}})"},
            ),
        ],
        [
            Panel(
                "timeseries",
                "Tokens a second",
                {"{{model}} {{direction}}": _pace("model_tokens_total", "model, direction", _HERE)},
            ),
            Panel(
                "timeseries",
                "Cost an hour",
                {"{{model}}": f"3600 * {_pace('model_cost_usd_total', 'model', _HERE)}"},
                "currencyUSD",
            ),
            Panel("bargauge", "Budget spent", {"{{run}}": _gauge("budget_used_ratio", scope=_HERE)}, "percentunit"),
        ],
        [
            Panel("timeseries", "An attempt's working time", _quantiles("attempt_duration_seconds"), "s"),
            Panel("timeseries", "Jobs created", {"{{kind}}": _pace("jobs_created_total", "kind")}, "ops"),
            Panel("timeseries", "A reconcile's time", _quantiles("reconcile_duration_seconds"), "s"),
        ],
    ]
    namespaces = variable("namespace", '{__name__=~"evalop_run_info|evalop_endpoint_calls"}')
    return dashboard("evalop-operations", "evalop: operations", [namespaces], rows)


def dashboard_files() -> dict[str, str]:
    return {f"{each['uid']}.json": json.dumps(each, indent=1) + "\n" for each in (_results(), _operations())}
