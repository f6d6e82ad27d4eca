"""A store in a folder, laid out as a bucket would be, so that a copy of a bucket opens as it is."""

import os
import uuid
from pathlib import Path

from evalop.store.base import StoreError


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all, even if the power fails."""
    unfinished = path.with_name(f".{uuid.uuid4().hex}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with unfinished.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self.url = f"{self._root.as_uri()}/"

    async def get(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"The store {self.url} cannot be read: {error}") from error

    async def put(self, key: str, content: bytes) -> None:
        try:
            _write(self._root / key, content)
        except OSError as error:
            raise StoreError(f"The store {self.url} cannot be written: {error}") from error

    async def delete(self, key: str) -> None:
        try:
            (self._root / key).unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(f"The store {self.url} cannot be written: {error}") from error

    async def keys(self, prefix: str) -> list[str]:
        paths = (self._root / prefix).rglob("[!.]*")
        return sorted(path.relative_to(self._root).as_posix() for path in paths if path.is_file())

    async def folders(self, prefix: str) -> list[str]:
        return sorted(path.name for path in (self._root / prefix).glob("[!.]*") if path.is_dir())
