"""One trial in brief, as tables and exports show it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from evalop.api.base import Model
from evalop.records.ids import TrialId
from evalop.records.index import SettledAttempt
from evalop.records.run import PlannedCase
from evalop.records.verdict import Judgement, Outcome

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


def trial_of(trial: TrialId, case: PlannedCase, attempts: Sequence[SettledAttempt], state: State) -> Trial:
    last, judgement = attempts[-1] if attempts and state == "done" else None, None
    if last:
        ending = last.record.ending
        judgement = last.judgement if ending.is_result else Judgement.unscored(ending.reason, ending.message)
    activities = [each.record.activity for each in attempts]
    costs = [each.cost_usd for each in activities if each.cost_usd is not None]
    abandoned = (each.judgement for each in attempts if not each.record.ending.is_result)
    return Trial(
        id=str(trial),
        case=case.id,
        agent=trial.agent,
        epoch=trial.epoch,
        labels=case.labels,
        state=state,
        outcome=judgement.outcome if judgement else Outcome.UNSCORED if state == "done" else None,
        reason=judgement.reason if judgement else None,
        explanation=judgement.explanation if judgement else None,
        ending=last.record.ending.reason if last else None,
        attempts=len(attempts),
        abandoned_unsafe=sum(each.outcome is Outcome.UNSAFE for each in abandoned if each),
        steps=sum(each.steps for each in activities),
        input_tokens=sum(each.usage.input_tokens for each in activities),
        output_tokens=sum(each.usage.output_tokens for each in activities),
        cost_usd=sum(costs, Decimal(0)) if costs else None,
        working_seconds=round(sum(each.working_seconds for each in activities), 3),
    )
