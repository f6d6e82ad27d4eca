"""Screens several skills at once. One skill's matrices are too small to keep several cores busy."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

_MOST_PROCESSES = 16
_FEWEST_ITEMS_EACH = 4
T = TypeVar("T")
U = TypeVar("U")
_inherited: list[Callable[[int], Any]] = []


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    threadpool_limits(1)


def _work_on(index: int) -> Any:
    return _inherited[-1](index)


def in_parallel(work: Callable[[T], U], items: Sequence[T]) -> Iterator[U]:
    """In order. The processes are forks, which share the weights. Neither PyTorch nor macOS survives a fork."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" and "torch" not in sys.modules else 1
    if (processes := min(cores, _MOST_PROCESSES, len(items) // _FEWEST_ITEMS_EACH)) < 2:
        yield from map(work, items)
        return
    _inherited.append(lambda index: work(items[index]))
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _prepare)
    try:
        yield from pool.map(_work_on, range(len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited.pop()
