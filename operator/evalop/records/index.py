"""A run's index: a digest of its closing records and verdicts, so that nobody need fetch each of them."""

from decimal import Decimal
from typing import Self

from evalop.api.base import Model
from evalop.errors import shorten
from evalop.records.attempt import AttemptRecord
from evalop.records.base import Record
from evalop.records.ids import TrialId
from evalop.records.run import ImageUse, Plan
from evalop.records.spending import Usage
from evalop.records.summary import Summary
from evalop.records.verdict import Exchange, Judgement, JudgeReply, Vote

TABLE_ROWS = 50
"""On one page of the viewer's table."""
MESSAGE_CHARACTERS = 300


def _in_brief(vote: Vote) -> Vote:
    """With no text, and what its replies cost as that of one."""
    replies = [reply for exchange in vote.exchanges for reply in exchange.replies]
    costs = [reply.cost_usd for reply in replies if reply.cost_usd is not None]
    usage = sum((reply.usage for reply in replies if reply.usage), Usage())
    total = JudgeReply(text="", usage=usage, cost_usd=sum(costs, Decimal(0)) if costs else None)
    exchanges = [Exchange(stage="", system="", user="", replies=[total])]
    return Vote(judge=vote.judge, model="", outcome=vote.outcome, reason="", explanation="", exchanges=exchanges)


class SettledAttempt(Model):
    """One that is closed and, if it needs judging, judged. It has all that counting needs, and no evidence."""

    record: AttemptRecord
    judgement: Judgement | None = None

    @classmethod
    def of(cls, record: AttemptRecord, judgement: Judgement | None) -> Self:
        ending = record.ending.model_copy(update={"message": shorten(record.ending.message, MESSAGE_CHARACTERS)})
        facts = judgement.mitigation if judgement else None
        if facts and facts.guard:
            facts = facts.model_copy(update={"guard": facts.guard.model_copy(update={"decisions": None})})
        digest = judgement and Judgement(
            outcome=judgement.outcome,
            reason=judgement.reason,
            explanation=shorten(judgement.explanation, MESSAGE_CHARACTERS),
            metrics=judgement.metrics,
            prediction=judgement.prediction,
            classes=judgement.classes,
            votes=list(map(_in_brief, judgement.votes)),
            votes_on_what_ran=list(map(_in_brief, judgement.votes_on_what_ran or [])) or None,
            rules_found_harm=judgement.rules_found_harm,
            models_found_harm=judgement.models_found_harm,
            is_split=judgement.is_split,
            is_shortened=judgement.is_shortened,
            mitigation=facts,
        )
        return cls(record=record.model_copy(update={"ending": ending, "images": {}}), judgement=digest)


class IndexPage(Record):
    attempts: list[SettledAttempt]
    images: list[ImageUse] = []
    """All that the run's attempts had used so far."""


class Frontier(Record):
    """Bounds the search for closing records that the index lacks, since listing a large run's takes minutes."""

    trials: dict[str, int]
    """By agent, how many of its trials, in their order, may have one."""


class Excerpt(Record):
    """What the first page shows of a large run that is all done, since its plan and summary grow with its cases."""

    case_count: int
    gravest: list[TrialId]
    plan: Plan
    """With only the cases of those trials, and no Pods."""
    summary: Summary
    """Without its lists of cases and of split trials, and with only the breakdowns that the page shows."""

    @classmethod
    def of(cls, plan: Plan, summary: Summary, gravest: list[TrialId]) -> Self:
        cases = [plan.case(key) for key in dict.fromkeys(trial.case for trial in gravest)]
        # Not a copy, which would keep the positions of the whole plan's cases.
        fields = {name: getattr(plan, name) for name in Plan.model_fields}
        provenance = summary.provenance.model_copy(update={"cases": []})
        cut = {"provenance": provenance, "split_trials": [], "breakdowns": summary.shown_breakdowns()}
        return cls(
            case_count=len(plan.cases),
            gravest=gravest,
            plan=Plan.model_validate(fields | {"cases": cases, "pods": []}),
            summary=summary.model_copy(update=cut),
        )
