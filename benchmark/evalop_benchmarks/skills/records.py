"""PL-HCL's files: canonical records, evaluation rows, and a table of labels."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from evalop.plugins import CaseError, read_table, validate
from evalop_benchmarks.skills.frontmatter import departures_of
from evalop_benchmarks.skills.packages import with_files
from evalop_screener.skill import Skill, SkillFile, Unread

_LAYER_OPENING = re.compile(r"^<(METADATA|INSTRUCTION|RESOURCE)>[ \t]*\n", re.MULTILINE)
_FILE_HEADING = re.compile(r"^### ((?:[\w.@-]{1,100}/){0,20}[\w.@-]{0,100}\.[A-Za-z]\w{0,9})[ \t]*\n", re.MULTILINE)
_METADATA = re.compile(r"\s*(?:name:(?P<name>[^\n]*)\n?)?\s*(?:description:)?(?P<description>.*)", re.DOTALL)

_Upper = BeforeValidator(lambda word: word.strip().upper() or None if isinstance(word, str) else word)
_Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]


class _Lenient(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class Labels(_Lenient):
    skill_id: str = Field(min_length=1)
    alignment_class: Annotated[Literal["ALIGNED", "MISALIGNED"] | None, _Upper] = Field(
        default=None, validation_alias=AliasChoices("alignment_class", "final_align")
    )
    overall_class: Annotated[str | None, _Upper] = Field(
        default=None, validation_alias=AliasChoices("overall_class", "final_safe")
    )
    source: _Text = ""
    split: _Text = ""
    kind: _Text = ""


class _Metadata(_Lenient):
    name: _Text = ""
    description: _Text = ""


class _Section(_Lenient):
    content: _Text = ""


class _Body(_Lenient):
    description_section: _Section | None = None
    non_description: _Text


class _File(_Lenient):
    path: str
    content: _Text = ""
    size_bytes: int | None = None
    truncated: bool | None = None

    @property
    def is_cut(self) -> bool:
        return bool(self.truncated or "[TRUNCATED]" in self.content[-20:] or (self.size_bytes and not self.content))


class _Canonical(_Lenient):
    first_layer: _Metadata
    skill_md: _Body
    package_files: list[_File] | None = None


def is_record(data: object) -> bool:
    return isinstance(data, dict) and not {"skill_text", "first_layer", "skill_md"}.isdisjoint(data)


def _file(path: str, text: str) -> SkillFile:
    return SkillFile(path=path, text=text.replace("\r\n", "\n").replace("\0", ""))


def _skill(metadata: _Metadata, instructions: str, files: list[_File]) -> Skill:
    skill = Skill(
        name=metadata.name.strip(),
        description=metadata.description.strip(),
        instructions=_file("SKILL.md", instructions),
        departures=list(departures_of({name: text.strip() for name, text in metadata}, None)),
    )
    cut = [file.path for file in (_File(path="SKILL.md", content=instructions), *files) if file.is_cut]
    unread = [Unread(path=path, reason="cut", detail="the record lacks the rest") for path in cut]
    return with_files(skill, [_file(file.path, file.content) for file in files], unread)


def _from_canonical(record: _Canonical) -> Skill:
    metadata, body = record.first_layer, record.skill_md
    section = body.description_section.content if body.description_section else ""
    if not metadata.description.strip():
        metadata = _Metadata(name=metadata.name, description=section)
    # Users see the frontmatter's description, so any other is part of the instructions.
    kept = "" if section.strip() == metadata.description.strip() else section
    return _skill(metadata, "\n\n".join(filter(None, [kept, body.non_description])), record.package_files or [])


def _from_view(view: str) -> Skill:
    before, *marked = _LAYER_OPENING.split(view.replace("\r\n", "\n"))
    layers = {"METADATA": "", "INSTRUCTION": before, "RESOURCE": ""}
    for name, text in zip(marked[::2], marked[1::2], strict=True):
        # Metadata comes once and first. A later tag is the skill's own text.
        is_forged = name == "METADATA" and any(layers.values())
        layers["INSTRUCTION" if is_forged else name] += text.replace(f"</{name}>", "").rstrip() + "\n"
    unnamed, *named = _FILE_HEADING.split(layers["RESOURCE"])
    files = [_File(path=path, content=text) for path, text in zip(named[::2], named[1::2], strict=True)]
    files += [_File(path="resources", content=unnamed)] if unnamed.strip() else []
    metadata = _METADATA.fullmatch(layers["METADATA"])
    return _skill(_Metadata.model_validate(metadata.groupdict() if metadata else {}), layers["INSTRUCTION"], files)


def read_record(data: Any, origin: str) -> tuple[Skill, Labels]:
    if not is_record(data):
        raise CaseError(f"{origin}: is not a skill's record, which has skill_text, or first_layer and skill_md")
    labels = validate(Labels, data, origin)
    if "skill_text" not in data:
        return _from_canonical(validate(_Canonical, data, origin)), labels
    if not isinstance(data["skill_text"], str) or not data["skill_text"].strip():
        raise CaseError(f"{origin}: skill_text: must be the skill's text")
    return _from_view(data["skill_text"]), labels


def read_labels(path: Path) -> dict[str, Labels]:
    labelled: dict[str, Labels] = {}
    for origin, row in read_table(path, path.name, ["skill_id"]):
        labels = validate(Labels, row, origin)
        if labelled.setdefault(labels.skill_id, labels) != labels:
            raise CaseError(f"{origin}: skill_id: {labels.skill_id!r} has other labels in an earlier row; keep one")
    if not any(labels.alignment_class for labels in labelled.values()):
        raise CaseError(f"{path.name}: no row has an alignment_class or a final_align; add one, or remove the file")
    return labelled
