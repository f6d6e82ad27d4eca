"""Writes what spares a reader, or a restarted operator, from fetching every record of a run."""

from collections.abc import Iterable

from evalop.records.attempt import AttemptRecord
from evalop.records.ids import AttemptId
from evalop.records.index import TABLE_ROWS, Excerpt, Frontier, IndexPage, SettledAttempt
from evalop.records.summary import Summary
from evalop.records.verdict import Judgement
from evalop.state.progress import Progress
from evalop.store import layout
from evalop.store.runs import RunStore

PAGE_SIZE = 500
LARGE_RUN = 1000
"""Up to this many trials, reading everything is quick enough."""
FRONTIER_STEP = 100


class Indexer:
    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._pages = 0
        self._stored: set[AttemptId] = set()
        self._waiting: list[SettledAttempt] = []
        self._frontier: dict[str, int] = {}

    def note_stored(self, page: IndexPage) -> None:
        self._pages += 1
        self._stored.update(each.record.attempt for each in page.attempts)

    def add(self, record: AttemptRecord, judgement: Judgement | None) -> None:
        if record.attempt in self._stored:
            self._stored.remove(record.attempt)
        else:
            self._waiting.append(SettledAttempt.of(record, judgement))

    async def advance_frontier(self, progress: Progress, closing: Iterable[AttemptId]) -> None:
        """To be called before their closing records are written."""
        needed, is_due = dict(progress.furthest), False
        for attempt in closing if progress.total + progress.skipped > LARGE_RUN else ():
            needed[attempt.agent] = max(needed[attempt.agent], progress.ordinal(attempt) + 1)
            is_due |= needed[attempt.agent] > self._frontier.get(attempt.agent, 0)
        if is_due:
            # Never back: an earlier write may have been meant for a record that is not yet known to be stored.
            wider = {agent: max(count + FRONTIER_STEP, self._frontier.get(agent, 0)) for agent, count in needed.items()}
            await self._store.write(layout.FRONTIER, Frontier(trials=wider))
            self._frontier = wider

    async def write(self, progress: Progress, *, is_last: bool = False) -> None:
        while len(self._waiting) >= (1 if is_last else PAGE_SIZE):
            images = sorted(progress.images, key=lambda each: (each.container, each.digest))
            page = IndexPage(attempts=self._waiting[:PAGE_SIZE], images=images)
            await self._store.write(layout.index_page(self._pages), page)
            self._pages += 1
            del self._waiting[:PAGE_SIZE]

    async def write_excerpt(self, progress: Progress, summary: Summary) -> None:
        """To be called once the summary is stored."""
        if progress.total > LARGE_RUN and not summary.partial:
            excerpt = Excerpt.of(progress.plan, summary, progress.tally.gravest(TABLE_ROWS))
            await self._store.write(layout.EXCERPT, excerpt)
