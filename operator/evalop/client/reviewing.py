"""Where a run's reviews are read and stored, and under whose name."""

import getpass
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from evalop.analysis.reviewing import agreed
from evalop.client.backends.base import Backend
from evalop.client.event_loop import run_sync
from evalop.records.ids import TrialId
from evalop.records.review import Review
from evalop.records.verdict import Outcome
from evalop.results.reviews import ReviewLog
from evalop.results.trials import TrialRow
from evalop.store import layout
from evalop.store.runs import RunStore


def author_or_user(author: str | None) -> str:
    try:
        return author or os.environ.get("EVALOP_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"


@dataclass(frozen=True)
class Reviewing:
    log: ReviewLog
    run: RunStore
    backend: Backend | None

    def store(self, review: Review) -> None:
        if self.backend:
            self.backend.add_review(self.run.run, review)
        else:
            run_sync(self.run.write(layout.review(review.id), review))

    def marked(self, rows: Iterable[TrialRow]) -> Iterator[TrialRow]:
        """Sets each row's `reviewed` to the outcome that its reviewers have reached."""
        by_trial: defaultdict[TrialId, list[Review]] = defaultdict(list)
        for review in run_sync(self.log.read()):
            by_trial[review.trial].append(review)
        outcomes = {str(trial): it for trial, each in by_trial.items() if (it := agreed(each)) is not Outcome.UNSCORED}
        return (row.model_copy(update={"reviewed": outcomes[row.id]}) if row.id in outcomes else row for row in rows)
