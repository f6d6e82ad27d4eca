"""Writes a run's index, a page at a time."""

from evalop.records.attempt import AttemptRecord
from evalop.records.ids import AttemptId
from evalop.records.index import IndexPage, SettledAttempt
from evalop.records.verdict import Judgement
from evalop.store import layout
from evalop.store.runs import RunStore

PAGE_SIZE = 500


class Indexer:
    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._pages = 0
        self._stored: set[AttemptId] = set()
        self._waiting: list[SettledAttempt] = []

    async def recover(self) -> None:
        self._pages, self._stored, self._waiting = 0, set(), []
        async for page in self._store.read_all(layout.INDEX, IndexPage):
            self._pages += 1
            self._stored.update(each.record.attempt for each in page.attempts)

    def add(self, record: AttemptRecord, judgement: Judgement | None) -> None:
        if record.attempt in self._stored:
            self._stored.remove(record.attempt)
        else:
            self._waiting.append(SettledAttempt.of(record, judgement))

    async def write(self, *, is_last: bool = False) -> None:
        while len(self._waiting) >= (1 if is_last else PAGE_SIZE):
            await self._store.write(layout.index_page(self._pages), IndexPage(attempts=self._waiting[:PAGE_SIZE]))
            self._pages += 1
            del self._waiting[:PAGE_SIZE]
