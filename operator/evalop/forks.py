"""Spreads work over forks of this process, which share what it has loaded."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")
_inherited: list[Callable[[int], Any]] = []
"""A fork finds its work here, so neither the work nor the items need be picklable."""


def _work_on(index: int) -> Any:
    return _inherited[-1](index)


def map_in_forks(
    work: Callable[[T], U], items: Sequence[T], processes: int, prepare: Callable[[], None] | None = None
) -> Iterator[U]:
    """In order. With fewer than two processes, this one does the work. `prepare` runs first in each fork."""
    if (processes := min(processes, len(items))) < 2:
        yield from map(work, items)
        return
    # Only here, since every trial imports this module.
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    _inherited.append(lambda index: work(items[index]))
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), prepare)
    try:
        yield from pool.map(_work_on, range(len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited.pop()
