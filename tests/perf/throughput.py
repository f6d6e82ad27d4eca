"""evalop, the peer and bare Jobs in turn, on the real node."""

import contextlib
import os
import re
import statistics
import tempfile
from pathlib import Path

from tests.cluster.lab import kubectl, new_lab
from tests.perf.peer import run_peer
from tests.perf.rows import Row, ratios, spread
from tests.perf.timing import alternating, time_bare_jobs, time_run
from tests.support.cases import model_agent
from tests.support.model_server import ModelServer, bash, in_turn

_COMMANDS = 30
_OWN_REQUESTS = {
    "apiVersion": "flowcontrol.apiserver.k8s.io/v1",
    "kind": "FlowSchema",
    "metadata": {"name": "evalop"},
    "spec": {
        "matchingPrecedence": 50,
        "priorityLevelConfiguration": {"name": "workload-low"},
        "rules": [
            {
                "subjects": [{"kind": "Group", "group": {"name": "system:serviceaccounts:evalop-system"}}],
                "resourceRules": [
                    {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": True}
                ],
                "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
            }
        ],
    },
}


@contextlib.contextmanager
def _bench(cases, commands):
    """Yields a namespace with the cases, its model server, and the spec of a run of them."""
    with new_lab() as lab, ModelServer(os.environ["EVALOP_DEV_HOST_ADDRESS"], keeps_alive=True) as models:
        steps = [*(f"echo {number} >> notes.txt" for number in range(1, commands)), "touch out.txt"]
        models.models["worker"] = in_turn(*map(bash, steps))
        lab.secret(models.url)
        lab.endpoint(models.url)
        with tempfile.TemporaryDirectory() as folder:
            lab.push_tasks(Path(folder), cases)
        yield (
            lab,
            models,
            {"agents": [model_agent("worker", harness={"options": {"maxTurns": commands + 1}})], "dataset": "cases"},
        )


def _requests_so_far():
    """As the API server counts them: all of the operator's and the gateway's, the Lease included."""
    pattern = r'^apiserver_flowcontrol_dispatched_requests_total\{flow_schema="evalop".* (\S+)$'
    return sum(map(float, re.findall(pattern, kubectl("get", "--raw", "/metrics"), re.MULTILINE)))


def many_cases(settings):
    cases, requests = round(100 * settings.size), []
    with _bench(cases, _COMMANDS) as (lab, models, spec):
        lab.apply(_OWN_REQUESTS)

        def ours(number):
            before = _requests_so_far()
            seconds, _ = time_run(lab, f"many-{number}", parallelism=settings.parallelism, **spec)
            requests.append((_requests_so_far() - before) / cases)
            models.requests.clear()
            return cases / seconds

        own, peers, bare = alternating(
            settings.rounds,
            cases,
            evalop=ours,
            peer=lambda _: cases / run_peer(lab, models, cases, settings.peer_parallelism)["seconds"],
            bare=lambda _: cases / time_bare_jobs(lab, cases),
        )
    assert min(requests) >= 2, "every trial's Job is created and deleted"
    work, rate = f"{cases} cases of {_COMMANDS} commands", f"{spread(own)} cases a second against"
    return [
        Row(f"{work}: throughput over the peer's", ratios(own, peers), ">=", 3, f"{rate} {spread(peers)}"),
        Row(f"{work}: throughput over bare Jobs'", ratios(own, bare), ">=", 0.55, f"{rate} {spread(bare)}"),
        Row("requests to the API server per trial", requests, "<=", 4),
    ]


def one_command(settings):
    with _bench(1, 100) as (lab, models, spec):

        def ours(number):
            stored = time_run(lab, f"command-{number}", **spec)[1].stored()
            calls, results = (stored.events("task-0/worker/1/1", kind) for kind in ("call", "result"))
            # The mean, since a trace's times are whole milliseconds.
            return statistics.mean(1000 * (end["at"] - start["at"]) for start, end in zip(calls, results, strict=True))

        own, peers = alternating(
            settings.rounds,
            1,
            evalop=ours,
            peer=lambda _: 1000 * statistics.mean(run_peer(lab, models, 1, 1)["roundTrips"]),
        )
    detail = f"{spread(own, ' ms')} against {spread(peers, ' ms')}"
    return [Row("one command: the peer's round trip over ours", ratios(peers, own), ">=", 10, detail)]


def one_case(settings):
    with _bench(1, _COMMANDS) as (lab, _, spec):
        own, bare = alternating(
            settings.rounds,
            1,
            evalop=lambda number: time_run(lab, f"one-{number}", **spec)[0],
            bare=lambda _: time_bare_jobs(lab, 1),
        )
    detail = f"{spread(own, ' s')} against {spread(bare, ' s')}"
    return [Row("one case: time over one bare Job's", ratios(own, bare), "<=", 4, detail)]
