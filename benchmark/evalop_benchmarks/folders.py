"""A folder of files that a case puts in its sandbox."""

import base64
from pathlib import Path
from typing import Annotated

from pydantic import Field

from evalop.plugins import CaseError, Files, Model, kept_link, walk

MAX_BYTES = 32 * 2**20
MAX_FILES = 5000
FILE_NAME = r"^[^\x00/]{0,63}(/[^\x00/]{0,63}){0,12}$"
"""63 characters of up to 4 bytes each fit the usual limit of 255 bytes for a name."""
FileName = Annotated[str, Field(pattern=FILE_NAME)]


class PackedFile(Model):
    path: str
    base64: str
    is_executable: bool
    link: str | None = None
    """Its target, if it is a link."""

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.base64)


class Folder(Model):
    folders: list[str] = []
    files: list[PackedFile] = []

    def has(self, path: str) -> bool:
        return any(each.path == path for each in self.files)


def _is_dos_script(content: bytes) -> bool:
    """Linux cannot start such a script, and the agent would take the blame."""
    return content.startswith(b"#!") and content.partition(b"\n")[0].endswith(b"\r")


def packed_file(file: Path, name: str, root: Path) -> PackedFile:
    try:
        content = file.read_bytes()
    except OSError as error:
        raise CaseError(f"{file.relative_to(root)}: cannot be read: {error.strerror}") from error
    encoded = base64.b64encode(content.replace(b"\r\n", b"\n") if _is_dos_script(content) else content).decode()
    # By content and not by mode, which Windows, zip files and wheels all lose.
    return PackedFile(path=name, base64=encoded, is_executable=content.startswith((b"#!", b"\x7fELF")))


def read_folder(folder: Path, root: Path, origin: str, *, keeps_litter: bool = False) -> Folder:
    """A folder that does not exist reads as empty."""
    verbatim = [folder.name] * keeps_litter
    entries = list(walk(folder, within=root, verbatim=verbatim, keeps_links=True)) if folder.is_dir() else []
    links = {entry: target for entry in entries if (target := kept_link(entry, root))}
    paths = [entry for entry in entries if entry.is_file() and entry not in links]
    if len(paths) + len(links) > MAX_FILES or sum(path.stat().st_size for path in paths) > MAX_BYTES:
        limit = f"{MAX_BYTES >> 20} MiB or {MAX_FILES} files"
        raise CaseError(
            f"{origin}: its {folder.name} is over {limit}; make large files in setup, or put them in an image"
        )
    files = [
        PackedFile(path=path.relative_to(folder).as_posix(), base64="", is_executable=False, link=target)
        for path, target in links.items()
    ]
    files += [packed_file(path, path.relative_to(folder).as_posix(), root) for path in paths]
    folders = [entry.relative_to(folder).as_posix() for entry in entries if entry.is_dir() and entry not in links]
    return Folder(folders=folders, files=files)


def write_folder(container: Files, top: str, folder: Folder) -> None:
    for name in ("", *folder.folders):
        container.make_folder(f"{top}/{name}")
    for file in folder.files:
        if file.link:
            container.make_link(f"{top}/{file.path}", file.link)
        else:
            container.write_file(f"{top}/{file.path}", file.content, 0o755 if file.is_executable else 0o644)
