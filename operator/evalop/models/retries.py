"""How long one call goes on trying."""

import asyncio
import random

from evalop.models.failures import Fault, ModelFailure

_FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30
_FAILURES_BESIDE_SUCCESSES = 6


class Retries:
    def __init__(self, patience_seconds: float) -> None:
        self._patience_seconds = patience_seconds
        self._give_up_at: float | None = None
        self._pause = _FIRST_PAUSE_SECONDS / 2
        self._served: int | None = None
        self._lone_failures = 0

    def pause_after(self, failure: ModelFailure, served: int = 0) -> float | None:
        """None to give up. `served` counts the model's successes: what keeps failing among them is no outage."""
        now = asyncio.get_running_loop().time()
        self._give_up_at = now + self._patience_seconds if self._give_up_at is None else self._give_up_at
        self._lone_failures += failure.fault is Fault.OUTAGE and self._served not in (None, served)
        self._served, self._pause = served, min(self._pause * 2, LONGEST_PAUSE_SECONDS)
        is_hopeless = self._lone_failures >= _FAILURES_BESIDE_SUCCESSES or failure.retry_after > self._patience_seconds
        if not failure.fault.may_pass or is_hopeless or now >= self._give_up_at:
            return None
        return max(failure.retry_after, self._pause * random.uniform(0.5, 1))
