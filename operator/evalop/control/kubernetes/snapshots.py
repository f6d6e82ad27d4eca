"""Looks up all that a run names, and fixes it for the run's lifetime."""

import time
from http import HTTPStatus

import aiohttp
from yarl import URL

from evalop import __version__
from evalop.access.grants import Grant
from evalop.access.protocol import PORT
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import RunSpec
from evalop.control.kubernetes.installation import Installation
from evalop.control.launcher import Blocked
from evalop.errors import InputError, suggestion
from evalop.records.ids import RunId
from evalop.records.run import DatasetVersion, Snapshot
from evalop.service.kube import path
from evalop.store.datasets import Datasets


async def _endpoint(installation: Installation, run: RunId, name: str) -> ModelEndpointSpec:
    resource = await installation.kube.find(path("modelendpoints", run.namespace, name))
    if resource is None:
        others = [
            each["metadata"]["name"] for each in await installation.kube.items(path("modelendpoints", run.namespace))
        ]
        message = f"There is no ModelEndpoint {name!r} in the namespace {run.namespace} ({suggestion(name, others)})."
        raise Blocked("EndpointNotFound", f"{message} The run starts once it exists.")
    endpoint = ModelEndpointSpec.model_validate(resource["spec"])
    await _check_key(installation, run, name, endpoint)
    return endpoint


async def _check_key(installation: Installation, run: RunId, name: str, endpoint: ModelEndpointSpec) -> None:
    token = Grant(kind="operator", run=run, expires=int(time.time()) + 300).sign(installation.settings.key)
    url = URL.build(scheme="http", host=await installation.gateway_address(), port=PORT, path="/v1/endpoint-checks")
    try:
        async with installation.http.post(
            url, data=endpoint.as_bytes(), headers={"Authorization": f"Bearer {token}"}
        ) as reply:
            if reply.status == HTTPStatus.FAILED_DEPENDENCY:
                raise Blocked("SecretUnusable", f"ModelEndpoint {name}: {await reply.text()}")
            if not reply.ok:
                raise Blocked(
                    "GatewayUnreachable", f"The gateway cannot check ModelEndpoint {name}: {await reply.text()}"
                )
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Blocked("GatewayUnreachable", f"The gateway at {url.origin()} does not answer.") from error


async def _dataset(installation: Installation, run: RunId, reference: str) -> DatasetVersion:
    try:
        return await Datasets(installation.store, run.namespace).resolve(reference)
    except InputError as error:
        raise Blocked("DatasetNotFound", str(error)) from error


async def take_snapshot(installation: Installation, run: RunId, spec: RunSpec) -> Snapshot:
    """What is missing blocks the run and does not fail it, so the order of applying things does not matter."""
    names = sorted({agent.model.endpoint for agent in spec.agents if agent.model})
    source = spec.benchmark.source
    return Snapshot(
        run=run,
        evalop_version=__version__,
        spec=spec,
        endpoints={name: await _endpoint(installation, run, name) for name in names},
        dataset=await _dataset(installation, run, source.dataset) if source else None,
        image=installation.settings.image,
        sandbox_image=installation.settings.sandbox_images.get(spec.benchmark.name),
    )
