"""Searches with a pattern that a user wrote, in text that an agent wrote. Together they can take hours."""

import contextlib
import re
import signal
import threading
from collections.abc import Iterator

from evalop.errors import shorten

CPU_SECONDS = 2.0


class SlowPattern(Exception):
    def __init__(self, pattern: str) -> None:
        advice = "rewrite it without a repeat of a repeat"
        super().__init__(f"the pattern /{shorten(pattern, 200)}/ took over {CPU_SECONDS:g} s; {advice}")
        self.pattern = pattern


@contextlib.contextmanager
def time_limit(pattern: str) -> Iterator[None]:
    """Raises SlowPattern. Only a main thread can be interrupted, so another has no limit."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*_: object) -> None:
        raise SlowPattern(pattern)

    previous = signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def search(pattern: str, text: str, flags: int = 0) -> bool:
    """Raises SlowPattern."""
    with time_limit(pattern):
        return re.search(pattern, text, flags) is not None
