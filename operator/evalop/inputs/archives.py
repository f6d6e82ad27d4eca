"""Unpacks zip and tar archives. Nothing is written outside the folder given, and no link leads out of it."""

import io
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, NamedTuple

from evalop.errors import CaseError
from evalop.inputs.encodings import ZIP_NAMES, encoding_of
from evalop.inputs.trees import AGENTS_FOLDERS, MAX_ENTRIES, is_litter, kept_link

MAX_UNPACKED_BYTES = 2 * 2**30
_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)
_UTF8_NAMES = 0x800
_MAX_TARGET_BYTES = 4096
_TAR_MAGIC_OFFSET = 257


class _Member(NamedTuple):
    name: str
    mode: int
    """With the file type bits."""
    size: int
    open: Callable[[], IO[bytes] | None]
    """Gives a link's target as its content."""


def _in_tar(content: IO[bytes]) -> Iterator[_Member]:
    with tarfile.open(fileobj=content, mode="r|*") as archive:
        for each in archive:
            if each.issym():
                yield _Member(each.name, stat.S_IFLNK, 0, partial(io.BytesIO, each.linkname.encode()))
                continue
            kind = stat.S_IFDIR if each.isdir() else stat.S_IFREG if each.isfile() else stat.S_IFIFO
            yield _Member(each.name, kind | each.mode & 0o777, each.size, partial(archive.extractfile, each))


def _in_zip(content: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(content) as archive:
        # macOS and Windows write names in their own encodings without saying so, and Windows writes backslashes.
        raw = {it: it.orig_filename.encode("cp437") for it in archive.infolist() if not it.flag_bits & _UTF8_NAMES}
        encoding = encoding_of(b"\n".join(raw.values()), ZIP_NAMES)
        for each in archive.infolist():
            name = raw[each].decode(encoding, errors="replace") if each in raw else each.filename
            name, mode = name.partition("\0")[0].replace("\\", "/"), each.external_attr >> 16
            kind = stat.S_IFDIR if name.endswith("/") else stat.S_IFMT(mode) or stat.S_IFREG
            yield _Member(name, kind | mode & 0o777, each.file_size, partial(archive.open, each))


def _refusal(name: object, origin: str) -> CaseError:
    return CaseError(
        f"{str(name)!r} in {origin} is not a plain file or folder inside it, nor a link within a workspace."
    )


def _make_links(links: Mapping[PurePosixPath, str], folder: Path, origin: str) -> None:
    """Last, so that nothing is written through one. Where one leads is known only once all are there."""
    for name in links:
        if not links.keys().isdisjoint(name.parents):
            raise _refusal(name, origin)
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)
    if stray := next(
        (name for name in links if kept_link(folder / name, folder) != PurePosixPath(links[name]).as_posix()), None
    ):
        for name in links:
            (folder / name).unlink()
        raise _refusal(stray, origin)


def _write(members: Iterable[_Member], folder: Path, origin: str) -> None:
    size, links = 0, dict[PurePosixPath, str]()
    for count, member in enumerate(members):
        name, is_folder = PurePosixPath(member.name), stat.S_ISDIR(member.mode)
        if (size := size + member.size) > MAX_UNPACKED_BYTES or count >= MAX_ENTRIES:
            raise CaseError(f"{origin}: holds over {MAX_UNPACKED_BYTES >> 30} GiB or {MAX_ENTRIES:,} files. Split it.")
        is_link = stat.S_ISLNK(member.mode) and not set(AGENTS_FOLDERS).isdisjoint(name.parts[:-1])
        if name.is_absolute() or ".." in name.parts or not (is_folder or is_link or stat.S_ISREG(member.mode)):
            raise _refusal(member.name, origin)
        if is_link and (content := member.open()):
            with content:
                links[name] = content.read(_MAX_TARGET_BYTES).decode()
            continue
        target = folder / name
        (target if is_folder else target.parent).mkdir(parents=True, exist_ok=True)
        if not is_folder and (content := member.open()):
            with content, target.open("wb") as file:
                shutil.copyfileobj(content, file)
            target.chmod(0o755 if member.mode & 0o100 else 0o644)
    _make_links(links, folder, origin)


def extract(content: IO[bytes], folder: Path, origin: str, advice: str = "Make it anew, with no password.") -> None:
    # An uncompressed tar starts with its first member's name, which may itself start with "PK".
    header = content.read(tarfile.BLOCKSIZE)
    is_zip = header.startswith(b"PK") and not header.startswith(b"ustar", _TAR_MAGIC_OFFSET)
    content.seek(0)
    try:
        _write(_in_zip(content) if is_zip else _in_tar(content), folder, origin)
    except _DAMAGE as error:
        raise CaseError(f"{origin} cannot be unpacked ({error}). {advice}") from error


def is_archive(path: PurePath) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def _only_entry(folder: Path) -> Path | None:
    entries = [each for each in folder.iterdir() if not is_litter(each.name)]
    return entries[0] if len(entries) == 1 else None


def unpacked(path: Path, scratch: Path) -> Path:
    """The path itself, unless it is an archive or holds nothing but one. A folder that wraps everything is entered."""
    archive = _only_entry(path) if path.is_dir() else path
    if not (archive and archive.is_file()):
        return path
    if not (suffix := max((each for each in _SUFFIXES if archive.name.lower().endswith(each)), key=len, default="")):
        return path
    (folder := scratch / (archive.name[: -len(suffix)].strip(".") or "cases")).mkdir(parents=True)
    with archive.open("rb") as content:
        extract(content, folder, archive.name)
    wrapper = _only_entry(folder)
    return wrapper if wrapper and wrapper.is_dir() else folder
