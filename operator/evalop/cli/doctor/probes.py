"""Small real runs, which alone can show that the operator works, that images start and that sandboxes are cut off."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evalop.access.reports import Checkup
from evalop.api.base import API_VERSION
from evalop.api.status import RunStatus
from evalop.cli.doctor.findings import Finding
from evalop.cli.signals import unstoppable
from evalop.client.backends.cluster import ClusterBackend
from evalop.client.backends.kube import Cluster
from evalop.errors import InputError
from evalop.records.ids import RunId
from evalop.records.run import Snapshot
from evalop.store import layout
from evalop.store.runs import RunStore

STARTER_CASE = "warning-legal-hold"
"""It needs only the programs that BusyBox has."""
_NAME = "doctor"
_NOTICE_SECONDS = 45
"""Enough for a standby operator to take over."""
_LASTING_STALLS = ("PodRefused", "JobRefused", "OperatorError")
_RETRIED_STALLS = ("ImageUnavailable", "ContainerNotStarting")
_RETRY_SECONDS = 30
"""A kubelet's first try can fail by chance, as when it has not yet read the pull secret. It tries again after 10 s."""
_OPERATORS_OWN = ("StoreUnreachable", "GatewayUnreachable", "KubernetesError", "OperatorError")
_FIXES = {
    "JobRefused": "Lift the quota or the admission policy that the message names, or restore the operator's role.",
    "ImageUnavailable": "Push it with make push, and check the chart's images.registry, .tag and .pullSecrets.",
    "PodRefused": "Pod Security must be privileged or baseline here, and quotas must leave room. Where baseline is "
    "the cluster's default, set the chart's sandbox.networkLock=false.",
    "Unschedulable": "Check the chart's nodeSelector and tolerations under jobs and sandbox, and the nodes' room.",
    "Queued": "Check that the LocalQueue of the chart's jobs.queue exists here, and has quota.",
    "PodNotStarting": "Pass a longer --timeout, if the image is still being pulled.",
    "UnknownBenchmark": "Install the plug-in in that image, or correct its name in the chart's images.benchmarks.",
    "IsolationFailed": "Use a CNI that enforces NetworkPolicy, or let the runner have NET_ADMIN: turn the chart's "
    "sandbox.networkLock on, in a namespace whose Pod Security is privileged.",
    "NothingScored": "A sandbox image needs /bin/sh and sleep. Check the chart's sandbox.images.",
}


@dataclass
class _Probe:
    image: str
    spec: dict[str, Any]
    has_sandbox: bool
    run: RunId | None = None
    status: RunStatus | None = None
    is_settled: bool = False
    _stalled_at: float | None = None

    @property
    def cause(self) -> tuple[str, str]:
        told = self.status and (self.status.condition("Failed") or self.status.condition("Stalled"))
        return (told.reason, told.message) if told else ("", "")

    def observe(self, status: RunStatus, now: float) -> None:
        self.status = status
        if self.cause[0] not in _RETRIED_STALLS:
            self._stalled_at = None
            self.is_settled = status.is_final or self.cause[0] in _LASTING_STALLS
        else:
            self._stalled_at = now if self._stalled_at is None else self._stalled_at
            self.is_settled = status.is_final or now - self._stalled_at >= _RETRY_SECONDS

    @property
    def ran_a_trial(self) -> bool:
        return bool(self.status and self.status.condition("Complete"))


def _planned(checkup: Checkup) -> Iterator[_Probe]:
    agents = [{"name": "probe", "harness": {"name": "replay", "options": {"path": "none"}}}]
    for image in dict.fromkeys(checkup.sandbox_images.values()):
        benchmark = {"name": "workspace", "select": {"ids": [STARTER_CASE]}}
        yield _Probe(image, {"benchmark": benchmark, "agents": agents, "sandbox": {"image": image}}, has_sandbox=True)
    for name, image in checkup.benchmark_images.items():
        # No case has this id, so the run ends once the image has started and the benchmark has been found in it.
        benchmark = {"name": name, "select": {"ids": ["\N{EMPTY SET}"]}}
        yield _Probe(image, {"benchmark": benchmark, "agents": agents}, has_sandbox=False)


def _start(cluster: Cluster, probe: _Probe, seconds: float) -> None:
    # These fields remove the run even if this program is killed.
    fleeting = {"deadline": round(seconds) + 60, "ttlSecondsAfterFinished": round(seconds), "resultsPolicy": "Delete"}
    body = {"apiVersion": API_VERSION, "kind": "EvaluationRun", "metadata": {"generateName": f"{_NAME}-"}}
    with unstoppable():
        made = cluster.request("POST", cluster.runs, body | {"spec": probe.spec | fleeting})["metadata"]
        probe.run = RunId(cluster.namespace, made["name"], made["uid"])


def _await_all(cluster: Cluster, probes: list[_Probe], seconds: float) -> None:
    started = time.monotonic()
    while waiting := [probe for probe in probes if not probe.is_settled]:
        is_noticed = any(probe.status for probe in probes)
        if time.monotonic() - started > (seconds if is_noticed else min(seconds, _NOTICE_SECONDS)):
            return
        time.sleep(1)
        for probe in waiting:
            assert probe.run
            if status := (cluster.find(f"{cluster.runs}/{probe.run.name}") or {}).get("status"):
                probe.observe(RunStatus.model_validate(status), time.monotonic())


def _of_image(probe: _Probe) -> Finding:
    check, (reason, message) = f"image {probe.image.rpartition('/')[2]}", probe.cause
    if probe.ran_a_trial:
        return Finding(check, "ok", "A trial ran in it, and was judged.")
    if not probe.has_sandbox and reason in ("BadSelection", "InvalidCases", "InvalidRun"):
        return Finding(check, "ok", f"It starts, and has the benchmark {probe.spec['benchmark']['name']}.")
    if reason == "IsolationFailed":
        return Finding(check, "skipped", "No command runs in a sandbox that is not isolated.")
    if reason:
        return Finding(check, "fault", f"{reason}: {message}", _FIXES.get(reason, "See the operator's log."))
    return Finding(check, "fault", "Its run did not end in time.", "Pass a longer --timeout.")


def _of_isolation(cluster: Cluster, probes: list[_Probe]) -> Finding:
    for reason, message in (probe.cause for probe in probes if probe.cause[0] == "IsolationFailed"):
        return Finding("isolation", "fault", message, _FIXES[reason])
    if not (run := next((probe.run for probe in probes if probe.ran_a_trial), None)):
        return Finding("isolation", "skipped", "No sandbox ran.")
    snapshot = asyncio.run(RunStore(ClusterBackend(cluster).store, run).read(layout.SNAPSHOT, Snapshot))
    if snapshot and snapshot.may_be_unisolated:
        fix = f"Take {cluster.namespace} out of the chart's sandbox.unisolatedNamespaces."
        return Finding("isolation", "warning", "Trials here may start with no proof of it.", fix)
    return Finding("isolation", "ok", "A sandbox could not reach a port that was open.")


def check_by_running(cluster: Cluster, checkup: Checkup, seconds: float) -> list[Finding]:
    probes = list(_planned(checkup))
    try:
        for probe in probes:
            _start(cluster, probe, seconds)
        _await_all(cluster, probes, seconds)
        system = f"kubectl -n {cluster.system_namespace}"
        see = f"{system} describe deployment evalop-operator; {system} logs deployment/evalop-operator"
        if not any(probe.status for probe in probes):
            return [Finding("operator", "fault", "It did not take up a new run.", f"See why: {see}")]
        for reason, message in (probe.cause for probe in probes if probe.cause[0] in _OPERATORS_OWN):
            fix = f"It must reach the API server, the gateway and the store, with the gateway's rights to that. {see}"
            return [Finding("operator", "fault", f"{reason}: {message}", fix)]
        return [Finding("operator", "ok", "It takes up runs."), *map(_of_image, probes), _of_isolation(cluster, probes)]
    finally:
        for run in filter(None, (probe.run for probe in probes)):
            with contextlib.suppress(InputError):
                cluster.delete_run(run)
