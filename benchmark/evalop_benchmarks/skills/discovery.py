"""Finds the skills at a path: a skill's folder, a tree of them, archives, or files of records."""

import bisect
import dataclasses
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from evalop.plugins import CaseError, load_each, read_json_documents
from evalop_benchmarks.skills.entries import (
    Entry,
    Unreadable,
    archive_entries,
    as_text,
    file_entry,
    folder_entries,
    is_archive,
)
from evalop_benchmarks.skills.packages import assemble
from evalop_benchmarks.skills.records import Labels, read_record
from evalop_screener.skill import Skill

_MAIN = PurePosixPath("SKILL.md")
_RECORD_ENDINGS = (".jsonl", ".json", ".ndjson")
_RECORD_KEY = re.compile(rb'"(skill_text|first_layer)"\s*:')


@dataclass(frozen=True)
class Found:
    id: str
    """Its place within what was searched, or a record's own id."""
    path: str
    """Where a user would look for it: a folder, `ARCHIVE!/FOLDER` or `FILE#ID`."""
    read: Callable[[], Skill]
    """Reads it on demand, so that a large collection is never in memory at once."""
    container: str | None = None
    """The archive or the file of records that holds it."""
    labels: Labels | None = None
    problem: CaseError | None = None
    """Why a file of records in a tree is invalid. That stops a benchmark run, but not `evalop screen`."""


def _is_main(entry: Entry) -> bool:
    return entry.path.name.lower() == "skill.md"


def _packages(entries: Sequence[Entry], top_name: str | None) -> Iterator[tuple[PurePosixPath, Callable[[], Skill]]]:
    """A skill has all that is below it, other skills too, since all of that is installed with it."""
    paths = [entry.path for entry in entries]
    files = {entry.path for entry in entries if entry.kind == "file"}
    mains = {entry.path.parent: entry for entry in reversed(entries) if _is_main(entry)}
    for folder, main in sorted(mains.items()):
        first = last = bisect.bisect_left(paths, folder)
        while last < len(paths) and paths[last].is_relative_to(folder):
            last += 1
        target = PurePosixPath(posixpath.normpath(folder / main.detail))
        if main.kind == "link" and last - first == 1 and target in files and target.name.lower() == "skill.md":
            continue

        def read(folder: PurePosixPath = folder, main: Entry = main, own: slice = slice(first, last)) -> Skill:
            inside = [dataclasses.replace(each, path=each.path.relative_to(folder)) for each in (main, *entries[own])]
            others = [each for each, entry in zip(inside[1:], entries[own], strict=True) if entry is not main]
            return assemble(inside[0], others, folder.name or top_name)

        yield folder, read


def _unread(entry: Entry, shown: str) -> Found:
    """What may be a skill and cannot be opened is reported, so that it never passes for one that was screened."""
    skill = assemble(dataclasses.replace(entry, path=_MAIN), [], entry.path.name).model_copy(update={"departures": []})
    return Found(str(entry.path), shown, lambda: skill)


def _in_archive(archive: Entry, shown: str) -> Iterator[Found]:
    entries = archive_entries(archive)
    folders = {entry.path.parent for entry in entries if _is_main(entry)}
    for folder, read in _packages(entries, None):
        place = f"!/{folder}" if folder.name else ""
        yield Found(f"{archive.path}{place}", f"{shown}{place}", read, container=shown)
    for entry in entries:
        escapes = ".." in entry.path.parts
        if (escapes and folders) or (is_archive(entry.path.name) and folders.isdisjoint(entry.path.parents)):
            why = "it would be unpacked outside its folder" if escapes else "it is an archive in an archive"
            stray = Entry(PurePosixPath(f"{archive.path}!/{entry.path}"), "unreadable", detail=why)
            yield dataclasses.replace(_unread(stray, f"{shown}!/{entry.path}"), container=shown)


def _in_records(file: Path, shown: str) -> list[Found]:
    def found(document: tuple[str, object]) -> Found:
        skill, labels = read_record(document[1], document[0])
        return Found(labels.skill_id, f"{shown}#{labels.skill_id}", lambda: skill, shown, labels)

    return load_each(read_json_documents(file, shown), found)


def _beside_skills(entry: Entry, top: Path, shown: str) -> list[Found]:
    file = top / entry.path
    if entry.kind == "link":
        # A link within the tree can be skipped, since its target is found anyway.
        leaves = (file / _MAIN).exists() and not file.resolve().is_relative_to(top.resolve())
        return [_unread(entry, shown)] if leaves else []
    if entry.kind != "file":
        return [_unread(entry, shown)] if file.is_dir() else []
    try:
        if is_archive(file.name):
            return list(_in_archive(entry, shown))
        has_records = file.suffix.lower() in _RECORD_ENDINGS and _RECORD_KEY.search(
            entry.read(2**22).replace(b"\0", b"")
        )
        return _in_records(file, shown) if has_records else []
    except (Unreadable, CaseError) as why:
        unread = _unread(Entry(entry.path, "unreadable", detail=str(why).partition("\n")[0]), shown)
        return [dataclasses.replace(unread, container=shown, problem=why if isinstance(why, CaseError) else None)]


def _in_folder(top: Path, shown: PurePosixPath) -> Iterator[Found]:
    entries, name = folder_entries(top), as_text(top.resolve().name)
    folders = {entry.path.parent for entry in entries if _is_main(entry)}
    for folder, read in _packages(entries, name):
        yield Found(str(folder) if folder.name else name, str(shown / folder), read)
    for entry in entries:
        if folders.isdisjoint(entry.path.parents):
            yield from _beside_skills(entry, top, str(shown / entry.path))


def _at(path: Path, shown: PurePosixPath) -> list[Found]:
    if path.is_dir():
        return list(_in_folder(path, shown))
    if not path.is_file():
        raise CaseError(f"{shown}: no such file or folder")
    entry = file_entry(path, PurePosixPath(shown.name))
    if _is_main(entry):
        return list(_in_folder(path.parent, shown.parent))[:1]
    if is_archive(path.name):
        return list(_in_archive(entry, str(shown)))
    if path.suffix.lower() in _RECORD_ENDINGS:
        return _in_records(path, str(shown))
    if path.suffix.lower() == ".md":
        return [Found(shown.name, str(shown), lambda: assemble(entry, [], None), container=str(shown))]
    raise CaseError(f"{shown}: give a skill's folder, a tree of skills, a zip or tar archive, or a JSONL file")


def find_skills(path: Path, shown_as: str | None = None) -> list[Found]:
    """Raises CaseError if there are none."""
    shown = PurePosixPath(as_text(path.as_posix() if shown_as is None else shown_as))
    try:
        found = _at(path, shown)
    except (Unreadable, OSError) as why:
        raise CaseError(f"{shown}: cannot be read: {why}") from why
    if not found:
        raise CaseError(f"{shown}: holds no skill, which is a folder with a SKILL.md")
    return found
