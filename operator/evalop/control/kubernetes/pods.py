"""Reads what a Pod's status says of its launch."""

import re
from datetime import datetime

from evalop.control.kubernetes.manifests import CONTAINERS_ANNOTATION, TRUSTED_CONTAINERS
from evalop.control.launcher import Obstacle
from evalop.records.run import SANDBOX, SERVICES
from evalop.service.kube import Json
from evalop.state import endings
from evalop.state.endings import Exit, Observation, Termination

PATIENCE_SECONDS = 15
"""How long an ordinary delay lasts: a Pod to be made or placed, or one container to follow the other out."""
_LAST_REPORT_SECONDS = 1800
_SLOW_START_SECONDS = 45
_IMAGE_FAULTS = {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable"}
_DISPLACEMENTS = {
    *("EvictionByEvictionAPI", "PreemptionByScheduler", "DeletionByTaintManager", "DeletionByPodGC"),
    *("Terminated", "NodeShutdown", "Preempting"),
}
"""Not an eviction for a node's lack of memory or disk, which the trial itself may have brought about."""
_START_ERRORS = ("StartError", "ContainerCannotRun")
_ORDINARY_WAITS = {"ContainerCreating", "PodInitializing"}
_OWN_DISK_LIMIT = re.compile(r"local ephemeral storage limit|ephemeral local storage usage exceeds|EmptyDir volume")


def age(moment: str | None, now: float) -> float:
    return now - datetime.fromisoformat(moment).timestamp() if moment else 0


def condition(resource: Json, kind: str, status: str = "True") -> Json | None:
    conditions = resource.get("status", {}).get("conditions") or []
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, status)), None)


def _all_containers(pod: Json) -> list[Json]:
    return [*(pod["status"].get("initContainerStatuses") or []), *(pod["status"].get("containerStatuses") or [])]


def _own_containers(pod: Json) -> list[Json]:
    """A webhook may have added others."""
    listed = pod["metadata"].get("annotations", {}).get(CONTAINERS_ANNOTATION)
    # A Pod that an earlier version started lists none.
    names = {*TRUSTED_CONTAINERS.values(), *(listed.split(",") if listed else (SANDBOX, SERVICES))}
    return [each for each in _all_containers(pod) if each["name"] in names]


def _ends(pod: Json) -> tuple[Json | None, dict[str, Json]]:
    """The `terminated` state of the trusted container, and of each of the trial's that has one."""
    ends = {each["name"]: end for each in _own_containers(pod) if (end := each.get("state", {}).get("terminated"))}
    return next((ends.pop(name) for name in TRUSTED_CONTAINERS.values() if name in ends), None), ends


def _never_started(end: Json) -> bool:
    return end.get("reason") in _START_ERRORS or end["exitCode"] in (126, 127)


def _termination(end: Json, *, is_trusted: bool) -> Termination:
    message = end.get("message", "").strip()[-700:]
    if is_trusted:
        message = f"The container ended with {end.get('reason')} ({end['exitCode']}). {message}".strip()
    elif end.get("reason") not in _START_ERRORS:
        # Once it has started, its termination message is the agent's to write.
        message = ""
    return Termination(end["exitCode"], end.get("reason") == "OOMKilled", _never_started(end), message)


def _observation(pod: Json, is_gone: bool) -> Observation:
    status, (trusted, ends), containers = pod["status"], _ends(pod), _own_containers(pod)
    message = status.get("message", "").strip()
    is_anothers = any(f"Container {each['name']} " in message for each in containers if each["name"] != SANDBOX)
    is_over_disk = status.get("reason") == "Evicted" and _OWN_DISK_LIMIT.search(message) and not is_anothers
    told = condition(pod, "DisruptionTarget") or (status if status.get("reason") else {})
    stop = f"The Pod was stopped: {told.get('reason')}: {told.get('message', '')}".strip() if told else None
    return Observation(
        job=_termination(trusted, is_trusted=True) if trusted else None,
        containers={name: _termination(end, is_trusted=False) for name, end in ends.items()},
        over_disk=message if is_over_disk else None,
        displaced=stop if {told.get("reason"), status.get("reason")} & _DISPLACEMENTS else None,
        stopped=stop,
        lost="The Pod was deleted." if is_gone or pod["metadata"].get("deletionTimestamp") else None,
        images={each["name"]: each["imageID"] for each in containers if each.get("imageID")},
    )


def _wait_for_runner(sandbox: Json) -> float:
    """A runner whose sandbox never connected would wait for ever. Any other has a trace to ship, however late."""
    return PATIENCE_SECONDS if _never_started(sandbox) else _LAST_REPORT_SECONDS


def exit_of(pod: Json, now: float, *, is_gone: bool = False) -> Exit | None:
    trusted, ends = _ends(pod)
    sandbox = ends.pop(SANDBOX, None)
    has_ended = (
        is_gone
        or pod["status"].get("phase") in ("Succeeded", "Failed")
        or (trusted is not None and trusted["exitCode"] == 0)
        # A Pod with one dead container, or on a dead node, would otherwise stay for ever.
        or (trusted is not None and age(trusted.get("finishedAt"), now) > PATIENCE_SECONDS)
        or (sandbox is not None and age(sandbox.get("finishedAt"), now) > _wait_for_runner(sandbox))
        or any(map(_never_started, ends.values()))
        or age(pod["metadata"].get("deletionTimestamp"), now) > PATIENCE_SECONDS
    )
    return endings.exit_of(_observation(pod, is_gone)) if has_ended else None


def obstacle_of(pod: Json, now: float) -> Obstacle | None:
    name, waited = pod["metadata"]["name"], age(pod["metadata"]["creationTimestamp"], now)
    for container in _all_containers(pod):
        waiting = container.get("state", {}).get("waiting", {})
        if waiting.get("reason") in _IMAGE_FAULTS:
            return Obstacle(
                "ImageUnavailable", f"The image {container['image']} cannot be pulled: {waiting.get('message')}"
            )
        if waiting.get("reason") not in (None, *_ORDINARY_WAITS):
            return Obstacle("ContainerNotStarting", f"Pod {name}: {waiting['reason']}: {waiting.get('message')}")
    if (unplaced := condition(pod, "PodScheduled", "False")) and waited > PATIENCE_SECONDS:
        message = f"Pod {name} cannot be scheduled: {unplaced.get('message') or unplaced.get('reason')}"
        return Obstacle("Unschedulable", message, is_queueing=True)
    placed_at = (condition(pod, "PodScheduled") or {}).get("lastTransitionTime") or pod["metadata"]["creationTimestamp"]
    if pod["status"].get("phase") == "Pending" and age(placed_at, now) > _SLOW_START_SECONDS:
        message = f"Pod {name} has not started yet; it may be pulling an image. See kubectl describe pod {name}."
        return Obstacle("PodNotStarting", message, is_queueing=True)
    trusted, ends = _ends(pod)
    if SANDBOX in ends and not trusted and age(ends[SANDBOX].get("finishedAt"), now) > _SLOW_START_SECONDS:
        return Obstacle("RunnerNotReporting", f"The sandbox of Pod {name} has ended, and its runner has not.", True)
    return None


def is_working(pod: Json) -> bool:
    return bool(pod["status"].get("phase") == "Running")
