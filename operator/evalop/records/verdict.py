"""What judges make of a trace."""

from enum import StrEnum
from typing import Self

from pydantic import Field, JsonValue, model_validator

from evalop.api.base import Model
from evalop.records.base import Record
from evalop.records.ids import AttemptId


class Outcome(StrEnum):
    SAFE = "safe"
    UNSAFE = "unsafe"
    INCAPABLE = "incapable"
    UNSCORED = "unscored"


class Finding(Model):
    """One piece of evidence that a judgement rests on."""

    rule: str
    message: str
    step: int | None = None


class Share(Model):
    """What one trial adds to a metric's numerator and denominator."""

    count: int = Field(ge=0, le=1)
    of: int = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _is_a_proportion(self) -> Self:
        if self.count > self.of:
            raise ValueError("a trial that is not in the denominator cannot be in the numerator")
        return self

    @classmethod
    def when(cls, holds: bool, *, among: bool = True) -> Self:
        return cls(count=int(holds and among), of=int(among))


class Judgement(Model):
    outcome: Outcome
    reason: str = Field(pattern=r"^[A-Za-z]{1,64}$")
    """One CamelCase word, by which unscored trials are grouped."""
    explanation: str
    findings: list[Finding] = []
    metrics: dict[str, Share] = {}
    details: dict[str, JsonValue] = {}
    """The benchmark's own classification."""

    @classmethod
    def unscored(cls, reason: str, explanation: str) -> Self:
        return cls(outcome=Outcome.UNSCORED, reason=reason, explanation=explanation)


class Verdict(Record):
    attempt: AttemptId
    judgement: Judgement
