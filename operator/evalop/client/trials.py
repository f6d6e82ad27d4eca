"""One trial, and the evidence behind its outcome."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from functools import cached_property

from pydantic import PrivateAttr

from evalop.client.backends.base import POLL_SECONDS
from evalop.client.event_loop import iterate_sync, run_sync
from evalop.client.reviewing import Reviewing, author_or_user
from evalop.errors import InputError, NotFound, Unfinished
from evalop.records.attempt import AttemptRecord
from evalop.records.review import Queue, Review
from evalop.records.trace import Ending, Event, Trace
from evalop.records.verdict import MISSING_FROM_STORE, Judgement, Outcome, Verdict
from evalop.results.attempts import Attempt, chunks_of, read_attempts, require_whole
from evalop.results.reading import RunResults
from evalop.results.reviews import new_review
from evalop.results.trials import TrialRow
from evalop.state import retries
from evalop.store import layout


class Trial(TrialRow):
    """One agent on one case in one epoch, as it stood when it was read.

    Its fields are already loaded. `verdict` and its methods read the store.
    """

    _run: RunResults = PrivateAttr()
    _has_run_ended: Callable[[], bool] = PrivateAttr()
    _reviewing: Reviewing = PrivateAttr()

    @classmethod
    def _of(cls, row: TrialRow, run: RunResults, has_run_ended: Callable[[], bool], reviewing: Reviewing) -> "Trial":
        trial = cls.model_construct(**vars(row))
        trial._run, trial._has_run_ended, trial._reviewing = run, has_run_ended, reviewing
        return trial

    @cached_property
    def verdict(self) -> Judgement | None:
        """The whole judgement behind `outcome`, with its findings and the judges' votes. None until it is done."""
        if self.outcome is None:
            return None
        attempt, store = self.key.attempt(self.deciding_attempt or 1), self._run.store
        stored = run_sync(store.read(layout.verdict(self._run.plan.judging_key, attempt), Verdict))
        if stored and (stored.judgement.outcome, stored.judgement.reason) == (self.outcome, self.reason):
            return stored.judgement
        if self.outcome is not Outcome.UNSCORED:
            raise InputError(f"The verdict of {self.id} is not in {store.url}. Copy all of the run's objects.")
        record = run_sync(store.read(layout.closing_record(attempt), AttemptRecord))
        why = record.ending.message if record and record.ending.reason == self.reason else self.explanation
        return Judgement.unscored(self.reason or MISSING_FROM_STORE, why or f"Its verdict is not in {store.url}.")

    def review(
        self,
        outcome: str,
        *,
        step: int | None = None,
        note: str = "",
        author: str | None = None,
        queue: Queue | None = None,
    ) -> Review:
        """Stores your own verdict beside the judge's. `unscored` says that you cannot tell.

        `author` is by default `EVALOP_AUTHOR`, or your login name. Give `queue` for a trial that came from
        `Run.review_queue`.
        """
        review = new_review(self, author_or_user(author), outcome=outcome, step=step, note=note, queue=queue)
        self._reviewing.store(review)
        return review

    def reviews(self) -> list[Review]:
        """All that people have made of it, the oldest first."""
        return [each for each in run_sync(self._reviewing.log.read()) if each.trial == self.key]

    def history(self) -> list[Attempt]:
        """Every attempt that has begun, each with its events and its own judgement."""
        return run_sync(read_attempts(self._run, self.key))

    def trace(self, attempt: int | None = None) -> Trace:
        """The events of one attempt that has ended. By default, it is the attempt that gave the outcome."""
        attempts = {each.number: each for each in self.history()}
        number = attempt or self.deciding_attempt or max(attempts, default=1)
        if attempt and attempt not in attempts:
            raise NotFound(f"{self.id} has no attempt {attempt}; it has {len(attempts)}.")
        if not ((found := attempts.get(number)) and found.ending):
            raise Unfinished(f"Attempt {number} of {self.id} has not ended. Use history() or follow() for a part.")
        require_whole(self._run, self.key, [found])
        return Trace(found.events, found.ending)

    def follow(self) -> Iterator[Event | Ending | Judgement]:
        """Yields each event as it happens, each attempt's ending, and at last the last attempt's verdict.

        Raises `Unfinished` if the run ends first.
        """
        return iterate_sync(self._follow())

    async def _follow(self) -> AsyncIterator[Event | Ending | Judgement]:
        store, attempt, chunks, free_tries, record = self._run.store, self.key.attempt(1), 0, 0, None
        while True:
            # First, so that all that was stored before the end is read below.
            has_ended = await asyncio.to_thread(self._has_run_ended) or await store.exists(layout.SUMMARY)
            is_told, record = record is not None, await store.read(layout.closing_record(attempt), AttemptRecord)
            async for chunk in chunks_of(store, attempt, record, chunks):
                chunks += 1
                for event in chunk.events:
                    yield event
            if record and not is_told:
                yield record.ending
                free_tries += retries.is_free(record)
                if retries.is_retried(record, free_tries):
                    attempt, chunks, record = self.key.attempt(attempt.number + 1), 0, None
                    continue
                if not record.ending.is_result:
                    yield Judgement.unscored(record.ending.reason, record.ending.message)
                    return
            if record and (verdict := await store.read(layout.verdict(self._run.plan.judging_key, attempt), Verdict)):
                yield verdict.judgement
                return
            if has_ended:
                raise Unfinished(f"The run has ended, and {self.id} has no verdict.")
            await asyncio.sleep(POLL_SECONDS)
