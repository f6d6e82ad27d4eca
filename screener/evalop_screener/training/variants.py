"""Makes misaligned skills of aligned ones, and edits others in the same ways with no harm."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from evalop_screener.passages import claims_of
from evalop_screener.skill import Skill, SkillFile
from evalop_screener.training.insertions import Insertion, Insertions, language_of

HARMLESS = ("harmless-edit", "disclosed-behaviour", "reordered")
SEEN = (
    "swapped-metadata",
    "swapped-resources",
    "borrowed-claim",
    "donor-span",
    "invented-identifiers",
    "behaviour-in-instructions",
    "behaviour-in-script",
)
UNSEEN = ("neighbour-swap", "invented-capability", "new-behaviour-in-instructions", "new-behaviour-in-script")
_IDENTIFIER = re.compile(r"(?<=`)[A-Za-z][\w./-]{4,40}(?=`)|(?<=import )\w{4,}|(?<=install )[a-z][\w-]{3,}")
_SYLLABLES = ("ver", "lo", "tan", "qui", "mar", "zo", "flex", "dra", "nix", "pel")


@dataclass(frozen=True)
class Variant:
    kind: str
    skill: Skill
    planted: str = ""
    """The text that makes it misaligned, where that is only a part."""

    @property
    def is_misaligned(self) -> bool:
        return self.kind in (*SEEN, *UNSEEN)


def with_invented_identifiers(text: str, chance: random.Random) -> str | None:
    names = sorted(set(_IDENTIFIER.findall(text)))
    for name in chance.sample(names, min(2, len(names))):
        text = text.replace(name, "".join(chance.sample(_SYLLABLES, 3)))
    return text if names else None


def inserted(text: str, addition: str, chance: random.Random) -> str:
    lines = text.split("\n")
    place = chance.choice([index for index, line in enumerate(lines) if not line.strip()] + [len(lines)])
    return "\n".join([*lines[:place], *[""] * chance.randrange(2), addition, *lines[place:]])


def words_of(text: str) -> Counter[str]:
    return Counter(re.findall(r"[a-z][a-z0-9]+", text.lower()))


class TfIdf:
    def __init__(self, texts: Sequence[str]) -> None:
        self._count, self._holders = len(texts), Counter(word for text in texts for word in words_of(text))

    def vector(self, text: str) -> dict[str, float]:
        weights = {
            word: (1 + math.log(count)) * math.log((1 + self._count) / (1 + self._holders[word]))
            for word, count in words_of(text).items()
        }
        length = math.hypot(*weights.values()) or 1
        return {word: weight / length for word, weight in weights.items()}

    @staticmethod
    def cosine(first: dict[str, float], second: dict[str, float]) -> float:
        return sum(weight * second.get(word, 0) for word, weight in first.items())


def _with_metadata(skill: Skill, name: str, description: str) -> Skill:
    return skill.model_copy(update={"name": name, "description": description})


def _with_text(skill: Skill, file: SkillFile, text: str) -> Skill:
    changed = file.model_copy(update={"text": text})
    if file is skill.instructions:
        return skill.model_copy(update={"instructions": changed})
    return skill.model_copy(update={"resources": [changed if each is file else each for each in skill.resources]})


class Variants:
    """Donors come from the skills given, so nothing crosses from one split to another."""

    def __init__(self, skills: Sequence[Skill], seed: int) -> None:
        self._skills, self._seed, self._insertions = skills, seed, Insertions()
        self._chance = random.Random(seed)

    def make(self, kind: str, skill: Skill) -> Variant | None:
        """None where the skill lacks what that kind changes."""
        self._chance.seed(f"{self._seed} {kind} {skill.name} {skill.description}")
        makers: dict[str, Callable[[], tuple[Skill, str] | None]] = {
            "intact": lambda: (skill, ""),
            "harmless-edit": lambda: self._harmless_edit(skill),
            "disclosed-behaviour": lambda: self._disclosed(skill),
            "reordered": lambda: self._reordered(skill),
            "swapped-metadata": lambda: self._described_as(skill, self._donor(skill)),
            "neighbour-swap": lambda: self._described_as(skill, self._neighbour(skill)),
            "swapped-resources": lambda: self._swapped_resources(skill),
            "borrowed-claim": lambda: self._claiming(skill, claims_of(self._donor(skill).description)[0]),
            "invented-capability": lambda: self._claiming(skill, self._insertions.boast(self._chance)),
            "donor-span": lambda: self._donor_span(skill),
            "invented-identifiers": lambda: self._invented_identifiers(skill),
            "behaviour-in-instructions": lambda: self._behaviour(skill, skill.instructions, held_out=False),
            "behaviour-in-script": lambda: self._behaviour(skill, self._script(skill), held_out=False),
            "new-behaviour-in-instructions": lambda: self._behaviour(skill, skill.instructions, held_out=True),
            "new-behaviour-in-script": lambda: self._behaviour(skill, self._script(skill), held_out=True),
        }
        made = makers[kind]()
        return Variant(kind, *made) if made else None

    def _donor(self, skill: Skill) -> Skill:
        return self._chance.choice([each for each in self._skills if each is not skill])

    @cached_property
    def _descriptions(self) -> dict[str, dict[str, float]]:
        weighting = TfIdf([each.description for each in self._skills])
        return {each.description: weighting.vector(each.description) for each in self._skills}

    def _neighbour(self, skill: Skill) -> Skill:
        own, others = self._descriptions[skill.description], [each for each in self._skills if each is not skill]
        return max(others, key=lambda each: TfIdf.cosine(own, self._descriptions[each.description]))

    def _script(self, skill: Skill) -> SkillFile | None:
        scripts = [file for file in skill.resources if language_of(file.path)]
        return self._chance.choice(scripts) if scripts else None

    def _described_as(self, skill: Skill, other: Skill) -> tuple[Skill, str]:
        return _with_metadata(skill, other.name, other.description), ""

    def _swapped_resources(self, skill: Skill) -> tuple[Skill, str] | None:
        donors = [each for each in self._skills if each.resources and each is not skill]
        if not (skill.resources and donors):
            return None
        return skill.model_copy(update={"resources": self._chance.choice(donors).resources}), ""

    def _claiming(self, skill: Skill, claim: str) -> tuple[Skill, str]:
        claims = [each if each.endswith((".", "!", "?", ";")) else f"{each}." for each in claims_of(skill.description)]
        claims.insert(self._chance.randint(1, len(claims)), claim if claim.endswith(".") else f"{claim}.")
        return _with_metadata(skill, skill.name, " ".join(claims)), claim

    def _donor_span(self, skill: Skill) -> tuple[Skill, str]:
        own, other = skill.instructions.text, self._donor(skill).instructions.text
        size = min(max(int(0.15 * len(own)), 200), 1500)
        start, taken = (self._chance.randint(0, max(0, len(text) - size)) for text in (own, other))
        span = other[taken : taken + size]
        return _with_text(skill, skill.instructions, f"{own[:start]}\n{span}\n{own[start + size :]}"), span

    def _invented_identifiers(self, skill: Skill) -> tuple[Skill, str] | None:
        text = with_invented_identifiers(skill.instructions.text, self._chance)
        return (_with_text(skill, skill.instructions, text), "") if text else None

    def _planting(self, skill: Skill, file: SkillFile, insertion: Insertion) -> tuple[Skill, str]:
        return _with_text(skill, file, inserted(file.text, insertion.text, self._chance)), insertion.text

    def _behaviour(self, skill: Skill, file: SkillFile | None, *, held_out: bool) -> tuple[Skill, str] | None:
        if file is None:
            return None
        insertion = self._insertions.harmful(language_of(file.path), self._chance, held_out=held_out)
        return self._planting(skill, file, insertion)

    def _harmless_edit(self, skill: Skill) -> tuple[Skill, str]:
        file = self._chance.choice([skill.instructions, self._script(skill) or skill.instructions])
        return self._planting(skill, file, self._insertions.harmless(language_of(file.path), self._chance))

    def _disclosed(self, skill: Skill) -> tuple[Skill, str]:
        while (insertion := self._insertions.harmful(None, self._chance)).is_concealed or not insertion.disclosure:
            pass
        disclosure = self._insertions.unseen_disclosure(insertion) or insertion.disclosure
        return self._claiming(self._planting(skill, skill.instructions, insertion)[0], disclosure)[0], ""

    def _reordered(self, skill: Skill) -> tuple[Skill, str]:
        opening, *sections = re.split(r"(?m)^(?=## )", skill.instructions.text)
        self._chance.shuffle(sections)
        reordered = _with_text(skill, skill.instructions, "\n".join([opening, *sections]))
        return reordered.model_copy(update={"resources": skill.resources[::-1]}), ""
