"""The places where one namespace's runs and datasets are kept: a cluster's store, or a folder."""

import contextlib
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from evalop.access.protocol import RUNNER_ACCOUNT, VIEWER_ACCOUNT
from evalop.access.remote_store import RemoteStore
from evalop.errors import InputError
from evalop.local.resuming import is_in_use
from evalop.records.ids import RunId
from evalop.records.run import DatasetVersion
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.datasets import Datasets
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore

if TYPE_CHECKING:
    from evalop.cli.cluster import Cluster


@dataclass(frozen=True)
class Resource:
    """An EvaluationRun, or a local run that is going on."""

    run: RunId
    phase: str
    has_ended: bool
    spec: dict[str, Any]


class Library(Protocol):
    namespace: str

    @property
    def store(self) -> Store: ...

    def resources(self) -> list[Resource]: ...

    def resource(self, name: str) -> Resource | None: ...

    async def delete_run(self, run: RunId) -> None: ...

    async def delete_dataset(self, version: DatasetVersion) -> None: ...


class ClusterLibrary:
    def __init__(self, cluster: "Cluster") -> None:
        self.namespace = cluster.namespace
        self._cluster = cluster
        self.store = RemoteStore(functools.partial(cluster.gateway, VIEWER_ACCOUNT), cluster.namespace)

    def __str__(self) -> str:
        return f"the namespace {self.namespace}"

    def _resource(self, body: dict[str, Any]) -> Resource:
        run, status = RunId(self.namespace, body["metadata"]["name"], body["metadata"]["uid"]), body.get("status", {})
        return Resource(run, status.get("phase", "Pending"), "completionTime" in status, body["spec"])

    def resources(self) -> list[Resource]:
        return list(map(self._resource, self._cluster.request("GET", self._cluster.runs)["items"]))

    def resource(self, name: str) -> Resource | None:
        body = self._cluster.find(f"{self._cluster.runs}/{name}")
        return self._resource(body) if body else None

    def _delete(self, path: str) -> None:
        with contextlib.closing(self._cluster.gateway(RUNNER_ACCOUNT)) as gateway:
            gateway.request("DELETE", f"/v1/namespaces/{self.namespace}/{path}", timeout=None)

    async def delete_run(self, run: RunId) -> None:
        """With its resource, whose status would point at nothing."""
        self._delete(f"runs/{run.name}/{run.uid}")
        if (resource := self.resource(run.name)) and resource.run == run:
            self._cluster.delete_run(run)

    async def delete_dataset(self, version: DatasetVersion) -> None:
        self._delete(f"datasets/{version.name}/{version.digest.removeprefix('sha256:')}")


class FolderLibrary:
    def __init__(self, root: Path, namespace: str | None) -> None:
        held = sorted({path.name for area in ("runs", "datasets") for path in (root / area).glob("[!.]*")})
        if not held:
            raise InputError(f"{root}: holds no runs. Name the folder of local results with --results.")
        if namespace is None and len(held) > 1 and "default" not in held:
            raise InputError(f"{root}: holds several namespaces. Choose one with --namespace: {', '.join(held)}.")
        self.namespace = namespace or (held[0] if len(held) == 1 else "default")
        self.store = FolderStore(root)
        self._root = root

    def __str__(self) -> str:
        return str(self._root)

    def resources(self) -> list[Resource]:
        busy = filter(is_in_use, (self._root / layout.runs_in(self.namespace)).glob("[!.]*/"))
        begun = (each.parent for folder in busy for each in folder.glob(f"*/{layout.SNAPSHOT}"))
        going_on = (each for each in begun if not (each / layout.SUMMARY).exists())
        return [Resource(RunId(self.namespace, each.parent.name, each.name), "Running", False, {}) for each in going_on]

    def resource(self, name: str) -> Resource | None:
        return None

    async def delete_run(self, run: RunId) -> None:
        await RunStore(self.store, run).delete()

    async def delete_dataset(self, version: DatasetVersion) -> None:
        await Datasets(self.store, self.namespace).delete(version.name, version.digest)
