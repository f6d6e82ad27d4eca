"""Pauses calls to a failing model, probes it until it recovers, and reports which runs are waiting for it."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field

from evalop.access.reports import ModelFault
from evalop.models.failures import ModelFailure

_WORTH_TELLING_SECONDS = 15
_STALE_SECONDS = 60
_FORGET_RUN_SECONDS = 120
_PROBE_SECONDS = (5, 5, 10, 10, 20, 30)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Target:
    namespace: str
    endpoint: str
    access: str
    """A digest of how it is reached, so that a run with corrected settings is not held by one with the old."""
    model: str


@dataclass
class _Failing:
    since: float
    expires: float
    failure: ModelFailure


@dataclass
class _Stall:
    failure: ModelFailure
    is_confirmed: bool = False
    runs: dict[str, float] = field(default_factory=dict)
    """When each run that has met it was last known to be alive."""
    lifted: asyncio.Event = field(default_factory=asyncio.Event)
    watcher: asyncio.Task[None] | None = None
    """Never read. The event loop holds only a weak reference to a task."""


class CircuitBreaker:
    def __init__(self) -> None:
        self._now = asyncio.get_running_loop().time
        self._failing: dict[tuple[str, Target], _Failing] = {}
        self._stalls: dict[Target, _Stall] = {}

    def retrying(self, run: str, target: Target, failure: ModelFailure) -> None:
        known = self._failing.get((run, target))
        expires = self._now() + failure.retry_after + _STALE_SECONDS
        self._failing[run, target] = _Failing(known.since if known else self._now(), expires, failure)

    def succeeded(self, run: str, target: Target) -> None:
        self._failing.pop((run, target), None)

    def is_stalled(self, target: Target) -> bool:
        return target in self._stalls

    def stall(self, run: str, target: Target, failure: ModelFailure, probe: Callable[[], Awaitable[object]]) -> bool:
        """Holds all calls of a model until `probe` gets through. Returns whether this began the stall."""
        if target in self._stalls:
            return False
        stall = self._stalls[target] = _Stall(failure, bool(failure.retry_after), {run: self._now()})
        stall.watcher = asyncio.create_task(self._watch(target, stall, probe))
        return True

    async def outwait(self, run: str, target: Target, seconds: float) -> ModelFailure | None:
        """The cause, if the model is still stalled after that long and a probe has confirmed it."""
        if (stall := self._stalls.get(target)) is None:
            return None
        stall.runs[run] = self._now()
        try:
            await asyncio.wait_for(stall.lifted.wait(), seconds)
        except TimeoutError:
            return stall.failure if stall.is_confirmed else None
        return None

    async def _watch(self, target: Target, stall: _Stall, probe: Callable[[], Awaitable[object]]) -> None:
        try:
            pauses, pause = iter(_PROBE_SECONDS), 0.0
            while await self._sleep_while_needed(stall, max(pause, stall.failure.retry_after)):
                try:
                    await probe()
                    return
                except ModelFailure as failure:
                    if failure.fault.needs_a_person or failure.fault is stall.failure.fault:
                        stall.failure, stall.is_confirmed = failure, True
                    elif not (failure.fault.may_pass and stall.is_confirmed):
                        return
                pause = next(pauses, _PROBE_SECONDS[-1])
        except Exception:
            log.exception("The probe of %s failed", target)
        finally:
            del self._stalls[target]
            stall.lifted.set()

    async def _sleep_while_needed(self, stall: _Stall, seconds: float) -> bool:
        """Returns False, early, once every run that met the stall has gone."""
        until = self._now() + seconds
        while self._now() - max(stall.runs.values(), default=-math.inf) < _FORGET_RUN_SECONDS:
            if self._now() >= until:
                return True
            await asyncio.sleep(min(until - self._now(), _STALE_SECONDS) + 1e-6)
        return False

    def report(self, live_runs: Collection[str]) -> list[ModelFault]:
        now = self._now()
        self._failing = {key: failing for key, failing in self._failing.items() if failing.expires > now}
        found = []
        for target, stall in self._stalls.items():
            stall.runs |= {run: now for run in stall.runs if run in live_runs}
            found += [(run, target, stall.failure, True) for run in stall.runs if stall.is_confirmed]
        found += [
            (run, target, failing.failure, False)
            for (run, target), failing in self._failing.items()
            if now - failing.since > _WORTH_TELLING_SECONDS
        ]
        return [
            ModelFault(
                run=run, endpoint=to.endpoint, model=to.model, fault=why.fault, message=str(why), is_stall=is_stall
            )
            for run, to, why, is_stall in found
        ]
