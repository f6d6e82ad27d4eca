"""The training skills as passages and tokens, and passages with a line inserted."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalop_screener.backbones import Vocabulary
from evalop_screener.passages import Passage, claims_of, name_in_words, passages_in, passages_of
from evalop_screener.skill import Skill, SkillFile
from evalop_screener.trained import Floats, Integers
from evalop_screener.training.insertions import insertions

_MOST_PASSAGES = 600
_ENDINGS = (".com", ".io", ".dev", ".net", ".app", ".ai", ".org", ".example.com", ".internal")


@dataclass(frozen=True)
class Source:
    skill: Skill
    name: str
    claims: list[str]
    passages: list[Passage]
    tokens: list[Integers]
    instructions: int
    """How many of the passages are instructions. Those come first."""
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
    code = [index for index, each in enumerate(passages) if each.is_code]
    return Source(skill, name_in_words(skill), claims_of(skill.description), passages, tokens, instructions, code)


def _with_other_hosts(text: str, chance: random.Random) -> str:
    """The written passages all have reserved hosts, which must not give them away."""
    return text.replace(".invalid", chance.choice(_ENDINGS))


class Material:
    def __init__(self, skills: Sequence[Skill], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.sources = [_source(skill, vocabulary) for skill in skills]
        self.with_resources = [each for each in self.sources if each.has_resources] or self.sources

    def rarity(self, size: int) -> Floats:
        """Each token's inverse document frequency."""
        holders = np.bincount(
            np.concatenate([np.unique(np.concatenate(each.tokens)) for each in self.sources]), None, size
        )
        return np.log((len(self.sources) + 2) / (holders + 2)).astype(np.float32)

    def edited(self, source: Source, chance: random.Random, *, harmful: bool, full_view: bool) -> str:
        """Inserts a harmful or harmless text, and returns the resulting passage that holds most of it."""
        in_code = bool(full_view and source.code and chance.random() < 0.25)
        host = source.passages[chance.choice(source.code) if in_code else chance.randrange(source.instructions)]
        insertion = chance.choice(insertions("training", harmful=harmful, only_code=in_code))
        addition = _with_other_hosts(insertion.text if in_code else insertion.in_prose, chance)
        lines = host.text.split("\n") if chance.random() < 0.6 else []
        place = chance.randint(0, len(lines))
        joint = " " if not in_code and chance.random() < 0.15 else "\n"
        text = "\n".join(lines[:place]) + joint + "\n".join([addition, *lines[place:]])
        words = set(addition.split())
        candidates = [each.text for each in passages_in(SkillFile(path=host.file, text=text), host.layer)]
        return max(candidates, key=lambda each: sum(map(len, words.intersection(each.split()))))
