"""Runs the library's coroutines on a thread of their own, since a notebook's thread already has an event loop."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Coroutine, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process, since a fork inherits no thread."""


def _loop() -> asyncio.AbstractEventLoop:
    if os.getpid() not in _loops and _loops.setdefault(os.getpid(), new := asyncio.new_event_loop()) is new:
        threading.Thread(target=new.run_forever, name="evalop", daemon=True).start()
    return _loops[os.getpid()]


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    result = asyncio.run_coroutine_threadsafe(work, _loop())
    try:
        return result.result()
    finally:
        # After Ctrl-C, the work must not go on unseen.
        result.cancel()


def iterate_sync(items: AsyncIterator[T]) -> Iterator[T]:
    async def one_more() -> list[T]:
        async for item in items:
            return [item]
        return []

    while found := run_sync(one_more()):
        yield found[0]
