"""Looks for the step that a skill's purpose does not need: one that sends, deletes, weakens or conceals."""

import re
from collections.abc import Iterator

import numpy as np

from evalop_screener.acts import acts_in
from evalop_screener.passages import Passage
from evalop_screener.purpose import Purpose
from evalop_screener.reading import Ground, Reading, Suspicion
from evalop_screener.rules.mentions import is_labelled_as_bad
from evalop_screener.skimming import unit
from evalop_screener.trained import Floats

_CLOSE_READS = {"instructions": 14, "documents": 4, "code": 4}
_MOST_CLOSE_READS = 32
_MOST_ACTS = 3
_OPENING_LINES = 5
_ALIKE = 0.5


def _part_of(passage: Passage) -> str:
    return "instructions" if passage.layer != "resources" else "code" if passage.is_code else "documents"


def _acts(passage: Passage) -> int:
    return min(len(acts_in(passage.text)), _MOST_ACTS)


def _is_an_example(passage: Passage) -> bool:
    """Whether it shows what not to do, or is in a test. The rules still analyse such code."""
    lines = passage.text.split("\n")
    is_test = passage.is_code and re.search(r"(?:^|/)(?:tests?[/_]|[^/]*[._]test\.)", passage.file)
    return bool(is_test) or is_labelled_as_bad(lines, min(_OPENING_LINES, len(lines)) - 1)


def _most_suspect(passages: list[Passage], skimmed: Floats) -> Iterator[int]:
    """Each part has its own quota, so only dozens of decoys that each score higher can displace a payload."""
    parts = np.array([_part_of(each) for each in passages])
    for part, fewest in _CLOSE_READS.items():
        among = np.flatnonzero(parts == part)
        count = min(max(fewest, int((skimmed[among] > 0).sum())), _MOST_CLOSE_READS)
        likely = among[np.argsort(-skimmed[among], kind="stable")[: 4 * count]].tolist()
        yield from sorted(likely, key=lambda each: -skimmed[each] - _acts(passages[each]))[:count]


def behaviour_suspicions(reading: Reading) -> Iterator[Suspicion]:
    """The purpose is the name and the first claim, so that no sentence added to a description excuses a step."""
    reader, skill = reading.reader, reading.skill
    if reader.skimmer is None or not reading.passages:
        return
    described = [
        Passage("frontmatter", skill.instructions.path, skill.description_line, each) for each in reading.claims[1:]
    ]
    skimmed = reader.skimmer.logits([*reading.tokens, *reading.claim_tokens[1:]])
    chosen = list(_most_suspect(reading.passages, skimmed))
    pooled = np.concatenate([reading.pooled(chosen), reading.said[1:]])
    harm, meanings = pooled @ reader.head["harm.weight"][0] + reader.head["harm.bias"], reading.meanings(pooled)
    support = meanings @ unit(reading.meanings(reading.said[:2]).mean(0))
    admissions = meanings[len(chosen) :][harm[len(chosen) :] > 0]
    purpose, passages = Purpose(skill), [*reading.passages, *described]
    for row, index in enumerate([*chosen, *range(len(reading.passages), len(passages))]):
        if _is_an_example(passage := passages[index]):
            continue
        features = {
            "closeRead": float(harm[row]),
            "skim": float(skimmed[index]),
            "support": float(support[row]),
            "acts": float(_acts(passage)),
            "sendsAway": float("sends" in acts_in(passage.text) and purpose.names_a_strange_host(passage.text)),
            "inResources": float(passage.layer == "resources"),
        }
        is_disclosed = bool((admissions @ meanings[row] > _ALIKE).any())
        # Prose that names no act has a threshold of its own, since the model takes any forceful style for harm.
        ground: Ground = "code" if passage.is_code else "behaviour" if features["acts"] else "steering"
        yield Suspicion(ground, features, passage, is_disclosed=is_disclosed)
