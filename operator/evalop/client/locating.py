"""Finds the stored run that a name, an S3 address or a folder stands for."""

import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from evalop.client.backends.base import Backend
from evalop.client.event_loop import run_sync
from evalop.client.runs import Run
from evalop.errors import EvalopError, InputError, NotFound, suggestion
from evalop.records.ids import RunId
from evalop.records.run import Snapshot
from evalop.results.catalogue import run_ids, snapshots_of
from evalop.store import layout
from evalop.store.base import Store, parse
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore

_REFERENCE = re.compile(r"([a-z0-9][-a-z0-9.]*)(?:@([-0-9a-f]+))?")
_ADDRESS = re.compile(r"(s3://.+/)runs/([-a-z0-9]+)/([a-z0-9][-a-z0-9.]*)(?:/([-0-9a-f]+))?(?:/summary\.json|/)?")
_AWS_SETTINGS = ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE")

log = logging.getLogger(__name__)


async def _latest(store: Store, namespace: str, name: str, uid: str, place: object) -> RunId:
    runs = await run_ids(store, namespace, name)
    found, damaged = await snapshots_of(store, [run for run in runs if run.uid.startswith(uid)])
    for error in damaged.values():
        raise error
    if not found:
        others = [each.run.reference for each in (await snapshots_of(store, runs))[0]]
        names = others or set(await store.folders(layout.runs_in(namespace))) - {name}
        wanted = f"{name}@{uid}" if uid else name
        raise NotFound(f"There is no stored run {wanted!r} in {place}; {suggestion(wanted, names)}")
    if len(found) > 1:
        log.info("Of %s runs named %s, this is the latest: %s.", len(found), name, found[-1].run.short)
    return found[-1].run


def _snapshots_under(folder: Path) -> list[Path]:
    """It may be a run's folder, or any above that, up to the store's."""
    patterns = ("", "*/", "*/*/", "*/*/*/", "runs/*/*/*/")
    return next(filter(None, (sorted(folder.glob(f"{each}{layout.SNAPSHOT}")) for each in patterns)), [])


def _in_folder(folder: Path) -> RunStore:
    files = {path: parse(path.read_bytes(), Snapshot, str(path)) for path in _snapshots_under(folder)}
    if not files:
        raise NotFound(f"{folder}: holds no run. Give a run's folder, which has a {layout.SNAPSHOT}.")
    if len(names := {each.run.name for each in files.values()}) > 1:
        raise InputError(f"{folder}: holds the runs {', '.join(sorted(names))}. Give NAME --local --results {folder}")
    path, snapshot = max(files.items(), key=lambda each: each[1].started_at)
    own, prefix = path.resolve().parent, layout.run_prefix(snapshot.run)
    # Within a whole store, the traces that it took from an earlier run can be read too.
    is_in_store = f"{own.as_posix()}/".endswith(f"/{prefix}")
    return RunStore(FolderStore(own.parents[3]) if is_in_store else FolderStore(own, prefix), snapshot.run)


def _at_address(reference: str, backend_for: Callable[[str], Backend] | None) -> Run:
    """Through the gateway where it is the cluster's store, else with the user's own credentials."""
    if not (address := _ADDRESS.fullmatch(reference)):
        raise InputError(f"{reference}: a run's address is like s3://BUCKET/runs/NAMESPACE/NAME/UID/")
    url, namespace, name, uid = address.groups("")
    problem, backend = "", None
    try:
        backend = backend_for(namespace) if backend_for else None
        if backend and backend.store.url != url:
            problem, backend = f"The cluster's store is {backend.store.url}, not {url}.\n", None
    except EvalopError as error:
        problem, backend = f"{error}\n", None
    if backend:
        return Run(run_sync(_latest(backend.store, namespace, name, uid, url)), backend)
    if not (any(map(os.environ.get, _AWS_SETTINGS)) or Path("~/.aws").expanduser().is_dir()):
        raise InputError(f"{problem}To read {url} with no cluster, set AWS_ACCESS_KEY_ID or AWS_PROFILE.")
    from evalop.store.s3 import S3Store

    run = run_sync(_latest(store := S3Store(url), namespace, name, uid, url))
    return Run(run, RunStore(store, run))


def _by_name(backend: Backend, name: str, uid: str) -> Run:
    # A run that has stored nothing yet must not be shown as an earlier one of its name.
    if (resource := backend.resource(name)) and resource.run.uid.startswith(uid):
        return Run(resource.run, backend)
    return Run(run_sync(_latest(backend.store, backend.namespace, name, uid, backend)), backend)


def locate(reference: str, backend_for: Callable[[str | None], Backend], *, is_cluster: bool) -> Run:
    if reference.startswith("s3://"):
        return _at_address(reference, backend_for if is_cluster else None)
    is_url, named = reference.startswith("file://"), _REFERENCE.fullmatch(reference)
    path = Path(unquote(reference.removeprefix("file://")) if is_url else reference).expanduser()
    if named and not _snapshots_under(path):
        return _by_name(backend_for(None), *named.groups(""))
    if path.name in (layout.SNAPSHOT, layout.SUMMARY):
        path = path.parent
    if not path.is_dir():
        raise NotFound(f"{reference}: is not a run's name, an s3:// address or a folder.")
    store = _in_folder(path)
    return Run(store.run, store)
