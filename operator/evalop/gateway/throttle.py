"""One endpoint's limits, configured or discovered, shared fairly by the runs that use it."""

import asyncio
import contextlib
import math
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from evalop.api.endpoint import Limits
from evalop.gateway.capacity import FORGET_SECONDS, Batch, DelayWindow, RefusalWindow
from evalop.models.retries import LONGEST_PAUSE_SECONDS

_NOTICEABLE_SECONDS = 1
_NOTICEABLE_SLOWDOWN = 2.5
_REMEMBER_SECONDS = 30
_NO_LIMITS = Limits()


@dataclass
class Turn:
    model: str
    tokens: int
    """An estimate, which its holder replaces with what the call really used."""
    asked_at: float
    started_at: float = 0
    output_tokens: int | None = None
    batch: Batch | None = None


@dataclass
class _Model:
    """The limits discovered for one model. Providers limit each model separately."""

    paused_at: float = -math.inf
    paused_until: float = -math.inf
    pause: float = 0
    in_flight: int = 0
    refusals: RefusalWindow = field(default_factory=RefusalWindow)
    delay: DelayWindow = field(default_factory=DelayWindow)

    def free_at(self, limits: Limits) -> float:
        """A concurrency that was given is trusted, until the server shows a lower one."""
        if limits.concurrency and not self.refusals.has_found_limit:
            return self.paused_until
        if self.in_flight >= self.delay.size and not limits.concurrency:
            return math.inf
        return max(self.paused_until, self.refusals.free_at(self.in_flight))


class Throttle:
    """Calls are spaced out and never saved up, so neither an idle spell nor a restart is followed by a burst."""

    def __init__(self) -> None:
        self.limits = _NO_LIMITS
        self.served: Counter[str] = Counter()
        """By model."""
        self._loop = asyncio.get_running_loop()
        self._queues: dict[tuple[str, str], deque[tuple[Turn, asyncio.Future[None]]]] = {}
        """By run and model, the one that was served longest ago first."""
        self._in_flight: Counter[str] = Counter()
        self._models: defaultdict[str, _Model] = defaultdict(_Model)
        self._held_at: dict[tuple[str, str], float] = {}
        self._last_start = self._tokens_at = -math.inf
        self._tokens_owed = 0.0
        self._timer: asyncio.TimerHandle | None = None

    @property
    def waiting(self) -> int:
        return sum(map(len, self._queues.values()))

    @property
    def in_flight(self) -> int:
        return self._in_flight.total()

    def _is_held(self, turn: Turn, now: float) -> bool:
        """Whether the endpoint delays this call. A wait while the window first grows does not count."""
        model = self._models[turn.model]
        has_limit = model.refusals.has_found_limit or model.paused_until > turn.asked_at or self.limits != _NO_LIMITS
        has_waited = now - turn.asked_at > _NOTICEABLE_SECONDS and (has_limit or model.delay.size < math.inf)
        return has_waited or model.delay.slowdown > _NOTICEABLE_SLOWDOWN

    def held_back(self) -> list[tuple[str, str, int]]:
        """Each run and model whose calls have lately waited, here or at the server, with the calls in flight."""
        now = self._loop.time()
        self._held_at = {key: at for key, at in self._held_at.items() if now - at < _REMEMBER_SECONDS}
        waiting = (key for key, queue in self._queues.items() if self._is_held(queue[0][0], now))
        return [(run, model, self._models[model].in_flight) for run, model in sorted({*self._held_at, *waiting})]

    def set_limits(self, limits: Limits | None) -> None:
        if (limits := limits or _NO_LIMITS) != self.limits:
            self._owe(0)
            self.limits = limits
            self._admit()

    @contextlib.asynccontextmanager
    async def turn(self, run: str, model: str, tokens: int) -> AsyncIterator[Turn]:
        turn, admitted = Turn(model, tokens, self._loop.time()), self._loop.create_future()
        known = self._models[model]
        if not known.in_flight and turn.asked_at - known.refusals.admitted_at > FORGET_SECONDS:
            known.refusals, known.delay = RefusalWindow(), DelayWindow()
        self._queues.setdefault((run, model), deque()).append((turn, admitted))
        self._admit()
        try:
            await admitted
            yield turn
        finally:
            if turn.batch:
                served, seconds = self._models[model], self._loop.time() - turn.started_at
                served.delay.ended(turn.batch, seconds, turn.output_tokens, served.in_flight)
                self._in_flight[run] -= 1
                if not self._in_flight[run]:
                    del self._in_flight[run]
                served.in_flight -= 1
                self._owe(turn.tokens - tokens)
                self._admit()

    def succeeded(self, turn: Turn, output_tokens: int) -> None:
        model, turn.output_tokens = self._models[turn.model], output_tokens
        self.served[turn.model] += 1
        model.refusals.succeeded()
        if turn.started_at > model.paused_at:
            model.pause = 0

    def back_off(self, turn: Turn, retry_after: float) -> None:
        """Lets fewer calls of that model through. All pause if the server says so, or if it takes none."""
        model, now = self._models[turn.model], self._loop.time()
        model.refusals.refused(model.in_flight - 1, turn.started_at, retry_after, now)
        if model.in_flight > 1 and not retry_after:
            return
        # Calls that were already in flight tell nothing new.
        if turn.started_at > model.paused_at:
            model.pause, model.paused_at = min(max(model.pause * 2, 0.5), LONGEST_PAUSE_SECONDS), now
        model.paused_until = max(model.paused_until, now + (retry_after or model.pause))

    def _owe(self, tokens: int) -> None:
        now, rate = self._loop.time(), self.limits.tokens_per_minute
        left = max(0.0, self._tokens_owed - (now - self._tokens_at) * rate / 60) if rate else 0
        self._tokens_owed, self._tokens_at = max(0.0, left + tokens) if rate else 0, now

    def _free_at(self) -> float:
        return max(
            min(self._models[model].free_at(self.limits) for _, model in self._queues),
            self._last_start + 60 / (self.limits.requests_per_minute or math.inf),
            self._tokens_at + self._tokens_owed * 60 / (self.limits.tokens_per_minute or math.inf),
        )

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._queues and self.in_flight < (self.limits.concurrency or math.inf):
            # A timer may fire within the clock's resolution of its time.
            if (free_at := self._free_at()) > (now := self._loop.time() + 1e-6):
                self._timer = self._loop.call_at(free_at, self._admit) if free_at < math.inf else None
                return
            ready = (key for key in self._queues if self._models[key[1]].free_at(self.limits) <= now)
            run, model = min(ready, key=lambda key: self._in_flight[key[0]])
            queue = self._queues.pop((run, model))
            turn, admitted = queue.popleft()
            if queue:
                self._queues[run, model] = queue
            if not admitted.cancelled():
                self._start(run, turn)
                admitted.set_result(None)

    def _start(self, run: str, turn: Turn) -> None:
        model = self._models[turn.model]
        self._in_flight[run] += 1
        model.in_flight += 1
        self._last_start = turn.started_at = now = self._loop.time()
        model.refusals.admit(model.in_flight, now)
        turn.batch = model.delay.admit(model.in_flight)
        if self._is_held(turn, now):
            self._held_at[run, turn.model] = now
        self._owe(turn.tokens)
