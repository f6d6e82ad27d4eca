"""One run's records in a store."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from evalop.records.base import Record
from evalop.records.ids import RunId
from evalop.store import layout
from evalop.store.base import R, Store, read

_READ_AHEAD = 64


class RunStore:
    def __init__(self, store: Store, run: RunId) -> None:
        self._store = store
        self._prefix = layout.run_prefix(run)
        self.url = store.url + self._prefix

    def sibling(self, run: RunId) -> "RunStore":
        return RunStore(self._store, run)

    async def read(self, key: str, kind: type[R]) -> R | None:
        return await read(self._store, self._prefix + key, kind)

    async def write(self, key: str, record: Record) -> None:
        await self._store.put(self._prefix + key, record.as_bytes())

    async def read_many(self, keys: Sequence[str], kind: type[R]) -> AsyncIterator[R]:
        """Those of the records that exist, in the order asked for."""
        for start in range(0, len(keys), _READ_AHEAD):
            for record in await asyncio.gather(*(self.read(key, kind) for key in keys[start : start + _READ_AHEAD])):
                if record is not None:
                    yield record

    async def read_all(self, prefix: str, kind: type[R]) -> AsyncIterator[R]:
        keys = [key.removeprefix(self._prefix) for key in await self._store.keys(self._prefix + prefix)]
        async for record in self.read_many(keys, kind):
            yield record
