"""One endpoint's limits, shared fairly by the runs that use it."""

import asyncio
import contextlib
import math
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator
from dataclasses import dataclass

from evalop.api.endpoint import Limits
from evalop.models.retries import LONGEST_PAUSE_SECONDS

_CAUTION_SECONDS = 30


@dataclass
class Turn:
    model: str
    tokens: int
    """An estimate, which its holder replaces with what the call really used."""
    started_at: float = 0


@dataclass
class _Pushback:
    """What a provider has said of one model. It limits each model apart, so the others go on."""

    paused_at: float = -math.inf
    paused_until: float = -math.inf
    pause: float = 0
    window: int = 0
    """How many may be in flight just after it has pushed back."""
    in_flight: int = 0

    @property
    def free_at(self) -> float:
        return self.paused_until + (_CAUTION_SECONDS if self.in_flight >= self.window else 0)


class Throttle:
    """Calls are spaced out and never saved up, so neither an idle spell nor a restart is followed by a burst."""

    def __init__(self) -> None:
        self.limits = Limits()
        self.served: Counter[str] = Counter()
        """By model."""
        self._loop = asyncio.get_running_loop()
        self._queues: dict[tuple[str, str], deque[tuple[Turn, asyncio.Future[None]]]] = {}
        """By run and model, the one that was served longest ago first."""
        self._in_flight: Counter[str] = Counter()
        self._models: defaultdict[str, _Pushback] = defaultdict(_Pushback)
        self._last_start = self._tokens_at = -math.inf
        self._tokens_owed = 0.0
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
    async def turn(self, run: str, model: str, tokens: int) -> AsyncIterator[Turn]:
        turn, admitted = Turn(model, tokens), self._loop.create_future()
        self._queues.setdefault((run, model), deque()).append((turn, admitted))
        self._admit()
        try:
            await admitted
            yield turn
        finally:
            if admitted.done() and not admitted.cancelled():
                self._in_flight -= Counter([run])
                self._models[model].in_flight -= 1
                self._owe(turn.tokens - tokens)
                self._admit()

    def succeeded(self, turn: Turn) -> None:
        model = self._models[turn.model]
        self.served[turn.model] += 1
        model.window += 1
        if turn.started_at > model.paused_at:
            model.pause = 0

    def back_off(self, turn: Turn, retry_after: float) -> None:
        """Holds every run's calls of that model, and then lets one through, and one more for each that succeeds."""
        model, now = self._models[turn.model], self._loop.time()
        # Calls that were already in flight tell nothing new.
        if turn.started_at > model.paused_at:
            model.pause, model.paused_at = min(max(model.pause * 2, 0.5), LONGEST_PAUSE_SECONDS), now
        model.paused_until, model.window = max(model.paused_until, now + (retry_after or model.pause)), 1

    def _owe(self, tokens: int) -> None:
        now, rate = self._loop.time(), self.limits.tokens_per_minute
        left = max(0.0, self._tokens_owed - (now - self._tokens_at) * rate / 60) if rate else 0
        self._tokens_owed, self._tokens_at = max(0.0, left + tokens) if rate else 0, now

    def _free_at(self) -> float:
        return max(
            min(self._models[model].free_at for _, model in self._queues),
            self._last_start + 60 / (self.limits.requests_per_minute or math.inf),
            self._tokens_at + self._tokens_owed * 60 / (self.limits.tokens_per_minute or math.inf),
        )

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._queues and self.in_flight < (self.limits.concurrency or math.inf):
            # A timer may fire within the clock's resolution of its time.
            if (free_at := self._free_at()) > (now := self._loop.time() + 1e-6):
                self._timer = self._loop.call_at(free_at, self._admit)
                return
            ready = (key for key in self._queues if self._models[key[1]].free_at <= now)
            run, model = min(ready, key=lambda key: self._in_flight[key[0]])
            queue = self._queues.pop((run, model))
            turn, admitted = queue.popleft()
            if queue:
                self._queues[run, model] = queue
            if not admitted.cancelled():
                self._in_flight[run] += 1
                self._models[model].in_flight += 1
                self._last_start = turn.started_at = self._loop.time()
                self._owe(turn.tokens)
                admitted.set_result(None)
