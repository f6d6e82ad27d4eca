"""A folder of results, and runs that this process carries out."""

import asyncio
import atexit
import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evalop.api.status import RunStatus
from evalop.client.backends.base import Resource
from evalop.client.backends.engines import EngineSettings
from evalop.client.event_loop import run_sync
from evalop.errors import InputError, NotFound, Unfinished
from evalop.inputs.manifests import Manifests
from evalop.local.engine import Engine
from evalop.local.resuming import is_in_use, sole_use
from evalop.records.ids import RunId
from evalop.records.review import Review
from evalop.records.run import DatasetVersion
from evalop.store import layout
from evalop.store.datasets import Datasets
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore

if TYPE_CHECKING:
    from evalop.local.running import LocalRun

_LOOK_SECONDS = 0.2


class LocalRuns:
    """The runs that one client has started. They go on in the background until it is closed."""

    def __init__(self, engines: EngineSettings, allowed_hosts: Sequence[str]) -> None:
        self.engines, self.allowed_hosts = engines, allowed_hosts
        self._tasks: dict[LocalRun, asyncio.Task[None]] = {}

    def find(self, run: RunId) -> "LocalRun | None":
        return next((each for each in reversed(self._tasks) if each.id == run), None)

    async def start(self, run: "LocalRun") -> RunId:
        atexit.register(self.stop)
        task = self._tasks[run] = asyncio.create_task(run.carry_out())
        try:
            while run.id is None:
                if await self.wait(run, 0.02) and run.id is None:
                    raise Unfinished("The client was closed before the run had started.")
        except asyncio.CancelledError:
            task.cancel()
            raise
        return run.id

    async def cancel(self, run: "LocalRun") -> None:
        run.cancel()
        # One that was stopped or suspended must be taken up again, to store its summary.
        if self._tasks[run].done() and not (run.status and run.status.is_final):
            await self.start(run)

    async def wait(self, run: "LocalRun", seconds: float | None) -> bool:
        """Returns whether it has ended, and raises what it raised."""
        ended, _ = await asyncio.wait([self._tasks[run]], timeout=seconds)
        return any(task.cancelled() or task.result() is None for task in ended)

    async def _stop(self) -> None:
        for task in self._tasks.values():
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*map(asyncio.shield, self._tasks.values()), return_exceptions=True)

    def stop(self) -> None:
        """Waits until their containers are removed."""
        atexit.unregister(self.stop)
        if self._tasks:
            run_sync(self._stop())


class LocalBackend:
    def __init__(self, root: Path, namespace: str | None, started: LocalRuns) -> None:
        self.store = FolderStore(root)
        self._root, self._namespace, self._started = root, namespace, started

    def __str__(self) -> str:
        return f"{self._root} (namespace {self.namespace})" if len(self._namespaces()) > 1 else str(self._root)

    def _namespaces(self) -> list[str]:
        return sorted({path.name for area in ("runs", "datasets") for path in (self._root / area).glob("[!.]*")})

    def close(self) -> None:
        self._started.stop()

    @property
    def namespace(self) -> str:
        """If none was named, the folder's only one, or else `default`."""
        if not (held := self._namespaces()):
            raise NotFound(f"{self._root}: holds no runs. Name the folder of local results with --results.")
        if self._namespace is None and len(held) > 1 and "default" not in held:
            raise InputError(f"{self._root}: holds several namespaces. Choose one with --namespace: {', '.join(held)}.")
        return self._namespace or (held[0] if len(held) == 1 else "default")

    @property
    def folder(self) -> Path:
        return self._root

    @contextlib.contextmanager
    def importing(self, name: str) -> Iterator[tuple[FolderStore, str]]:
        namespace = self.namespace if self._namespaces() else self._namespace or "default"
        with sole_use(self._root, namespace, name):
            yield self.store, namespace

    def add_review(self, run: RunId, review: Review) -> None:
        run_sync(RunStore(self.store, run).write(layout.review(review.id), review))

    def check(self) -> None:
        run_sync(Engine.find(self._started.engines.engine))

    def push(self, name: str, archive: bytes) -> DatasetVersion:
        archive = self._started.engines.indexed(archive, name, None, None)
        return run_sync(Datasets(self.store, self._namespace or "default").push(name, archive))

    def submit(self, manifests: Manifests, cases: Path | None, *, replace: bool) -> Iterator[RunId]:
        # The gateway and the planner take a second to import, which a reader should not pay.
        from evalop.local.running import LocalRun, Settings

        engines, hosts = self._started.engines, self._started.allowed_hosts
        settings = Settings(self._root, cases, replace, engines.engine, engines.base_image, hosts)
        runs = [dataclasses.replace(each, namespace=self._namespace or each.namespace) for each in manifests.runs]
        for number, wanted in enumerate(runs, 1):
            run = LocalRun(wanted, manifests.endpoints, settings, runs[number:])
            yield run_sync(self._started.start(run))
            if number < len(runs):
                run_sync(self._started.wait(run, None))

    def watch(self, run: RunId) -> Iterator[RunStatus | None]:
        """A run that another process carries out has no status."""
        has_ended = False
        while (own := self._started.find(run)) and not has_ended:
            has_ended = run_sync(self._started.wait(own, _LOOK_SECONDS))
            yield own.status

    def cancel(self, run: RunId) -> None:
        if own := self._started.find(run):
            run_sync(self._started.cancel(own))
        elif not run_sync(RunStore(self.store, run).exists(layout.SUMMARY)):
            raise InputError(f"This client did not start {run.name}. Stop the process that runs it, or prune it.")

    def has_ended(self, run: RunId) -> bool:
        return not is_in_use(self._root / layout.runs_named(run.namespace, run.name))

    def resources(self) -> list[Resource]:
        busy = filter(is_in_use, (self._root / layout.runs_in(namespace := self.namespace)).glob("[!.]*/"))
        begun = (each.parent for folder in busy for each in folder.glob(f"*/{layout.SNAPSHOT}"))
        going_on = (each for each in begun if not (each / layout.SUMMARY).exists())
        return [Resource(RunId(namespace, each.parent.name, each.name), "Running", False, {}) for each in going_on]

    def resource(self, name: str) -> Resource | None:
        return None

    def delete_run(self, run: RunId) -> None:
        run_sync(RunStore(self.store, run).delete())

    def delete_dataset(self, version: DatasetVersion) -> None:
        run_sync(Datasets(self.store, self.namespace).delete(version.name, version.digest))
