"""What the reconciler needs from whatever runs its work."""

import time
from dataclasses import dataclass
from typing import Protocol

from evalop.access.grants import Grant, JobKind
from evalop.records.base import short_digest
from evalop.records.ids import AttemptId, RunId
from evalop.records.run import Plan, Rejection, Snapshot
from evalop.state.endings import Exit

POD_REFUSED = "PodRefused"
_TOKEN_SECONDS = 7 * 24 * 3600
"""A Job may wait long in a queue. The gateway ends its token as soon as its work is over."""


class Blocked(Exception):
    """The run cannot go on for now. It says why in its status, and tries again by itself."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.obstacle = Obstacle(reason, message)


class Rejected(Exception):
    """The run can never work, and fails."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.rejection = Rejection(reason=reason, message=message)


@dataclass(frozen=True)
class Obstacle:
    reason: str
    message: str
    is_queueing: bool = False
    """A lack of room, which is no stall while other work of the run goes on."""


@dataclass(frozen=True)
class Launch:
    kind: JobKind
    attempts: tuple[AttemptId, ...] = ()
    earlier_failures: int = 0
    """Tells a retry of a prepare or judge launch from the one before."""

    def name_in(self, run: RunId) -> str:
        digest = short_digest([run.uid, self.kind, list(map(str, self.attempts)), self.earlier_failures], 14)
        return f"{run.name[:34].replace('.', '-').rstrip('-')}-{self.kind}-{digest}"


@dataclass(frozen=True)
class LiveLaunch:
    name: str
    kind: JobKind
    attempts: tuple[AttemptId, ...] = ()
    is_working: bool = False
    is_stopping: bool = False
    obstacle: Obstacle | None = None
    exit: Exit | None = None


def token_for(launch: Launch, run: RunId, plan: Plan | None, key: bytes) -> str:
    return Grant(
        kind=launch.kind,
        run=run,
        attempts=list(launch.attempts),
        judging_key=plan.judging_key if plan else "",
        expires=int(time.time()) + _TOKEN_SECONDS,
    ).sign(key, launch.name_in(run))


class Launcher(Protocol):
    """Serves one run."""

    async def observe(self) -> list[LiveLaunch]:
        """All that was started and not yet removed, by this process or an earlier one."""

    async def start(self, launch: Launch, snapshot: Snapshot, plan: Plan | None) -> None:
        """Starting the same launch twice starts it once."""

    async def stop(self, name: str) -> None:
        """Ends it early. It is still observed, and has an exit once it has stored what it can."""

    async def remove(self, name: str) -> None: ...
