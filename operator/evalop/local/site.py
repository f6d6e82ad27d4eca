"""Finds what a run names on this machine."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Egress, SandboxSpec, Variable
from evalop.api.source import Source
from evalop.errors import InputError, suggestion
from evalop.inputs.manifests import RunManifest
from evalop.inputs.packing import pack
from evalop.local.case_images import CaseImages
from evalop.local.images import bundled_image
from evalop.plugins.registry import find_benchmark
from evalop.records.base import digest_of_bytes
from evalop.records.run import DatasetVersion
from evalop.store.base import Store
from evalop.store.datasets import Datasets


class LocalSite:
    image = "local"
    may_be_unisolated = False
    sandbox_caps: SandboxSpec | None = None

    def __init__(
        self,
        store: Store,
        wanted: RunManifest,
        endpoints: Mapping[str, ModelEndpointSpec],
        cases: Path | None,
        results: Path,
        case_images: CaseImages,
    ) -> None:
        self.store = store
        self.benchmark_images: Mapping[str, str] = {}
        benchmark = wanted.spec.benchmark
        image = find_benchmark(benchmark.name, benchmark.options).bundled_image
        self.sandbox_images: Mapping[str, str] = {benchmark.name: bundled_image(image)} if image else {}
        self._wanted = wanted
        self._endpoints = endpoints
        self._cases = cases
        self._results = results
        self._case_images = case_images

    def check_source(self, source: Source) -> None:
        if source.config_map or source.volume_claim:
            raise InputError(f"benchmark.source.{source.kind}: only a cluster has that. Give the files with --cases.")

    def check_egress(self, wanted: Egress) -> None:
        raise InputError("spec.egress: a local sandbox reaches no address. Use sandbox.hosts, or run on a cluster.")

    def check_variable(self, variable: Variable) -> None:
        if variable.value is None and variable.name not in os.environ:
            raise InputError(f"variables: {variable.name} has no value, and is not in your environment. Set it.")

    async def endpoint(self, name: str) -> tuple[str, ModelEndpointSpec]:
        if name not in self._endpoints:
            raise InputError(
                f"There is no ModelEndpoint {name!r} in the manifest ({suggestion(name, self._endpoints)}). "
                "Add it, or name its file on the command line too."
            )
        return self._wanted.namespace, self._endpoints[name].model_copy(update={"shared_with": None})

    async def _packed(self, path: Path, name: str) -> bytes:
        archive, _ = await asyncio.to_thread(pack, path, [self._results, self._wanted.file])
        return await self._case_images.indexed(archive, name, self._wanted.spec)

    async def dataset(self, reference: str) -> DatasetVersion:
        """From --cases, else from a folder of its name beside the manifest, else as an earlier run stored it."""
        name, _, digest = reference.partition("@")
        datasets, beside = Datasets(self.store, self._wanted.namespace), self._wanted.file.parent / name
        path = self._cases or (beside if beside.exists() else None)
        try:
            stored = await datasets.resolve(reference)
        except InputError:
            stored = None
        if stored and digest:
            return stored
        archive = await self._packed(path, name) if path else None
        if stored and (archive is None or stored.digest == digest_of_bytes(archive)):
            return stored
        if archive is None:
            raise InputError(f"The dataset {reference!r} is not at {beside}. Say where it is with --cases PATH.")
        if not (found := digest_of_bytes(archive)).removeprefix("sha256:").startswith(digest.removeprefix("sha256:")):
            raise InputError(f"{path} has the digest {found}, and the manifest asks for {digest}. Change one of them.")
        return await datasets.push(name, archive)

    async def ended_run(self, reference: str) -> str:
        return reference
