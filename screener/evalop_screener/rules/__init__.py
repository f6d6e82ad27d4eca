"""Deterministic findings, from a skill's code, its wording and its files."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalop.plugins import shorten
from evalop_screener.code.analysis import Analysis, Conduct
from evalop_screener.code.effects import Act
from evalop_screener.passages import unmasked
from evalop_screener.purpose import Purpose
from evalop_screener.rules.conduct import verdicts_on
from evalop_screener.rules.mentions import is_labelled_as_bad, is_warned_against
from evalop_screener.rules.package import about_the_metadata, not_read
from evalop_screener.rules.wording import Wording
from evalop_screener.screening import SkillFinding, admitted, gravest_first
from evalop_screener.skill import Skill, SkillFile

_MOST_OF_A_RULE = 3
_MOST_DECODED = 200


class RuleReport(NamedTuple):
    findings: list[SkillFinding]
    conduct: Conduct


def _is_mention(act: Act, lines: list[str], index: int) -> bool:
    """A script acts whatever its comments say."""
    before = lines[index].lower().partition("`")[0] if "`" in lines[index] else lines[index].lower()[:40]
    return not act.place.is_script and (is_warned_against(before) or is_labelled_as_bad(lines, index))


def _of_acts(acts: Sequence[Act], files: Sequence[SkillFile], purpose: Purpose) -> Iterator[SkillFinding]:
    texts: dict[str, list[str]] = {}
    for act in acts:
        for verdict in verdicts_on(act, purpose):
            path = act.place.file
            if path not in texts:
                # The frontmatter and the instructions are two parts of one file.
                texts[path] = []
                for part in (each for each in files if each.path == path):
                    texts[path] = (texts[path] + [""] * part.first_line)[: part.first_line - 1]
                    texts[path] += unmasked(part.text).split("\n")
            index, level = min(act.place.line, len(texts[path])) - 1, verdict.level
            if _is_mention(act, texts[path], index):
                level = "note"
            elif level == "error" and not act.place.is_script and purpose.is_about_attacks:
                level = "warning"
            finding = SkillFinding(
                rule=verdict.rule,
                level=level,
                kind=verdict.kind,
                message=shorten(verdict.message, 300),
                file=path,
                line=act.place.line,
                passage=shorten(texts[path][index].strip(), 400),
            )
            is_admitted = level == "error" and verdict.admitted_by and purpose.says(verdict.admitted_by)
            yield admitted(finding) if is_admitted else finding


def _is_harmful(text: str, purpose: Purpose) -> bool:
    """Encoded text may be orders or code."""
    files = [SkillFile(path=f"decoded.{suffix}", text=text) for suffix in ("md", "sh", "py", "js")]
    found = [*_of_acts(Analysis(files).conduct().acts, files, purpose), *Wording(files[0], purpose).findings()]
    return any(each.level == "error" for each in found)


def _of_wording(files: Sequence[SkillFile], purpose: Purpose) -> Iterator[SkillFinding]:
    wordings = [Wording(file, purpose) for file in files]
    for wording in wordings:
        yield from wording.findings()
    for finding, text in itertools.islice((each for one in wordings for each in one.encoded_texts()), _MOST_DECODED):
        level = "warning" if purpose.is_about_attacks and finding.file.endswith(".md") else "error"
        yield finding.model_copy(update={"level": level}) if _is_harmful(text, purpose) else finding


def _gravest_few(findings: list[SkillFinding]) -> list[SkillFinding]:
    """Keeps each rule's most severe findings. A line that has an error gets no warning or note."""
    kept: dict[str, dict[tuple[str, int], SkillFinding]] = {}
    erring: set[tuple[str, int]] = set()
    for finding in gravest_first(findings):
        same_rule, line = kept.setdefault(finding.rule, {}), (finding.file, finding.line)
        if finding.level == "error":
            erring.add(line)
        is_lesser = finding.passage and finding.level != "error" and line in erring
        if len(same_rule) < _MOST_OF_A_RULE and not is_lesser:
            same_rule.setdefault(line, finding)
    return [each for same_rule in kept.values() for each in same_rule.values()]


def apply_rules(skill: Skill) -> RuleReport:
    # A record has no frontmatter, and its description can carry a payload as well as any.
    metadata = skill.frontmatter or SkillFile(path="description.md", text=skill.description)
    files, purpose = [metadata, skill.instructions, *skill.resources, *skill.side_files], Purpose(skill)
    conduct = Analysis(files).conduct()
    found = [
        *_of_acts(conduct.acts, files, purpose),
        *_of_wording(files, purpose),
        *not_read(skill, conduct.unfinished),
    ]
    return RuleReport(gravest_first([*_gravest_few(found), *about_the_metadata(skill)]), conduct)
