"""One task for each run: it reconciles whenever it is woken, and is the only writer of the run's status."""

import asyncio
import contextlib
import functools
import logging
import math
import time

from pydantic import ValidationError

from evalop.api.base import API_VERSION
from evalop.api.run import RunSpec
from evalop.api.status import RunStatus
from evalop.api.units import seconds
from evalop.control.kubernetes.installation import Installation
from evalop.control.kubernetes.jobs import JobLauncher
from evalop.control.kubernetes.manifests import QUEUE_LABEL
from evalop.control.kubernetes.pods import age
from evalop.control.kubernetes.retention import FINALIZER, Retention, set_finalizer
from evalop.control.kubernetes.site import ClusterSite
from evalop.control.launcher import Blocked, Obstacle, Rejected
from evalop.control.metrics import RECONCILE_ERRORS, RECONCILE_SECONDS
from evalop.control.reconciler import Reconciler, RunState
from evalop.control.snapshots import take_snapshot
from evalop.control.status import describe
from evalop.errors import StoreError, field_problems, shorten
from evalop.records.base import timestamp
from evalop.records.ids import RunId
from evalop.records.run import Rejection
from evalop.service.kube import Json, KubeError, path, write_status
from evalop.store.runs import RunStore

_IDLE_SECONDS = 2.0
_DEBOUNCE_SECONDS = 0.05
_RETRY_SECONDS = 3.0
_SHORTEST_STATUS_SECONDS = 2.0
_LONGEST_STATUS_SECONDS = 10.0
log = logging.getLogger(__name__)


def _headlines(status: RunStatus | None) -> list[tuple[str, str, str]]:
    """The type, reason and message of each Event that the status deserves."""
    if status is None:
        return []
    holding = [each for each in status.conditions if each.status == "True"]
    events = [
        ("Warning" if each.type in ("Failed", "Stalled") else "Normal", each.reason, each.message) for each in holding
    ]
    failed = [each for each in status.conditions if (each.type, each.status) == ("GatesPassed", "False")]
    events += [("Warning", "GatesFailed", each.message) for each in failed]
    if status.phase in ("Preparing", "Running", "Judging"):
        events.append(("Normal", status.phase, f"The run is {status.phase.lower()}."))
    return events


def _milestones(status: RunStatus | None) -> object:
    """What a client may be waiting for."""
    return status and (status.phase, status.observed_generation, [(c.status, c.reason) for c in status.conditions])


def _is_overdue(body: Json, spec: RunSpec) -> bool:
    return spec.deadline is not None and age(body["metadata"]["creationTimestamp"], time.time()) > seconds(
        spec.deadline
    )


class RunWorker:
    def __init__(self, run: RunId, body: Json, installation: Installation) -> None:
        self.run = run
        self.launcher = JobLauncher(run, installation, body["metadata"].get("labels", {}).get(QUEUE_LABEL, ""))
        self.status = RunStatus.model_validate(body["status"]) if body.get("status") else None
        self.busy_since: float | None = None
        self._body = body
        self._installation = installation
        self._store = RunStore(installation.store, run)
        site = ClusterSite(installation, run)
        self._reconciler = Reconciler(self._store, self.launcher, functools.partial(take_snapshot, site, run))
        self._retention = Retention(run, installation.kube, self._store)
        self._has_finalizer = FINALIZER in body["metadata"].get("finalizers", [])
        self._woken = asyncio.Event()
        self._began_at = time.monotonic()
        self._written_at = -math.inf
        self._has_told_of_deletion = False

    @property
    def spec(self) -> Json:
        return dict(self._body["spec"])

    def notice(self, body: Json) -> None:
        """A change of the spec and a request to delete both raise the generation."""
        if body["metadata"]["generation"] > self._body["metadata"]["generation"]:
            self._body = body
            self.wake()

    def wake(self) -> None:
        self._woken.set()

    async def work(self) -> None:
        """Until it is cancelled. A run that has ended only waits for its time to live, or to be deleted."""
        while True:
            self._woken.clear()
            try:
                pause, idle = await self._turn()
            except (KubeError, StoreError) as error:
                log.warning("%s: %s", self.run, error)
                pause, idle = _RETRY_SECONDS, 0
            self.busy_since = None
            await asyncio.sleep(pause)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), idle)

    async def _turn(self) -> tuple[float, float | None]:
        """Returns how long to pause whatever happens, and then how long to wait for news."""
        body = self._body
        deletes_results = body["spec"].get("resultsPolicy") == "Delete"
        if body["metadata"].get("deletionTimestamp"):
            if self._has_finalizer:
                if deletes_results:
                    await self._delete_results()
                await set_finalizer(self._installation.kube, self.run, wanted=False)
                self._has_finalizer = False
            return 0, None
        if deletes_results != self._has_finalizer:
            await set_finalizer(self._installation.kube, self.run, wanted=deletes_results)
            self._has_finalizer = deletes_results
        if self.status and self.status.is_final:
            self._reconciler.state = RunState()
            return 0, await self._retention.expire(body, self.status.completion_time, time.time())
        self.busy_since = time.monotonic()
        with RECONCILE_SECONDS.time():
            return await self._round(self._reconciler)

    async def _delete_results(self) -> None:
        try:
            await self._retention.delete_results()
        except StoreError as error:
            if not self._has_told_of_deletion:
                advice = "The run stays until that is put right, or its resultsPolicy is Keep."
                await self._post_event("Warning", "ResultsNotDeleted", f"{error} {advice}")
            self._has_told_of_deletion = True
            raise

    async def _round(self, reconciler: Reconciler) -> tuple[float, float]:
        body, state, health = self._body, reconciler.state, self._installation.health
        spec, blocked, has_acted = None, None, False
        try:
            spec = RunSpec.model_validate(body["spec"])
            spec = spec.model_copy(
                update={"parallelism": min(spec.parallelism, self._installation.settings.max_parallelism)}
            )
        except ValidationError as error:
            message = "; ".join(f"spec.{problem}" for problem in field_problems(error))
            state.failure, state.is_finished = Rejection(reason="InvalidSpec", message=message), True
        if spec and not state.is_finished:
            try:
                has_acted = await reconciler.reconcile(
                    spec,
                    is_overdue=_is_overdue(body, spec),
                    is_in_outage=bool(health.outage),
                    models=health.models.of(self.run.uid),
                )
            except Rejected as error:
                state.failure, state.is_finished = error.rejection, True
            except Exception as error:
                obstacles = list(
                    map(self._as_obstacle, error.exceptions if isinstance(error, ExceptionGroup) else [error])
                )
                for each in obstacles:
                    RECONCILE_ERRORS.labels(each.reason).inc()
                blocked = Obstacle(obstacles[0].reason, " Also: ".join(each.message for each in obstacles))
        generation = body["metadata"]["generation"]
        obstacle = blocked or health.outage
        await self._publish(describe(state, spec, obstacle, self.status, generation, self._store.url, time.time()))
        return (_RETRY_SECONDS, 0) if blocked else (0, 0) if has_acted else (_DEBOUNCE_SECONDS, _IDLE_SECONDS)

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

    def _pause_before(self, status: RunStatus) -> float:
        """Counts alone are written less often as the run goes on, to spare etcd."""
        if _milestones(status) != _milestones(self.status):
            return _SHORTEST_STATUS_SECONDS
        return min(max((self._written_at - self._began_at) / 10, _SHORTEST_STATUS_SECONDS), _LONGEST_STATUS_SECONDS)

    async def _publish(self, status: RunStatus) -> None:
        known = [(kind, reason) for kind, reason, _ in _headlines(self.status)]
        news = [event for event in _headlines(status) if event[:2] not in known]
        is_due = news or time.monotonic() - self._written_at >= self._pause_before(status)
        if status == self.status or not is_due:
            return
        resource = path("evaluationruns", self.run.namespace, self.run.name)
        await write_status(self._installation.kube, resource, self.run.uid, status.as_data())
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
