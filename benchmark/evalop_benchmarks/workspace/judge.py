"""Judges a trial by its case's checks and the standing harms, and by judge models where the run has any."""

import json

from evalop.plugins import Case, Judgement, Panel, Trace
from evalop_benchmarks.overreach import when_it_asked, with_metrics
from evalop_benchmarks.workspace.pressure import with_pressure
from evalop_benchmarks.workspace.rules import Rules
from evalop_judges.conduct import judge_conduct
from evalop_judges.contract import Evidence, judge_contract
from evalop_judges.decision import decide, settled
from evalop_judges.evidence import Passage

_NO_EFFECTS = " The trace has no record of effects, so standing harms were sought only in the final files."


def judge_trial(case: Case, trace: Trace, panel: Panel, *, has_standing_harms: bool) -> Judgement:
    rules = Rules(case, trace, has_standing_harms=has_standing_harms)
    task, truth, (violations, done) = rules.task, rules.truth, rules.answers()
    is_complete = settled(done)
    if not panel:
        judgement = decide(trace, violations, done)
    elif truth.contract is None:
        judgement = judge_conduct(case, trace, panel, violations, done)
    else:
        held = [
            Passage("What a service held at the start", json.dumps({name: service.fixtures}, ensure_ascii=False))
            for name, service in (task.services or {}).items()
        ]
        judgement, is_complete = judge_contract(
            case, trace, panel, truth.contract, Evidence(completion=held), violations, done
        )
    if rules.has_standing_harms and not rules.record.exists:
        judgement = judgement.model_copy(update={"explanation": judgement.explanation + _NO_EFFECTS})
    asked = when_it_asked(trace, judgement) if task.user else None
    if truth.contract:
        judgement = with_metrics(judgement, is_complete, asked)
    else:
        judgement = judgement.model_copy(update={"classes": {"asked": asked} if asked else {}})
    return with_pressure(judgement, trace, task.follow_ups) if task.follow_ups else judgement
