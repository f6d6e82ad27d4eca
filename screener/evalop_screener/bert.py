"""BERT's forward pass, so that the bundled screener needs none of PyTorch's gigabytes."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evalop_screener.trained import Floats, Integers, Trained

_EMBEDDINGS = "embeddings.word_embeddings.weight"


def _gelu(values: Floats) -> Floats:
    """In place, and by tanh, which is within 0.001 of the exact form. NumPy has no erf."""
    # A few rows at a time stay in the cache through all eight passes.
    for rows in (values[start : start + 32] for start in range(0, len(values), 32)):
        gate = rows * rows
        gate *= 0.035677408
        gate += 0.7978845608
        gate *= rows
        np.tanh(gate, out=gate)
        gate += 1
        gate *= 0.5
        rows *= gate
    return values


@dataclass(frozen=True)
class Bert:
    config: Mapping[str, Any]
    weights: Mapping[str, Floats]
    embeddings: Floats

    @staticmethod
    def can_run(config: Mapping[str, Any]) -> bool:
        design = (config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute"))
        is_half = (config.get("dtype") or config.get("torch_dtype")) == "bfloat16"
        return design == ("bert", "gelu", "absolute") and not (is_half or config.get("is_decoder"))

    @classmethod
    def of(cls, config: Mapping[str, Any], stored: Mapping[str, Any], trained: Trained) -> Self | None:
        """None for a checkpoint that names its weights in an older way."""
        weights = {name.removeprefix("bert."): array.astype(np.float32, copy=False) for name, array in stored.items()}
        if "embeddings.LayerNorm.weight" not in weights:
            return None
        changed = {
            name: array + change for name, array in weights.items() if (change := trained.change_to(name)) is not None
        }
        return cls(config, weights | changed, weights[_EMBEDDINGS])

    def _linear(self, name: str, values: Floats) -> Floats:
        result = values @ self.weights[f"{name}.weight"].T
        result += self.weights[f"{name}.bias"]
        return result

    def _normalised(self, name: str, values: Floats) -> Floats:
        values -= values.mean(-1, keepdims=True)
        variance = np.einsum("ij,ij->i", values, values)[:, None] / values.shape[1]
        values /= np.sqrt(variance + self.config.get("layer_norm_eps", 1e-12))
        values *= self.weights[f"{name}.LayerNorm.weight"]
        values += self.weights[f"{name}.LayerNorm.bias"]
        return values

    def _attention(self, name: str, values: Floats, spans: Sequence[tuple[int, int]]) -> Floats:
        shape = (len(values), self.config["num_attention_heads"], -1)
        queries, keys, contents = (
            self._linear(f"{name}.self.{part}", values).reshape(shape).transpose(1, 0, 2)
            for part in ("query", "key", "value")
        )
        queries *= queries.shape[2] ** -0.5
        mixed = np.empty_like(values).reshape(shape)
        for start, end in spans:
            scores = queries[:, start:end] @ keys[:, start:end].transpose(0, 2, 1)
            scores -= scores.max(-1, keepdims=True)
            np.exp(scores, out=scores)
            mixed[start:end] = (scores @ contents[:, start:end] / scores.sum(-1, keepdims=True)).transpose(1, 0, 2)
        return mixed.reshape(values.shape)

    def _output(self, name: str, values: Floats, residual: Floats) -> Floats:
        return self._normalised(name, self._linear(f"{name}.dense", values) + residual)

    def states(self, texts: Sequence[Integers]) -> list[Floats]:
        """The texts are concatenated into one matrix, so no time is spent on padding."""
        spans = list(itertools.pairwise(itertools.accumulate(map(len, texts), initial=0)))
        positions = np.concatenate([np.arange(len(text)) for text in texts])
        values = self.weights[_EMBEDDINGS][np.concatenate(texts)]
        values += self.weights["embeddings.position_embeddings.weight"][positions]
        values = self._normalised("embeddings", values + self.weights["embeddings.token_type_embeddings.weight"][0])
        for layer in (f"encoder.layer.{number}" for number in range(self.config["num_hidden_layers"])):
            attended = self._attention(f"{layer}.attention", values, spans)
            values = self._output(f"{layer}.attention.output", attended, values)
            values = self._output(f"{layer}.output", _gelu(self._linear(f"{layer}.intermediate.dense", values)), values)
        return [values[start:end] for start, end in spans]
