"""Brings a run's progress up to date from the store: by the index, and then by the few records that it lacks."""

import asyncio
import itertools
from collections.abc import Callable

from evalop.records.attempt import AttemptRecord
from evalop.records.ids import AttemptId
from evalop.records.index import Frontier, IndexPage, SettledAttempt
from evalop.records.verdict import Verdict
from evalop.state.progress import Progress
from evalop.store import layout
from evalop.store.runs import RunStore

_PAGES_AT_ONCE = 4


class ProgressLoader:
    def __init__(
        self,
        store: RunStore,
        progress: Progress,
        now: float = 0,
        on_page: Callable[[IndexPage], None] = lambda _: None,
        on_closed: Callable[[], None] = lambda: None,
    ) -> None:
        self._store, self._progress, self._now = store, progress, now
        self._on_page, self._on_closed = on_page, on_closed
        self._pages = 0

    def _close(self, record: AttemptRecord) -> bool:
        """One whose predecessor has not been seen yet is left for later."""
        if is_open := self._progress.is_open(record.attempt):
            self._progress.close(record, self._now)
            self._on_closed()
        return is_open

    def _take(self, settled: SettledAttempt) -> bool:
        was_open = self._close(settled.record)
        if settled.judgement:
            self._progress.take_judgement(settled.record.attempt, settled.judgement)
        return was_open or self._progress.is_closed(settled.record.attempt)

    async def read_index(self) -> None:
        keys = (await self._store.keys(layout.INDEX))[self._pages :]
        waiting: list[SettledAttempt] = []
        for start in range(0, len(keys), _PAGES_AT_ONCE):
            async for page in self._store.read_many(keys[start : start + _PAGES_AT_ONCE], IndexPage):
                self._on_page(page)
                self._progress.images.update(page.images)
                # A retry may be settled before the attempt that it follows, and so be on an earlier page.
                in_order = sorted([*waiting, *page.attempts], key=lambda each: each.record.attempt.number)
                waiting = [each for each in in_order if not self._take(each)]
                await asyncio.sleep(0)
        self._pages += len(keys)

    async def _read_closed(self, attempts: list[AttemptId]) -> None:
        async for record in self._store.read_many(list(map(layout.closing_record, attempts)), AttemptRecord):
            self._close(record)

    async def read_closing_records(self) -> None:
        progress = self._progress
        if (frontier := await self._store.read(layout.FRONTIER, Frontier)) is None:
            keys = (key.removeprefix(layout.ATTEMPTS) for key in await self._store.keys(layout.ATTEMPTS))
            stored = (AttemptId.parse(key.removesuffix(".json")) for key in keys)
            await self._read_closed(sorted(itertools.filterfalse(progress.is_closed, stored)))
            return
        wanted = [
            attempt
            for trials in progress.unfinished.values()
            for attempt in itertools.takewhile(lambda it: progress.ordinal(it) < frontier.trials[it.agent], trials)
        ]
        while wanted:
            await self._read_closed(wanted)
            wanted = list(filter(progress.is_open, (each.trial.attempt(each.number + 1) for each in wanted)))

    async def read_verdicts(self) -> None:
        keys = [layout.verdict(self._progress.plan.judging_key, attempt) for attempt in self._progress.unjudged]
        async for verdict in self._store.read_many(keys, Verdict):
            self._progress.judge(verdict)
