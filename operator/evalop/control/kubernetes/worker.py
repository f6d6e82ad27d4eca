"""One task for each run: it reconciles whenever it is woken, and is the only writer of the run's status."""

import asyncio
import contextlib
import functools
import logging
import time

from pydantic import ValidationError

from evalop.api.base import API_VERSION
from evalop.api.run import RunSpec
from evalop.api.status import RunStatus
from evalop.control.kubernetes.installation import Installation
from evalop.control.kubernetes.jobs import JobLauncher
from evalop.control.kubernetes.snapshots import take_snapshot
from evalop.control.launcher import Blocked, Obstacle, Rejected
from evalop.control.metrics import RECONCILE_ERRORS, RECONCILE_SECONDS
from evalop.control.reconciler import Reconciler
from evalop.control.status import describe
from evalop.errors import field_problems, shorten
from evalop.records.base import timestamp
from evalop.records.ids import RunId
from evalop.records.run import Rejection
from evalop.service.kube import JSON_PATCH, Json, KubeError, path
from evalop.store.base import StoreError
from evalop.store.runs import RunStore

_IDLE_SECONDS = 2.0
_DEBOUNCE_SECONDS = 0.05
_RETRY_SECONDS = 3.0
_PROGRESS_SECONDS = 2.0
"""Counts alone are written no more often than this, to spare etcd."""
log = logging.getLogger(__name__)


def _headlines(status: RunStatus | None) -> list[tuple[str, str, str]]:
    """The type, reason and message of each Event that the status deserves."""
    if status is None:
        return []
    holding = [each for each in status.conditions if each.status == "True"]
    events = [
        ("Warning" if each.type in ("Failed", "Stalled") else "Normal", each.reason, each.message) for each in holding
    ]
    if status.phase in ("Preparing", "Running", "Judging"):
        events.append(("Normal", status.phase, f"The run is {status.phase.lower()}."))
    return events


class RunWorker:
    def __init__(self, run: RunId, body: Json, installation: Installation) -> None:
        self.run = run
        self.launcher = JobLauncher(run, installation)
        self.status = RunStatus.model_validate(body["status"]) if body.get("status") else None
        self.busy_since: float | None = None
        self._body = body
        self._installation = installation
        self._store = RunStore(installation.store, run)
        self._woken = asyncio.Event()
        self._written_at = 0.0

    def notice(self, body: Json) -> None:
        if body["metadata"]["generation"] > self._body["metadata"]["generation"]:
            self._body = body
            self.wake()

    def wake(self) -> None:
        self._woken.set()

    async def work(self) -> None:
        reconciler = Reconciler(
            self._store, self.launcher, functools.partial(take_snapshot, self._installation, self.run)
        )
        while not (self.status and self.status.is_final):
            self._woken.clear()
            self.busy_since = time.monotonic()
            try:
                with RECONCILE_SECONDS.time():
                    pause = await self._round(reconciler)
            except KubeError as error:
                log.warning("%s: the status could not be written: %s", self.run, error)
                pause = _RETRY_SECONDS
            self.busy_since = None
            await asyncio.sleep(pause)
            if pause == _DEBOUNCE_SECONDS:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), _IDLE_SECONDS)

    async def _round(self, reconciler: Reconciler) -> float:
        """Returns how long to pause afterwards."""
        body, state = self._body, reconciler.state
        spec, blocked, has_acted = None, None, False
        try:
            spec = RunSpec.model_validate(body["spec"])
        except ValidationError as error:
            message = "; ".join(f"spec.{problem}" for problem in field_problems(error))
            state.failure, state.is_finished = Rejection(reason="InvalidSpec", message=message), True
        if spec and not state.is_finished:
            try:
                has_acted = await reconciler.reconcile(spec)
            except Rejected as error:
                state.failure, state.is_finished = error.rejection, True
            except Exception as error:
                blocked = self._as_obstacle(error)
                RECONCILE_ERRORS.labels(blocked.reason).inc()
        generation = body["metadata"]["generation"]
        obstacle = blocked or (self._installation.gateway.trouble_of(self.run) if state.live else None)
        await self._publish(describe(state, spec, obstacle, self.status, generation, self._store.url, time.time()))
        return _RETRY_SECONDS if blocked else 0 if has_acted else _DEBOUNCE_SECONDS

    def _as_obstacle(self, error: Exception) -> Obstacle:
        match error:
            case Blocked():
                return error.obstacle
            case StoreError():
                return Obstacle("StoreUnreachable", str(error))
            case KubeError():
                return Obstacle("KubernetesError", str(error))
        log.error("%s: the reconcile failed", self.run, exc_info=error)
        return Obstacle("OperatorError", f"{type(error).__name__}: {error}. The operator's log has more.")

    async def _publish(self, status: RunStatus) -> None:
        known = [(kind, reason) for kind, reason, _ in _headlines(self.status)]
        news = [event for event in _headlines(status) if event[:2] not in known]
        is_due = news or time.monotonic() - self._written_at >= _PROGRESS_SECONDS
        if status == self.status or not is_due:
            return
        patch = [
            # A later run may have taken this one's name.
            {"op": "test", "path": "/metadata/uid", "value": self.run.uid},
            {"op": "add", "path": "/status", "value": status.as_data()},
        ]
        resource = path("evaluationruns", self.run.namespace, self.run.name)
        await self._installation.kube.request("PATCH", f"{resource}/status", patch, content_type=JSON_PATCH)
        self.status, self._written_at = status, time.monotonic()
        for kind, reason, message in news:
            log.info("%s/%s: %s: %s", self.run.namespace, self.run.name, reason, message)
            await self._post_event(kind, reason, message)

    async def _post_event(self, kind: str, reason: str, message: str) -> None:
        run, now = self.run, timestamp(time.time())
        subject = {"apiVersion": API_VERSION, "kind": "EvaluationRun", "namespace": run.namespace, "name": run.name}
        event = {
            "metadata": {"generateName": f"{run.name[:40].rstrip('-.')}-"},
            "involvedObject": {**subject, "uid": run.uid},
            "type": kind,
            "reason": reason,
            "message": shorten(message, 1000),
            "source": {"component": "evalop"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        try:
            await self._installation.kube.request("POST", path("events", run.namespace), event)
        except KubeError as error:
            log.warning("%s: an Event could not be posted: %s", run, error)
