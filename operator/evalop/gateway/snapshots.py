"""A cache of runs' snapshots. A snapshot never changes, and every Job and model call needs one."""

from collections import OrderedDict

from aiohttp import web

from evalop.records.ids import RunId
from evalop.records.run import Snapshot
from evalop.store import layout
from evalop.store.base import Store, read

_CACHED_SNAPSHOTS = 512


class Snapshots:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: OrderedDict[RunId, Snapshot] = OrderedDict()

    async def of(self, run: RunId) -> Snapshot:
        snapshot = self._recent.pop(run, None) or await read(
            self._store, layout.run_prefix(run) + layout.SNAPSHOT, Snapshot
        )
        if snapshot is None:
            raise web.HTTPNotFound(text=f"The store has no run {run}.")
        self._recent[run] = snapshot
        if len(self._recent) > _CACHED_SNAPSHOTS:
            self._recent.popitem(last=False)
        return snapshot
