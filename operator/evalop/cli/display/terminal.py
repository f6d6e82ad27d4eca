"""Output for people. Cases and traces are hostile text, and stay text here."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from evalop.errors import shorten

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
T = TypeVar("T")


def plain(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str, limit: int) -> str:
    return plain(shorten(" ".join(text.split()), limit))


def tell(message: str) -> None:
    print(plain(message), file=sys.stderr)


def progress_of(items: Iterable[T], total: int, title: str = "Judging") -> Iterable[T]:
    # With no thread of its own, since the work forks.
    console = Console(stderr=True)
    return track(
        items, title, total, auto_refresh=False, console=console, transient=True, disable=not console.is_terminal
    )


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(Text(plain(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(str(cell)).replace("\n", "\\n")) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)
