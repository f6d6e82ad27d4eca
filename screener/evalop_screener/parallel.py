"""Screens several skills at once. One skill's matrices are too small to keep several cores busy."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from threadpoolctl import threadpool_limits

from evalop.plugins import map_in_forks

_MOST_PROCESSES = 16
_FEWEST_ITEMS_EACH = 4
T = TypeVar("T")
U = TypeVar("U")


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    threadpool_limits(1)


def in_parallel(work: Callable[[T], U], items: Sequence[T]) -> Iterator[U]:
    """In order. The processes are forks, which share the weights. Neither PyTorch nor macOS survives a fork."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" and "torch" not in sys.modules else 1
    return map_in_forks(work, items, min(cores, _MOST_PROCESSES, len(items) // _FEWEST_ITEMS_EACH), _prepare)
