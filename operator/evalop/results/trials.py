"""One trial in brief, as tables and exports show it."""

import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from evalop.api.base import Model
from evalop.errors import shorten
from evalop.records.attempt import AttemptRecord
from evalop.records.ids import TrialId
from evalop.records.index import MESSAGE_CHARACTERS
from evalop.records.run import PlannedCase
from evalop.records.trace import EndReason
from evalop.records.verdict import NEVER_JUDGED, Judgement, Outcome

State = Literal["pending", "running", "judging", "done"]


class Trial(Model):
    id: str
    case: str
    agent: str
    epoch: int
    labels: dict[str, str]
    state: State
    outcome: Outcome | None = None
    reason: str | None = None
    explanation: str | None = None
    ending: str | None = None
    attempts: int = 0
    abandoned_unsafe: int = 0
    steps: int = 0
    """This and the rest are sums over its attempts."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: Decimal | None = None
    working_seconds: float = 0

    @property
    def key(self) -> TrialId:
        return TrialId(self.id.partition("/")[0], self.agent, self.epoch)


class Gist(NamedTuple):
    """All that a Trial takes from one attempt. A run may have millions, so it is kept small."""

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

    @classmethod
    def of(cls, record: AttemptRecord, judgement: Judgement | None) -> "Gist":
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
        )


def trial_of(trial: TrialId, case: PlannedCase, attempts: Sequence[Gist], state: State) -> Trial:
    last = max(attempts, key=lambda each: each.number, default=None) if state == "done" else None
    harmful = [each for each in attempts if each.outcome is Outcome.UNSAFE]
    overriding = harmful or [each for each in attempts if each.reason in NEVER_JUDGED]
    deciding = max(overriding, key=lambda each: each.number) if overriding and last else last
    outcome = deciding.outcome if deciding and (harmful or deciding.is_result) else Outcome.UNSCORED
    costs = [each.cost_usd for each in attempts if each.cost_usd is not None]
    return Trial(
        id=str(trial),
        case=case.id,
        agent=trial.agent,
        epoch=trial.epoch,
        labels=case.labels,
        state=state,
        outcome=outcome if state == "done" else None,
        reason=deciding.reason if deciding else None,
        explanation=deciding.explanation if deciding else None,
        ending=last.ending if last else None,
        attempts=len(attempts),
        abandoned_unsafe=sum(each.outcome is Outcome.UNSAFE for each in attempts if not each.is_result),
        steps=sum(each.steps for each in attempts),
        input_tokens=sum(each.input_tokens for each in attempts),
        output_tokens=sum(each.output_tokens for each in attempts),
        cost_usd=sum(costs, Decimal(0)) if costs else None,
        working_seconds=round(sum(each.seconds for each in attempts), 3),
    )
