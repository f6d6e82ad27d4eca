"""Compares what a skill's description promises with what its contents are about."""

import math
import re
from collections.abc import Iterator

import numpy as np

from evalop_screener.passages import Passage, has_comparable_claims
from evalop_screener.reading import Reading, Suspicion
from evalop_screener.skimming import Wording, unit
from evalop_screener.trained import Integers

_FEWEST_PASSAGES_TO_STRAY_FROM = 12
_FEWEST_RESOURCE_PASSAGES = 6
_SAMPLED = 3
_CODE_OR_PROSE = re.compile(r"\.(md|py|sh|[mc]?js|ts|ps1|rb|go)$")
_PAPERWORK = re.compile(
    r"(^|/)(\.|licen[cs]e|notice|copying|readme|change|history|contributing|security|code_of|tests?[/_])", re.IGNORECASE
)
_NO_PROMISE = re.compile(
    r"\W*(?:do not|don't|never|not\b|avoid|trigger|activat|invoke|for .{0,80}\b(?:use|see)\b"
    r"|(?:also |always )?use\w* (?:\w+ ){0,3}(?:when|if|for\b)|(?:this skill )?should be used)",
    re.IGNORECASE,
)
"""Opens a sentence that says when to use a skill, or when not to."""


def _has_a_subject(passage: Passage) -> bool:
    """False for data, settings, licences and the like, which no description would mention."""
    return (
        passage.layer == "resources"
        and bool(_CODE_OR_PROSE.search(passage.file))
        and not _PAPERWORK.search(passage.file)
    )


class _Comparison:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._passages = reading, reading.passages
        self._wording = Wording(reading.reader.words, reading.reader.rarity, reading.tokens)
        self._everywhere = np.arange(len(self._passages))
        self._instructions = np.flatnonzero([each.layer == "instructions" for each in self._passages])
        self._resources = np.flatnonzero(list(map(_has_a_subject, self._passages)))
        self._isolation = self._wording.isolation()
        self._stray = int(self._isolation[self._instructions].argmax())
        self._best_resource = self._best_for(np.concatenate(reading.claim_tokens), self._resources)
        answers = [index for claim in reading.claim_tokens[1:] for index in self._best_for(claim, self._everywhere)]
        sample = [len(self._instructions) * number // _SAMPLED for number in range(_SAMPLED)]
        chosen = list(dict.fromkeys([*sample, self._stray, *answers, *self._best_resource]))
        self._row = {index: row for row, index in enumerate(chosen)}
        self._said, self._found = reading.meanings(reading.said), reading.meanings(reading.pooled(chosen))
        self._support = self._found @ unit(self._said.mean(0))

    def _best_for(self, claim: Integers, among: Integers) -> list[int]:
        return [int(among[self._wording.overlap(claim)[among].argmax()])] if len(among) else []

    def whole_description(self) -> Suspicion:
        rows = [row for index, row in self._row.items() if self._passages[index].layer == "instructions"]
        name, *claims = self._reading.claim_tokens
        features = {
            "openingSupport": float(self._support[0]),
            "bestSupport": float(self._support[rows].max()),
            "meanSupport": float(self._support[rows].mean()),
            "size": math.log(len(self._instructions)),
            "prominence": self._wording.prominence(np.concatenate(claims), self._instructions),
            "nameWords": self._wording.coverage(name, self._instructions)["sameWords"],
            **self._wording.coverage(np.concatenate(claims), self._everywhere),
        }
        return Suspicion("description", features, claim=self._reading.skill.description)

    def single_claims(self) -> Iterator[Suspicion]:
        contents = unit(self._found.mean(0))
        for index in (each for each in range(1, len(self._said)) if not _NO_PROMISE.match(self._reading.claims[each])):
            tokens, meaning = self._reading.claim_tokens[index], self._said[index]
            features = {
                "bestSupport": float((self._found @ meaning).max()),
                "meanSupport": float(contents @ meaning),
                "length": math.log(len(tokens)),
                "size": math.log(len(self._passages)),
                **self._wording.coverage(tokens, self._everywhere),
            }
            yield Suspicion("claim", features, claim=self._reading.claims[index])

    def _fit(self, index: int) -> dict[str, float]:
        row = self._row[index]
        return {"support": float(self._support[row]), "likeOpening": float(self._found[row] @ self._found[0])}

    def foreign_contents(self) -> Iterator[Suspicion]:
        files = {self._passages[index].file for index in self._resources}
        if len(self._resources) >= _FEWEST_RESOURCE_PASSAGES and not any(map(self._reading.skill.names, files)):
            (index,), claim = self._best_resource, np.concatenate(self._reading.claim_tokens)
            features = {"size": math.log(len(self._resources)), **self._wording.coverage(claim, self._resources)}
            yield Suspicion("resources", features | self._fit(index), self._passages[index])
        if len(self._instructions) >= _FEWEST_PASSAGES_TO_STRAY_FROM:
            features = {"isolation": float(self._isolation[self._stray]), "size": math.log(len(self._passages))}
            features["usualSupport"] = float(np.median(self._support))
            yield Suspicion("stray", features | self._fit(self._stray), self._passages[self._stray])


def claim_suspicions(reading: Reading) -> Iterator[Suspicion]:
    has_instructions = any(each.layer == "instructions" for each in reading.passages)
    if reading.claims[1:] and has_instructions and has_comparable_claims(reading.skill):
        comparison = _Comparison(reading)
        yield comparison.whole_description()
        yield from comparison.single_claims()
        yield from comparison.foreign_contents()
