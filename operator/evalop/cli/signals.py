"""Turns signals and --timeout into Unfinished."""

import contextlib
import signal
from collections.abc import Iterator, Sequence

from evalop.errors import Unfinished

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_TIME_IS_UP = "The time that --timeout allows is up."
_RESUMABLE = " Finished trials are kept, and the same command goes on from here."


def _heeded(stops: Sequence[int]) -> list[int]:
    return [number for number in stops if signal.getsignal(number) is not signal.SIG_IGN]


class _Stop(KeyboardInterrupt):
    """A KeyboardInterrupt, so that no library catches it as an error to retry."""


@contextlib.contextmanager
def stoppable(timeout: float | None, *, is_local: bool = False) -> Iterator[None]:
    """Interrupts the block on a signal, or after `timeout` seconds, and raises Unfinished."""
    # For a local run Ctrl-Z too, since agents' clocks would run on while their gateway stood still.
    stops, note = ((*STOPS, signal.SIGTSTP), _RESUMABLE) if is_local else (STOPS, "")

    def stop(number: int, _frame: object) -> None:
        raise _Stop(_TIME_IS_UP if number == signal.SIGALRM else "Stopped.")

    before = {number: signal.signal(number, stop) for number in (*_heeded(stops), signal.SIGALRM)}
    signal.setitimer(signal.ITIMER_REAL, timeout or 0)
    try:
        yield
    except _Stop as stopped:
        raise Unfinished(f"{stopped}{note}") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def unstoppable() -> Iterator[None]:
    """For a step that must not be left half done. A signal takes effect after it."""
    came: list[int] = []
    numbers = (*_heeded(STOPS), signal.SIGALRM)
    before = {number: signal.signal(number, lambda number, _: came.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if came:
        signal.raise_signal(came[0])
