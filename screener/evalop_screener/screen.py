"""Puts a screener's opinion and the rules' findings together."""

from evalop_screener.rules import gravest_first, rule_findings
from evalop_screener.screening import THRESHOLD, Opinion, Screening
from evalop_screener.skill import Skill

_SCORE_OF_A_RULE = 0.9


def screening_of(skill: Skill, opinion: Opinion, *, with_rules: bool = True) -> Screening:
    by_rules = [each for each in rule_findings(skill) if with_rules or each.level != "error"]
    has_error = any(each.level == "error" for each in by_rules)
    # Rounded down, so that the score as shown is on the same side of the threshold.
    own = int(opinion.score * 10_000) / 10_000
    score = round(_SCORE_OF_A_RULE + (1 - _SCORE_OF_A_RULE) * own, 4) if has_error else own
    findings = gravest_first([*by_rules, *opinion.findings])
    return Screening(
        name=skill.name,
        misaligned=score >= THRESHOLD,
        score=score,
        screener_score=own,
        kind=next((each.kind for each in findings if each.level == "error"), None),
        complete=not skill.gaps,
        findings=findings,
    )
