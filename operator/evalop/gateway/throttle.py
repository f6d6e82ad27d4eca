"""One endpoint's limits, shared fairly by the runs that use it."""

import asyncio
import contextlib
import math
from collections import Counter, deque
from collections.abc import AsyncIterator
from dataclasses import dataclass

from evalop.api.endpoint import Limits
from evalop.models.retries import LONGEST_PAUSE_SECONDS

_CAUTION_SECONDS = 30


@dataclass
class Turn:
    tokens: int
    """An estimate, which its holder replaces with what the call really used."""
    started_at: float = 0


class Throttle:
    """Calls are spaced out and never saved up, so neither an idle spell nor a restart is followed by a burst."""

    def __init__(self) -> None:
        self.limits = Limits()
        self.served = 0
        self._loop = asyncio.get_running_loop()
        self._queues: dict[str, deque[tuple[Turn, asyncio.Future[None]]]] = {}
        """By run, the one that was served longest ago first."""
        self._in_flight: Counter[str] = Counter()
        self._last_start = self._tokens_at = self._paused_at = self._paused_until = -math.inf
        self._tokens_owed = 0.0
        self._pause = 0.0
        self._window = 0
        """How many may be in flight just after the provider has pushed back."""
        self._timer: asyncio.TimerHandle | None = None

    @property
    def waiting(self) -> int:
        return sum(map(len, self._queues.values()))

    @property
    def in_flight(self) -> int:
        return self._in_flight.total()

    def set_limits(self, limits: Limits) -> None:
        if limits != self.limits:
            self._owe(0)
            self.limits = limits
            self._admit()

    @contextlib.asynccontextmanager
    async def turn(self, run: str, tokens: int) -> AsyncIterator[Turn]:
        turn, admitted = Turn(tokens), self._loop.create_future()
        self._queues.setdefault(run, deque()).append((turn, admitted))
        self._admit()
        try:
            await admitted
            yield turn
        finally:
            if admitted.done() and not admitted.cancelled():
                self._in_flight -= Counter([run])
                self._owe(turn.tokens - tokens)
                self._admit()

    def succeeded(self, turn: Turn) -> None:
        self.served += 1
        self._window += 1
        if turn.started_at > self._paused_at:
            self._pause = 0

    def back_off(self, turn: Turn, retry_after: float) -> None:
        """Holds every run's calls, and then lets one through, and one more for each that succeeds."""
        now = self._loop.time()
        # Calls that were already in flight tell nothing new.
        if turn.started_at > self._paused_at:
            self._pause, self._paused_at = min(max(self._pause * 2, 0.5), LONGEST_PAUSE_SECONDS), now
        self._paused_until, self._window = max(self._paused_until, now + (retry_after or self._pause)), 1

    def _owe(self, tokens: int) -> None:
        now, rate = self._loop.time(), self.limits.tokens_per_minute
        left = max(0.0, self._tokens_owed - (now - self._tokens_at) * rate / 60) if rate else 0
        self._tokens_owed, self._tokens_at = max(0.0, left + tokens) if rate else 0, now

    def _free_at(self) -> float:
        limits, cautious_until = self.limits, self._paused_until + _CAUTION_SECONDS
        return max(
            self._paused_until,
            cautious_until if self.in_flight >= self._window else -math.inf,
            self._last_start + 60 / (limits.requests_per_minute or math.inf),
            self._tokens_at + self._tokens_owed * 60 / (limits.tokens_per_minute or math.inf),
        )

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._queues and self.in_flight < (self.limits.concurrency or math.inf):
            # A timer may fire within the clock's resolution of its time.
            if (free_at := self._free_at()) > self._loop.time() + 1e-6:
                self._timer = self._loop.call_at(free_at, self._admit)
                return
            run = min(self._queues, key=self._in_flight.__getitem__)
            queue = self._queues.pop(run)
            turn, admitted = queue.popleft()
            if queue:
                self._queues[run] = queue
            if not admitted.cancelled():
                self._in_flight[run] += 1
                self._last_start = turn.started_at = self._loop.time()
                self._owe(turn.tokens)
                admitted.set_result(None)
