"""A store in a folder, laid out as a bucket would be, so that a copy of a bucket opens as it is."""

import contextlib
import os
import uuid
from pathlib import Path

from evalop.errors import StoreError


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all, even if the power fails."""
    unfinished = path.with_name(f".{uuid.uuid4().hex}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            unfinished.unlink()
        raise


class FolderStore:
    def __init__(self, root: Path, prefix: str = "") -> None:
        """With a prefix, the folder holds only what a bucket has under that."""
        self._root, self._prefix = root.resolve(), prefix
        self.url = f"{self._root.as_uri()}/"
        self.write_fault: StoreError | None = None
        """Unlike a server's outage, it will not pass by itself."""

    def _path(self, key: str) -> Path:
        return self._root / key.removeprefix(self._prefix)

    async def get(self, key: str) -> bytes | None:
        try:
            return self._path(key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StoreError(f"The store {self.url} cannot be read: {error}") from error

    async def put(self, key: str, content: bytes) -> None:
        try:
            _write(self._path(key), content)
        except OSError as error:
            self.write_fault = StoreError(f"{self._root} cannot be written: {error.strerror}.")
            raise self.write_fault from error

    async def delete(self, key: str) -> None:
        try:
            self._path(key).unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"The store {self.url} cannot be written: {error}") from error
        # A bucket has no empty folders.
        with contextlib.suppress(OSError):
            for folder in Path(key).parents[:-1]:
                (self._root / folder).rmdir()

    async def keys(self, prefix: str) -> list[str]:
        """Only those that evalop could have written, and not what a file manager left."""
        paths = (path for path in self._path(prefix).rglob("[!.]*") if path.suffix in (".json", ".gz"))
        return sorted(self._prefix + path.relative_to(self._root).as_posix() for path in paths if path.is_file())

    async def folders(self, prefix: str) -> list[str]:
        """Not one that holds only a lock, as that of a run which was refused at once."""
        return sorted(path.name for path in self._path(prefix).glob("[!.]*") if any(path.glob("[!.]*")))
