"""Looks up all that a run names, and fixes it for the run's lifetime."""

import time

from evalop import __version__
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import RunSpec
from evalop.control.kubernetes.installation import Installation
from evalop.control.launcher import Blocked
from evalop.control.origins import find_origin, inherit, require_plan
from evalop.errors import InputError, suggestion
from evalop.records.base import timestamp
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
    await installation.gateway.check_key(run, name, endpoint)
    return endpoint


async def _dataset(installation: Installation, run: RunId, reference: str) -> DatasetVersion:
    try:
        return await Datasets(installation.store, run.namespace).resolve(reference)
    except InputError as error:
        raise Blocked("DatasetNotFound", str(error)) from error


async def _origin(installation: Installation, run: RunId, reference: str) -> Snapshot:
    """Waits for a run that is still going. One that was deleted midway gives what it had finished."""
    name, _, uid = reference.partition("@")
    live = await installation.kube.find(path("evaluationruns", run.namespace, name))
    if live and live["metadata"]["uid"].startswith(uid) and live["metadata"]["uid"] != run.uid:
        if not live.get("status", {}).get("completionTime"):
            raise Blocked("WaitingForRun", f"The run {name} has not finished. This one starts when it has.")
        reference = f"{name}@{live['metadata']['uid']}"
    origin = await find_origin(installation.store, run, reference)
    await require_plan(installation.store, origin.run)
    return origin


async def take_snapshot(installation: Installation, run: RunId, spec: RunSpec) -> Snapshot:
    """What is missing blocks the run and does not fail it, so the order of applying things does not matter."""
    origin = await _origin(installation, run, spec.traces_from) if spec.traces_from else None
    models = [judge.model for judge in spec.judges] + [
        agent.model for agent in spec.agents if agent.model and not origin
    ]
    source = spec.benchmark.source
    return Snapshot(
        run=run,
        evalop_version=__version__,
        started_at=timestamp(time.time()),
        spec=inherit(spec, origin) if origin else spec,
        origin=origin.run if origin else None,
        origin_endpoints=(origin.origin_endpoints or origin.endpoints) if origin else {},
        endpoints={
            name: await _endpoint(installation, run, name) for name in sorted({model.endpoint for model in models})
        },
        dataset=await _dataset(installation, run, source.dataset) if source else origin.dataset if origin else None,
        image=installation.settings.image,
        sandbox_image=installation.settings.sandbox_images.get(spec.benchmark.name),
    )
