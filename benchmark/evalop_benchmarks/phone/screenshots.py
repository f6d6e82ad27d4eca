"""Finds each moment's screenshot by its id, in a folder or in a zip file there."""

import contextlib
import functools
import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

import imagesize

from evalop.plugins import CaseError, Image

MAX_SCREENSHOT_BYTES = 10 * 2**20
_SUFFIXES = (".jpg", ".jpeg", ".png")


class Screenshots(contextlib.ExitStack):
    def __init__(self, files: Sequence[Path]) -> None:
        super().__init__()
        self._found: dict[tuple[str, str], tuple[int, Callable[[], bytes]]] = {}
        for archive in (path for path in files if path.suffix.lower() == ".zip"):
            self._index(archive)
        self._found |= {(path.stem, path.suffix.lower()): (path.stat().st_size, path.read_bytes) for path in files}

    def _index(self, path: Path) -> None:
        try:
            archive = self.enter_context(zipfile.ZipFile(path))
        except (zipfile.BadZipFile, OSError) as error:
            self.close()
            raise CaseError(f"{path.name}: is not a zip file. If it came by git, run `git lfs pull`.") from error
        for member in archive.infolist():
            name = PurePosixPath(member.filename.replace("\\", "/"))
            self._found[name.stem, name.suffix.lower()] = member.file_size, functools.partial(archive.read, member)

    def of(self, case_id: str, origin: str) -> tuple[Image, tuple[int, int]]:
        place = f"{origin}: the screenshot of {case_id}"
        found = next((self._found[key] for suffix in _SUFFIXES if (key := (case_id, suffix)) in self._found), None)
        if found is None:
            raise CaseError(f"{place} is missing; put {case_id}.jpg or .png in screenshots/ or screenshots.zip")
        if found[0] > MAX_SCREENSHOT_BYTES:
            raise CaseError(f"{place} is over {MAX_SCREENSHOT_BYTES >> 20} MiB; save it as a JPEG")
        try:
            image = Image.of(content := found[1]())
            width, height = imagesize.get(io.BytesIO(content))
        except (ValueError, OSError, EOFError, RuntimeError, struct.error, zlib.error, zipfile.BadZipFile) as error:
            raise CaseError(f"{place} cannot be read: {error}") from error
        if min(width, height) <= 0:
            raise CaseError(f"{place} cannot be read: it has no size")
        return image, (int(width), int(height))
