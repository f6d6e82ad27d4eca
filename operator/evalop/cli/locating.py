"""Finds the stored run that a name, an S3 address or a folder stands for."""

import asyncio
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from evalop.access.client import GatewayRefusal, GatewayUnreachable
from evalop.cli.libraries import ClusterLibrary, FolderLibrary, Library
from evalop.cli.terminal import tell
from evalop.errors import InputError, suggestion
from evalop.local.resuming import is_in_use
from evalop.records.run import Snapshot
from evalop.results.catalogue import run_ids, snapshots_of
from evalop.results.reading import NotPlanned, RunResults
from evalop.store import layout
from evalop.store.base import Store, parse
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore

if TYPE_CHECKING:
    from evalop.cli.cluster import Cluster

_REFERENCE = re.compile(r"([a-z0-9][-a-z0-9.]*)(?:@([-0-9a-f]+))?")
_ADDRESS = re.compile(r"(s3://.+/)runs/([-a-z0-9]+)/([a-z0-9][-a-z0-9.]*)(?:/([-0-9a-f]+))?(?:/summary\.json|/)?")
_AWS_SETTINGS = ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE")


async def _latest(store: Store, namespace: str, name: str, uid: str, place: object) -> RunStore:
    runs = await run_ids(store, namespace, name)
    found, damaged = await snapshots_of(store, [run for run in runs if run.uid.startswith(uid)])
    for error in damaged.values():
        raise error
    if not found:
        others = [each.run.reference for each in (await snapshots_of(store, runs))[0]]
        names = others or set(await store.folders(layout.runs_in(namespace))) - {name}
        wanted = f"{name}@{uid}" if uid else name
        raise InputError(f"There is no stored run {wanted!r} in {place}; {suggestion(wanted, names)}")
    if len(found) > 1:
        tell(f"Of {len(found)} runs named {name}, this is the latest: {short_name(found[-1].run.reference)}.")
    return RunStore(store, found[-1].run)


def _snapshots_under(folder: Path) -> list[Path]:
    """It may be a run's folder, or any above that, up to the store's."""
    patterns = ("", "*/", "*/*/", "*/*/*/", "runs/*/*/*/")
    return next(filter(None, (sorted(folder.glob(f"{each}{layout.SNAPSHOT}")) for each in patterns)), [])


def _in_folder(folder: Path) -> RunStore:
    files = {path: parse(path.read_bytes(), Snapshot, str(path)) for path in _snapshots_under(folder)}
    if not files:
        raise InputError(f"{folder}: holds no run. Give a run's folder, which has a {layout.SNAPSHOT}.")
    if len(names := {each.run.name for each in files.values()}) > 1:
        raise InputError(f"{folder}: holds the runs {', '.join(sorted(names))}. Give NAME --local --results {folder}")
    path, snapshot = max(files.items(), key=lambda each: each[1].started_at)
    own, prefix = path.resolve().parent, layout.run_prefix(snapshot.run)
    # Within a whole store, the traces that it took from an earlier run can be read too.
    is_in_store = f"{own.as_posix()}/".endswith(f"/{prefix}")
    return RunStore(FolderStore(own.parents[3]) if is_in_store else FolderStore(own, prefix), snapshot.run)


def _has_kubeconfig() -> bool:
    paths = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return "KUBERNETES_SERVICE_HOST" in os.environ or any(Path(each).expanduser().is_file() for each in paths)


@dataclass
class Whereabouts:
    namespace: str | None
    context: str | None
    system_namespace: str
    local: bool
    results: Path
    _libraries: dict[str | None, Library] = field(default_factory=dict)

    def cluster(self, namespace: str | None = None) -> "Cluster":
        # The Kubernetes client takes a second to import, which a folder's reader should not pay.
        from evalop.cli.cluster import Cluster

        return Cluster(self.context, namespace or self.namespace, self.system_namespace)

    def library(self, namespace: str | None = None) -> Library:
        if namespace not in self._libraries:
            is_local = namespace is None and (self.local or (self.results.is_dir() and not _has_kubeconfig()))
            self._libraries[namespace] = (
                FolderLibrary(self.results, self.namespace) if is_local else ClusterLibrary(self.cluster(namespace))
            )
        return self._libraries[namespace]

    async def _named(self, name: str, uid: str) -> RunStore:
        try:
            library = self.library()
            # A run that has stored nothing yet must not be shown as an earlier one of its name.
            if (resource := library.resource(name)) and resource.run.uid.startswith(uid):
                return RunStore(library.store, resource.run)
            return await _latest(library.store, library.namespace, name, uid, library)
        except (InputError, GatewayUnreachable) as error:
            if not self.local and _has_kubeconfig() and any(self.results.glob(f"runs/*/{name}")):
                raise InputError(f"{error}\nFor the run of that name in {self.results}, pass --local.") from error
            raise

    def _store_at(self, url: str, namespace: str) -> Store:
        """Through the gateway where it is the cluster's store, else with the user's own credentials."""
        try:
            if (store := self.library(namespace).store).url == url:
                return store
            problem: Exception = InputError(f"The cluster's store is {store.url}, not {url}.")
        except (InputError, GatewayRefusal, GatewayUnreachable) as error:
            problem = error
        if not (any(map(os.environ.get, _AWS_SETTINGS)) or Path("~/.aws").expanduser().is_dir()):
            raise InputError(f"{problem}\nTo read {url} with no cluster, set AWS_ACCESS_KEY_ID or AWS_PROFILE.")
        from evalop.store.s3 import S3Store

        return S3Store(url)

    async def find(self, reference: str) -> RunStore:
        if reference.startswith("s3://"):
            if not (address := _ADDRESS.fullmatch(reference)):
                raise InputError(f"{reference}: a run's address is like s3://BUCKET/runs/NAMESPACE/NAME/UID/")
            url, namespace, name, uid = address.groups("")
            return await _latest(self._store_at(url, namespace), namespace, name, uid, url)
        path, named = Path(reference.removeprefix("file://")), _REFERENCE.fullmatch(reference)
        if named and not _snapshots_under(path):
            return await self._named(*named.groups(""))
        if path.name in (layout.SNAPSHOT, layout.SUMMARY):
            path = path.parent
        if not path.is_dir():
            raise InputError(f"{reference}: is not a run's name, an s3:// address or a folder.")
        return _in_folder(path)

    def has_ended(self, store: RunStore) -> bool:
        """A run that was deleted or killed stores no summary to say so. False where that cannot be known."""
        if store.url.startswith("file://"):
            return not is_in_use(Path(unquote(store.url.removeprefix("file://"))).parent)
        for library in self._libraries.values():
            if isinstance(library, ClusterLibrary) and library.namespace == store.run.namespace:
                resource = library.resource(store.run.name)
                return resource is None or resource.run != store.run or resource.has_ended
        return False

    async def planned(self, store: RunStore, *, waits: bool) -> RunResults:
        has_told = False
        while True:
            try:
                return await RunResults.planned(store)
            except NotPlanned:
                if not waits or self.has_ended(store):
                    raise
            if not has_told:
                tell("Waiting for the run to load its cases.")
            has_told = True
            await asyncio.sleep(1)

    async def open(self, reference: str) -> RunResults:
        run = await RunResults.open(await self.find(reference))
        if run.missing:
            tell(
                f"{run.snapshot.run.name}: {run.missing} verdicts are missing from {run.store.url}, and count as "
                "unscored. Copy all of the run's objects, or judge it again with tracesFrom."
            )
        return run


def short_name(reference: str) -> str:
    name, _, uid = reference.partition("@")
    return f"{name}@{uid[:8]}"
