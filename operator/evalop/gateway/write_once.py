"""Stores each object that a Job sends once, on a store that may have no conditional write."""

import asyncio
import weakref
from collections import OrderedDict

from evalop.store import layout
from evalop.store.base import Store

_KEPT_TRACES = 10_000


class WriteOnce:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._writing: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        self._due: OrderedDict[str, int] = OrderedDict()
        """By trace folder, the number of the next chunk, while all so far have come in order to this process.

        Only the gateway writes chunks, so that chunk cannot exist yet, and the read before its write is skipped.
        """

    async def put(self, key: str, content: bytes, *, is_trace: bool) -> bool:
        """False if the key holds something else. The same bytes again succeed, so that a Job can always retry."""
        folder, _, name = key.rpartition("/")
        async with self._writing.setdefault(key, asyncio.Lock()):
            due = self._due.pop(folder, 0)
            is_in_order = is_trace and name == layout.chunk_name(due)
            if not (is_in_order and due) and (existing := await self._store.get(key)) is not None:
                return existing == content
            if is_in_order:
                self._due[folder] = due + 1
                if len(self._due) > _KEPT_TRACES:
                    self._due.popitem(last=False)
            await self._store.put(key, content)
            return True
