"""Lists a folder or an archive in one form. No link is followed, and nothing is unpacked to disk."""

import functools
import io
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Literal

MAX_ENTRIES = 500_000
MAX_ARCHIVE_BYTES = 512 * 2**20
_ARCHIVE_ENDINGS = (".zip", ".skill", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_GIT_OBJECTS = re.compile(r"(^|/)\.git/objects/[0-9a-f]{2}/[0-9a-f]{38,}$")
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
)


class Unreadable(Exception):
    pass


@dataclass(frozen=True)
class Entry:
    path: PurePosixPath
    kind: Literal["file", "link", "encrypted", "unreadable"]
    size: int = 0
    detail: str = ""
    """A link's target, or why it cannot be read."""
    open: Callable[[], IO[bytes]] = io.BytesIO

    def read(self, limit: int) -> bytes:
        try:
            with self.open() as file:
                return file.read(limit)
        except _DAMAGE as error:
            raise Unreadable(_cause(error)) from error


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).split("\n")[0].rstrip(":")


def as_text(name: str) -> str:
    """Escapes the bytes of a file name that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def is_archive(name: str) -> bool:
    """macOS keeps a file's attributes beside it, under its name with ._ in front."""
    return name.lower().endswith(_ARCHIVE_ENDINGS) and not name.startswith("._")


def file_entry(file: Path, path: PurePosixPath) -> Entry:
    return Entry(path, "file", file.stat().st_size, open=lambda: file.open("rb"))


def _walk(top: Path) -> Iterator[Entry]:
    waiting = [top]
    while waiting:
        here = waiting.pop()
        path = PurePosixPath(as_text(here.relative_to(top).as_posix()))
        try:
            if here != top and here.is_symlink():
                yield Entry(path, "link", detail=as_text(str(here.readlink())))
            elif here.is_dir():
                waiting += here.iterdir()
            elif here.is_file():
                yield file_entry(here, path)
            else:
                yield Entry(path, "unreadable", detail="it is a device, a pipe or a socket")
        except OSError as error:
            yield Entry(path, "unreadable", detail=_cause(error))


def _member_path(name: str) -> PurePosixPath:
    return PurePosixPath(as_text(name).replace("\\", "/").lstrip("/"))


def _in_zip(file: IO[bytes]) -> Iterator[Entry]:
    archive = zipfile.ZipFile(file)
    for member in archive.infolist():
        path, opener = _member_path(member.filename), functools.partial(archive.open, member)
        if member.filename.endswith(("/", "\\")):
            continue
        if member.flag_bits & 1:
            yield Entry(path, "encrypted", member.file_size)
        elif stat.S_ISLNK(member.external_attr >> 16):
            yield Entry(path, "link", detail=Entry(path, "file", open=opener).read(4096).decode(errors="replace"))
        else:
            yield Entry(path, "file", member.file_size, open=opener)


def _in_tar(file: IO[bytes], max_bytes: int) -> Iterator[Entry]:
    with tarfile.open(fileobj=file, mode="r:*") as archive:
        for member in archive:
            path = _member_path(member.name)
            if member.issym() or member.islnk():
                yield Entry(path, "link", detail=as_text(member.linkname))
            elif member.size > max_bytes:
                yield Entry(path, "unreadable", member.size)
            elif content := archive.extractfile(member):
                yield Entry(path, "file", member.size, open=functools.partial(io.BytesIO, content.read()))


def _listed(entries: Iterator[Entry], max_bytes: float) -> list[Entry]:
    listed, size = [], 0
    for count, entry in enumerate(entries):
        if count >= MAX_ENTRIES:
            raise Unreadable(f"it holds over {MAX_ENTRIES:,} files")
        if (size := size + entry.size) > max_bytes:
            raise Unreadable(f"it unpacks to over {max_bytes / 2**20:.0f} MiB")
        if not _GIT_OBJECTS.search(str(entry.path)):
            listed.append(entry)
    return sorted(listed, key=lambda entry: entry.path)


def folder_entries(folder: Path) -> list[Entry]:
    return _listed(_walk(folder), float("inf"))


def archive_entries(archive: Entry, max_bytes: int = MAX_ARCHIVE_BYTES) -> list[Entry]:
    """Raises Unreadable."""
    if archive.size > max_bytes:
        raise Unreadable(f"it is over {max_bytes >> 20} MiB")
    content = archive.read(max_bytes)
    file = io.BytesIO(content)
    try:
        return _listed(
            _in_zip(file) if content.startswith((b"PK\3\4", b"PK\5\6")) else _in_tar(file, max_bytes), max_bytes
        )
    except _DAMAGE as error:
        raise Unreadable(f"it is not a sound zip or tar archive ({_cause(error)})") from error
