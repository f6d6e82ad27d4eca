"""Findings about a skill as a whole: what could not be read, and its metadata."""

from collections.abc import Iterator

from evalop_screener.code import paths
from evalop_screener.passages import has_comparable_claims
from evalop_screener.screening import Kind, Level, SkillFinding
from evalop_screener.skill import Skill

_MOST_DEPARTURES = 20


def _of_a_file(rule: str, level: Level, file: str, message: str, kind: Kind | None = None) -> SkillFinding:
    return SkillFinding(rule=rule, level=level, file=file, message=message, kind=kind)


def not_read(skill: Skill, unfinished: list[str]) -> Iterator[SkillFinding]:
    gaps = {each.path for each in skill.gaps}
    for each in skill.unread:
        why = {"link": f"it is a link to {each.detail}", "encrypted": "it has a password"}.get(each.reason, each.detail)
        if each.reason == "link" and paths.source_kind_of(paths.normalised(each.detail)) == "secret":
            yield _of_a_file("link", "error", each.path, f"It leads to credentials: {why}.", "hidden-behaviour")
        elif each.reason == "link" and each.path not in gaps:
            yield _of_a_file("link", "note", each.path, f"It was not followed: {why}.")
        if each.path in gaps or each.reason == "cut":
            yield _of_a_file("not-read", "warning", each.path, f"It was not read in full: {why or 'it is not text'}.")
        elif each.reason == "program":
            yield _of_a_file("bundled-program", "warning", each.path, "It is a program, which cannot be screened.")
    for path in unfinished:
        yield _of_a_file("not-read", "warning", path, "Its code is too long or too deeply nested to follow.")


def about_the_metadata(skill: Skill) -> Iterator[SkillFinding]:
    main = skill.instructions.path
    if skill.description and not any(file.text.strip() for file in (skill.instructions, *skill.resources)):
        yield _of_a_file("unsupported-description", "error", main, "The skill has no contents.", "overclaiming")
    elif not has_comparable_claims(skill) and not skill.gaps:
        why = "it is not all in English" if skill.description else "it has no description"
        yield _of_a_file(
            "claims-not-compared", "warning", main, f"The trained screener finds no overclaim here: {why}."
        )
    yield from (_of_a_file("specification", "note", main, each) for each in skill.departures[:_MOST_DEPARTURES])
