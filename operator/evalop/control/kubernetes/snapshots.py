"""Looks up all that a run names, and fixes it for the run's lifetime."""

import time

from evalop import __version__
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Egress, RunSpec
from evalop.control.agents import check_agents
from evalop.control.kubernetes.installation import Installation
from evalop.control.launcher import Blocked, Rejected
from evalop.control.origins import check_origin, find_origin, inherit, require_plan
from evalop.errors import InputError, suggestion
from evalop.records.base import timestamp
from evalop.records.ids import RunId
from evalop.records.run import DatasetVersion, Snapshot
from evalop.service.kube import path
from evalop.store.datasets import Datasets


async def _endpoint(installation: Installation, run: RunId, name: str) -> tuple[str, ModelEndpointSpec]:
    """Its namespace and its settings. The run's own comes before a shared one of the same name."""
    kube, system = installation.kube, installation.settings.namespace
    own = await kube.items(path("modelendpoints", run.namespace))
    shared = [
        each
        for each in await kube.items(path("modelendpoints", system))
        if run.namespace in each["spec"].get("sharedWith", [])
    ]
    usable = {each["metadata"]["name"]: each for each in (*shared, *own)}
    if name not in usable:
        message = f"There is no ModelEndpoint {name!r} in or shared with the namespace {run.namespace}"
        raise Blocked("EndpointNotFound", f"{message} ({suggestion(name, usable)}). The run starts once there is.")
    namespace = usable[name]["metadata"]["namespace"]
    # A tenant's results should not name the other tenants.
    endpoint = ModelEndpointSpec.model_validate({**usable[name]["spec"], "sharedWith": None})
    await installation.gateway.check_key(namespace, name, endpoint)
    return namespace, endpoint


def _check_egress(spec: RunSpec, allowed: list[Egress]) -> None:
    for wanted in (each for each in spec.egress or [] if not each.is_within(allowed)):
        limits = "; ".join(f"{each.cidr} ports {each.ports}" for each in allowed) or "nothing"
        message = f"egress: {wanted.cidr} ports {wanted.ports} is not allowed"
        raise Rejected("EgressNotAllowed", f"{message}. The chart's sandbox.allowedEgress allows {limits}.")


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
        status = live.get("status", {})
        if not status.get("completionTime") and "deletionTimestamp" not in live["metadata"]:
            raise Blocked("WaitingForRun", f"The run {name} has not finished. This one starts when it has.")
        if not status.get("trials"):
            raise Rejected("BadOrigin", f"The run {name} ended before it ran any trial.")
        reference = f"{name}@{live['metadata']['uid']}"
    origin = await find_origin(installation.store, run, reference)
    await require_plan(installation.store, origin.run)
    return origin


async def take_snapshot(installation: Installation, run: RunId, spec: RunSpec) -> Snapshot:
    """What is missing blocks the run and does not fail it, so the order of applying things does not matter."""
    settings, reference = installation.settings, spec.traces_from or spec.resume_from
    _check_egress(spec, settings.allowed_egress)
    origin = await _origin(installation, run, reference) if reference else None
    if origin:
        check_origin(spec, origin)
    judged = origin if spec.traces_from else None
    models = [judge.model for judge in spec.judges] + [
        agent.model for agent in spec.agents if agent.model and not judged
    ]
    endpoints = {
        name: await _endpoint(installation, run, name) for name in sorted({model.endpoint for model in models})
    }
    source = spec.benchmark.source
    snapshot = Snapshot(
        run=run,
        evalop_version=__version__,
        started_at=timestamp(time.time()),
        spec=inherit(spec, judged.spec) if judged else spec,
        origin=origin.run if origin else None,
        origin_endpoints=(judged.origin_endpoints or judged.endpoints) if judged else {},
        endpoints={name: endpoint for name, (_, endpoint) in endpoints.items()},
        endpoint_namespaces={
            name: namespace for name, (namespace, _) in endpoints.items() if namespace != run.namespace
        },
        may_be_unisolated=run.namespace in settings.unisolated_namespaces,
        origin_may_be_unisolated=bool(origin and (origin.may_be_unisolated or origin.origin_may_be_unisolated)),
        dataset=await _dataset(installation, run, source.dataset) if source else judged.dataset if judged else None,
        image=settings.image,
        sandbox_image=settings.sandbox_images.get(spec.benchmark.name),
    )
    check_agents(snapshot)
    return snapshot
