"""Decides whether a command goes on with an unfinished run, and keeps two commands from doing so at once."""

import contextlib
import fcntl
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from evalop.api.run import CONTROLS
from evalop.errors import InputError
from evalop.inputs.manifests import RunManifest
from evalop.records.base import short_digest
from evalop.records.ids import RunId
from evalop.records.run import Snapshot
from evalop.store import layout
from evalop.store.base import Store
from evalop.store.runs import RunStore

_LOCK = ".lock"


def _can_lock(file: TextIO, kind: int, after: float = 0) -> bool:
    time.sleep(after)
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_in_use(folder: Path) -> bool:
    """Whether a command is carrying out one of the runs of one name, whose folder this is."""
    try:
        with (folder / _LOCK).open() as lock:
            return not _can_lock(lock, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


@contextlib.contextmanager
def sole_use(results: Path, namespace: str, name: str) -> Iterator[str]:
    """Yields a name for this lock. The kernel releases it however this process ends."""
    path = results.resolve() / layout.runs_named(namespace, name) / _LOCK
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.open("a")
    except OSError as error:
        raise InputError(f"{results}: cannot be written: {error.strerror}. Name another with --results.") from error
    with lock:
        # Twice, since a reader that looks whether it is in use holds it for an instant.
        if not (_can_lock(lock, fcntl.LOCK_EX) or _can_lock(lock, fcntl.LOCK_EX, after=0.1)):
            raise InputError(f"Another evalop is running {name} in {results}. Wait for it, or stop it.")
        yield short_digest(str(path))


@dataclass(frozen=True)
class EarlierRun:
    snapshot: Snapshot
    has_ended: bool


async def latest_run(store: Store, namespace: str, name: str) -> EarlierRun | None:
    """Of those of that name that got as far as a plan."""
    planned = []
    for uid in await store.folders(layout.runs_named(namespace, name)):
        run = RunStore(store, RunId(namespace, name, uid))
        if await run.exists(layout.PLAN) and (snapshot := await run.read(layout.SNAPSHOT, Snapshot)):
            planned.append(EarlierRun(snapshot, await run.exists(layout.SUMMARY)))
    return max(planned, key=lambda each: (each.snapshot.started_at, not each.has_ended), default=None)


async def was_broken_off(store: Store, since: str, later_runs: Sequence[RunManifest]) -> bool:
    """Whether the command that began a run at that time never got through those that follow it."""
    latest = [await latest_run(store, each.namespace, each.name) for each in later_runs]
    return not all(each and each.has_ended and each.snapshot.started_at >= since for each in latest)


def _conditions(snapshot: Snapshot) -> dict[str, object]:
    spec = {f"spec.{field}": value for field, value in snapshot.spec.as_data().items() if field not in CONTROLS}
    endpoints = {
        f"the ModelEndpoint {name}": endpoint.as_stored().model_copy(update={"limits": None})
        for name, endpoint in snapshot.endpoints.items()
    }
    dataset = snapshot.dataset.digest if snapshot.dataset else None
    return {**spec, **endpoints, "the cases": dataset, "evalop's version": snapshot.evalop_version}


def differences(earlier: Snapshot, wanted: Snapshot) -> list[str]:
    """Whatever could not change under a run on a cluster."""
    old, new = _conditions(earlier), _conditions(wanted)
    return [name for name in old | new if old.get(name) != new.get(name)]
