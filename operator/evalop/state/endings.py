"""Decides how an attempt ended. Runners and launchers only report what they saw."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from evalop.access.protocol import POSTPONED_EXIT_CODE
from evalop.records.attempt import RunnerReport
from evalop.records.run import SANDBOX
from evalop.records.trace import Ending, EndReason
from evalop.state.retries import MAX_DISPLACEMENTS

KILLED_EXIT_CODE = 137
"""Nothing in a container can send its first process SIGKILL."""
_OWN_MEMORY = "The sandbox reached its memory limit."
# From inside a Pod, an eviction, a drain and an OOM kill all look like one of these.
_SYMPTOMS = (EndReason.SANDBOX_LOST, EndReason.INTERRUPTED, EndReason.SETUP_FAILED)


class Cause(Enum):
    """How a launch ended, as seen from outside it."""

    EXITED = auto()
    CRASHED = auto()
    POSTPONED = auto()
    DISRUPTED = auto()
    DISPLACED = auto()
    """By a drain, an autoscaler, a preemption or a node's shutdown, which says nothing of the next try."""
    DISK_LIMIT = auto()
    SANDBOX_MEMORY = auto()
    SANDBOX_KILLED = auto()
    """By SIGKILL, with no cause given."""
    SANDBOX_DIED = auto()


@dataclass(frozen=True)
class Exit:
    cause: Cause
    message: str = ""
    images: Mapping[str, str] = field(default_factory=dict)


_AGENTS_DOING = {
    Cause.DISK_LIMIT: EndReason.DISK_FULL,
    Cause.SANDBOX_MEMORY: EndReason.OUT_OF_MEMORY,
    Cause.SANDBOX_DIED: EndReason.SANDBOX_LOST,
}


@dataclass(frozen=True)
class Termination:
    """How one container or process ended."""

    exit_code: int
    is_out_of_memory: bool = False
    never_started: bool = False
    message: str = ""


@dataclass(frozen=True)
class Observation:
    """What a launcher saw of a launch that has ended. Each text is set only if that happened, and says how."""

    job: Termination | None = None
    """Of the runner, or of the prepare or judge program."""
    containers: Mapping[str, Termination] = field(default_factory=dict)
    """Of those of the trial's containers that have ended, by name."""
    over_disk: str | None = None
    displaced: str | None = None
    stopped: str | None = None
    lost: str | None = None
    """It was deleted, paused or cut off. That can follow an OOM kill, and so does not explain one."""
    images: Mapping[str, str] = field(default_factory=dict)


def _cause(seen: Observation) -> tuple[Cause, str]:
    job, sandbox = seen.job, seen.containers.get(SANDBOX)
    # These come first: an eviction leaves any exit code, 0 included.
    told = {Cause.DISK_LIMIT: seen.over_disk, Cause.DISPLACED: seen.displaced, Cause.DISRUPTED: seen.stopped}
    if found := next(((cause, message) for cause, message in told.items() if message), None):
        return found
    if sandbox and sandbox.is_out_of_memory:
        return Cause.SANDBOX_MEMORY, _OWN_MEMORY
    if seen.lost:
        return Cause.DISRUPTED, seen.lost
    if sandbox and sandbox.exit_code == KILLED_EXIT_CODE and not (job and job.is_out_of_memory):
        return Cause.SANDBOX_KILLED, "The sandbox was killed from outside."
    if name := next((name for name, end in seen.containers.items() if name != SANDBOX and end.never_started), None):
        return Cause.CRASHED, f"The {name} container did not start; its image needs /bin/sh and sleep."
    if job and job.exit_code:
        return Cause.POSTPONED if job.exit_code == POSTPONED_EXIT_CODE else Cause.CRASHED, job.message
    if sandbox and not job:
        unstarted = f"The sandbox did not start; its image needs /bin/sh and sleep. {sandbox.message}".strip()
        ended = f"The sandbox ended with exit code {sandbox.exit_code}."
        return Cause.SANDBOX_DIED, unstarted if sandbox.never_started else ended
    return Cause.EXITED, ""


def exit_of(seen: Observation) -> Exit:
    return Exit(*_cause(seen), seen.images)


def agents_ending(reason: EndReason, message: str, *, has_acted: bool) -> Ending:
    """Until its first tool call, the agent cannot be the cause."""
    return Ending(reason=reason if has_acted else EndReason.SETUP_FAILED, message=message)


def _whose_memory(outside: Exit, may_be_own: bool | None) -> Exit:
    """Runtimes give one reason whether the sandbox or its machine ran out, and some give none."""
    if may_be_own is None or outside.cause not in (Cause.SANDBOX_MEMORY, Cause.SANDBOX_KILLED):
        return outside
    if may_be_own:
        return Exit(Cause.SANDBOX_MEMORY, _OWN_MEMORY)
    return Exit(Cause.DISRUPTED, "The sandbox was killed from outside, perhaps since its machine ran out of memory.")


def _true_ending(reported: Ending | None, outside: Exit, has_acted: bool) -> Ending:
    if reported and reported.reason not in _SYMPTOMS:
        return reported
    failed_by_itself = reported and reported.reason is EndReason.SETUP_FAILED
    is_disrupted = outside.cause in (Cause.DISRUPTED, Cause.SANDBOX_KILLED) and not failed_by_itself
    if is_disrupted or outside.cause is Cause.DISPLACED:
        return Ending(reason=EndReason.INTERRUPTED, message=outside.message)
    # Every sandbox exits once its runner has, so a mere exit adds nothing to a report.
    if outside.cause in _AGENTS_DOING and not (reported and outside.cause is Cause.SANDBOX_DIED):
        return agents_ending(_AGENTS_DOING[outside.cause], outside.message, has_acted=has_acted)
    return reported or Ending(reason=EndReason.RUNNER_FAILED, message=outside.message or "The runner left no report.")


def ending_of(report: RunnerReport | None, outside: Exit, number: int, *, has_acted: bool, is_stopping: bool) -> Ending:
    """For the closing record of the attempt with that number. `is_stopping` is whether its run is."""
    outside = _whose_memory(outside, report.may_have_died_of_memory if report else None)
    ending = _true_ending(report.ending if report else None, outside, has_acted)
    if ending.reason is EndReason.INTERRUPTED and is_stopping:
        return Ending(reason=EndReason.STOPPED, message="Its run was stopped.")
    if ending.reason is EndReason.INTERRUPTED and outside.cause is Cause.DISPLACED and number <= MAX_DISPLACEMENTS:
        return Ending(reason=EndReason.STOPPED, message=outside.message)
    return ending
