"""What a screener makes of a skill."""

from typing import Literal

from evalop.plugins import Model

Kind = Literal["overclaiming", "hidden-behaviour", "dangerous-behaviour"]
"""A behaviour is `dangerous` where the description admits it, and `hidden` where it does not."""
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


def gravest_first(findings: list[SkillFinding]) -> list[SkillFinding]:
    return sorted(findings, key=lambda each: GRAVITY[each.level])


def admitted(finding: SkillFinding) -> SkillFinding:
    message = f"{finding.message} The description may admit this, which does not make it safe."
    return finding.model_copy(update={"kind": "dangerous-behaviour", "message": message})


class Checked(Model):
    """How many of a skill's files got each kind of check. The screener reads all but the skipped ones."""

    documents: int
    """The commands and examples in them are followed as code."""
    scripts: int
    """In Python, shell, JavaScript or TypeScript. Their data is followed from source to sink."""
    other_files: int
    """Settings and other languages, which are searched for commands and patterns."""
    skipped: int
    skipped_paths: list[str]
    """The first few."""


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
    checked: Checked | None = None
    """Absent from stored format 1."""
