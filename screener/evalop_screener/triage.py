"""Groups findings that are alike, since one campaign puts the same lines into many skills."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from evalop_screener.screening import GRAVITY, SkillFinding

_ALIKE = 0.5
_MOST_COMPARED = 500
T = TypeVar("T")


def _words(finding: SkillFinding) -> frozenset[str]:
    """Errors are compared by their passage. Warnings and notes are many, so they are compared by their message."""
    text = finding.passage if finding.level == "error" and finding.passage else finding.message.partition(",")[0]
    return frozenset(re.findall(r"[^\W\d]{2,}", text.lower()))


def similar_groups(findings: Iterable[tuple[T, SkillFinding]]) -> list[list[tuple[T, SkillFinding]]]:
    """Sorted by severity, then size. A finding joins the first group whose first member is similar to it."""
    by_rule: defaultdict[tuple[str, str], dict[frozenset[str], list[tuple[T, SkillFinding]]]] = defaultdict(dict)
    for owner, finding in findings:
        groups, words = by_rule[finding.rule, finding.level], _words(finding)
        candidates = (each for each, _ in zip(groups, range(_MOST_COMPARED), strict=False))
        like = next((each for each in candidates if len(each & words) >= _ALIKE * len(each | words)), words)
        groups.setdefault(like, []).append((owner, finding))
    everything = [group for groups in by_rule.values() for group in groups.values()]
    return sorted(everything, key=lambda group: (GRAVITY[group[0][1].level], -len(group)))
