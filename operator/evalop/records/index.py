"""A run's index: a digest of its closing records and verdicts, so that a reader need not fetch each of them."""

from typing import Self

from evalop.api.base import Model
from evalop.errors import shorten
from evalop.records.attempt import AttemptRecord
from evalop.records.base import Record
from evalop.records.verdict import Judgement

MESSAGE_CHARACTERS = 300


class SettledAttempt(Model):
    """One that is closed and, if it needs judging, judged. Long texts, evidence and votes are left out."""

    record: AttemptRecord
    judgement: Judgement | None = None

    @classmethod
    def of(cls, record: AttemptRecord, judgement: Judgement | None) -> Self:
        ending = record.ending.model_copy(update={"message": shorten(record.ending.message, MESSAGE_CHARACTERS)})
        digest = judgement and Judgement(
            outcome=judgement.outcome,
            reason=judgement.reason,
            explanation=shorten(judgement.explanation, MESSAGE_CHARACTERS),
            metrics=judgement.metrics,
            prediction=judgement.prediction,
            classes=judgement.classes,
            is_split=judgement.is_split,
            is_shortened=judgement.is_shortened,
        )
        return cls(record=record.model_copy(update={"ending": ending, "images": {}}), judgement=digest)


class IndexPage(Record):
    attempts: list[SettledAttempt]
