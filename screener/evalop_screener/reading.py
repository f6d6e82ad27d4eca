"""Runs a trained screener's networks over a skill's claims and passages."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from evalop.plugins import InputError
from evalop_screener.backbones import MAX_TOKENS, Vocabulary, backbone_folder, digest_of, network_for
from evalop_screener.passages import Passage, claims_of, name_in_words, passages_of
from evalop_screener.skill import Skill
from evalop_screener.skimming import Skimmer, unit, word_vectors
from evalop_screener.trained import Floats, Integers, Trained

Ground = Literal["behaviour", "steering", "code", "description", "claim", "resources", "stray"]


class Suspicion(NamedTuple):
    ground: Ground
    features: dict[str, float]
    passage: Passage | None = None
    claim: str | None = None
    is_disclosed: bool = False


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
        """Each text's mean-pooled and max-pooled vectors, concatenated."""
        states = self._network.states([text[:MAX_TOKENS] for text in texts])
        return np.stack([np.concatenate([each.mean(0), each.max(0)]) for each in states])


class Reading:
    """One skill. The backbone is slow, so it reads only the passages that are asked for, and each once."""

    def __init__(self, reader: Reader, skill: Skill) -> None:
        self.reader, self.skill, self.passages = reader, skill, passages_of(skill)
        self.claims = [name_in_words(skill), *claims_of(skill.description)]
        tokens = reader.vocabulary.tokens([*self.claims, *(passage.text for passage in self.passages)])
        self.claim_tokens, self.tokens = tokens[: len(self.claims)], tokens[len(self.claims) :]
        self._pooled: dict[int, Floats] = {}

    @cached_property
    def said(self) -> Floats:
        return self.reader.pooled(self.claim_tokens)

    def pooled(self, indices: Sequence[int]) -> Floats:
        if new := [index for index in dict.fromkeys(indices) if index not in self._pooled]:
            self._pooled |= zip(new, self.reader.pooled([self.tokens[index] for index in new]), strict=True)
        return np.stack([self._pooled[index] for index in indices])

    @staticmethod
    def meanings(pooled: Floats) -> Floats:
        return unit(pooled[:, : pooled.shape[1] // 2])
