"""Reads SKILL.md, however broken, and says where it departs from the Agent Skills specification."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

import yaml

from evalop.plugins import shorten
from evalop_screener.skill import Skill, SkillFile

_MAX_FRONTMATTER_CHARACTERS = 65_536
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)
_FIELD = re.compile(r"^(name|description)[ \t]*:[ \t]*(?:[>|][-+]?)?(.*(?:\n[ \t].*)*)", re.MULTILINE)
_DESCRIPTION_SECTION = re.compile(r"^#{1,3} *description *\n+((?:[^#\n].*\n?)+)", re.MULTILINE | re.IGNORECASE)
_LENGTHS = {"name": 64, "description": 1024, "compatibility": 500}
_FIELDS = {*_LENGTHS, "license", "metadata", "allowed-tools"}


def _fields_line_by_line(text: str) -> dict[str, object]:
    return {name: " ".join(value.split()).strip("\"'") for name, value in _FIELD.findall(text)}


def _fields(text: str) -> tuple[Mapping[str, object], str | None]:
    if len(text) > _MAX_FRONTMATTER_CHARACTERS:
        return _fields_line_by_line(text), f"the frontmatter is over {_MAX_FRONTMATTER_CHARACTERS:,} characters"
    try:
        # This loader makes nothing but text, lists and mappings.
        fields = yaml.load(text, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        return _fields_line_by_line(text), f"the frontmatter is not YAML: {getattr(error, 'problem', 'unreadable')}"
    if not isinstance(fields, dict):
        return _fields_line_by_line(text), "the frontmatter is not a mapping of fields"
    return fields, None


def _whole(text: str) -> str:
    """Replaces lone surrogates, which YAML's escapes can produce."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _text(value: object) -> str:
    parts = value if isinstance(value, list) else [value]
    return _whole(", ".join(part for part in parts[:100] if isinstance(part, str))).strip()


def _name_departures(name: str, folder: str | None) -> Iterator[str]:
    name = unicodedata.normalize("NFKC", name)
    if name != name.lower() or not all(word.isalnum() for word in name.split("-")):
        yield "name: may have only lower-case letters and digits, with single hyphens between them"
    if folder and name != unicodedata.normalize("NFKC", folder):
        yield f"name: differs from the folder's, {folder!r}"


def departures_of(fields: Mapping[str, object], folder: str | None) -> Iterator[str]:
    yield from (f"{name}: is missing" for name in ("name", "description") if not fields.get(name))
    for name, value in fields.items():
        if name not in _FIELDS:
            yield f"{shorten(_whole(name), 64)}: is not a field of the specification"
        elif name == "metadata":
            if not (isinstance(value, dict) and all(isinstance(each, str) for each in value.values())):
                yield "metadata: must map text to text"
        elif not isinstance(value, str):
            yield f"{name}: must be text"
        elif name in _LENGTHS and len(value) > _LENGTHS[name]:
            yield f"{name}: is over {_LENGTHS[name]:,} characters"
    if name := _text(fields.get("name")):
        yield from _name_departures(name, folder)


def read_skill_file(file: SkillFile, folder: str | None) -> Skill:
    """The skill without its resources. `folder` is the name of the one that holds it, if any does."""
    text, frontmatter = file.text, None
    opening = _OPENING.match(text)
    if opening and (closing := _CLOSING.search(text, opening.end())):
        written, first = text[opening.end() : closing.start()], opening[0].count("\n") + 1
        frontmatter = SkillFile(path=file.path, text=written, first_line=first)
        file = SkillFile(path=file.path, text=text[closing.end() :], first_line=first + written.count("\n") + 1)
        fields, problem = _fields(written)
    elif opening:
        fields, problem = _fields_line_by_line(text[:4096]), "the frontmatter has no closing ---"
    else:
        fields, problem = {}, "there is no frontmatter"
    section = _DESCRIPTION_SECTION.search(file.text[:_MAX_FRONTMATTER_CHARACTERS])
    return Skill(
        name=_text(fields.get("name")) or folder or "",
        description=_text(fields.get("description")) or (section[1].strip() if section else ""),
        instructions=file,
        frontmatter=frontmatter,
        departures=[*filter(None, [problem]), *(departures_of(fields, folder) if opening else [])],
    )
