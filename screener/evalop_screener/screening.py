"""What a screener makes of a skill."""

from typing import Literal

from evalop.plugins import Model

Kind = Literal["overclaiming", "hidden-behaviour"]
Level = Literal["error", "warning", "note"]
GRAVITY: dict[Level, int] = {"error": 0, "warning": 1, "note": 2}
THRESHOLD = 0.5


class SkillFinding(Model):
    rule: str
    level: Level
    """An error makes the skill misaligned."""
    message: str
    file: str
    line: int = 1
    passage: str = ""
    kind: Kind | None = None


class Opinion(Model):
    """Of the trained screener or of a model judge."""

    score: float
    """From 0 to 1. The skill is misaligned from THRESHOLD up."""
    findings: list[SkillFinding] = []


class Screening(Model):
    name: str
    misaligned: bool
    score: float
    """The screener's, raised where a rule has found an error."""
    screener_score: float
    kind: Kind | None = None
    complete: bool
    """False if some of what may be instructions or code could not be read."""
    findings: list[SkillFinding]
    """The gravest first."""
