"""How long work shows its progress, without knowing of a terminal."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Tracker(Protocol):
    def __call__(self, items: Sequence[T], title: str, /) -> Iterable[T]: ...
