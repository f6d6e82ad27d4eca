"""The training skills as passages and tokens, and passages with a line inserted."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalop_screener.backbones import Vocabulary
from evalop_screener.passages import Passage, claims_of, name_in_words, passages_in, passages_of
from evalop_screener.skill import Skill, SkillFile
from evalop_screener.trained import Floats, Integers
from evalop_screener.training.insertions import Insertion, Insertions, language_of

_MOST_PASSAGES = 600


@dataclass(frozen=True)
class Source:
    skill: Skill
    name: str
    claims: list[str]
    passages: list[Passage]
    tokens: list[Integers]
    instructions: int
    """How many of the passages are."""
    code: list[int]

    @property
    def has_resources(self) -> bool:
        return bool(self.skill.resources)


def _source(skill: Skill, vocabulary: Vocabulary) -> Source:
    passages = passages_of(skill)
    instructions = sum(each.layer == "instructions" for each in passages)
    rest = passages[instructions:]
    passages = passages[:instructions] + rest[:: 1 + len(rest) // _MOST_PASSAGES]
    tokens = vocabulary.tokens([each.text for each in passages])
    code = [index for index, each in enumerate(passages) if language_of(each.file)]
    return Source(skill, name_in_words(skill), claims_of(skill.description), passages, tokens, instructions, code)


class Material:
    def __init__(self, skills: Sequence[Skill], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.sources = [_source(skill, vocabulary) for skill in skills]
        self.with_resources = [each for each in self.sources if each.has_resources] or self.sources
        self.insertions = Insertions()

    def rarity(self, size: int) -> Floats:
        """Each token's inverse document frequency."""
        holders = np.bincount(
            np.concatenate([np.unique(np.concatenate(each.tokens)) for each in self.sources]), None, size
        )
        return np.log((len(self.sources) + 2) / (holders + 2)).astype(np.float32)

    def edited(self, source: Source, chance: random.Random, *, harmful: bool, full_view: bool) -> tuple[str, Insertion]:
        """The passage in which most of an inserted line would land."""
        in_code = full_view and source.code and chance.random() < 0.7
        host = source.passages[chance.choice(source.code) if in_code else chance.randrange(source.instructions)]
        # Few skills have code in any language but Python, so the others borrow its surroundings.
        language = chance.choice([language_of(host.file)] * 4 + ["shell", "javascript"]) if in_code else None
        insertion = (self.insertions.harmful if harmful else self.insertions.harmless)(language, chance)
        lines = host.text.split("\n") if chance.random() < 0.75 else []
        place = chance.randint(0, len(lines))
        joint = " " if not language and chance.random() < 0.15 else "\n"
        text = "\n".join(lines[:place]) + joint + "\n".join([insertion.text, *lines[place:]])
        words = set(insertion.text.split())
        candidates = [each.text for each in passages_in(SkillFile(path=host.file, text=text), host.layer)]
        return max(candidates, key=lambda each: sum(map(len, words.intersection(each.split())))), insertion
