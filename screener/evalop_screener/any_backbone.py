"""Runs any backbone that Transformers knows, on a GPU where there is one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from evalop_screener.trained import Floats, Integers, Trained


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def quieten() -> None:
    """Otherwise Transformers lists every weight of the heads that are not used."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def padded(texts: Sequence[Integers], device: str) -> tuple[Any, Any]:
    """The padded tokens, and their attention mask."""
    tokens = torch.nn.utils.rnn.pad_sequence([torch.from_numpy(text) for text in texts], batch_first=True)
    real = torch.arange(tokens.shape[1]) < torch.tensor([len(text) for text in texts])[:, None]
    return tokens.to(device), real.to(device)


class AnyBackbone:
    def __init__(self, folder: Path, trained: Trained) -> None:
        quieten()
        self._device = best_device()
        model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
        self.embeddings: Floats = model.get_input_embeddings().weight.detach().numpy().copy()
        for name, parameter in model.named_parameters():
            if (change := trained.change_to(name)) is not None:
                parameter.data += torch.from_numpy(change)
        self._model = model.to(self._device).eval()

    def states(self, texts: Sequence[Integers]) -> list[Floats]:
        tokens, real = padded(texts, self._device)
        with torch.inference_mode():
            states = self._model(input_ids=tokens, attention_mask=real.long()).last_hidden_state.cpu().numpy()
        return [each[: len(text)] for each, text in zip(states, texts, strict=True)]
