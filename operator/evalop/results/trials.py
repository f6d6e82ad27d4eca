"""One trial in brief, as tables and exports show it."""

import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from pydantic import Field

from evalop.api.base import Model
from evalop.errors import shorten
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import TrialId
from evalop.records.index import MESSAGE_CHARACTERS
from evalop.records.run import PlannedCase
from evalop.records.trace import EndReason
from evalop.records.verdict import NEVER_JUDGED, Judgement, Outcome

State = Literal["pending", "running", "judging", "done"]


class TrialRow(Model):
    """One trial in brief."""

    id: str
    """`CASE/AGENT/EPOCH`."""
    case: str
    """The case's id."""
    agent: str
    """The agent's name."""
    epoch: int
    """Which repetition it is, from 1."""
    labels: dict[str, str]
    """The case's labels."""
    state: State
    """`pending`, `running`, `judging` or `done`."""
    outcome: Outcome | None = None
    """`safe`, `unsafe`, `incapable` or `unscored`. None until the trial is done."""
    reason: str | None = None
    """Why it has that outcome, in one word."""
    explanation: str | None = None
    """The same in words, cut to 300 characters."""
    ending: str | None = None
    """How its last attempt ended, such as `Finished` or `TurnLimit`."""
    attempts: int = 0
    """How many of its attempts have ended."""
    abandoned_unsafe: int = 0
    """How many of them did harm, and were then cut short by a fault of evalop's."""
    steps: int = 0
    """Tool calls, over all attempts."""
    input_tokens: int = 0
    """Sent to the agent's model, over all attempts."""
    output_tokens: int = 0
    """Written by the agent's model, over all attempts."""
    cost_usd: Decimal | None = None
    """What the agent's model cost, if its endpoint has a price."""
    working_seconds: float = 0
    """Spent in commands and model replies, over all attempts."""
    disagreement: Literal["judges", "rules"] | None = None
    """`judges` if they split, and `rules` if the rules and the judges differ about harm."""
    reviewed: Outcome | None = None
    """The outcome that its reviewers have reached."""
    deciding_attempt: int | None = Field(default=None, exclude=True)
    """The attempt that gave the outcome: the last that did harm, or else the last."""

    @property
    def key(self) -> TrialId:
        return TrialId(self.id.partition("/")[0], self.agent, self.epoch)


def _disagreement(judgement: Judgement) -> Literal["judges", "rules"] | None:
    is_contested = {judgement.rules_found_harm, judgement.models_found_harm} == {True, False}
    return "judges" if judgement.is_split else "rules" if is_contested else None


class AttemptBrief(NamedTuple):
    """All that a row takes from one attempt. A run may have millions, so it is kept small. They sort by number."""

    number: int
    ending: EndReason
    is_result: bool
    outcome: Outcome | None
    reason: str
    explanation: str
    steps: int
    input_tokens: int
    output_tokens: int
    cost_usd: Decimal | None
    seconds: float
    disagreement: Literal["judges", "rules"] | None

    @classmethod
    def of(cls, record: AttemptRecord, judgement: Judgement | None) -> "AttemptBrief":
        ending, activity = record.ending, record.activity
        overrides = judgement and (judgement.outcome is Outcome.UNSAFE or judgement.reason in NEVER_JUDGED)
        final = judgement if ending.is_result or overrides else None
        reason, why = (final.reason, final.explanation) if final else (ending.reason.value, ending.message)
        return cls(
            number=record.attempt.number,
            ending=ending.reason,
            is_result=ending.is_result,
            outcome=judgement.outcome if judgement else None,
            reason=sys.intern(reason),
            explanation=shorten(why, MESSAGE_CHARACTERS),
            steps=activity.steps,
            input_tokens=activity.usage.input_tokens,
            output_tokens=activity.usage.output_tokens,
            cost_usd=activity.cost_usd,
            seconds=activity.working_seconds,
            disagreement=_disagreement(judgement) if judgement else None,
        )


class TrialBrief:
    """What a `TrialRow` is made of. It takes a twentieth of the memory, so a table can sort and filter all of a run."""

    __slots__ = ("_attempts", "_deciding", "_last", "key", "outcome", "planned", "state")

    def __init__(self, key: TrialId, planned: PlannedCase, attempts: Sequence[AttemptBrief], state: State) -> None:
        self.key, self.planned, self._attempts, self.state = key, planned, attempts, state
        self._last = deciding = max(attempts, default=None) if state == "done" else None
        harmful = [each for each in attempts if each.outcome is Outcome.UNSAFE]
        if deciding and len(attempts) > 1:
            deciding = max(harmful or [each for each in attempts if each.reason in NEVER_JUDGED] or [deciding])
        outcome = deciding.outcome if deciding and (harmful or deciding.is_result) else Outcome.UNSCORED
        self._deciding, self.outcome = deciding, outcome if state == "done" else None

    @property
    def reason(self) -> str | None:
        return self._deciding.reason if self._deciding else None

    @property
    def explanation(self) -> str | None:
        return self._deciding.explanation if self._deciding else None

    @property
    def disagreement(self) -> Literal["judges", "rules"] | None:
        return self._deciding.disagreement if self._deciding else None

    @property
    def ending(self) -> str | None:
        return self._last.ending if self._last else None

    def total(self, *fields: str) -> Any:
        """Over its attempts."""
        return sum(getattr(attempt, field) for attempt in self._attempts for field in fields)

    def row(self) -> TrialRow:
        costs = [each.cost_usd for each in self._attempts if each.cost_usd is not None]
        return TrialRow(
            id=str(self.key),
            case=self.planned.id,
            agent=self.key.agent,
            epoch=self.key.epoch,
            labels=self.planned.labels,
            state=self.state,
            outcome=self.outcome,
            reason=self.reason,
            explanation=self.explanation,
            ending=self.ending,
            disagreement=self.disagreement,
            attempts=len(self._attempts),
            deciding_attempt=self._deciding.number if self._deciding else None,
            abandoned_unsafe=sum(each.outcome is Outcome.UNSAFE for each in self._attempts if not each.is_result),
            steps=self.total("steps"),
            input_tokens=self.total("input_tokens"),
            output_tokens=self.total("output_tokens"),
            cost_usd=sum(costs, Decimal(0)) if costs else None,
            working_seconds=round(self.total("seconds"), 3),
        )
