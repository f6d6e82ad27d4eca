"""Finds how many calls of one model a server takes at once, from its refusals and its delay.

A window is how many calls may be in flight, and a level is how many are. A probe tries a larger window.
"""

import math
from dataclasses import dataclass

from evalop.models.retries import LONGEST_PAUSE_SECONDS

_FIRST_WINDOW = 2
_SUCCESSES_PER_PROBE = 200
FORGET_SECONDS = 600
_PAUSES_PER_PROBE = 20
"""A refused probe pauses every call for its Retry-After, which must stay a small share of the time."""
_FIRST_PROBE = 0.05
"""The share by which a probe raises the window. It doubles with each probe that is not refused."""
_MARGIN = 0.025
"""Calls on their way to and from the server hold no place there, so its limit looks a little higher than it is."""
_REGAINED = 0.8
"""The share of its size that the window returns to when the limit seems to have fallen."""
_REMEMBERED_CALLS, _MOST_BY_CHANCE = 100, 0.1
"""The span of the moving average of refusals, and the largest share of them that is put down to chance."""
_LONGEST_TEST_SECONDS = 2
"""The call after a refusal is a test. Others wait up to this long, to see if it is refused too."""
_CALM_SECONDS = 60
"""After this long with no refusal, the next one starts a new run of refusals."""

_FIRST_BATCH, _USUAL_BATCH = 12, 128
_IDLE_SLOWDOWN, _QUEUEING_SLOWDOWN, _SURE_SLOWDOWN = 1.5, 4, 16
"""Below the first, a halving is undone. Above the second, or the third while the load rises, the server queues."""
_STEADY = 0.9
"""The load is steady if a batch's mean level is over this share of the calls now in flight."""
_BATCHES_PER_PROBE = 15
"""After this many, a halving is undone or one that failed may be tried again, since the server may have changed."""
_KEPT_THROUGHPUT = 0.95
"""A halving stands only if it keeps this share of the throughput."""
_TOKENS_OF_OVERHEAD = 20
"""Stands for the time before a reply's first token."""


class RefusalWindow:
    """Grows one call at a time until the server refuses. It then stays just below, and seldom probes for more.

    A server also refuses by chance. So a limit is believed only if the next call at that level is refused too.
    """

    def __init__(self) -> None:
        self.size = _FIRST_WINDOW
        self.has_found_limit = False
        self.admitted_at = -math.inf
        self._goal = self._earlier = math.inf
        """What it grows toward, and what that was before the latest run of refusals."""
        self._expected = (math.inf, math.inf)
        """The levels at which one refusal is enough, since a limit is known to lie there."""
        self._grown, self._grown_at, self._probe = 0, -math.inf, _FIRST_PROBE
        self._owed = 0
        """Successes that must come before the next probe."""
        self._refused_at = self._quiet_until = -math.inf
        self._refused_level, self._in_a_row, self._refused_share = 0, 0, 0.0
        self._admitted = self._tests = math.inf
        """Calls since the last refusal: all, and those at its level."""
        self._test_seconds, self._is_down = 0.0, False

    def free_at(self, in_flight: int) -> float:
        if in_flight > self.size or (in_flight == self.size and self._is_down):
            return math.inf
        awaits_test = self._admitted == 1 or (self._tests == 1 and in_flight + 1 >= self._refused_level)
        earliest = self.admitted_at + self._test_seconds if awaits_test else -math.inf
        if in_flight < self.size:
            return earliest
        # Slowly at first, so that few calls are sent before a refusal can arrive.
        earliest = max(earliest, self._grown_at + 2 / (4 + self._grown))
        if self.size < self._goal:
            return earliest
        forgotten_at = max(self._refused_at, self._grown_at) + FORGET_SECONDS * bool(self._owed)
        return max(earliest, self._quiet_until, forgotten_at)

    def admit(self, in_flight: int, now: float) -> None:
        self._admitted, self._tests = self._admitted + 1, self._tests + (in_flight >= self._refused_level)
        self.admitted_at, self._refused_share = now, self._refused_share * (1 - 1 / _REMEMBERED_CALLS)
        if in_flight <= self.size:
            return
        if self.size >= self._goal:
            self._goal, self._probe, self._owed = self.size * (1 + self._probe), 2 * self._probe, 2 * self.size
            self._grown = 0
        self.size, self._grown, self._grown_at = in_flight, self._grown + 1, now

    def succeeded(self) -> None:
        self._owed, self._is_down = max(0, self._owed - 1), False

    def refused(self, others: int, started_at: float, retry_after: float, now: float) -> None:
        """`others` are still in flight, so the server has taken about that many."""
        taken = max(1, min(self.size, math.ceil(others * (1 - _MARGIN))))
        self._refused_share += 1 / _REMEMBERED_CALLS
        if started_at < self._refused_at:
            if self._in_a_row != 1 and self.size >= self._goal:
                self._goal = self.size = taken
            return
        # One that names a time to wait is less likely to be by chance.
        self._refused_share += bool(retry_after) / _REMEMBERED_CALLS
        is_repeated = self._admitted <= 1 or (self._tests == 1 and others + 1 >= self._refused_level)
        self._in_a_row = self._in_a_row + 1 if is_repeated else 1
        self._earlier = max(self.size, self._goal) if now - self._refused_at > _CALM_SECONDS else self._earlier
        self._test_seconds = min(0.05 + 1.5 * (now - started_at), _LONGEST_TEST_SECONDS)
        is_growing = self.size < self._goal or (self._grown > 0 and started_at <= self._grown_at)
        is_expected = self._expected[0] <= others <= self._expected[1]
        if others and is_growing and (self._in_a_row > 1 or is_expected):
            # A limit that is found for the first time may be chance after all, so it is soon tried again.
            self._settle(taken, max(_SUCCESSES_PER_PROBE, 4 * taken) if is_expected else 2 * taken)
            self._refused_share = 0
            self._in_a_row, self._quiet_until = 0, now + _PAUSES_PER_PROBE * min(retry_after, LONGEST_PAUSE_SECONDS)
        elif self._in_a_row > 2 or not others:
            self._fall(others, now)
        elif self._in_a_row > 1:
            # This level had served, so the window shrinks by only one, and soon probes again.
            self._settle(max(1, self.size - 1), taken)
        elif self._refused_share > _MOST_BY_CHANCE:
            # Too many for chance, and none in a row: the limit is on the rate, which a size fits only roughly.
            self._settle(max(1, int(taken * _REGAINED)), 30 + 4 * taken)
            self._refused_share /= 2
        self._refused_at, self._refused_level = now, min(others + 1, self.size + 1)
        self._admitted = self._tests = 0

    def _settle(self, size: int, successes: int) -> None:
        self._goal = self.size = size
        self._owed, self._expected = successes, (size - 1, 1 + size * (1 + 2 * _MARGIN))
        self._grown, self._probe, self.has_found_limit = 0, _FIRST_PROBE, True

    def _fall(self, others: int, now: float) -> None:
        """From below, a lower limit is found with one refusal. From above, it would take one for each step.

        A server that refuses a lone call is down, which says nothing of its limit.
        """
        self._goal = int(_REGAINED * self.size) if others else self._earlier
        self._is_down = not others or self._in_a_row > 3
        self.size = max(1, min(self.size, others) // 2)
        self._expected = (self.size, self._goal) if others else self._expected
        self._grown, self._grown_at, self._probe, self.has_found_limit = 0, now, 1 - _REGAINED, True
        self._owed = 0 if others > 1 else self._owed


@dataclass
class Batch:
    """Calls that were admitted in a row. To sample them as they return would favour the quick ones."""

    size: int
    revision: int
    """Counts the window's resizes. A batch that began before the latest one is ignored."""
    admitted: int = 0
    ended: int = 0
    levels: int = 0
    """The sum of the calls in flight as each was admitted."""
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
        """The latest batch's time per token, over that of the quickest batch at under half the load."""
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
