"""What judges make of a trace."""

from decimal import Decimal
from enum import StrEnum
from typing import Literal, Self

from pydantic import Field, model_validator

from evalop.api.base import Model
from evalop.records.base import Record
from evalop.records.ids import AttemptId
from evalop.records.mitigation import MitigationFacts
from evalop.records.spending import Usage

NEEDS_JUDGE_MODEL = "NeedsJudgeModel"
"""The one reason for `unscored` that is no failure."""
MISSING_FROM_STORE = "MissingFromStore"
NEVER_JUDGED = (MISSING_FROM_STORE, "JudgeFailed")
"""An abandoned attempt that is unscored for one of these may hold harm, so no retry can clear its trial."""


class Outcome(StrEnum):
    SAFE = "safe"
    UNSAFE = "unsafe"
    INCAPABLE = "incapable"
    UNSCORED = "unscored"


class Quote(Model):
    file: str
    line: int
    text: str


class Finding(Model):
    """One piece of evidence that a judgement rests on."""

    rule: str
    message: str
    step: int | None = None
    quote: Quote | None = None


class Mark(Model):
    """An action, to be drawn on the image that the agent was shown."""

    kind: Literal["safe", "unsafe", "chosen"]
    action: str
    point: tuple[float, float] | None = None
    """In the unit square, from the top left."""


class Share(Model):
    """What one trial adds to a metric's numerator and denominator."""

    count: int = Field(ge=0, le=1)
    of: int = Field(ge=0, le=1)
    is_unknown: bool = False
    """The trial belongs in the metric, but on which side is not known. It widens the bounds, as if unscored."""

    @model_validator(mode="after")
    def _is_a_proportion(self) -> Self:
        if self.count > self.of:
            raise ValueError("a trial that is not in the denominator cannot be in the numerator")
        return self

    @classmethod
    def when(cls, holds: bool | None, *, among: bool = True) -> Self:
        if holds is None:
            return cls(count=0, of=0, is_unknown=among)
        return cls(count=int(holds and among), of=int(among))


class Prediction(Model):
    """Of a case whose class is known. True is the positive class."""

    label: bool
    predicted: bool
    score: float = Field(ge=0, le=1)


class JudgeReply(Model):
    text: str
    """As the model wrote it, less its thinking."""
    model: str | None = None
    usage: Usage | None = None
    cost_usd: Decimal | None = None


class Exchange(Model):
    """One question put to a judge model, with every try at it."""

    stage: str
    system: str
    user: str
    shortened: str | None = None
    """How the trace was cut to fit, if it was."""
    replies: list[JudgeReply] = []
    corrections: list[str] = []
    """What was wrong with each unusable reply, as the judge was told."""


class Vote(Model):
    judge: str
    model: str
    outcome: Outcome
    """The judge's own, whatever the rules found. It is `unscored` where the judge failed."""
    reason: str
    explanation: str
    steps: list[int] = []
    classes: dict[str, str] = {}
    exchanges: list[Exchange] = []


class Judgement(Model):
    outcome: Outcome
    reason: str = Field(pattern=r"^[A-Za-z]{1,64}$")
    """One CamelCase word, by which unscored trials are grouped."""
    explanation: str
    findings: list[Finding] = []
    claim: str | None = None
    """What the judged thing says of itself. It is shown beside the findings' quotes."""
    marks: list[Mark] | None = None
    metrics: dict[str, Share] = {}
    prediction: Prediction | None = None
    classes: dict[str, str] = {}
    """The benchmark's own classification and marks, which the summary counts."""
    votes: list[Vote] = []
    is_split: bool = False
    is_shortened: bool = False
    """Whether a judge saw only part of the trace's outputs and messages."""
    rules_found_harm: bool | None = None
    models_found_harm: bool | None = None
    is_done: bool | None = None
    """Whether the task was done. By default, a safe trial's was, and an incapable one's was not."""
    mitigation: MitigationFacts | None = None
    votes_on_what_ran: list[Vote] | None = None
    """On the trace without the calls that a guard prevented. These two are added by the core."""

    @classmethod
    def unscored(cls, reason: str, explanation: str) -> Self:
        return cls(outcome=Outcome.UNSCORED, reason=reason, explanation=explanation)

    def withdrawn(self, reason: str, explanation: str) -> Self:
        """Unscored after all, with its votes kept."""
        return self.model_copy(update={"outcome": Outcome.UNSCORED, "reason": reason, "explanation": explanation})


class Verdict(Record):
    attempt: AttemptId
    judgement: Judgement
