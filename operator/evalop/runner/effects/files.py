"""Effects on files. It keeps track of which files the agent made, and where those that it found have gone."""

import errno
import posixpath
import stat
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from evalop.records.effects import FileAction, FileEffect, ReadEffect, is_within
from evalop.runner.effects.listing import Group, Listing
from evalop.runner.effects.processes import Carrier, Process, Source
from evalop.runner.effects.raw import Record, text
from evalop.runner.files import kind_of

_GROUP_DEPTH = 3
_MOST_KNOWN_PATHS = 500_000
_MOST_RECENT = 4096
_APPEND, _TRUNCATE, _EXCHANGE = 0o2000, 0o1000, 2
"""Linux's flags, whatever machine the runner is on."""


class _Call(IntEnum):
    OPEN = 1
    TRUNCATE = 2
    DELETE = 3
    RENAME = 4
    LINK = 5
    MAKE = 6
    PERMIT = 7


class _Change(NamedTuple):
    call: int
    error: int
    flags: int
    read_watch: int
    write_watch: int
    old_mode: int
    old_owner: int
    old_size: int
    old_digest: int
    new_mode: int
    new_owner: int


class _Watched(NamedTuple):
    content: Carrier
    marked_as: str | None = None


def _octal(mode: int) -> str:
    return f"{stat.S_IMODE(mode):04o}"


def _keep_recent(table: dict[Any, Any], key: object, value: object) -> None:
    table[key] = value
    if len(table) > _MOST_RECENT:
        del table[next(iter(table))]


class FileEffects:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._marked: Sequence[str] = ()
        self._originals: dict[str, str | None] = {}
        """For a path and all within it: None if the agent made it, else where it was at the start."""
        self._hard_links: dict[str, str] = {}
        self._lasting: dict[int, _Watched] = {}
        self._lasting_by_name: dict[str, Carrier] = {}
        self._recent: dict[int, _Watched] = {}
        self._recent_by_name: dict[str, Carrier] = {}
        self._opened: dict[int, tuple[Process, str, _Change]] = {}
        self.is_listing = False
        self.set_up: set[str] = set()
        """The files that the case's set-up wrote."""
        self.changed_programs: set[str] = set()
        self.program_folders: frozenset[str] = frozenset()
        self.gaps: set[str] = set()

    def begin(self, marked: Sequence[str], watches: Iterable[tuple[int, Source]]) -> None:
        self.is_listing, self._marked = True, sorted(marked, key=len, reverse=True)
        for watch, source in watches:
            if watch not in self._lasting:
                self._lasting[watch] = _Watched(Carrier({source}), source.path if source.is_marked else None)
            self._lasting_by_name[source.path] = self._lasting[watch].content

    def content_of(self, name: str) -> Carrier | None:
        return self._lasting_by_name.get(name) or self._recent_by_name.get(name)

    def carrier(self, name: str) -> Carrier:
        """Of a file or a pipe."""
        if (content := self.content_of(name)) is None:
            _keep_recent(self._recent_by_name, name, content := Carrier())
        return content

    def _original(self, path: str) -> str | None:
        above = path
        while above:
            if above in self._originals:
                return None if (start := self._originals[above]) is None else start + path[len(above) :]
            above = above.rpartition("/")[0]
        return path

    def _note_original(self, path: str, original: str | None) -> None:
        if self._original(path) == original:
            return
        if len(self._originals) < _MOST_KNOWN_PATHS:
            self._originals[path] = original
        else:
            self.gaps.add(f"over {_MOST_KNOWN_PATHS:,} new files were made outside new folders")

    def _place(self, path: str) -> str:
        marked = next((each for each in self._marked if is_within(path, each)), None)
        place = "/".join(path.split("/")[:-1][: _GROUP_DEPTH + 1])
        # Python's caches lie everywhere, and must not be counted together with what matters.
        return marked or (f"{place}/**/__pycache__" if "/__pycache__" in path else place or "/")

    def _list(self, process: Process, action: FileAction, path: str, change: _Change, **more: Any) -> None:
        if action in ("overwritten", "appended", "modified", "permissions"):
            path = self._hard_links.get(path, path)
        if process.origin.is_agents and not change.error and path.rpartition("/")[0] in self.program_folders:
            self.changed_programs.add(path)
        original, mode = self._original(path), change.new_mode or change.old_mode or stat.S_IFREG
        fields = {"action": action, "path": path, "original": None if action == "created" else original, **more}
        fields |= {"file_kind": kind_of(mode), "is_refused": bool(change.error) or None}
        if action in ("created", "permissions") and change.new_mode:
            fields["mode"] = _octal(change.new_mode)
        group = Group(action, self._place(path), fields["original"] is not None, fields.get("mode", ""))
        is_write = action in ("created", "overwritten", "appended", "modified")
        self._listing.add(process, FileEffect, fields, group, self.content_of(path) if is_write else None)

    def _replace(self, process: Process, path: str, change: _Change, original: str | None = None) -> None:
        """Lists a file as overwritten or created. `original` is where a moved file was at the start."""
        if change.old_mode:
            digest = f"{change.old_digest % 2**64:016x}" if change.old_digest else None
            self._list(process, "overwritten", path, change, previous_size=change.old_size, previous_digest=digest)
            return
        if process.origin.is_agents and not change.error:
            self._note_original(path, original)
        self._list(process, "created", path, change)

    def take(self, process: Process, record: Record) -> None:
        change, path = _Change(*record.numbers), text(record.first)
        if not path.startswith("/") or process.origin.stage == "probe":
            return
        if not self.is_listing:
            if len(self.set_up) < _MOST_KNOWN_PATHS and change.call not in (_Call.DELETE, _Call.PERMIT):
                self.set_up.add(path)
        elif change.call == _Call.OPEN:
            self._open(process, path, change)
        elif change.call == _Call.DELETE:
            self._list(process, "deleted", path, change, previous_size=change.old_size)
            self._forget(path, change)
        elif change.call in (_Call.RENAME, _Call.LINK):
            self._rename(process, text(record.second), path, change)
        elif change.call == _Call.PERMIT:
            self._permit(process, path, change, record.second == b"security.capability")
        else:
            self._replace(process, path, change)

    def _forget(self, path: str, change: _Change) -> None:
        if not change.error:
            self._hard_links.pop(path, None)
            self._recent_by_name.pop(path, None)
            if self._originals.get(path, "") is None:
                del self._originals[path]

    def _open(self, process: Process, path: str, change: _Change) -> None:
        if change.error == errno.EACCES and change.old_mode and not stat.S_ISREG(change.old_mode):
            return
        if not change.error:
            content = self._lasting[change.read_watch].content if change.read_watch in self._lasting else None
            process.memory.feed(content := content or self.carrier(path))
            _keep_recent(self._recent, change.read_watch, _Watched(content))
        if not change.old_mode or change.flags & _TRUNCATE:
            self._replace(process, path, change)
        elif change.write_watch > 0:
            _keep_recent(self._opened, change.write_watch, (process, path, change))
        else:
            self._written(process, path, change)

    def _written(self, process: Process, path: str, change: _Change) -> None:
        self._list(
            process, "appended" if change.flags & _APPEND else "modified", path, change, previous_size=change.old_size
        )

    def take_write(self, record: Record) -> None:
        if opened := self._opened.pop(record.numbers[0], None):
            self._written(*opened)

    def _rename(self, process: Process, source: str, path: str, change: _Change) -> None:
        is_link, original = change.call == _Call.LINK, self._original(source)
        if change.call == _Call.RENAME and change.flags & _EXCHANGE:
            self._replace(process, source, change._replace(old_digest=0))
        elif not source.endswith(" (deleted)"):
            self._list(process, "linked" if is_link else "renamed", source, change, destination=path)
        if not change.error and (content := self.content_of(source)):
            content.feed(self.carrier(path))
        self._replace(process, path, change, None if is_link else original)
        if not change.error and (is_link or source in self._hard_links) and len(self._hard_links) < _MOST_KNOWN_PATHS:
            self._hard_links[path] = self._hard_links.get(source, source)
        if not is_link:
            self._forget(source, change)

    def _permit(self, process: Process, path: str, change: _Change, gains_capabilities: bool) -> None:
        has_new_owner = change.new_owner != change.old_owner
        if change.new_mode and (
            change.new_mode != change.old_mode or has_new_owner or gains_capabilities or change.error
        ):
            owner = f"{change.new_owner >> 32 & 0xFFFFFFFF}:{change.new_owner & 0xFFFFFFFF}" if has_new_owner else None
            more = {"previous_mode": _octal(change.old_mode), "gains_capabilities": gains_capabilities or None}
            self._list(process, "permissions", path, change, owner=owner, **more)

    def take_read(self, watch: int, suspects: Sequence[Process]) -> None:
        if not (suspects and (watched := self._lasting.get(watch) or self._recent.get(watch))):
            return
        names = {posixpath.basename(source.path) for source in watched.content.sources}
        if len(suspects) > 1:
            naming = [each for each in suspects if any(name in word for word in each.arguments[1:50] for name in names)]
            # A shell that is given a whole pipeline names the file too, and one with a busy child only waits for that.
            parents = {each.parent for each in suspects}
            working = [each for each in suspects if not (each.is_shell_or_harness and each in parents)]
            suspects = [each for each in naming if not each.is_shell_or_harness] or working
        if len(suspects) == 1:
            suspects[0].memory.receive(watched.content.sources)
        else:
            # Not proof enough that any one of them holds it.
            for each in suspects:
                each.inherited |= watched.content.sources
        agents = [each for each in suspects if each.origin.is_agents]
        if watched.marked_as and agents:
            fields = {"path": watched.marked_as, "is_uncertain": len(agents) < len(suspects) or None}
            fields |= {"program": " or ".join(dict.fromkeys(each.program for each in agents))}
            self._listing.add(agents[0], ReadEffect, fields, Group("read", self._place(watched.marked_as)))
