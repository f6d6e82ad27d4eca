"""A run's stored reviews, the queues of trials that wait for one, and the checks on a new one."""

import secrets
import time
from collections.abc import Iterable, Iterator

from pydantic import ValidationError

from evalop.analysis.reviewing import Reviews
from evalop.errors import InputError, field_problems
from evalop.records.base import timestamp
from evalop.records.ids import TrialId
from evalop.records.review import Queue, Review
from evalop.records.run import Snapshot
from evalop.records.trace import EndReason
from evalop.records.verdict import NEEDS_JUDGE_MODEL, Outcome
from evalop.results.trials import TrialBrief, TrialRow
from evalop.store import layout
from evalop.store.runs import RunStore


class ReviewLog:
    """A review is of a trace. So a run has its own, and those of every run whose traces it took."""

    def __init__(self, store: RunStore, snapshot: Snapshot) -> None:
        self._store, self._snapshot = store, snapshot
        self._read: dict[str, Review] = {}

    async def read(self) -> list[Review]:
        """It fetches only those that are new since the last time."""
        snapshot: Snapshot | None = self._snapshot
        store, is_resumed = self._store, False
        while True:
            keys = [key for key in await store.keys(layout.REVIEWS) if key not in self._read]
            async for review in store.read_many(keys, Review):
                # A trial that could not be told may have been one that had not run, and has since.
                if not (is_resumed and review.outcome is Outcome.UNSCORED):
                    self._read[layout.review(review.id)] = review
            if snapshot is None or snapshot.origin is None:
                return sorted(self._read.values(), key=lambda each: each.id)
            is_resumed |= bool(snapshot.spec.resume_from)
            store = store.sibling(snapshot.origin)
            snapshot = await store.read(layout.SNAPSHOT, Snapshot)


async def read_reviews(store: RunStore, snapshot: Snapshot) -> list[Review]:
    return await ReviewLog(store, snapshot).read()


def doubt_about(trial: TrialRow | TrialBrief, reviews: Reviews) -> str | None:
    """Why a person should look at it, unless people have and agree."""
    if trial.key in reviews.outcomes:
        return None if reviews.outcomes[trial.key] else "the reviewers disagree"
    if trial.disagreement:
        return {"judges": "the judges split", "rules": "the rules and the judges disagree"}[trial.disagreement]
    has_trace = trial.ending != EndReason.NOT_RUN and trial.reason != NEEDS_JUDGE_MODEL
    return "it is unscored" if trial.outcome is Outcome.UNSCORED and has_trace else None


def waiting_in(
    queue: Queue, trials: Iterable[TrialRow | TrialBrief], reviews: Reviews, author: str
) -> Iterator[TrialId]:
    if queue == "random":
        return (each for each in reviews.random_order if each not in reviews.by_trial)
    doubtful = sorted((it for it in trials if doubt_about(it, reviews)), key=lambda it: not it.disagreement)
    return (it.key for it in doubtful if all(each.author != author for each in reviews.by_trial.get(it.key, ())))


def new_review(trial: TrialRow, author: str, **fields: object) -> Review:
    """Raises InputError."""
    if trial.state != "done" or trial.ending == EndReason.NOT_RUN:
        raise InputError(f"{trial.id} cannot be reviewed, since it has no finished trace.")
    now = time.time_ns()
    own = {"id": f"{now:016x}{secrets.token_hex(8)}", "trial": trial.key, "at": timestamp(now / 1e9)}
    try:
        review = Review.model_validate({**fields, **own, "author": author.strip()})
    except ValidationError as error:
        raise InputError("\n".join(field_problems(error))) from error
    if review.queue == "imported":
        raise InputError("queue: must be random or doubtful")
    if (review.step or 0) > trial.steps:
        raise InputError(f"There is no step {review.step}; {trial.id} has {trial.steps}.")
    return review
