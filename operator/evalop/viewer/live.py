"""A run as the served page sees it: kept up to date, searched and reviewed."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Callable, Mapping
from typing import get_args

from evalop.analysis.reviewing import Reviews
from evalop.analysis.tally import severity_of
from evalop.errors import EvalopError, NotFound
from evalop.records.attempt import Activity, AttemptRecord
from evalop.records.ids import AttemptId
from evalop.records.index import TABLE_ROWS
from evalop.records.review import Queue, Review
from evalop.results.attempts import chunks_of, find_trial, read_attempts
from evalop.results.reading import RunResults
from evalop.results.reviews import ReviewLog, doubt_about, new_review, waiting_in
from evalop.results.trials import TrialBrief, TrialRow
from evalop.store import layout
from evalop.viewer.content import Json, blinded, details_of, overview_of, row_of
from evalop.viewer.searching import TraceWords, find

_FRESH_SECONDS = 1.5
_SEARCH_PATIENCE_SECONDS = 0.5
_TRACES_AT_ONCE = 32


class LiveRun:
    def __init__(
        self,
        run: RunResults,
        has_stopped: Callable[[], bool],
        log: ReviewLog,
        store_review: Callable[[Review], None],
        author: str,
    ) -> None:
        self.name = run.snapshot.run.name
        self._run, self._has_stopped = run, has_stopped
        self._log, self._store_review, self._author = log, store_review, author
        self._sorted: list[TrialBrief] = []
        self._reviews: Reviews | None = None
        """None until the trials have been read."""
        self._review_count = 0
        self._overview: Json = overview_of(run) | {"revision": 0, "hasStopped": False, "author": author}
        self._due_at = 0.0
        self._refreshing = asyncio.Lock()
        self._trials_at_hand: dict[str, TrialRow] = {}
        self._activity: dict[AttemptId, tuple[int, Activity]] = {}
        self._words = TraceWords()
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        self._words.close()

    async def _read_ahead(self) -> None:
        """Once the first page is on its way. A failure shows when a request meets it again."""
        await asyncio.sleep(_FRESH_SECONDS)
        with contextlib.suppress(EvalopError):
            await self._refresh()

    async def _refresh(self, *, at_once: bool = False) -> Reviews:
        """A large run takes longer to read, and is read less often. Only the first reading is waited for by all."""
        if self._reviews and self._refreshing.locked() and not at_once:
            return self._reviews
        async with self._refreshing:
            if (started := time.monotonic()) < self._due_at and self._reviews and not at_once:
                return self._reviews
            has_stopped = not self._run.is_whole and await asyncio.to_thread(self._has_stopped)
            changed, made = await self._run.refresh(), await self._log.read()
            standing = {"hasStopped": has_stopped and not self._run.final, "hasEnded": self._run.final is not None}
            is_same = not changed and len(made) == self._review_count and standing.items() <= self._overview.items()
            if not (is_same and self._reviews):
                if changed:
                    self._sorted = sorted(
                        self._run.begun(),
                        key=lambda it: severity_of(it.outcome, it.planned.id, it.key.epoch, it.key.agent),
                    )
                self._reviews, self._review_count = Reviews(self._run.tally, made), len(made)
                revision = {"revision": self._overview["revision"] + 1}
                self._overview |= overview_of(self._run, self._reviews) | standing | revision
            self._due_at = time.monotonic() + max(_FRESH_SECONDS, 3 * (time.monotonic() - started))
            return self._reviews

    async def overview(self) -> Json:
        # A large run's is in its excerpt, and need not wait for its trials.
        if self._reviews or not self._run.is_excerpt:
            await self._refresh()
        elif "ahead" not in self._tasks:
            self._tasks["ahead"] = asyncio.create_task(self._read_ahead())
        return self._overview

    async def _unsettled_activity(self, trial: TrialRow) -> Activity:
        attempt = trial.key.attempt(trial.attempts + 1)
        if trial.state == "judging":
            record = await self._run.store.read(layout.closing_record(attempt), AttemptRecord)
            return record.activity if record else Activity()
        chunks, activity = self._activity.get(attempt, (0, Activity()))
        async for chunk in chunks_of(self._run.store, attempt, None, chunks):
            chunks, activity = chunks + 1, functools.reduce(Activity.after, chunk.events, activity)
        self._activity[attempt] = chunks, activity
        return activity

    async def _row(self, trial: TrialRow) -> Json:
        """With what has been done in an attempt that is still running or being judged."""
        if trial.state not in ("running", "judging"):
            return row_of(trial, self._reviews)
        activity = await self._unsettled_activity(trial)
        so_far = {"steps": activity.steps, "working_seconds": activity.working_seconds}
        so_far |= activity.usage.model_dump(include={"input_tokens", "output_tokens"}, by_alias=False)
        return trial.model_copy(update={name: getattr(trial, name) + it for name, it in so_far.items()}).as_data()

    def _unsearched(self) -> list[TrialBrief]:
        return [each for each in self._sorted if each.state == "done" and each.key not in self._words.read]

    async def _read_traces(self) -> None:
        while trials := self._unsearched():
            for start in range(0, len(trials), _TRACES_AT_ONCE):
                await self._words.add(self._run, trials[start : start + _TRACES_AT_ONCE])
                # A folder's reads never wait, and would keep every request out.
                await asyncio.sleep(0)

    async def _prepare_search(self) -> int:
        """Traces are read only once someone searches. Returns how many are still to come."""
        if (task := self._tasks.get("traces")) is None or task.done():
            self._tasks["traces"] = asyncio.create_task(self._read_traces())
            if task:
                task.result()
        await asyncio.wait([self._tasks["traces"]], timeout=_SEARCH_PATIENCE_SECONDS)
        return len(self._unsearched())

    async def trials(self, query: Mapping[str, str]) -> Json:
        if not (self._reviews or any(query.values())) and (first := await self._run.gravest()):
            self._trials_at_hand = {each.id: each for each in first}
            return {"count": self._run.total, "rows": [each.as_data() for each in first]}
        reviews = await self._refresh()
        unsearched = await self._prepare_search() if query.get("search", "").strip() else 0
        found = find(self._sorted, query, reviews, self._words)
        start = int(written) if (written := query.get("start", "")).isdecimal() else 0
        rows = await asyncio.gather(*(self._row(each.row()) for each in found[start : start + TABLE_ROWS]))
        return {"count": len(found), "rows": rows, "unsearched": unsearched}

    async def _find(self, wanted: str) -> TrialRow:
        if not self._reviews and wanted in self._trials_at_hand:
            return self._trials_at_hand[wanted]
        await self._refresh()
        try:
            return self._run.trial(find_trial(self._run, wanted, None, None))
        except EvalopError:
            raise NotFound("This run has no such trial.") from None

    async def trial(self, wanted: str, *, is_blind: bool) -> Json:
        trial = await self._find(wanted)
        reviews = self._reviews.by_trial.get(trial.key, []) if self._reviews else []
        details = details_of(await self._row(trial), await read_attempts(self._run, trial.key), reviews)
        doubt = doubt_about(trial, self._reviews) if self._reviews else None
        return blinded(details) if is_blind else details | {"doubt": doubt}

    async def queues(self) -> Json:
        reviews = await self._refresh()
        queues = {it: list(waiting_in(it, self._sorted, reviews, self._author)) for it in get_args(Queue)}
        return {name: {"waiting": len(it), "next": str(it[0]) if it else None} for name, it in queues.items()}

    async def review(self, wanted: str, fields: Mapping[str, object]) -> None:
        """Raises InputError."""
        await asyncio.to_thread(self._store_review, new_review(await self._find(wanted), self._author, **fields))
        await self._refresh(at_once=True)
