"""Loads the cases of a run's source, in the prepare Job."""

import contextlib
import tempfile
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from evalop.access.client import GatewayClient
from evalop.api.addresses import AddressRule
from evalop.api.source import Source
from evalop.api.status import ResolvedSource
from evalop.errors import CaseError, Refused
from evalop.inputs.packing import pack, unpack
from evalop.plugins.benchmark import Benchmark
from evalop.plugins.registry import load_cases
from evalop.records.base import digest_of_bytes
from evalop.records.case import Case
from evalop.records.run import DatasetVersion, Snapshot
from evalop.records.scene import ImageIndex
from evalop.sources.faults import BadSource
from evalop.sources.fetching import fetch, location_of, within
from evalop.sources.proxy import guarded_fetching


class Loaded(NamedTuple):
    cases: list[Case]
    source: ResolvedSource | None = None
    """What was fetched, unless it is a dataset, which the snapshot has pinned already."""
    images: ImageIndex = ImageIndex.model_construct(images={})


def _key(gateway: GatewayClient) -> str:
    try:
        return gateway.request("GET", "/v1/source-key").body.decode()
    except Refused as refusal:
        if refusal.status != HTTPStatus.UNPROCESSABLE_ENTITY:
            raise
        raise BadSource(str(refusal)) from None


def _guarded(gateway: GatewayClient, source: Source) -> contextlib.AbstractContextManager[None]:
    if not (source.address and (rule := gateway.request("GET", "/v1/address-rule").body)):
        return contextlib.nullcontext()
    return guarded_fetching(AddressRule.model_validate_json(rule).require, location_of(source))


def _dataset(gateway: GatewayClient, dataset: DatasetVersion, scratch: Path) -> tuple[Path, ImageIndex]:
    packed = gateway.request("GET", "/v1/dataset").body
    if digest_of_bytes(packed) != dataset.digest:
        raise CaseError(f"The stored dataset {dataset} no longer has that digest. Push it again.")
    (folder := scratch / dataset.name).mkdir(parents=True)
    return folder, unpack(packed, folder)


def _resolved(source: Source, revision: str | None, cases: Path) -> ResolvedSource:
    digest = digest_of_bytes(pack(cases)[0])
    return ResolvedSource(
        kind=source.kind, location=location_of(source), revision=revision, path=source.path, digest=digest
    )


def cases_of(gateway: GatewayClient, snapshot: Snapshot, benchmark: Benchmark) -> Loaded:
    if (source := snapshot.spec.benchmark.source) is None:
        return Loaded(load_cases(benchmark, None))
    with tempfile.TemporaryDirectory() as scratch:
        fetched, opened = Path(scratch, "fetched"), Path(scratch, "opened")
        if snapshot.dataset:
            folder, images = _dataset(gateway, snapshot.dataset, fetched)
            return Loaded(load_cases(benchmark, within(folder, source.path, opened)), images=images)
        key = _key(gateway) if source.credentials_secret_ref else None
        with _guarded(gateway, source):
            folder, revision = fetch(source, key, fetched)
        # First, since it also holds the files to a dataset's limits, and refuses links that lead out.
        resolved = _resolved(source, revision, cases := within(folder, source.path, opened))
        return Loaded(load_cases(benchmark, cases), resolved)
