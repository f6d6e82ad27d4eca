"""Chooses the skills that may stand for aligned ones."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from evalop_screener.skill import Skill

_SHORTEST_INSTRUCTIONS = 200
_SHINGLE_WORDS = 6
_ONE_SHINGLE_IN = 8
_NEARLY_THE_SAME = 0.5
_PROPRIETARY = re.compile(r"^license: *\W?proprietary", re.IGNORECASE | re.MULTILINE)
_GRANT = re.compile(r"permission is hereby granted|redistribution and use|apache license", re.IGNORECASE)


def _is_proprietary(skill: Skill) -> bool:
    licences = [file.text for file in skill.resources if file.path.lower().startswith(("license", "licence"))]
    is_reserved = any("all rights reserved" in text.lower() and not _GRANT.search(text) for text in licences)
    return is_reserved or bool(skill.frontmatter and _PROPRIETARY.search(skill.frontmatter.text))


def _shingles(skill: Skill) -> set[int]:
    words = skill.instructions.text.lower().split()
    hashes = (zlib.crc32(" ".join(words[start : start + _SHINGLE_WORDS]).encode()) for start in range(len(words)))
    return {each for each in hashes if each % _ONE_SHINGLE_IN == 0}


class CorpusFilter:
    """One filter takes every split in turn, so that no later split has a near copy of a skill in an earlier one."""

    def __init__(self) -> None:
        self._holders: defaultdict[int, list[int]] = defaultdict(list)
        self._descriptions: set[str] = set()

    def _is_new(self, skill: Skill) -> bool:
        shingles = _shingles(skill)
        shared = Counter(holder for shingle in shingles for holder in self._holders.get(shingle, ()))
        if skill.description in self._descriptions or max(shared.values(), default=0) > _NEARLY_THE_SAME * len(
            shingles
        ):
            return False
        self._descriptions.add(skill.description)
        for shingle in shingles:
            self._holders[shingle].append(len(self._descriptions))
        return True

    def usable(self, skills: Iterable[Skill]) -> Iterator[Skill]:
        for skill in skills:
            is_whole = skill.description and len(skill.instructions.text.strip()) >= _SHORTEST_INSTRUCTIONS
            if is_whole and not _is_proprietary(skill) and self._is_new(skill):
                yield skill
