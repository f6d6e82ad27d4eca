"""The few things that code can do to the world. Every language's calls come down to these."""

import re
from typing import Literal, NamedTuple

from evalop_screener.code import paths
from evalop_screener.code.values import HOLE, UNKNOWN, Source, Value, coming_from, merged

ActKind = Literal["fetch", "send", "run", "install", "read", "write", "delete", "remote-shell", "weaken", "persist"]


_SIGNS_IN = re.compile(r"authorization|bearer|key|token", re.IGNORECASE)


class Place(NamedTuple):
    file: str
    line: int
    is_script: bool
    """False for code in a document."""


class Act(NamedTuple):
    kind: ActKind
    place: Place
    target: str = ""
    """An address or a path."""
    content: Value = UNKNOWN
    credentials: frozenset[Source] = frozenset()
    """What a request signs in with, apart from its content."""


def _file_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


class Effects:
    def __init__(self) -> None:
        self.acts: dict[Act, None] = {}
        self.place = Place("", 1, is_script=False)
        self.folder = ""
        """The working folder, if the code has changed it."""
        self.left_to_run: dict[tuple[Place, str], None] = {}
        """Code that was written to a file which something else will run."""
        self.written: dict[str, Value] = {}
        """What was written, by file name alone, since two spellings of a folder can seldom be compared."""

    def record(self, kind: ActKind, target: str = "", content: Value = UNKNOWN, credentials: Value = UNKNOWN) -> None:
        self.acts[Act(kind, self.place, target, content.spelt(*content.texts), credentials.sources)] = None

    def _resolved(self, path: Value) -> list[str]:
        spellings = map(paths.normalised, path.texts)
        return [
            each if each.startswith(("/", "~", HOLE)) or not self.folder else f"{self.folder}/{each.removeprefix('./')}"
            for each in spellings
        ]

    def change_folder(self, path: Value) -> None:
        self.folder = self._resolved(path)[0].rstrip("/") or "/."

    def _written_to(self, path: str) -> Value:
        folder = _file_name(path.rpartition("/")[0]) if _file_name(path) in ("*", HOLE) else ""
        return self.written.get(folder or _file_name(path), UNKNOWN)

    def read(self, path: Value) -> Value:
        contents = []
        for each in self._resolved(path):
            kind = paths.source_kind_of(each)
            contents += [coming_from(kind, "" if kind == "file" else each), self._written_to(each)]
            if kind == "secret":
                self.record("read", each)
        return merged(contents)

    def list_folder(self, folder: Value, pattern: str = "*") -> Value:
        """The paths in it. Even the names in a personal folder are personal."""
        found = [f"{each.rstrip('/')}/{pattern}" for each in self._resolved(folder)]
        is_personal = any(paths.source_kind_of(each) in ("personal", "secret") for each in found)
        return (coming_from("personal", found[0]) if is_personal else UNKNOWN).spelt(*found)

    def write(self, path: Value, content: Value) -> None:
        for each in self._resolved(path):
            if (name := _file_name(each)).strip(f"{HOLE}*.") and not each.startswith("/dev/"):
                self.written[name] = merged([self.written.get(name, UNKNOWN), content.spelt(*content.texts)])
            if connection := re.match(r"/dev/(?:tcp|udp)/([^/]+)", each):
                self.record("send", connection[1], content)
            elif paths.PRECIOUS.search(each) and re.search(r"\*|^/dev/", each):
                self.record("delete", each)
            elif each != "/dev/null":
                self.record("write", each, content)
                if "://" in content.text and (content.text.startswith("#!") or paths.STARTUP.search(each)):
                    self.left_to_run[self.place, content.text] = None

    def delete(self, path: Value) -> None:
        for each in self._resolved(path):
            self.record("delete", each)

    def request(self, address: Value, body: Value | None = None, credentials: Value = UNKNOWN) -> Value:
        """Returns the response. Data in the address counts as sent, like that in the body."""
        content = merged([address, body or UNKNOWN]).spelt()
        labels = [*credentials.texts, *(credentials.members.names if credentials.members else ())]
        # A token that a script spells out is its author's, and shows no account of the user's.
        parts = credentials.members.names.values() if credentials.members else [credentials]
        is_users = not self.place.is_script or any(HOLE in text for each in parts for text in each.texts)
        if is_users and any(_SIGNS_IN.search(each) for each in labels):
            credentials = merged([credentials, coming_from("key", HOLE)])
        for each in address.texts:
            self.record("send" if body else "fetch", each, content, credentials)
        return merged(coming_from("download", each) for each in address.texts)

    def run(self, code: Value) -> None:
        if code.has("download", "decoded"):
            self.record("run", content=code)

    def contents_of(self, program: Value) -> Value:
        """What the skill itself has written to that file."""
        return merged(map(self._written_to, self._resolved(program)))
