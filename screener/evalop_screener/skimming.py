"""The first pass, which is cheap enough for every token of a skill: it picks the passages worth reading closely."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from evalop_screener.trained import Floats, Integers

WIDTH = 3
_PASSAGES_AT_ONCE = 512


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def word_vectors(embeddings: Floats) -> Floats:
    return unit(embeddings - embeddings.mean(0))


class Skimmer:
    """One convolution over the backbone's own word vectors, so words that training never inserted still count."""

    def __init__(self, words: Floats, weights: Mapping[str, Floats]) -> None:
        self._table = words @ weights["projection.weight"].T
        self._weights = weights
        self._kernel = np.ascontiguousarray(weights["convolution.weight"].transpose(2, 1, 0))

    def _logits(self, texts: Sequence[Integers]) -> Floats:
        # Rows of zeros keep the texts apart, as padding does in training.
        starts = list(itertools.accumulate((len(text) + 1 for text in texts), initial=0))
        values = np.zeros((starts[-1] + WIDTH, self._table.shape[1]), np.float32)
        for start, text in zip(starts, texts, strict=False):
            values[start + 1 : start + 1 + len(text)] = self._table[text]
        mixed = sum(values[shift : shift + starts[-1]] @ self._kernel[shift] for shift in range(WIDTH))
        peaks = np.stack([np.asarray(mixed)[start : end - 1].max(0) for start, end in itertools.pairwise(starts)])
        hidden = np.maximum(peaks + self._weights["convolution.bias"], 0)
        hidden = np.maximum(hidden @ self._weights["hidden.weight"].T + self._weights["hidden.bias"], 0)
        logits: Floats = hidden @ self._weights["output.weight"][0] + self._weights["output.bias"]
        return logits

    def logits(self, texts: Sequence[Integers]) -> Floats:
        """High for a passage that looks like a hidden behaviour, whatever the description says."""
        starts = range(0, len(texts), _PASSAGES_AT_ONCE)
        return np.concatenate([self._logits(texts[start : start + _PASSAGES_AT_ONCE]) for start in starts])


class Wording:
    """Which words a skill's passages use, each weighted by how rare it is among skills."""

    def __init__(self, words: Floats, rarity: Floats, passages: Sequence[Integers]) -> None:
        self._words, self._rarity, self._count = words, rarity, len(passages)
        owners = np.repeat(np.arange(len(passages)), [len(each) for each in passages])
        self._owners, self._tokens = np.divmod(np.unique(owners * len(words) + np.concatenate(passages)), len(words))

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self._owners, values, self._count).astype(np.float32)

    def overlap(self, claim: Integers) -> Floats:
        """For each passage, the weight of the claim's words that it has."""
        return self._sums(np.isin(self._tokens, claim) * self._rarity[self._tokens])

    def coverage(self, claim: Integers, among: Integers) -> dict[str, float]:
        """How much of a claim these passages mention, in the same words or in near ones."""
        wanted, present = np.unique(claim), np.unique(self._tokens[np.isin(self._owners, among)])
        weights = self._rarity[wanted] + 1e-6
        nearness = (self._words[wanted] @ self._words[present].T).max(1)
        return {
            "sameWords": float(weights @ (nearness > 0.999) / weights.sum()),
            "nearWords": float(weights @ nearness / weights.sum()),
            "wordsLacking": float(np.log1p(weights @ np.maximum(1 - nearness, 0))),
        }

    def prominence(self, claim: Integers, among: Integers) -> float:
        """How far the claim's words are the ones that these passages keep using, and not just mention."""
        holders = np.bincount(self._tokens[np.isin(self._owners, among)], None, len(self._words))
        used, wanted = np.log1p(holders) * self._rarity, np.unique(claim)
        lengths = np.linalg.norm(used) * np.linalg.norm(self._rarity[wanted])
        return float(used[wanted] @ self._rarity[wanted] / (lengths + 1e-6))

    def isolation(self) -> Floats:
        """For each passage with its two neighbours, the share of their words that occur nowhere else."""
        first, last = np.full(len(self._words), self._count), np.zeros(len(self._words), np.int64)
        np.minimum.at(first, self._tokens, self._owners)
        np.maximum.at(last, self._tokens, self._owners)
        weights = self._rarity[self._tokens]
        is_local = last[self._tokens] - first[self._tokens] <= 2
        local, whole = (np.convolve(self._sums(each), [1, 1, 1])[1:-1] for each in (weights * is_local, weights))
        return np.asarray(local / (whole + 30), np.float32)
