"""Reads CSV files, however a spreadsheet saved them."""

import contextlib
import csv
import io
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from evalop.errors import CaseError
from evalop.inputs.documents import read_text

_SEPARATORS = "\t;,|"
"""In order of preference, since the later ones are likelier to occur inside a heading."""
_MOST_TITLE_LINES = 20
_LONGEST_HEADER = 2000


def _column(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().strip("\ufeff").lower())


def _header(lines: list[str], required: Collection[str], origin: str) -> tuple[int, str]:
    """Its line's index, and the separator."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        with contextlib.suppress(csv.Error):
            dialect = sniffer.sniff(line[:_LONGEST_HEADER], _SEPARATORS)
            if set(required) <= set(map(_column, next(csv.reader([line], dialect)))):
                return index, dialect.delimiter
    raise CaseError(f"{origin}: no line near the top names the columns {', '.join(required)} and at least two in all")


def read_table(path: Path, origin: str, required: Collection[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row by its lower-case headings, with a name for its place. Titles, blank rows and repeated headings go."""
    lines = read_text(path, origin, is_free_text=True).rstrip("\x1a").split("\n")
    start, separator = _header(lines, required, origin)
    rows = csv.reader(io.StringIO("\n".join(lines[start:])), delimiter=separator, skipinitialspace=True)
    try:
        columns = list(map(_column, next(rows)))
        if repeated := [name for name in required if columns.count(name) != 1]:
            raise CaseError(f"{origin}: line {start + 1}: needs the column {repeated[0]} exactly once")
        for row in rows:
            place, cells = f"{origin}, line {start + rows.line_num}", [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise CaseError(f"{place}: has more cells than there are columns; quote any that holds {separator!r}")
            if any(cells) and list(map(_column, cells)) != columns:
                yield place, dict(zip(columns, cells + [""] * len(columns), strict=False))
    except csv.Error as error:
        raise CaseError(f"{origin}: line {start + rows.line_num}: not CSV: {error}") from error
