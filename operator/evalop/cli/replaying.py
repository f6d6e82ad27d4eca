"""Carries out a run for another command, on this machine or on a cluster, and reads back each trial's judgement."""

import asyncio
import contextlib
import json
import time
from collections.abc import Mapping
from http import HTTPStatus
from pathlib import Path

from evalop.access.client import GatewayClient, GatewayRefusal
from evalop.access.protocol import RUNNER_ACCOUNT
from evalop.api.base import API_VERSION
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import RunSpec, Source
from evalop.api.status import RunStatus
from evalop.cli.cluster import Cluster
from evalop.cli.following import ProgressDisplay
from evalop.cli.run import carry_out, raise_failure
from evalop.errors import Unfinished
from evalop.jobs.archive import pack
from evalop.local.manifests import WantedRun
from evalop.local.running import LocalRun, Settings
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import RunId, TrialId
from evalop.records.run import Plan, Rejection
from evalop.records.verdict import Judgement, Verdict
from evalop.store import layout
from evalop.store.base import StoreError
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore

_NAME = "validate"
_KEPT_SECONDS = 3600


class _ThroughGateway:
    """The part of a Store that reads a namespace's runs."""

    url = ""

    def __init__(self, gateway: GatewayClient) -> None:
        self._gateway = gateway

    async def get(self, key: str) -> bytes | None:
        _, namespace, relative = key.split("/", 2)
        try:
            return self._gateway.request("GET", f"/v1/namespaces/{namespace}/runs/{relative}").body
        except GatewayRefusal as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    async def keys(self, prefix: str) -> list[str]:
        return list(json.loads(await self.get(prefix) or "[]"))

    async def folders(self, prefix: str) -> list[str]:
        return sorted(
            {name for key in await self.keys(prefix) for name in key.removeprefix(prefix).split("/")[:-1][:1]}
        )

    async def put(self, key: str, content: bytes) -> None:
        raise StoreError("Runs can only be read through the gateway.")

    async def delete(self, key: str) -> None:
        raise StoreError("Runs can only be read through the gateway.")


async def _judgements(store: RunStore) -> dict[TrialId, Judgement]:
    plan = await store.read(layout.PLAN, Plan)
    assert plan
    verdicts = {
        each.attempt: each.judgement async for each in store.read_all(layout.verdicts(plan.judging_key), Verdict)
    }
    last = {record.attempt.trial: record async for record in store.read_all(layout.ATTEMPTS, AttemptRecord)}
    return {
        trial: verdicts[record.attempt]
        if record.ending.is_result
        else Judgement.unscored(record.ending.reason, record.ending.message)
        for trial, record in last.items()
    }


def _raise_unless_judged(failure: Rejection | None) -> None:
    """A run in which nothing could be scored still says why for each case."""
    raise_failure(None if failure and failure.reason == "NothingScored" else failure)


def replay_here(
    endpoints: Mapping[str, ModelEndpointSpec], settings: Settings, spec: RunSpec
) -> dict[TrialId, Judgement]:
    with ProgressDisplay() as display:
        result = carry_out(
            LocalRun(WantedRun("default", _NAME, spec, Path(_NAME).with_suffix(".yaml")), endpoints, settings, display)
        )
    _raise_unless_judged(result.failure)
    run = RunId("default", _NAME, result.folder.name)
    return asyncio.run(_judgements(RunStore(FolderStore(settings.results), run)))


def _follow(cluster: Cluster, resource: str) -> RunStatus:
    with ProgressDisplay() as display:
        while True:
            if written := cluster.request("GET", resource).get("status"):
                display.show(status := RunStatus.model_validate(written))
                if status.is_final:
                    return status
                if status.phase == "Suspended":
                    raise Unfinished(status.message)
            time.sleep(1)


def replay_on(cluster: Cluster, cases: Path | None, spec: RunSpec) -> dict[TrialId, Judgement]:
    source = Source(dataset=str(cluster.push(_NAME, pack(cases)[0]))) if cases else None
    benchmark = spec.benchmark.model_copy(update={"source": source})
    spec = spec.model_copy(update={"benchmark": benchmark, "ttl_seconds_after_finished": _KEPT_SECONDS})
    body = {"apiVersion": API_VERSION, "kind": "EvaluationRun", "metadata": {"generateName": f"{_NAME}-"}}
    runs = f"/apis/{API_VERSION}/namespaces/{cluster.namespace}/evaluationruns"
    made = cluster.request("POST", runs, body | {"spec": spec.as_data()}, if_absent="Is evalop installed?")["metadata"]
    try:
        status = _follow(cluster, f"{runs}/{made['name']}")
    except (KeyboardInterrupt, Unfinished):
        cluster.request("DELETE", f"{runs}/{made['name']}")
        raise
    failed = next((each for each in status.conditions if (each.type, each.status) == ("Failed", "True")), None)
    _raise_unless_judged(Rejection(reason=failed.reason, message=failed.message) if failed else None)
    with contextlib.closing(cluster.gateway(RUNNER_ACCOUNT)) as gateway:
        run = RunId(cluster.namespace, made["name"], made["uid"])
        return asyncio.run(_judgements(RunStore(_ThroughGateway(gateway), run)))
