"""Walks a user's folder without leaving it."""

from collections.abc import Collection, Iterator
from pathlib import Path

from evalop.errors import CaseError

MAX_ENTRIES = 500_000
AGENTS_FOLDERS = ("workspace", "rootfs")
"""Below these, every file may be part of a task."""
_LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__", ".ipynb_checkpoints", "lost+found"}


def is_litter(name: str) -> bool:
    return name in _LITTER or name.startswith("._")


def walk(folder: Path, within: Path | None = None, *, verbatim: Collection[str] = ()) -> Iterator[Path]:
    """Every file and folder below `folder`, sorted, less what editors and archivers leave.

    A link counts as a copy of its target, which must be `within` the cases: otherwise someone else's suite could
    have a file of this machine uploaded. The `.git` of the suite itself is left out. Below a folder with a `verbatim`
    name, litter may be what a task is about, and is kept.
    """
    top = within or folder
    boundary = top.resolve()

    def below(parent: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
        for path in sorted(parent.iterdir()):
            if path == top / ".git" or (
                is_litter(path.name) and set(verbatim).isdisjoint(parent.relative_to(top).parts)
            ):
                continue
            _check(path, top, boundary, ancestors)
            yield path
            if path.is_dir():
                yield from below(path, ancestors | {path.resolve()})

    try:
        _check(folder, top, boundary, frozenset())
        for count, path in enumerate(below(folder, frozenset({folder.resolve()}))):
            if count >= MAX_ENTRIES:
                raise CaseError(f"{folder}: holds more than {MAX_ENTRIES:,} files and folders")
            yield path
    except OSError as error:
        raise CaseError(f"{error.filename}: cannot be read: {error.strerror}") from error


def _check(path: Path, top: Path, boundary: Path, ancestors: frozenset[Path]) -> None:
    name = str(path.relative_to(top))
    if name != name.encode(errors="replace").decode():
        raise CaseError(f"{name!a}: the name is not UTF-8; rename it")
    if not path.is_file() and not path.is_dir():
        raise CaseError(f"{name}: is a broken link or a special file; remove it")
    if path.is_symlink() and not path.resolve().is_relative_to(boundary):
        raise CaseError(f"{name}: is a link to something outside the cases; put a copy in its place")
    if path.is_symlink() and path.resolve() in ancestors:
        raise CaseError(f"{name}: is a link to a folder above itself; remove it")
