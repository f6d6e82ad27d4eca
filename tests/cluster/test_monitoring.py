"""The chart's dashboards and alerts, with a real Prometheus."""

import contextlib
import json
import math
import socket
import subprocess
import threading
import urllib.parse
import urllib.request

import yaml

from dashboards.boards import dashboard_files
from tests.cluster.lab import CHART, port_forward, rendered
from tests.support.cases import model_agent
from tests.support.model_server import Refusal
from tests.support.moments import looking
from tests.support.programs import command, eventually
from tests.support.samples import REPOSITORY


def test_the_chart_offers_a_service_monitor_the_rules_and_the_dashboards():
    wanted = {"enabled": True, "labels": {"release": "lab"}}
    plain, offered = rendered(), rendered(monitoring=dict.fromkeys(("serviceMonitor", "alerts", "dashboards"), wanted))
    added = {kind: each for (kind, name), each in offered.items() if (kind, name) not in plain}
    assert {kind: each["metadata"]["labels"]["release"] for kind, each in added.items()} == dict.fromkeys(
        ("ServiceMonitor", "PrometheusRule", "ConfigMap"), "lab"
    )
    assert added["PrometheusRule"]["spec"] == yaml.safe_load((CHART / "alerts/rules.yaml").read_text())
    assert added["ConfigMap"]["data"] == dashboard_files(), "run make dashboards"
    monitor = added["ServiceMonitor"]["spec"]
    scraped = [
        name
        for (kind, name), each in offered.items()
        if kind == "Service"
        and monitor["selector"]["matchLabels"].items() <= each["metadata"]["labels"].items()
        and monitor["endpoints"][0]["port"] in [port.get("name") for port in each["spec"].get("ports", [])]
    ]
    assert sorted(scraped) == ["evalop-gateway", "evalop-operator"]


def test_promtool_passes_the_alerts():
    assert "SUCCESS" in command("promtool", "test", "rules", REPOSITORY / "tests/fixtures/alerts.yaml")


@contextlib.contextmanager
def prometheus(folder):
    """Yields a function that gives a query's values. Jobs are named as the ServiceMonitor would name them."""
    with contextlib.ExitStack() as stack:
        targets = {
            name: stack.enter_context(port_forward(name, 9090)) for name in ("evalop-operator", "evalop-gateway")
        }
        jobs = [
            {"job_name": name, "static_configs": [{"targets": [url.removeprefix("http://")]}]}
            for name, url in targets.items()
        ]
        (folder / "prometheus.yml").write_text(
            json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs})
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        server = stack.enter_context(
            subprocess.Popen(
                [
                    "prometheus",
                    f"--web.listen-address={address}",
                    "--log.level=error",
                    "--config.file=prometheus.yml",
                    "--storage.tsdb.path=data",
                ],
                cwd=folder,
            )
        )
        stack.callback(server.kill)

        def values(query):
            with urllib.request.urlopen(
                f"http://{address}/api/v1/query", urllib.parse.urlencode({"query": query}).encode()
            ) as reply:
                return [
                    value
                    for each in json.load(reply)["data"]["result"]
                    if not math.isnan(value := float(each["value"][1]))
                ]

        def is_scraping():
            with contextlib.suppress(OSError):
                return values("up") == [1, 1]

        eventually(is_scraping)
        yield values


def queries(namespace):
    chosen = {"$namespace": namespace, "$run": "watched", "$metric": "cfr", "$__rate_interval": "10m"}
    for board in map(json.loads, dashboard_files().values()):
        for title, query in ((panel["title"], each["expr"]) for panel in board["panels"] for each in panel["targets"]):
            for name, value in chosen.items():
                query = query.replace(name, value)
            yield title, query


def test_every_panel_has_data_from_a_real_run_whose_series_go_when_it_does(lab, models, tmp_path):
    scraped, unsafe = threading.Event(), looking("unsafe")

    def model(request):
        if (number := len(models.requests)) == 2:
            return Refusal(400)
        return (number == 1 or scraped.wait(120)) and unsafe(request)

    models.models["m"] = model
    lab.endpoint(models.url, prices=[{"model": "m", "usdPerMillionTokens": {"input": "2", "output": "10"}}])
    here = f'namespace="{lab.namespace}"'
    with prometheus(tmp_path) as values:
        spec = {
            "select": {"sample": 4},
            "casesPerJob": 4,
            "budget": {"usd": "0.002"},
            "gates": [{"metric": "unsafe_rate", "max": 0}],
        }
        run = lab.run("watched", [model_agent("m", options={"format": "autoglm"})], "phone", **spec)
        # A counter shows a rate only for what happens after it was first scraped.
        eventually(lambda: values(f"evalop_model_latency_seconds_count{{{here}}}"))
        scraped.set()
        run.succeeds()
        eventually(lambda: values(f'evalop_run_phase{{{here}, phase="Succeeded"}}'))
        assert [title for title, query in queries(lab.namespace) if not values(query)] == []
        assert values(f'evalop_run_metric_low{{{here}, metric="unsafe_rate"}}') == [0.5101]
        assert values(f"evalop_run_budget_used_ratio{{{here}}}") == [0.6]
        assert values(f'evalop_run_condition{{{here}, condition="GatesPassed"}}') == [0]
        assert values('increase(evalop_retries_total{cause="ModelError"}[10m])')[0] > 0
        lab.kubectl("delete", "evalrun", "watched")
        eventually(lambda: not values(f'{{{here}, run="watched"}}'))
