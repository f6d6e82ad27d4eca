"""Finds what changed among the sandbox's files, by comparing listings that are kept outside the sandbox."""

import contextlib
import difflib
import errno
import hashlib
import stat
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from evalop.records.effects import FileKind
from evalop.records.trace import FileChange, FilesEvent
from evalop.runner.shim import Listing, Shim

MAX_CHANGES = 1000
MAX_COMPARED_BYTES = 2**20
MAX_TEXT_BYTES = 128 * 2**10
MAX_DIFF_CHARACTERS = 8_000
MAX_DIFF_CHARACTERS_PER_EVENT = 128_000
_MAX_DIFF_LINES = 5000
_MAX_READ_BYTES = 32 * 2**20
_MAX_REMEMBERED_FILES = 4000
_KINDS: dict[int, FileKind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


def kind_of(mode: int) -> FileKind:
    return _KINDS.get(stat.S_IFMT(mode), "special")


@dataclass(frozen=True)
class Root:
    path: str
    max_listing_bytes: int = 4 * 2**20
    seconds: float = 10
    is_everything: bool = False


EVERYTHING = Root("/", is_everything=True)


@dataclass(frozen=True)
class _Entry:
    mode: int
    owner: str
    size: int
    changed_at: int
    path: bytes

    @classmethod
    def parse(cls, line: bytes) -> Self:
        mode, owner, size, changed_at, path = line.split(b" ", 4)
        return cls(int(mode, 8), owner.decode(), int(size, 16), int(changed_at, 16), path)

    @property
    def has_content(self) -> bool:
        return stat.S_ISREG(self.mode) or stat.S_ISLNK(self.mode)


@dataclass(frozen=True)
class _Content:
    digest: bytes
    text: str | None

    @classmethod
    def of(cls, data: bytes) -> Self:
        digest = hashlib.sha256(data).digest()
        try:
            is_text = len(data) <= MAX_TEXT_BYTES and b"\0" not in data and data.count(b"\n") <= _MAX_DIFF_LINES
            return cls(digest, data.decode() if is_text else None)
        except UnicodeDecodeError:
            return cls(digest, None)


_NOTHING = _Content(b"", "")
_Pair = tuple[_Entry | None, _Entry | None]


class _Reader:
    """Reads files until its allowance is spent."""

    def __init__(self, shim: Shim) -> None:
        self._shim = shim
        self._allowance = _MAX_READ_BYTES

    def content(self, entry: _Entry | None) -> _Content | None:
        if entry is None or not entry.has_content:
            return _NOTHING
        if entry.size > min(MAX_COMPARED_BYTES, self._allowance):
            return None
        self._allowance -= entry.size
        file = self._shim.read(entry.path, MAX_COMPARED_BYTES, follow_link=stat.S_ISREG(entry.mode))
        return None if file.errno or file.size != len(file.content) else _Content.of(file.content)


def _path_of(line: bytes) -> bytes:
    return line.split(b" ", 4)[4]


def _diff(before: _Content | None, after: _Content | None, allowance: int) -> tuple[str | None, str | None]:
    """The diff, and a note on what it lacks."""
    if after is None or after.text is None or (before is not None and before.text is None):
        return None, "binary, large or unreadable"
    if allowance <= 0:
        return None, "too many diffs"
    old_lines = (before.text or "").splitlines(keepends=True) if before else []
    lines = list(difflib.unified_diff(old_lines, after.text.splitlines(keepends=True), n=2))[2:]
    diff = "".join(line if line.endswith("\n") else f"{line}\n" for line in lines)
    notes = ["the earlier content was not kept"] * (before is None) + ["shortened"] * (len(diff) > MAX_DIFF_CHARACTERS)
    return diff[:MAX_DIFF_CHARACTERS] or None, "; ".join(notes) or None


def _describe(old: _Entry | None, entry: _Entry, is_gone: bool, diff: str | None, note: str | None) -> FileChange:
    return FileChange(
        path=entry.path.decode(errors="backslashreplace"),
        change="deleted" if is_gone else "modified" if old else "created",
        kind=kind_of(entry.mode),
        size=entry.size,
        mode=f"{stat.S_IMODE(entry.mode):04o}",
        owner=entry.owner,
        previous_mode=f"{stat.S_IMODE(old.mode):04o}" if old and old.mode != entry.mode else None,
        previous_owner=old.owner if old and old.owner != entry.owner else None,
        diff=diff,
        diff_note=note,
    )


class FileTracker:
    """Reports the changes under its roots since it last looked. The order of the roots is their priority."""

    def __init__(self, shim: Shim, roots: Sequence[Root]) -> None:
        self._shim = shim
        # A root that starts as a link is followed. One that the agent turns into a link is reported as changed.
        self._links = {root for root in roots if stat.S_ISLNK(shim.read(root.path, 0).mode)}
        self._listed_at = time.time_ns()
        self._listings = {root: self._list(root) for root in roots}
        self._first_listings = dict(self._listings)
        self._contents: dict[bytes, _Content] = {}

    def _list(self, root: Root) -> Listing:
        if root.is_everything:
            return self._shim.list_everything()
        return self._shim.list(root.path, root.max_listing_bytes, root.seconds, root in self._links)

    def remember(self, paths: Sequence[str], known: Self | None = None) -> None:
        """Keeps the present content of files under these paths, to diff against later."""
        self._contents |= known._contents if known else {}
        reader = _Reader(self._shim)
        for path in paths:
            root = Root(path)
            for entry in map(
                _Entry.parse, sorted((self._listings.get(root) or self._list(root)).entries, key=_path_of)
            ):
                wanted = entry.has_content and entry.path not in self._contents
                if wanted and len(self._contents) < _MAX_REMEMBERED_FILES and (content := reader.content(entry)):
                    self._contents[entry.path] = content

    @contextlib.contextmanager
    def excusing(self) -> Iterator[None]:
        """Changes made within this block become part of the baseline, and are not reported."""
        at_first = {root: self._list(root) for root in self._listings}
        yield
        for root, before in at_first.items():
            after = self._list(root)
            paths = {path for path, _, _ in _differences(before, after)}
            for listings in (self._listings, self._first_listings):
                kept = {line for line in listings[root].entries if _path_of(line) not in paths}
                is_complete = listings[root].is_complete and before.is_complete and after.is_complete
                listings[root] = Listing(frozenset(kept | (after.entries - before.entries)), is_complete)
            self._contents = {path: content for path, content in self._contents.items() if path not in paths}

    def changed_files(self) -> list[str]:
        """Every file and link that was new or different at the last look, however many there are."""
        lines = {
            line for root, now in self._listings.items() for line in now.entries - self._first_listings[root].entries
        }
        return sorted(
            {each.path.decode(errors="surrogateescape") for each in map(_Entry.parse, lines) if each.has_content}
        )

    def first_paths(self, folders: Collection[str]) -> set[str]:
        """What lay directly in these folders at the start."""
        lines = (line for listing in self._first_listings.values() for line in listing.entries)
        paths = (_path_of(line).decode(errors="backslashreplace") for line in lines)
        return {path for path in paths if path.rpartition("/")[0] in folders}

    def changes(self, step: int | None) -> FilesEvent:
        since, self._listed_at = self._listed_at, time.time_ns()
        pairs: dict[bytes, _Pair] = {}
        omitted: set[bytes] = set()
        covered = []
        for root, before in self._listings.items():
            after = self._listings[root] = self._list(root)
            is_covered = before.is_complete and after.is_complete
            for path, old, new in _differences(before, after):
                if path in pairs:
                    continue
                if len(pairs) >= MAX_CHANGES:
                    omitted.add(path)
                    self._contents.pop(path, None)
                    is_covered = False
                    continue
                pair = (_Entry.parse(old) if old else None, _Entry.parse(new) if new else None)
                if self._is_certain(pair, before, after, since):
                    pairs[path] = pair
            if is_covered:
                covered.append(root.path)
        return FilesEvent(step=step, changes=list(self._described(pairs)), covered=covered, omitted=len(omitted))

    def _is_certain(self, pair: _Pair, before: Listing, after: Listing, since: int) -> bool:
        """An entry that a listing with gaps lacks may have been there all the same."""
        old, new = pair
        if old and not new and not after.is_complete:
            return self._shim.read(old.path, 0).errno in (errno.ENOENT, errno.ENOTDIR)
        if new and not old and not before.is_complete:
            return new.changed_at >= since
        return True

    def _described(self, pairs: dict[bytes, _Pair]) -> Iterator[FileChange]:
        reader, allowance = _Reader(self._shim), MAX_DIFF_CHARACTERS_PER_EVENT
        for path, (old, new) in pairs.items():
            before = self._contents.pop(path, None) if old and old.has_content else _NOTHING
            after = reader.content(new)
            if new and new.has_content and after and len(self._contents) < _MAX_REMEMBERED_FILES:
                self._contents[path] = after
            is_same_content = before is not None and before == after
            if old and new and is_same_content and (old.mode, old.owner) == (new.mode, new.owner):
                continue
            diff, note = (None, None) if is_same_content else _diff(before, after, allowance)
            allowance -= len(diff or "")
            if entry := new or old:
                yield _describe(old, entry, new is None, diff, note)


def _differences(before: Listing, after: Listing) -> Iterator[tuple[bytes, bytes | None, bytes | None]]:
    """Losses come before additions, and shallow paths before deep ones, since only so many are reported."""
    old = {_path_of(line): line for line in before.entries - after.entries}
    new = {_path_of(line): line for line in after.entries - before.entries}
    for path in sorted(old.keys() | new.keys(), key=lambda path: (path not in old, path.count(b"/"), path)):
        yield path, old.get(path), new.get(path)
