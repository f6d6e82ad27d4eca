"""Walks a user's folder without leaving it."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from evalop.errors import CaseError

MAX_ENTRIES = 500_000
AGENTS_FOLDERS = ("workspace", "rootfs", "environment")
"""Below these, every file may be part of a task."""
_LITTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__", ".ipynb_checkpoints", "lost+found"}


def is_litter(name: str) -> bool:
    return name in _LITTER or name.startswith("._")


def kept_link(path: Path, top: Path) -> str | None:
    """Where a link leads, from its own folder, if it lies in a folder for the agent and stays there.

    The agent gets it as a link, since what is done through a copy would not reach the original.
    """
    if not (path.is_symlink() and path.exists()):
        return None
    parts = path.relative_to(top).parts[:-1]
    holders = (
        top.joinpath(*parts[: depth + 1]).resolve() for depth, name in enumerate(parts) if name in AGENTS_FOLDERS
    )
    holder = next((each for each in holders if path.resolve().is_relative_to(each)), None)
    if holder is None or not (parent := path.parent.resolve()).is_relative_to(holder):
        return None
    # As it was written, unless that goes by way of this machine's own folders.
    written = path.readlink()
    steps = (os.path.normpath(parent.joinpath(*written.parts[: count + 1])) for count in range(len(written.parts)))
    stays_inside = not written.is_absolute() and all(Path(each).is_relative_to(holder) for each in steps)
    return written.as_posix() if stays_inside else Path(os.path.relpath(path.resolve(), parent)).as_posix()


def walk(
    folder: Path, within: Path | None = None, *, verbatim: Collection[str] = (), keeps_links: bool = False
) -> Iterator[Path]:
    """Every file and folder below `folder`, sorted, less what editors and archivers leave.

    A link's target must be `within` the cases: otherwise someone else's suite could have a file of this machine
    uploaded. It counts as a copy of that target, but with `keeps_links` a `kept_link` is not entered. The `.git` of
    the suite itself is left out. Below a folder with a `verbatim` name, litter is kept, as a task may be about it.
    """
    top = within or folder
    boundary = top.resolve()

    def below(parent: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
        for path in sorted(parent.iterdir()):
            if path == top / ".git" or (
                is_litter(path.name) and set(verbatim).isdisjoint(parent.relative_to(top).parts)
            ):
                continue
            is_kept = keeps_links and kept_link(path, top) is not None
            _check(path, top, boundary, frozenset() if is_kept else ancestors)
            yield path
            if path.is_dir() and not is_kept:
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
