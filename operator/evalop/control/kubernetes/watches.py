"""The operator's process. kopf keeps the watches; its handlers only pass on what they see."""

import asyncio
import itertools
import logging
import os
from typing import Any, cast

import aiohttp
import kopf
from prometheus_client import REGISTRY

from evalop.api.base import GROUP, VERSION
from evalop.control.kubernetes.endpoints import EndpointChecks
from evalop.control.kubernetes.gateway import GatewayLink
from evalop.control.kubernetes.health import Health
from evalop.control.kubernetes.installation import Installation, OperatorSettings
from evalop.control.kubernetes.leadership import Election, LeadershipLost
from evalop.control.kubernetes.manifests import RUN_UID_LABEL
from evalop.control.kubernetes.supervisor import Supervisor
from evalop.control.metrics import RunCollector
from evalop.service.kube import Json, Kube
from evalop.service.monitoring import serve_monitoring
from evalop.service.settings import until_terminated

_JOBS = ("batch", "v1", "jobs")
_PODS = ("", "v1", "pods")


def _handlers(supervisor: Supervisor, endpoints: EndpointChecks) -> kopf.OperatorRegistry:
    """Only event handlers: the other kinds write annotations and finalizers on what they handle."""
    registry = kopf.OperatorRegistry()

    def read(event: kopf.RawEvent) -> tuple[Json, bool]:
        return cast(Json, event["object"]), event["type"] == "DELETED"

    @kopf.on.login(registry=registry)
    def log_in(**context: Any) -> kopf.ConnectionInfo | None:
        return kopf.login_with_service_account(**context) or kopf.login_via_client(**context)

    @kopf.on.event(GROUP, VERSION, "evaluationruns", registry=registry)
    async def on_run(event: kopf.RawEvent, **_: Any) -> None:
        supervisor.notice_run(*read(event))

    @kopf.on.event(GROUP, VERSION, "modelendpoints", registry=registry)
    async def on_endpoint(event: kopf.RawEvent, **_: Any) -> None:
        endpoints.notice(*read(event))

    @kopf.on.event(*_JOBS, registry=registry)
    async def on_job(event: kopf.RawEvent, **_: Any) -> None:
        body, is_gone = read(event)
        if worker := supervisor.worker_of(body):
            worker.launcher.notice_job(body, is_gone)
            worker.wake()

    @kopf.on.event(*_PODS, registry=registry)
    async def on_pod(event: kopf.RawEvent, **_: Any) -> None:
        body, is_gone = read(event)
        if worker := supervisor.worker_of(body):
            worker.launcher.notice_pod(body, is_gone)
            worker.wake()

    return registry


class _NoDiffs(kopf.DiffBaseStorage):
    """kopf would copy each object several times for each event, to find changes that no handler here asks for."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def _kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.persistence.diffbase_storage = _NoDiffs()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.networking.request_timeout = 30
    # kopf would give up and end the process, so that one tenant's deleted namespace stopped every other.
    settings.networking.error_backoffs = itertools.repeat(5)
    settings.watching.connect_timeout = 10
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330
    settings.watching.chunk_size = 500
    for resource in (_JOBS, _PODS):
        settings.watching.label_selectors[resource] = RUN_UID_LABEL
    return settings


async def _watch(supervisor: Supervisor, installation: Installation) -> None:
    endpoints = EndpointChecks(installation)
    try:
        # If a background task dies, so does the process, which is then restarted.
        async with asyncio.TaskGroup() as group:
            chores = (supervisor.resync_forever(), installation.health.poll_forever(supervisor.live_runs))
            tasks = list(map(group.create_task, chores))
            await kopf.operator(
                registry=_handlers(supervisor, endpoints),
                settings=_kopf_settings(),
                standalone=True,
                # By default kopf looks up the user's name, which a container's user need not have.
                identity=cast(Any, installation.settings.identity),
                clusterwide=not installation.settings.namespaces,
                namespaces=installation.settings.namespaces,
            )
            for task in tasks:
                task.cancel()
    finally:
        endpoints.stop()


async def operate(settings: OperatorSettings) -> None:
    async with (
        until_terminated(),
        Kube.connect() as kube,
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10)) as http,
        settings.open_store().serving() as store,
    ):
        gateway = GatewayLink(settings.gateway_host, settings.key, http, settings.gateway_url)
        installation = Installation(settings, kube, store, gateway, Health(gateway, store))
        supervisor = Supervisor(installation)
        REGISTRY.register(RunCollector(supervisor.observed))
        address = settings.monitoring_host, settings.monitoring_port
        election = Election(kube, settings.namespace, settings.identity)
        async with serve_monitoring(lambda: not election.is_refused, supervisor.is_alive, address):
            try:
                await election.lead(lambda: _watch(supervisor, installation), on_lost=supervisor.stop)
            except LeadershipLost as loss:
                # At once: a store write that is still queued must not land after another has taken over.
                logging.getLogger(__name__).error("%s", loss)
                os._exit(1)
            finally:
                await election.hand_over(store.close)
