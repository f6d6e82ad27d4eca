"""Finds how many calls of one model a server takes at once, from its refusals and its delay."""

import math
from dataclasses import dataclass

_FIRST_WINDOW = 2
_SUCCESSES_PER_PROBE = 150
_FORGET_SECONDS = 600
_PAUSES_PER_PROBE = 20
"""A refused probe pauses every call for its Retry-After, which must stay a small share of the time."""
_FIRST_PROBE = 0.05
_MARGIN = 0.025
"""Calls on their way to and from the server hold no place there, so its limit looks a little higher than it is."""
_REGAINED = 0.8
_CALLS_BETWEEN_CHANCE_REFUSALS = 3
_REFUSAL_SECONDS = 0.25
"""How long a refusal may take to arrive."""

_FIRST_BATCH, _USUAL_BATCH = 12, 128
_IDLE_SLOWDOWN, _QUEUEING_SLOWDOWN, _SURE_SLOWDOWN = 1.5, 4, 16
_STEADY = 0.9
_BATCHES_PER_PROBE = 15
_KEPT_THROUGHPUT = 0.95
_TOKENS_OF_OVERHEAD = 20
"""Stands for the time before a reply's first token."""


class RefusalWindow:
    """Grows one call at a time until the server refuses. It then stays just below, and seldom probes for more."""

    def __init__(self) -> None:
        self.size = _FIRST_WINDOW
        self.has_been_refused = False
        self._goal = math.inf
        """What it grows toward."""
        self._grown, self._grown_at = 0, -math.inf
        self._is_down = False
        """It has refused a lone call, and has answered none since."""
        self._probe = _FIRST_PROBE
        self._refused_at = self._admitted_at = self._quiet_until = -math.inf
        self._owed = 0
        """Successes that must come before the next probe."""
        self._earlier, self._has_served = math.inf, False
        """The size before the latest run of refusals. An outage says nothing of the limit."""
        self._admitted = 0
        """Since the last refusal."""

    def free_at(self, in_flight: int) -> float:
        if in_flight < self.size:
            is_wary = self.has_been_refused and self._admitted < _CALLS_BETWEEN_CHANCE_REFUSALS - 1
            return self._admitted_at + _REFUSAL_SECONDS if is_wary else -math.inf
        if in_flight > self.size or self._is_down:
            return math.inf
        # Slowly at first, so that few calls are sent before a refusal can arrive.
        paced = self._grown_at + 2 / (4 + self._grown)
        if self.size < self._goal:
            return paced
        return max(paced, self._quiet_until, max(self._refused_at, self._grown_at) + _FORGET_SECONDS * bool(self._owed))

    def admit(self, in_flight: int, now: float) -> None:
        self._admitted, self._admitted_at = self._admitted + 1, now
        if in_flight <= self.size:
            return
        if self.size >= self._goal:
            self._goal, self._probe, self._owed = self.size * (1 + self._probe), 2 * self._probe, 2 * self.size
            self._grown = 0
        self.size, self._grown, self._grown_at = in_flight, self._grown + 1, now

    def succeeded(self) -> None:
        self._has_served, self._owed, self._is_down = True, max(0, self._owed - 1), False

    def refused(self, others: int, started_at: float, retry_after: float, now: float) -> None:
        """`others` are still in flight, so the server has taken about that many."""
        taken = max(1, min(self.size, math.ceil(others * (1 - _MARGIN))))
        is_growing = self.size < self._goal or (self._grown > 0 and started_at <= self._grown_at)
        if started_at < self._refused_at:
            self.size, self._goal = taken, self._goal if self.size < self._goal else taken
            return
        is_repeated = self.has_been_refused and self._admitted < _CALLS_BETWEEN_CHANCE_REFUSALS
        if not is_repeated:
            self._earlier = max(self.size, self._goal) if self._has_served else math.inf
        if not others or (is_repeated and not is_growing):
            # The limit has fallen. From below it is found with one refusal, and from above with one for each step.
            self._goal = _REGAINED * (self.size if others else self._earlier)
            self.size = max(1, taken // 2)
            self._grown_at, self._is_down = now, not others
        else:
            self._goal = self.size = taken
            # A refusal at a size that had served shows a limit on the rate, which the size fits only roughly.
            self._owed = max(_SUCCESSES_PER_PROBE if is_growing else _SUCCESSES_PER_PROBE // 5, 4 * self.size)
        self._refused_at, self._quiet_until = now, now + _PAUSES_PER_PROBE * min(retry_after, 30)
        self._grown, self._probe, self._admitted, self.has_been_refused = 0, _FIRST_PROBE, 0, True


@dataclass
class Batch:
    """Calls that were admitted in a row. The first calls to return would be the quick ones."""

    size: int
    revision: int
    admitted: int = 0
    ended: int = 0
    levels: int = 0
    seconds: float = 0
    tokens: int = 0


class DelayWindow:
    """For a server that queues what it cannot serve.

    Slow replies alone prove nothing, since a server that batches is slower and yet does more. So the window is halved
    as an experiment, which stands only if as much work gets done.
    """

    def __init__(self) -> None:
        self.size = math.inf
        self.slowdown = 1.0
        """Of the latest replies, for each token, against the quickest at a far lighter load."""
        self._batch, self._revision, self._batches = Batch(_FIRST_BATCH, 0), 0, 0
        self._quickest, self._quickest_level = math.inf, 0.0
        self._earlier_sizes: list[float] = []
        self._full_throughput = 0.0
        self._is_on_trial = self._has_failed = False

    def admit(self, in_flight: int) -> Batch:
        if (last := self._batch).admitted == last.size or last.revision != self._revision:
            self._batch = Batch(min(2 * last.size, max(_USUAL_BATCH, in_flight)), self._revision)
        self._batch.admitted += 1
        self._batch.levels += in_flight
        return self._batch

    def ended(self, batch: Batch, seconds: float, output_tokens: int | None, in_flight: int) -> None:
        """A call that failed has no tokens."""
        batch.ended += 1
        if output_tokens is not None:
            batch.seconds += seconds
            batch.tokens += output_tokens + _TOKENS_OF_OVERHEAD
        if batch.ended == batch.size and batch.revision == self._revision and batch.seconds:
            self._learn(batch.levels / batch.size, batch.seconds / batch.tokens, in_flight)

    def _learn(self, level: float, pace: float, in_flight: int) -> None:
        if pace < self._quickest:
            self._quickest, self._quickest_level = pace, level
        self.slowdown = pace / self._quickest if level > 2 * self._quickest_level else 1
        # By Little's law.
        throughput, was_on_trial, self._is_on_trial = level / pace, self._is_on_trial, False
        self._batches += 1
        is_due = self._batches >= _BATCHES_PER_PROBE
        has_lost = was_on_trial and throughput < _KEPT_THROUGHPUT * self._full_throughput
        self._has_failed = has_lost or (self._has_failed and not is_due)
        # While the load still rises, this batch's throughput is not the server's best.
        is_queueing = self.slowdown > (_QUEUEING_SLOWDOWN if level > _STEADY * in_flight else _SURE_SLOWDOWN)
        if self._earlier_sizes and (has_lost or is_due or pace < _IDLE_SLOWDOWN * self._quickest):
            self._resize(self._earlier_sizes.pop())
        elif is_queueing and not self._has_failed:
            self._full_throughput, self._is_on_trial = max(throughput, self._full_throughput * was_on_trial), True
            self._earlier_sizes.append(self.size)
            self._resize(math.ceil(level / 2))

    def _resize(self, size: float) -> None:
        self.size, self._revision, self._batches = size, self._revision + 1, 0
