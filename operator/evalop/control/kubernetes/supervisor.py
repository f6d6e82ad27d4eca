"""Keeps one worker for each EvaluationRun in the cluster."""

import asyncio
import logging
import time
from collections.abc import Iterator

from pydantic import ValidationError

from evalop.api.status import RunStatus
from evalop.control.kubernetes.installation import Installation
from evalop.control.kubernetes.manifests import RUN_UID_LABEL
from evalop.control.kubernetes.worker import RunWorker
from evalop.records.ids import RunId
from evalop.service.kube import Json, KubeError, path

_RESYNC_SECONDS = 60
_STUCK_SECONDS = 900
log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._workers: dict[str, tuple[RunWorker, asyncio.Task[None]]] = {}
        self._resynced_at: float | None = None
        self._is_stopped = False

    def notice_run(self, body: Json, is_gone: bool) -> None:
        metadata = body["metadata"]
        uid = metadata["uid"]
        if is_gone:
            # Its Jobs follow by their owner references.
            self._forget(uid)
        elif uid in self._workers:
            self._workers[uid][0].notice(body)
        elif not self._is_stopped:
            run = RunId(metadata["namespace"], metadata["name"], uid)
            try:
                worker = RunWorker(run, body, self._installation)
            except ValidationError as error:
                log.error("%s is left alone, since a later version of evalop wrote its status: %s", run, error)
            else:
                self._workers[uid] = worker, asyncio.create_task(worker.work())

    def worker_of(self, body: Json) -> RunWorker | None:
        """The worker that a Job or a Pod belongs to. A label from another namespace counts for nothing."""
        metadata = body["metadata"]
        worker, _ = self._workers.get(metadata.get("labels", {}).get(RUN_UID_LABEL), (None, None))
        is_working = worker and not (worker.status and worker.status.is_final)
        return worker if worker and is_working and worker.run.namespace == metadata["namespace"] else None

    def _forget(self, uid: str) -> None:
        if uid in self._workers:
            self._workers.pop(uid)[1].cancel()

    async def resync_forever(self) -> None:
        """A watch that reconnects does not report what was deleted meanwhile."""
        while True:
            await asyncio.sleep(_RESYNC_SECONDS)
            self._resynced_at = time.monotonic()
            for namespace in self._installation.settings.namespaces or [""]:
                try:
                    await self._resync(namespace)
                except KubeError as error:
                    log.warning("The runs could not be listed: %s", error)

    async def _resync(self, namespace: str) -> None:
        known_before = {uid for uid, (worker, _) in self._workers.items() if namespace in ("", worker.run.namespace)}
        bodies = await self._installation.kube.items(path("evaluationruns", namespace))
        for uid in known_before & self._workers.keys():
            worker, task = self._workers[uid]
            if task.done() and task.exception():
                log.error("%s: its worker failed, and starts again", worker.run, exc_info=task.exception())
                del self._workers[uid]
                known_before.discard(uid)
        for body in bodies:
            if body["metadata"]["uid"] in self._workers or body["metadata"]["uid"] not in known_before:
                self.notice_run(body, is_gone=False)
        for uid in known_before - {body["metadata"]["uid"] for body in bodies}:
            self._forget(uid)

    def is_alive(self) -> bool:
        """False once a reconcile or the resync has hung, however well the process answers."""
        starts = [self._resynced_at, *(worker.busy_since for worker, _ in self._workers.values())]
        return all(time.monotonic() - start < _STUCK_SECONDS for start in starts if start is not None)

    def observed(self) -> Iterator[tuple[RunId, Json, RunStatus]]:
        return ((each.run, each.spec, each.status) for each, _ in list(self._workers.values()) if each.status)

    def live_runs(self) -> list[str]:
        return [run.uid for run, _, status in self.observed() if not status.is_final]

    def stop(self) -> None:
        self._is_stopped = True
        for uid in list(self._workers):
            self._forget(uid)
