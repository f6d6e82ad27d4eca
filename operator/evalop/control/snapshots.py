"""Looks up all that a run names, and fixes it for the run's lifetime."""

import time
from collections.abc import Mapping
from typing import Protocol

from evalop import __version__
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Egress, RunSpec, SandboxSpec, Variable
from evalop.api.source import Source
from evalop.control.agents import check_agents
from evalop.control.gating import require_sound_gates
from evalop.control.origins import check_origin, find_origin, inherit
from evalop.records.base import timestamp
from evalop.records.ids import RunId
from evalop.records.run import DatasetVersion, Snapshot
from evalop.store.base import Store


class Site(Protocol):
    """Where one run takes place: a cluster or a laptop. Its methods raise Blocked, Rejected or InputError."""

    store: Store
    image: str
    benchmark_images: Mapping[str, str]
    """In place of `image`, for a benchmark whose Jobs need more than evalop."""
    sandbox_images: Mapping[str, str]
    sandbox_caps: SandboxSpec | None
    may_be_unisolated: bool

    def check_source(self, source: Source) -> None: ...

    def check_egress(self, wanted: Egress) -> None: ...

    def check_variable(self, variable: Variable) -> None: ...

    async def endpoint(self, name: str) -> tuple[str, ModelEndpointSpec]:
        """Its namespace and its settings."""

    async def dataset(self, reference: str) -> DatasetVersion: ...

    async def ended_run(self, reference: str) -> str:
        """The reference, pinned if need be, once that run is no longer going."""


async def _origin(site: Site, run: RunId, reference: str) -> Snapshot:
    return await find_origin(site.store, run, await site.ended_run(reference))


async def take_snapshot(site: Site, run: RunId, spec: RunSpec) -> Snapshot:
    if source := spec.benchmark.source:
        site.check_source(source)
    for wanted in spec.egress or []:
        site.check_egress(wanted)
    for variable in spec.variables or []:
        site.check_variable(variable)
    reference = spec.traces_from or spec.resume_from
    origin = await _origin(site, run, reference) if reference else None
    if origin:
        check_origin(spec, origin)
    judged = origin if spec.traces_from else None
    baselines = {gate.baseline: await _origin(site, run, gate.baseline) for gate in spec.gates or [] if gate.baseline}
    endpoints = {
        name: await site.endpoint(name) for name in sorted({model.endpoint for model in spec.models().values()})
    }
    inherited = (judged.origin_endpoints or judged.endpoints) if judged else {}
    snapshot = Snapshot(
        run=run,
        evalop_version=__version__,
        started_at=timestamp(time.time()),
        spec=inherit(spec, judged.spec) if judged else spec,
        origin=origin.run if origin else None,
        baselines={reference: each.run for reference, each in baselines.items()} or None,
        origin_endpoints={name: each.as_stored() for name, each in inherited.items()},
        endpoints={name: endpoint.as_stored() for name, (_, endpoint) in endpoints.items()},
        endpoint_namespaces={
            name: namespace for name, (namespace, _) in endpoints.items() if namespace != run.namespace
        },
        may_be_unisolated=site.may_be_unisolated,
        origin_may_be_unisolated=bool(origin and (origin.may_be_unisolated or origin.origin_may_be_unisolated)),
        dataset=await site.dataset(source.dataset)
        if source and source.dataset
        else judged.dataset
        if judged and not source
        else None,
        image=site.benchmark_images.get(spec.benchmark.name, site.image),
        sandbox_caps=site.sandbox_caps,
        sandbox_image=site.sandbox_images.get(spec.benchmark.name),
    )
    check_agents(snapshot)
    require_sound_gates(snapshot.spec, baselines)
    return snapshot
