"""Turns signals and --timeout into Unfinished, in waiting code and in blocking code alike."""

import asyncio
import contextlib
import signal
from collections.abc import Coroutine, Iterator, Sequence
from typing import Any, TypeVar

from evalop.errors import Unfinished

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_TIME_IS_UP = "The time that --timeout allows is up."
T = TypeVar("T")


def _heeded(stops: Sequence[int]) -> list[int]:
    return [number for number in stops if signal.getsignal(number) is not signal.SIG_IGN]


class _Stop(KeyboardInterrupt):
    """Of this kind, so that no library takes it for a fault to retry."""


@contextlib.contextmanager
def stoppable(timeout: float | None) -> Iterator[None]:
    """Wherever the block is when the signal comes."""

    def stop(number: int, _frame: object) -> None:
        raise _Stop(_TIME_IS_UP if number == signal.SIGALRM else "Stopped.")

    before = {number: signal.signal(number, stop) for number in (*_heeded(STOPS), signal.SIGALRM)}
    signal.setitimer(signal.ITIMER_REAL, timeout or 0)
    try:
        yield
    except _Stop as stopped:
        raise Unfinished(str(stopped)) from None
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


def carry_out(work: Coroutine[Any, Any, T], timeout: float | None = None) -> T:
    """A local run is cancelled and not broken off, so that it can stop its containers."""
    note = "Finished trials are kept, and the same command goes on from here."

    async def watched() -> T:
        task = asyncio.create_task(work)
        # Ctrl-Z too, since agents' clocks would run on while their gateway stood still.
        for number in _heeded((*STOPS, signal.SIGTSTP)):
            asyncio.get_running_loop().add_signal_handler(number, stop, task, number)
        try:
            async with asyncio.timeout(timeout) as limit:
                return await task
        except TimeoutError:
            if not limit.expired():
                raise
            raise Unfinished(f"{_TIME_IS_UP} {note}") from None

    def stop(task: asyncio.Task[T], number: int) -> None:
        """A second signal ends this process at once, which loses nothing either."""
        asyncio.get_running_loop().remove_signal_handler(number)
        signal.signal(number, signal.SIG_DFL)
        task.cancel()

    try:
        return asyncio.run(watched())
    except asyncio.CancelledError:
        raise Unfinished(f"Stopped. {note}") from None
