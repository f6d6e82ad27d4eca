"""Starts a scene's members in the order of their dependencies, and waits until all are ready."""

import time
from collections.abc import Callable, Sequence

from evalop.runner.scene.member import Member
from evalop.runner.shim import Execution, Invocation

_POLL_SECONDS = 0.05
_RESTART_SECONDS = 0.5
_ONE_OFF_SECONDS = 600

Execute = Callable[[Member, Invocation, float | None], Execution | None]
"""Runs it for at most so long, or with no limit only starts it."""


def _may_start(member: Member, by_name: dict[str, Member]) -> bool:
    waits = ((by_name[name], condition) for name, condition in member.service.depends_on.items())
    return all(other.has_started if condition == "started" else other.is_ready for other, condition in waits)


def _start(member: Member, execute: Execute) -> None:
    member.note_start(execute(member, member.invocation(), None) if member.arguments else None)


def _follow(member: Member, execute: Execute, *, is_one_off: bool) -> None:
    member.look()
    if member.exit_code == 0 and (is_one_off or member.has_finished or not member.number):
        member.is_ready = True
    elif member.exit_code is not None and member.service.restarts:
        member.is_ready = False
        member.require_patience()
        time.sleep(_RESTART_SECONDS)
        _start(member, execute)
    elif member.exit_code is not None:
        raise member.failure(f"exited with {member.exit_code} before the agent began")
    elif not member.is_ready:
        member.require_patience(_ONE_OFF_SECONDS * is_one_off)
        if not is_one_off and (check := member.next_check()) and (done := execute(member, check, member.check_seconds)):
            member.note_check(done)


def start_all(members: Sequence[Member], execute: Execute) -> None:
    """Raises TrialEnded."""
    by_name = {each.service.name: each for each in members}
    one_offs = {name for it in members for name, condition in it.service.depends_on.items() if condition == "completed"}
    while True:
        for member in members:
            if not member.has_started and _may_start(member, by_name):
                _start(member, execute)
            if member.has_started:
                _follow(member, execute, is_one_off=member.service.name in one_offs)
        if all(each.is_ready for each in members):
            return
        time.sleep(_POLL_SECONDS)
