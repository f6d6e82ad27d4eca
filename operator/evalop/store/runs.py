"""One run's records in a store."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence

from evalop.records.base import Record
from evalop.records.ids import AttemptId, RunId
from evalop.records.run import Borrower, Snapshot
from evalop.records.spending import LedgerPage
from evalop.store import layout
from evalop.store.base import R, Store, read

_AT_ONCE = 64


class RunStore:
    def __init__(self, store: Store, run: RunId) -> None:
        self.run = run
        self._store = store
        self._prefix = layout.run_prefix(run)
        self.url = store.url + self._prefix

    def sibling(self, run: RunId) -> "RunStore":
        return RunStore(self._store, run)

    async def read(self, key: str, kind: type[R]) -> R | None:
        return await read(self._store, self._prefix + key, kind)

    async def exists(self, key: str) -> bool:
        return await self._store.get(self._prefix + key) is not None

    async def write(self, key: str, record: Record) -> None:
        await self._store.put(self._prefix + key, record.as_bytes())

    async def read_many(self, keys: Sequence[str], kind: type[R]) -> AsyncIterator[R]:
        """Those of the records that exist, in the order asked for."""
        for start in range(0, len(keys), _AT_ONCE):
            for record in await asyncio.gather(*(self.read(key, kind) for key in keys[start : start + _AT_ONCE])):
                if record is not None:
                    yield record

    async def keys(self, prefix: str = "") -> list[str]:
        return [key.removeprefix(self._prefix) for key in await self._store.keys(self._prefix + prefix)]

    async def read_all(self, prefix: str, kind: type[R]) -> AsyncIterator[R]:
        """Within a folder, numbered records come in the order of their numbers."""
        keys = sorted(await self.keys(prefix), key=lambda key: (key.rpartition("/")[0], len(key), key))
        async for record in self.read_many(keys, kind):
            yield record

    async def begun_attempts(self) -> list[AttemptId]:
        """Those of which a runner stored anything, closed or not."""
        folders = {key.removeprefix(layout.TRACES).rpartition("/")[0] for key in await self.keys(layout.TRACES)}
        return sorted(map(AttemptId.parse, folders))

    async def last_ledger_page(self) -> LedgerPage | None:
        for folder in reversed(await self._store.folders(self._prefix + layout.LEDGER)):
            if keys := await self.keys(f"{layout.LEDGER}{folder}/"):
                return await self.read(keys[-1], LedgerPage)
        return None

    async def ledger_page_since(self, known: LedgerPage) -> LedgerPage:
        """The last page. Numbers have no gaps, so a few reads in growing and then shrinking steps find it."""
        last, step, is_growing = known, 1, True
        while step:
            page = await self.read(layout.ledger_page(last.number + step), LedgerPage)
            last, is_growing = page or last, is_growing and page is not None
            step = step * 2 if is_growing else step // 2
        return last

    async def write_many(self, records: Mapping[str, Record]) -> None:
        items = list(records.items())
        for start in range(0, len(items), _AT_ONCE):
            await asyncio.gather(*(self.write(*item) for item in items[start : start + _AT_ONCE]))

    async def delete(self) -> None:
        """Removes the run's results, but not the traces and reviews that a later stored run points at."""
        borrowers = [each.run async for each in self.read_all(layout.BORROWERS, Borrower)]
        is_needed = any([await self.sibling(run).read(layout.SNAPSHOT, Snapshot) for run in borrowers])
        kept = (layout.TRACES, layout.REFERENCES, layout.REVIEWS, layout.BORROWERS) if is_needed else ()
        # First, so that what an interrupted deletion leaves is never read as a run.
        await self._store.delete(self._prefix + layout.SNAPSHOT)
        keys = [key for key in await self.keys() if not key.startswith(kept)]
        for start in range(0, len(keys), _AT_ONCE):
            await asyncio.gather(*(self._store.delete(self._prefix + key) for key in keys[start : start + _AT_ONCE]))
