"""Reads what a Pod's status says of its launch."""

import re
from datetime import datetime

from evalop.access.protocol import POSTPONED_EXIT_CODE
from evalop.control.kubernetes.manifests import COMPANION, SANDBOX, TRUSTED_CONTAINERS
from evalop.control.launcher import KILLED_EXIT_CODE, Cause, Exit, Obstacle
from evalop.service.kube import Json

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
_ORDINARY_WAITS = {"ContainerCreating", "PodInitializing"}
_OWN_DISK_LIMIT = re.compile(r"local ephemeral storage limit|ephemeral local storage usage exceeds|EmptyDir volume")


def age(moment: str | None, now: float) -> float:
    return now - datetime.fromisoformat(moment).timestamp() if moment else 0


def condition(resource: Json, kind: str, status: str = "True") -> Json | None:
    conditions = resource.get("status", {}).get("conditions") or []
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, status)), None)


def _containers(pod: Json) -> list[Json]:
    """Ours alone: a webhook may have added others."""
    return [each for each in _all_containers(pod) if each["name"] in (*TRUSTED_CONTAINERS.values(), SANDBOX, COMPANION)]


def _all_containers(pod: Json) -> list[Json]:
    return [*(pod["status"].get("initContainerStatuses") or []), *(pod["status"].get("containerStatuses") or [])]


def _ends(pod: Json) -> tuple[Json | None, Json | None]:
    """How the trusted container and the sandbox terminated, if they have."""
    ends = {
        each["name"] == SANDBOX: each.get("state", {}).get("terminated")
        for each in _containers(pod)
        if each["name"] != COMPANION
    }
    return ends.get(False), ends.get(True)


def _companion_start_failure(pod: Json) -> Json | None:
    ends = (each.get("state", {}).get("terminated") for each in _containers(pod) if each["name"] == COMPANION)
    return next((end for end in ends if end and _never_connected(end)), None)


def _never_connected(end: Json) -> bool:
    return end.get("reason") in ("StartError", "ContainerCannotRun") or end["exitCode"] in (126, 127)


def _cause(pod: Json, is_gone: bool) -> tuple[Cause, str]:
    status, (trusted, sandbox) = pod["status"], _ends(pod)
    # The Pod's own reason comes first: an eviction leaves any exit code, 0 included.
    is_companions = f"Container {COMPANION} " in status.get("message", "")
    if status.get("reason") == "Evicted" and _OWN_DISK_LIMIT.search(status.get("message", "")) and not is_companions:
        return Cause.DISK_LIMIT, status["message"].strip()
    if told := condition(pod, "DisruptionTarget") or (status if status.get("reason") else None):
        is_displaced = told.get("reason") in _DISPLACEMENTS or status.get("reason") in _DISPLACEMENTS
        cause = Cause.DISPLACED if is_displaced else Cause.DISRUPTED
        return cause, f"The Pod was stopped: {told.get('reason')}: {told.get('message', '')}".strip()
    if sandbox and sandbox.get("reason") == "OOMKilled":
        return Cause.SANDBOX_MEMORY, "The sandbox reached its memory limit."
    if is_gone or pod["metadata"].get("deletionTimestamp"):
        return Cause.DISRUPTED, "The Pod was deleted."
    if sandbox and sandbox["exitCode"] == KILLED_EXIT_CODE and not (trusted and trusted.get("reason") == "OOMKilled"):
        return Cause.SANDBOX_KILLED, "The sandbox was killed from outside."
    if _companion_start_failure(pod):
        return Cause.CRASHED, "The services' container did not start; its image needs /bin/sh and sleep."
    if trusted and trusted["exitCode"]:
        detail = trusted.get("message", "").strip()[-700:]
        return (
            Cause.POSTPONED if trusted["exitCode"] == POSTPONED_EXIT_CODE else Cause.CRASHED,
            f"The container ended with {trusted.get('reason')} ({trusted['exitCode']}). {detail}".strip(),
        )
    if sandbox and not trusted:
        if sandbox.get("reason") == "StartError":
            return (
                Cause.SANDBOX_DIED,
                f"The sandbox did not start; its image needs /bin/sh. {sandbox.get('message', '')}",
            )
        # Its termination message is the agent's to write, so it is not repeated.
        return Cause.SANDBOX_DIED, f"The sandbox ended with exit code {sandbox['exitCode']}."
    return Cause.EXITED, ""


def _wait_for_runner(sandbox: Json) -> float:
    """A runner whose sandbox never connected would wait for ever. Any other has a trace to ship, however late."""
    return PATIENCE_SECONDS if _never_connected(sandbox) else _LAST_REPORT_SECONDS


def exit_of(pod: Json, now: float, *, is_gone: bool = False) -> Exit | None:
    trusted, sandbox = _ends(pod)
    has_ended = (
        is_gone
        or pod["status"].get("phase") in ("Succeeded", "Failed")
        or (trusted is not None and trusted["exitCode"] == 0)
        # A Pod with one dead container, or on a dead node, would otherwise stay for ever.
        or (trusted is not None and age(trusted.get("finishedAt"), now) > PATIENCE_SECONDS)
        or (sandbox is not None and age(sandbox.get("finishedAt"), now) > _wait_for_runner(sandbox))
        or _companion_start_failure(pod) is not None
        or age(pod["metadata"].get("deletionTimestamp"), now) > PATIENCE_SECONDS
    )
    if not has_ended:
        return None
    images = {each["name"]: each["imageID"] for each in _containers(pod) if each.get("imageID")}
    return Exit(*_cause(pod, is_gone), images)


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
    trusted, sandbox = _ends(pod)
    if sandbox and not trusted and age(sandbox.get("finishedAt"), now) > _SLOW_START_SECONDS:
        return Obstacle("RunnerNotReporting", f"The sandbox of Pod {name} has ended, and its runner has not.", True)
    return None


def is_working(pod: Json) -> bool:
    return bool(pod["status"].get("phase") == "Running")
