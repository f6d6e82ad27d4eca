"""One namespace of a cluster."""

import contextlib
import logging
import math
import os
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from evalop.access.protocol import REVIEWER_ACCOUNT, RUNNER_ACCOUNT, VIEWER_ACCOUNT
from evalop.api.base import API_VERSION
from evalop.api.status import RunStatus
from evalop.client.backends.base import POLL_SECONDS, Resource
from evalop.client.backends.engines import EngineSettings
from evalop.client.backends.gateway import GatewayConnection
from evalop.client.backends.kube import APPLY, MERGE, Cluster
from evalop.client.backends.remote_store import ImportingStore, RemoteStore
from evalop.errors import InputError, NotFound, Unfinished, Unreachable
from evalop.inputs.manifests import UNNAMED_DATASET, Manifests, RunManifest
from evalop.inputs.packing import pack
from evalop.local.case_images import Destination
from evalop.records.ids import RunId
from evalop.records.review import Review
from evalop.records.run import DatasetVersion

_OUTAGE_SECONDS = 600
_NOTICE_SECONDS = 20
_DELETION_SECONDS = 120
_NOT_INSTALLED = "Is evalop installed, and does the namespace exist?"

log = logging.getLogger(__name__)


def _apply(cluster: Cluster, document: dict[str, Any]) -> None:
    version, kind, metadata = str(document.get("apiVersion")), document["kind"], document.get("metadata") or {}
    base = f"/apis/{version}" if "/" in version else f"/api/{version}"
    known = (cluster.find(base) or {}).get("resources", [])
    resource = next((each for each in known if each["kind"] == kind and "/" not in each["name"]), None)
    if resource is None or "name" not in metadata:
        raise InputError(f"A {kind} of {version} needs a name and a kind that the cluster knows. {_NOT_INSTALLED}")
    scope = f"/namespaces/{metadata.get('namespace') or cluster.namespace}" * resource["namespaced"]
    place = f"{base}{scope}/{resource['name']}/{metadata['name']}?fieldManager=evalop&force=true"
    cluster.request("PATCH", place, document, content_type=APPLY)


def _dataset_name(wanted: RunManifest) -> str:
    source = wanted.spec.benchmark.source
    return ((source and source.dataset) or UNNAMED_DATASET).partition("@")[0]


def _earlier(cluster: Cluster, wanted: RunManifest, *, replaces: bool) -> RunId | None:
    """A run that has the name, which would otherwise be taken for the new one."""
    if "name" not in wanted.metadata or not (body := cluster.find(f"{cluster.runs}/{wanted.name}")):
        return None
    status = body.get("status", {})
    if not replaces:
        raise InputError(
            f"There is already a run {wanted.name}, made at {body['metadata']['creationTimestamp']}, which is "
            f"{status.get('phase', 'Pending')}. Nothing was started. To start another, use metadata.generateName or "
            f"pass --replace. To see that one: evalop follow {wanted.name}"
        )
    return RunId(cluster.namespace, wanted.name, body["metadata"]["uid"])


def _remove(cluster: Cluster, run: RunId) -> None:
    log.info("Deleting the earlier %s.", run.reference)
    cluster.delete_run(run)
    give_up_at = time.monotonic() + _DELETION_SECONDS
    while (body := cluster.find(f"{cluster.runs}/{run.name}")) and body["metadata"]["uid"] == run.uid:
        if time.monotonic() > give_up_at:
            raise Unfinished(f"The earlier {run.name} is still being deleted. Try again once it has gone.")
        time.sleep(POLL_SECONDS)


class ClusterBackend:
    def __init__(self, cluster: Cluster, engines: EngineSettings | None = None, registry: str | None = None) -> None:
        self.namespace = cluster.namespace
        self._engines = engines or EngineSettings.of(None, None)
        self._destination = Destination(registry, self._platform)
        self._cluster = cluster
        self._reading: GatewayConnection | None = None
        self._reviewing: GatewayConnection | None = None

    def __str__(self) -> str:
        return f"the namespace {self.namespace}"

    def close(self) -> None:
        for each in filter(None, (self._reading, self._reviewing)):
            each.close()

    @cached_property
    def store(self) -> RemoteStore:
        self._reading = self._cluster.gateway(VIEWER_ACCOUNT)
        return RemoteStore(self._reading)

    def _as_runner(self, method: str, path: str, body: bytes | None = None, timeout: float | None = 300) -> bytes:
        with contextlib.closing(self._cluster.gateway(RUNNER_ACCOUNT)) as gateway:
            return gateway.request(method, path, body, timeout).content

    @property
    def folder(self) -> None:
        return None

    @contextlib.contextmanager
    def importing(self, name: str) -> Iterator[tuple[RemoteStore, str]]:
        if self.resource(name):
            raise InputError(f"{name} is the name of a run that was not imported. Choose another.")
        with contextlib.closing(self._cluster.gateway(RUNNER_ACCOUNT)) as writing:
            yield ImportingStore(self.store, writing), self.namespace

    def add_review(self, run: RunId, review: Review) -> None:
        self._reviewing = self._reviewing or self._cluster.gateway(REVIEWER_ACCOUNT)
        self._reviewing.request("POST", f"/runs/{run.name}/{run.uid}/reviews", review.as_bytes())

    def check(self) -> None:
        self._as_runner("POST", "/checkup")

    def _platform(self) -> str:
        """The API server's, since a researcher may not list the nodes."""
        return os.environ.get("EVALOP_PLATFORM") or str(self._cluster.request("GET", "/version")["platform"])

    def push(self, name: str, archive: bytes) -> DatasetVersion:
        return self._upload(name, self._engines.indexed(archive, name, None, self._destination))

    def _pack(self, wanted: RunManifest, cases: Path) -> bytes:
        # With --cases, the whole of them is the source.
        spec = wanted.spec.model_copy(update={"benchmark": wanted.spec.benchmark.model_copy(update={"source": None})})
        return self._engines.indexed(pack(cases)[0], _dataset_name(wanted), spec, self._destination)

    def _upload(self, name: str, archive: bytes) -> DatasetVersion:
        return DatasetVersion.model_validate_json(self._as_runner("PUT", f"/datasets/{name}", archive))

    def _body(self, wanted: RunManifest, archive: bytes | None) -> dict[str, Any]:
        spec = wanted.spec.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        if archive is not None:
            spec["benchmark"]["source"] = {"dataset": str(self._upload(_dataset_name(wanted), archive))}
        metadata = {**wanted.metadata, "namespace": self.namespace}
        return {"apiVersion": API_VERSION, "kind": "EvaluationRun", "metadata": metadata, "spec": spec}

    def submit(self, manifests: Manifests, cases: Path | None, *, replace: bool) -> Iterator[RunId]:
        cluster = self._cluster
        earlier = list(filter(None, (_earlier(cluster, each, replaces=replace) for each in manifests.runs)))
        archives = [self._pack(each, cases) if cases else None for each in manifests.runs]
        for document in manifests.others:
            _apply(cluster, document)
        bodies = list(map(self._body, manifests.runs, archives))
        for body in bodies:
            # Under another name, so that a run is replaced only by one that the cluster accepts.
            test = body | {"metadata": {"generateName": "check-"}} if earlier else body
            cluster.request("POST", f"{cluster.runs}?dryRun=All&fieldValidation=Strict", test, if_absent=_NOT_INSTALLED)
        for run in earlier:
            _remove(cluster, run)
        return map(self._create, bodies)

    def _create(self, body: dict[str, Any]) -> RunId:
        run = self._resource(self._cluster.request("POST", self._cluster.runs, body)).run
        log.info("Started %s in the namespace %s.", run.reference, self.namespace)
        return run

    def watch(self, run: RunId) -> Iterator[RunStatus | None]:
        hint_at = (heard_at := time.monotonic()) + _NOTICE_SECONDS
        while True:
            try:
                body, heard_at = self._cluster.find(f"{self._cluster.runs}/{run.name}"), time.monotonic()
            except Unreachable:
                if time.monotonic() - heard_at > _OUTAGE_SECONDS:
                    raise
                yield None
                time.sleep(POLL_SECONDS)
                continue
            if body is None or body["metadata"]["uid"] != run.uid:
                return
            yield (status := RunStatus.model_validate(body["status"]) if body.get("status") else None)
            if status and status.is_final:
                return
            # A status that is older than the spec may still say Suspended after the run was resumed.
            is_current = status and status.observed_generation == body["metadata"]["generation"]
            if status and is_current and (cause := status.condition("Suspended")) and not body["spec"].get("cancel"):
                raise Unfinished(f"{run.name} is suspended. {cause.message}")
            if not status and time.monotonic() > hint_at:
                log.info("No operator has taken up %s yet. To see why: evalop doctor -n %s", run.name, run.namespace)
                hint_at = math.inf
            time.sleep(POLL_SECONDS)

    def cancel(self, run: RunId) -> None:
        patch = {"metadata": {"uid": run.uid}, "spec": {"cancel": True}}
        with contextlib.suppress(NotFound):
            if not self.has_ended(run):
                self._cluster.request("PATCH", f"{self._cluster.runs}/{run.name}", patch, content_type=MERGE)

    def has_ended(self, run: RunId) -> bool:
        resource = self.resource(run.name)
        return resource is None or resource.run != run or resource.has_ended

    def _resource(self, body: dict[str, Any]) -> Resource:
        run, status = RunId(self.namespace, body["metadata"]["name"], body["metadata"]["uid"]), body.get("status", {})
        return Resource(run, status.get("phase", "Pending"), "completionTime" in status, body["spec"])

    def resources(self) -> list[Resource]:
        return list(map(self._resource, self._cluster.request("GET", self._cluster.runs)["items"]))

    def resource(self, name: str) -> Resource | None:
        body = self._cluster.find(f"{self._cluster.runs}/{name}")
        return self._resource(body) if body else None

    def delete_run(self, run: RunId) -> None:
        """Deletes its EvaluationRun too, whose status would otherwise point at missing results."""
        self._as_runner("DELETE", f"/runs/{run.name}/{run.uid}", timeout=None)
        if (resource := self.resource(run.name)) and resource.run == run:
            self._cluster.delete_run(run)

    def delete_dataset(self, version: DatasetVersion) -> None:
        self._as_runner("DELETE", f"/datasets/{version.name}/{version.digest.removeprefix('sha256:')}", timeout=None)
