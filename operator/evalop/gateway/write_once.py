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
        self._begun_here: OrderedDict[str, set[str]] = OrderedDict()
        """By the folder of each trace whose first chunk this process stored, the names that it has sent since.

        A runner writes in order and through the gateway alone, so any other name there is free.
        """

    async def put(self, key: str, content: bytes, *, is_trace: bool) -> bool:
        """False if the key holds something else. The same bytes again succeed, so that a Job can always retry."""
        folder, _, name = key.rpartition("/")
        async with self._writing.setdefault(key, asyncio.Lock()):
            sent = self._begun_here.get(folder)
            if (sent is None or name in sent) and (existing := await self._store.get(key)) is not None:
                return existing == content
            # Before the write, which may land though its answer is lost.
            if sent is not None:
                sent.add(name)
            elif is_trace and name == layout.FIRST_CHUNK:
                self._begun_here[folder] = {name}
                if len(self._begun_here) > _KEPT_TRACES:
                    self._begun_here.popitem(last=False)
            await self._store.put(key, content)
            return True
