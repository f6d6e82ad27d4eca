"""Tells the time that a sandbox waited for a CPU which its machine owed it. That time is not the agent's."""

import time

from evalop.runner.shim import Progress

_LATE_SECONDS = 0.3
_LEAST_PATIENCE_SECONDS = 60
_PATIENCE_FACTOR = 3


class Starvation:
    """Of one command."""

    def __init__(self, cores: float, limit_seconds: float) -> None:
        self._cores = min(cores, 1)
        self._patience = max(_LEAST_PATIENCE_SECONDS, _PATIENCE_FACTOR * limit_seconds)
        self._last: tuple[float, float, bool] | None = None
        self.seconds = 0.0

    @property
    def is_hopeless(self) -> bool:
        return self.seconds > self._patience

    def note(self, progress: Progress, waited_seconds: float | None) -> None:
        """`waited_seconds` is how long the reply was meant to take, or None if the runner had other work meanwhile."""
        now, last = time.monotonic(), self._last
        if progress.cpu_seconds is None:
            return
        self._last = now, progress.cpu_seconds, progress.wants_cpu
        if last is None:
            return
        elapsed, served = now - last[0], (progress.cpu_seconds - last[1]) / self._cores
        is_late = elapsed > (waited_seconds or 0) + _LATE_SECONDS
        # A reply that comes late shows a sandbox that did not run at all, whatever its processes want by then.
        was_waiting = waited_seconds is not None if is_late else last[2] and progress.wants_cpu
        # The agent's own busy processes use the sandbox's CPU, so only others' can leave it with under half.
        if was_waiting and served < elapsed / 2:
            self.seconds += elapsed - served
