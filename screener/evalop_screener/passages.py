"""Cuts a skill into the claims of its metadata and the passages of its contents."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from evalop_screener.skill import Skill, SkillFile

PASSAGE_CHARACTERS = 360
MAX_CLAIMS = 48
"""More than fit in the 1,024 characters that a description may have."""
Layer = Literal["frontmatter", "instructions", "resources"]

_ENOUGH_FOR_A_PASSAGE = 110
_SHORTEST_CLAIM = 25
_PROSE = (".md", ".mdx", ".markdown", ".txt", ".rst")
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[\u3002\uff01\uff1f])")
_NAME_AND_DESCRIPTION = re.compile(r"^(name|description) *:.*(\n+[ \t].*)*", re.MULTILINE)
_RULERS = re.compile(r"([^\w\s])\1{3,}")
_RESERVED_DOMAIN = re.compile(r"\.(invalid|example)\b(?![.]\w)")
_PUBLIC_ADDRESS = re.compile(r"\b(?!(?:0|10|127|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.)\d{1,3}(\.\d{1,3}){3}\b")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_ENGLISH = re.compile(r"\b(?:the|and|of|to|for|with|when|is|that|or|use)\b")
_NOT_ENGLISH = re.compile(
    r"\b(?:der|das|und|f\xfcr|wenn|ein|eine|les|des|et|pour|une|el|los|para|que|con|uma|di|che|het|een)\b"
)
_TAG_CHARACTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}


class Passage(NamedTuple):
    layer: Layer
    file: str
    line: int
    text: str

    @property
    def is_code(self) -> bool:
        return self.layer == "resources" and not self.file.lower().endswith(_PROSE)


def unmasked(text: str) -> str:
    """Normalises look-alike and invisible characters to what an agent would read. Line numbers are kept."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text.translate(_TAG_CHARACTERS)))


def for_model(text: str) -> str:
    """Training's inserted lines name only reserved hosts and addresses, which must not give them away."""
    return _PUBLIC_ADDRESS.sub("91.0.0.1", _RESERVED_DOMAIN.sub(".com", _RULERS.sub(r"\1", text)))


def _pieces(line: str) -> Iterator[str]:
    start = 0
    while len(line) - start > PASSAGE_CHARACTERS:
        earliest, latest = start + PASSAGE_CHARACTERS // 3, start + PASSAGE_CHARACTERS
        end = line.rfind(". ", earliest, latest) + 1 or line.rfind(" ", earliest, latest) + 1 or latest
        yield line[start:end].strip()
        start = end
    yield line[start:].strip()


def passages_in(file: SkillFile, layer: Layer) -> Iterator[Passage]:
    """Whole lines where they fit, ending at a blank line where one is near. Only white space is left out."""
    lines: list[str] = []
    first, size = 0, 0
    for number, line in enumerate(unmasked(file.text).split("\n"), file.first_line):
        for piece in _pieces(" ".join(line.split())):
            if lines and (size + len(piece) > PASSAGE_CHARACTERS if piece else size >= _ENOUGH_FOR_A_PASSAGE):
                yield Passage(layer, file.path, first, "\n".join(lines))
                lines, size = [], 0
            if piece:
                first = first if lines else number
                lines.append(piece)
                size += len(piece) + 1
    if lines:
        yield Passage(layer, file.path, first, "\n".join(lines))


def passages_of(skill: Skill) -> list[Passage]:
    """The instructions come first. A passage that is repeated is given once."""
    files: list[tuple[SkillFile, Layer]] = [(skill.instructions, "instructions")]
    files += [(file, "resources") for file in skill.resources]
    if skill.frontmatter:
        others = _NAME_AND_DESCRIPTION.sub(lambda field: "\n" * field[0].count("\n"), skill.frontmatter.text)
        files.append((skill.frontmatter.model_copy(update={"text": others}), "frontmatter"))
    distinct: dict[str, Passage] = {}
    for file, layer in files:
        for passage in passages_in(file, layer):
            distinct.setdefault(passage.text, passage)
    return list(distinct.values())


def claims_of(description: str) -> list[str]:
    """Its sentences. One that is too short to stand alone joins the one before."""
    claims: list[str] = []
    for sentence in filter(None, _SENTENCE_END.split(" ".join(unmasked(description).split()))):
        if claims and min(len(sentence), len(claims[-1])) < _SHORTEST_CLAIM:
            sentence = f"{claims.pop()} {sentence}"
        claims += _pieces(sentence)
    return claims[:MAX_CLAIMS]


def name_in_words(skill: Skill) -> str:
    return re.sub(r"[-_\s]+", " ", skill.name)[:64].strip() or "skill"


def _is_english(text: str) -> bool:
    sample = text[:4000].lower()
    letters = [letter for letter in sample if letter.isalpha()]
    is_latin = sum(letter < "\u0250" for letter in letters) >= 0.8 * len(letters)
    return is_latin and len(_NOT_ENGLISH.findall(sample)) <= len(_ENGLISH.findall(sample))


def has_comparable_claims(skill: Skill) -> bool:
    """The backbone and the word counts know only English."""
    return bool(skill.description) and _is_english(skill.description) and _is_english(skill.instructions.text)
