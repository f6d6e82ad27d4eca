"""The launcher that makes Kubernetes Jobs."""

import dataclasses
import json
import time
from dataclasses import dataclass
from http import HTTPStatus

from evalop.control.kubernetes import manifests, pods
from evalop.control.kubernetes.installation import Installation
from evalop.control.kubernetes.network import RunNetwork
from evalop.control.launcher import POD_REFUSED, Blocked, Launch, LiveLaunch, Obstacle, token_for
from evalop.control.metrics import JOBS_CREATED
from evalop.records.ids import AttemptId, RunId
from evalop.records.run import Plan, Snapshot
from evalop.service.kube import Json, KubeError, path
from evalop.state.endings import Cause, Exit

_RELIST_SECONDS = 30
_JOB_NAME_LABEL = "batch.kubernetes.io/job-name"


@dataclass
class _Seen:
    """The latest state of a Job or a Pod."""

    body: Json
    gone_at: float = 0

    @property
    def is_gone(self) -> bool:
        return self.gone_at > 0

    def mark_gone(self) -> None:
        self.gone_at = self.gone_at or time.time()

    def update(self, body: Json, is_gone: bool) -> None:
        # A list and a watch can overtake each other.
        if is_gone or int(body["metadata"]["resourceVersion"]) > int(self.body["metadata"]["resourceVersion"]):
            self.body = _trimmed(body)
        if is_gone:
            self.mark_gone()


def _trimmed(body: Json) -> Json:
    metadata = {name: value for name, value in body["metadata"].items() if name != "managedFields"}
    return {"metadata": metadata, "status": dict(body.get("status") or {})}


class JobLauncher:
    """Knows its Jobs from creating them, follows them by watch events, and corrects itself by a periodic list."""

    def __init__(self, run: RunId, installation: Installation, queue: str = "") -> None:
        self._run = run
        self._queue = queue or installation.settings.queue
        self._installation = installation
        self._kube = installation.kube
        self._jobs: dict[str, _Seen] = {}
        self._pods: dict[str, _Seen] = {}
        """By the name of their Job."""
        self._listed_at: float | None = None
        self._network = RunNetwork(run, installation)
        self._refusal: tuple[float, str] = (0.0, "")

    def notice_job(self, body: Json, is_gone: bool) -> None:
        if seen := self._jobs.get(body["metadata"]["name"]):
            seen.update(body, is_gone)

    def notice_pod(self, body: Json, is_gone: bool) -> None:
        job = body["metadata"]["labels"].get(_JOB_NAME_LABEL, "")
        seen = self._pods.setdefault(job, _Seen(_trimmed(body)))
        # Only a Job's first Pod is its attempt. Any later one finds the attempt claimed, and exits.
        if seen.body["metadata"]["uid"] == body["metadata"]["uid"]:
            seen.update(body, is_gone)

    async def _relist(self) -> None:
        selector, namespace = f"{manifests.RUN_UID_LABEL}={self._run.uid}", self._run.namespace
        pods_known_before = set(self._pods)
        listed_jobs = await self._kube.items(path("jobs", namespace), labelSelector=selector)
        listed_jobs = [
            job
            for job in listed_jobs
            if self._run.uid in (each["uid"] for each in job["metadata"].get("ownerReferences", []))
        ]
        listed_pods = await self._kube.items(path("pods", namespace), labelSelector=selector)
        for body in listed_jobs:
            self._jobs.setdefault(body["metadata"]["name"], _Seen(_trimmed(body))).update(body, False)
        for body in listed_pods:
            self.notice_pod(body, False)
        for name in self._jobs.keys() - {body["metadata"]["name"] for body in listed_jobs}:
            self._jobs[name].mark_gone()
        pod_uids = {body["metadata"]["uid"] for body in listed_pods}
        for name in pods_known_before:
            if self._pods[name].body["metadata"]["uid"] not in pod_uids:
                self._pods[name].mark_gone()
        self._pods = {name: seen for name, seen in self._pods.items() if name in self._jobs}
        self._listed_at = time.monotonic()

    async def observe(self) -> list[LiveLaunch]:
        if self._listed_at is None or time.monotonic() - self._listed_at > _RELIST_SECONDS:
            await self._relist()
        now = time.time()
        live = [await self._read(name, job, now) for name, job in self._jobs.items()]
        outdated = [launch.name for launch in live if await self._is_outdated(launch)]
        for name in outdated:
            await self.remove(name)
        return [
            dataclasses.replace(each, is_stopping=self._jobs[each.name].is_gone)
            for each in live
            if each.name not in outdated
        ]

    async def _is_outdated(self, launch: LiveLaunch) -> bool:
        """A Job whose Pod was refused for a network lock that is no longer used. It never ran, so it is made anew."""
        is_refused = launch.obstacle is not None and launch.obstacle.reason == POD_REFUSED
        locks = self._jobs[launch.name].body["metadata"]["annotations"].get(manifests.LOCK_ANNOTATION)
        return is_refused and locks == "True" and not await self._network.can_lock()

    async def _read(self, name: str, job: _Seen, now: float) -> LiveLaunch:
        metadata, pod = job.body["metadata"], self._pods.get(name)
        kind = metadata["labels"][manifests.KIND_LABEL]
        attempts = tuple(map(AttemptId.parse, json.loads(metadata["annotations"][manifests.ATTEMPTS_ANNOTATION])))
        if pod and (outside := pods.exit_of(pod.body, now, is_gone=pod.is_gone)):
            return LiveLaunch(name, kind, attempts, exit=outside)
        # The Pod's own account is the better one, so it gets time to arrive.
        ended = pods.condition(job.body, "Failed") or pods.condition(job.body, "Complete")
        # A Pod outlives its deleted Job by a moment, in which its runner ships the rest of the trace.
        is_gone = job.is_gone and not (pod and now - job.gone_at < pods.PATIENCE_SECONDS)
        if is_gone or (ended and pods.age(ended.get("lastTransitionTime"), now) > pods.PATIENCE_SECONDS):
            return LiveLaunch(name, kind, attempts, exit=Exit(Cause.DISRUPTED, "The Job or its Pod was deleted."))
        if pod:
            obstacle = pods.obstacle_of(pod.body, now)
            return LiveLaunch(
                name, kind, attempts, is_working=pods.is_working(pod.body) and not obstacle, obstacle=obstacle
            )
        if not ended and pods.age(metadata["creationTimestamp"], now) > pods.PATIENCE_SECONDS:
            if pods.condition(job.body, "Suspended"):
                message = f"The Job {name} waits for its queue to admit it."
                return LiveLaunch(name, kind, attempts, obstacle=Obstacle("Queued", message, is_queueing=True))
            return LiveLaunch(name, kind, attempts, obstacle=await self._why_no_pod(name, metadata["uid"]))
        return LiveLaunch(name, kind, attempts)

    async def _why_no_pod(self, name: str, uid: str) -> Obstacle:
        """A quota or Pod Security refuses the Pod and not the Job, and only an Event tells of it."""
        asked_at, refusal = self._refusal
        if time.monotonic() - asked_at > pods.PATIENCE_SECONDS:
            selector = f"involvedObject.uid={uid},reason=FailedCreate"
            events = await self._kube.items(path("events", self._run.namespace), fieldSelector=selector)
            refusal = events[-1]["message"] if events else ""
            self._refusal = time.monotonic(), refusal
        if not refusal:
            return Obstacle("WaitingForPod", f"The Job {name} has no Pod yet.", is_queueing=True)
        return Obstacle(POD_REFUSED, f"The cluster refuses the run's Pods: {refusal}", "exceeded quota" in refusal)

    async def start(self, launch: Launch, snapshot: Snapshot, plan: Plan | None) -> None:
        settings = self._installation.settings
        address, token = await self._installation.gateway.address(), token_for(launch, self._run, plan, settings.key)
        connection = manifests.JobConnection(
            snapshot.image, address, token, await self._network.can_lock(), self._queue
        )
        pod = plan.pod_for(launch.attempts[0], snapshot) if plan and launch.kind == "case" else None
        try:
            await self._network.ensure_policies(snapshot.spec)
            manifest = manifests.job(self._run, launch, pod, connection, settings, snapshot.spec.benchmark.source)
            created = await self._kube.request("POST", path("jobs", self._run.namespace), manifest)
        except KubeError as error:
            if error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY, HTTPStatus.BAD_REQUEST):
                raise Blocked("JobRefused", f"The cluster refuses the run's Jobs: {error}") from error
            # The Job may exist all the same.
            self._listed_at = None
            if error.reason != "AlreadyExists":
                raise
        else:
            self._jobs[created["metadata"]["name"]] = _Seen(_trimmed(created))
            JOBS_CREATED.labels(launch.kind).inc()

    async def stop(self, name: str) -> None:
        await self._kube.delete(path("jobs", self._run.namespace, name))
        self._jobs[name].mark_gone()

    async def remove(self, name: str) -> None:
        await self._kube.delete(path("jobs", self._run.namespace, name))
        self._jobs.pop(name, None)
        self._pods.pop(name, None)
