"""Searches with a pattern that a user wrote, in text that an agent wrote. Together they can take hours."""

import contextlib
import re
import signal
import threading
from collections.abc import Callable, Iterator

from evalop.errors import shorten

CPU_SECONDS = 2.0
_SIGNALS = {signal.ITIMER_VIRTUAL: signal.SIGVTALRM, signal.ITIMER_PROF: signal.SIGPROF}


class SlowPattern(Exception):
    def __init__(self, pattern: str) -> None:
        advice = "rewrite it without a repeat of a repeat"
        super().__init__(f"the pattern /{shorten(pattern, 200)}/ took over {CPU_SECONDS:g} s; {advice}")
        self.pattern = pattern


def checked_pattern(pattern: str) -> str:
    """Raises ValueError for a regular expression that cannot be what its author meant."""
    if not pattern:
        raise ValueError("is empty, and would match everything")
    if "\b" in pattern:
        raise ValueError(r"has a backspace, which is what \b means in double quotes; use single quotes, or write \\b")
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a Python regular expression: {error}") from error
    return pattern


@contextlib.contextmanager
def cpu_limit(seconds: float, error: Callable[[], Exception], timer: int = signal.ITIMER_VIRTUAL) -> Iterator[None]:
    """Limits that nest need different timers. Only a main thread can be interrupted, so another has no limit."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*_: object) -> None:
        raise error()

    previous = signal.signal(_SIGNALS[timer], expire)
    signal.setitimer(timer, seconds)
    try:
        yield
    finally:
        signal.setitimer(timer, 0)
        signal.signal(_SIGNALS[timer], previous)


def time_limit(pattern: str) -> contextlib.AbstractContextManager[None]:
    """Raises SlowPattern."""
    return cpu_limit(CPU_SECONDS, lambda: SlowPattern(pattern), signal.ITIMER_PROF)


def search(pattern: str, text: str, flags: int = 0) -> bool:
    """Raises SlowPattern."""
    with time_limit(pattern):
        return re.search(pattern, text, flags) is not None
