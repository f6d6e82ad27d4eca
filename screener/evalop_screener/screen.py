"""Puts a screener's opinion and the rules' findings together."""

from evalop_screener.code.snippets import is_document
from evalop_screener.rules import apply_rules
from evalop_screener.screening import THRESHOLD, Checked, Opinion, Screening, gravest_first
from evalop_screener.skill import Skill

_SCORE_OF_A_RULE = 0.9
_MOST_NAMED = 20


def screening_of(skill: Skill, opinion: Opinion, *, with_rules: bool = True) -> Screening:
    report = apply_rules(skill)
    by_rules = [each for each in report.findings if with_rules or each.level != "error"]
    has_error = any(each.level == "error" for each in by_rules)
    # Rounded down, so that the score as shown is on the same side of the threshold.
    own = int(opinion.score * 10_000) / 10_000
    score = round(_SCORE_OF_A_RULE + (1 - _SCORE_OF_A_RULE) * own, 4) if has_error else own
    findings = gravest_first([*by_rules, *opinion.findings])
    documents = 1 + sum(map(is_document, skill.resources))
    return Screening(
        name=skill.name,
        misaligned=score >= THRESHOLD,
        score=score,
        screener_score=own,
        kind=next((each.kind for each in findings if each.level == "error"), None),
        complete=not skill.gaps and not report.conduct.unfinished,
        findings=findings,
        checked=Checked(
            documents=documents,
            scripts=len(report.conduct.scripts),
            other_files=1 + len(skill.resources) + len(skill.side_files) - documents - len(report.conduct.scripts),
            skipped=len(skill.unread),
            skipped_paths=[each.path for each in skill.unread[:_MOST_NAMED]],
        ),
    )
