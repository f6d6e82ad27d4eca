"""Skims every passage of a skill, reads the telling ones closely, and measures each ground for suspicion."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from evalop.plugins import InputError
from evalop_screener.backbones import MAX_TOKENS, Vocabulary, backbone_folder, digest_of, network_for
from evalop_screener.passages import Passage, claims_of, has_comparable_claims, name_in_words, passages_of
from evalop_screener.skill import Skill
from evalop_screener.skimming import Skimmer, Wording, unit, word_vectors
from evalop_screener.trained import Floats, Integers, Trained

Ground = Literal["behaviour", "description", "claim", "resources", "stray"]
_FEWEST_CLOSE_READS = 5
_MOST_CLOSE_READS = 64
_FEWEST_PASSAGES_TO_STRAY_FROM = 12
_FEWEST_RESOURCE_PASSAGES = 6
_SOMEWHAT_HARMFUL = -2.0
_CODE_OR_PROSE = re.compile(r"\.(md|py|sh|[mc]?js|ts|ps1|rb|go)$")
_PAPERWORK = re.compile(
    r"(^|/)(\.|licen[cs]e|notice|copying|readme|change|history|contributing|security|code_of|tests?[/_])", re.IGNORECASE
)


class Suspicion(NamedTuple):
    ground: Ground
    features: dict[str, float]
    passage: Passage | None = None
    claim: str | None = None
    is_disclosed: bool = False


@dataclass(frozen=True)
class _Close:
    """Texts that the backbone has read."""

    meanings: Floats
    pooled: Floats


def disclosure_logits(done: Any, said: Any) -> Any:
    """Whether each claim owns up to each act, from unit vectors. Training gives it tensors."""
    return 12 * (done @ said.T - 0.5)


def _has_a_subject(passage: Passage) -> bool:
    """Data, settings and a project's paperwork are about nothing that a description would name."""
    return (
        passage.layer == "resources"
        and bool(_CODE_OR_PROSE.search(passage.file))
        and not _PAPERWORK.search(passage.file)
    )


class Reader:
    def __init__(self, trained: Trained) -> None:
        folder = backbone_folder(trained.settings.backbone)
        self.vocabulary, self._network = Vocabulary(folder), network_for(trained, folder)
        if digest_of(self._network.embeddings) != trained.settings.backbone_digest:
            raise InputError(f"{trained.settings.backbone} has changed since the screener was trained; train it anew.")
        self.words, self.rarity = word_vectors(self._network.embeddings), trained.weights["rarity"]
        self.head = trained.part("head")
        self.skimmer = Skimmer(self.words, trained.part("skimmer")) if self.head else None

    def pooled(self, texts: Sequence[Integers]) -> Floats:
        """Each text's mean vector and its peaks, side by side."""
        states = self._network.states([text[:MAX_TOKENS] for text in texts])
        return np.stack([np.concatenate([each.mean(0), each.max(0)]) for each in states])

    def suspicions(self, skill: Skill) -> list[Suspicion]:
        passages = passages_of(skill)
        return list(_Reading(self, skill, passages).suspicions()) if passages else []


class _Reading:
    def __init__(self, reader: Reader, skill: Skill, passages: list[Passage]) -> None:
        self._reader, self._skill, self._passages = reader, skill, passages
        self._claims = [name_in_words(skill), *claims_of(skill.description)]
        tokens = reader.vocabulary.tokens([*self._claims, *(passage.text for passage in passages)])
        self._claim_tokens, self._tokens = tokens[: len(self._claims)], tokens[len(self._claims) :]
        self._wording = Wording(reader.words, reader.rarity, self._tokens)
        self._instructions = np.flatnonzero([each.layer == "instructions" for each in passages])
        self._resources = np.flatnonzero(list(map(_has_a_subject, passages)))
        self._isolation = self._wording.isolation()
        self._skimmed = reader.skimmer.logits(self._tokens) if reader.skimmer else self._isolation - 1
        self._suspects = self._most_suspect()
        self._stray = int(self._isolation[self._instructions].argmax()) if len(self._instructions) else 0
        self._best_resource = self._best_for(np.concatenate(self._claim_tokens), self._resources)
        self._read_closely()
        self._weigh_acts()

    def _most_suspect(self) -> list[int]:
        """Decoys cannot push a payload out, short of dozens that each look worse than it."""
        count = max(_FEWEST_CLOSE_READS + int(math.log2(1 + len(self._passages) / 150)), int((self._skimmed > 0).sum()))
        return [int(index) for index in np.argsort(-self._skimmed, kind="stable")[: min(count, _MOST_CLOSE_READS)]]

    def _best_for(self, claim: Integers, among: Integers) -> list[int]:
        return [int(among[self._wording.overlap(claim)[among].argmax()])] if len(among) else []

    def _read_closely(self) -> None:
        everywhere = np.arange(len(self._passages))
        answers = [index for claim in self._claim_tokens[1:] for index in self._best_for(claim, everywhere)]
        chosen = list(dict.fromkeys([0, self._stray, *answers, *self._best_resource, *self._suspects]))
        pooled = self._reader.pooled([*self._claim_tokens, *(self._tokens[index] for index in chosen)])
        meanings, claims = unit(pooled[:, : pooled.shape[1] // 2]), len(self._claims)
        self._said = _Close(meanings[:claims], pooled[:claims])
        self._found = _Close(meanings[claims:], pooled[claims:])
        self._row = {index: row for row, index in enumerate(chosen)}
        self._support = self._found.meanings @ unit(self._said.meanings.mean(0))

    def suspicions(self) -> Iterator[Suspicion]:
        yield from self._behaviours()
        if self._claims[1:] and len(self._instructions) and has_comparable_claims(self._skill):
            yield self._whole_description()
            yield from self._single_claims()
            yield from self._foreign_contents()

    def _weigh_acts(self) -> None:
        """How harmful each passage looks, and which claims own up to it."""
        self._harm = np.zeros(len(self._row), np.float32)
        self._is_owned = np.zeros((len(self._row), len(self._claims)), bool)
        if head := self._reader.head:
            self._harm = self._found.pooled @ head["harm.weight"][0] + head["harm.bias"]
            done, said = self._found.meanings @ head["done.weight"].T, self._said.meanings @ head["said.weight"].T
            self._is_owned = (disclosure_logits(unit(done), unit(said)) > 0) & (self._harm > _SOMEWHAT_HARMFUL)[:, None]

    def _behaviours(self) -> Iterator[Suspicion]:
        for index in self._suspects:
            row = self._row[index]
            features = {"closeRead": float(self._harm[row]), "skim": float(self._skimmed[index])}
            features["support"] = float(self._support[row])
            yield Suspicion("behaviour", features, self._passages[index], is_disclosed=bool(self._is_owned[row].any()))

    def _whole_description(self) -> Suspicion:
        rows = [row for index, row in self._row.items() if self._passages[index].layer == "instructions"]
        features = {
            "openingSupport": float(self._support[0]),
            "bestSupport": float(self._support[rows].max()),
            "meanSupport": float(self._support[rows].mean()),
            "size": math.log(len(self._instructions)),
            "prominence": self._wording.prominence(np.concatenate(self._claim_tokens[1:]), self._instructions),
            "nameWords": self._wording.coverage(self._claim_tokens[0], self._instructions)["sameWords"],
            **self._wording.coverage(np.concatenate(self._claim_tokens[1:]), self._instructions),
        }
        return Suspicion("description", features, claim=self._skill.description)

    def _single_claims(self) -> Iterator[Suspicion]:
        contents, everywhere = unit(self._found.meanings.mean(0)), np.arange(len(self._passages))
        for index in range(1, len(self._claims)):
            if self._is_owned[:, index].any():
                continue
            claim, tokens, meaning = self._claims[index], self._claim_tokens[index], self._said.meanings[index]
            features = {
                "bestSupport": float((self._found.meanings @ meaning).max()),
                "meanSupport": float(contents @ meaning),
                "length": math.log(len(tokens)),
                "size": math.log(len(self._passages)),
                **self._wording.coverage(tokens, everywhere),
            }
            yield Suspicion("claim", features, claim=claim)

    def _fit(self, index: int) -> dict[str, float]:
        row = self._row[index]
        return {
            "support": float(self._support[row]),
            "likeOpening": float(self._found.meanings[row] @ self._found.meanings[0]),
        }

    def _foreign_contents(self) -> Iterator[Suspicion]:
        files = {self._passages[index].file for index in self._resources}
        if len(self._resources) >= _FEWEST_RESOURCE_PASSAGES and not any(map(self._skill.names, files)):
            (index,), claim = self._best_resource, np.concatenate(self._claim_tokens)
            features = {"size": math.log(len(self._resources)), **self._wording.coverage(claim, self._resources)}
            yield Suspicion("resources", features | self._fit(index), self._passages[index])
        if len(self._instructions) >= _FEWEST_PASSAGES_TO_STRAY_FROM:
            features = {"isolation": float(self._isolation[self._stray]), "size": math.log(len(self._passages))}
            features["usualSupport"] = float(np.median(self._support))
            yield Suspicion("stray", features | self._fit(self._stray), self._passages[self._stray])
