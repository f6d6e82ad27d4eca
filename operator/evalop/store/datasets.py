"""Datasets: archives by digest, and a log of pushes whose last entry is the latest version."""

import time

from evalop.errors import InputError, suggestion
from evalop.records.base import digest_of_bytes, timestamp
from evalop.records.run import DatasetVersion
from evalop.store.base import Store, read


class Datasets:
    def __init__(self, store: Store, namespace: str) -> None:
        self._store = store
        self._namespace = namespace
        self._prefix = f"datasets/{namespace}/"

    def archive_key(self, version: DatasetVersion) -> str:
        return f"{self._prefix}{version.name}/archives/{version.digest.removeprefix('sha256:')}.tar.gz"

    async def push(self, name: str, archive: bytes) -> DatasetVersion:
        version = DatasetVersion(
            name=name, digest=digest_of_bytes(archive), size=len(archive), pushed_at=timestamp(time.time())
        )
        await self._store.put(self.archive_key(version), archive)
        log = f"{self._prefix}{name}/pushes/"
        number = max(
            (int(key.removeprefix(log).partition("-")[0]) + 1 for key in await self._store.keys(log)), default=0
        )
        entry = f"{log}{number:08}-{version.digest.removeprefix('sha256:')}.json"
        await self._store.put(entry, version.as_bytes())
        return version

    async def resolve(self, reference: str) -> DatasetVersion:
        name, _, digest = reference.partition("@")
        pushes = await self._store.keys(f"{self._prefix}{name}/pushes/")
        if not pushes:
            names = await self._store.folders(self._prefix)
            raise InputError(
                f"There is no dataset {name!r} in the namespace {self._namespace} ({suggestion(name, names)}). "
                f"Upload it with: evalop push {name} PATH --namespace {self._namespace}"
            )
        matching = [key for key in pushes if key.rpartition("-")[2].startswith(digest.removeprefix("sha256:"))]
        version = await read(self._store, matching[-1], DatasetVersion) if matching else None
        if version is None:
            raise InputError(f"The dataset {name!r} has no version {digest}. Push it, or leave out the digest.")
        return version

    async def versions(self) -> list[DatasetVersion]:
        """By name, the latest of each last."""
        found: dict[str, DatasetVersion] = {}
        for name in await self._store.folders(self._prefix):
            for key in await self._store.keys(f"{self._prefix}{name}/pushes/"):
                if version := await read(self._store, key, DatasetVersion):
                    found.pop(str(version), None)
                    found[str(version)] = version
        return list(found.values())

    async def delete(self, name: str, digest: str) -> None:
        """Its pushes first, so that nothing resolves to an archive that has gone."""
        digits = digest.removeprefix("sha256:")
        for key in await self._store.keys(f"{self._prefix}{name}/pushes/"):
            if key.endswith(f"-{digits}.json"):
                await self._store.delete(key)
        await self._store.delete(f"{self._prefix}{name}/archives/{digits}.tar.gz")
