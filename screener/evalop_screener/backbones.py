"""Fetches a backbone, and runs it with what training added."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from evalop.plugins import InputError, Unfinished
from evalop_screener.bert import Bert
from evalop_screener.passages import for_model
from evalop_screener.trained import BUNDLED, Floats, Integers, Trained

MAX_TOKENS = 256
NEEDS_EXTRA = "needs PyTorch and Transformers; install evalop with its `train` extra, as in pip install '.[train]'"
_FILES = ["config.json", "tokenizer.json", "model*.safetensors", "model.safetensors.index.json"]


class Network(Protocol):
    @property
    def embeddings(self) -> Floats: ...

    def states(self, texts: Sequence[Integers]) -> list[Floats]:
        """For each text, the last layer's vector of each token."""


def backbone_folder(name: str) -> Path:
    """The network is used only if the backbone is not yet in the cache."""
    if Path(name).is_dir():
        return _checked(Path(name), name)
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "config.json")
        if isinstance(cached, str) and _is_whole(Path(cached).parent):
            return Path(cached).parent
        return _checked(Path(snapshot_download(name, allow_patterns=_FILES)), name)
    except InputError:
        raise
    except Exception as error:
        advice = "Check its name and the network, or copy a Hugging Face cache that has it to $HF_HOME."
        cause = str(error).strip().split("\n")[0]
        raise Unfinished(f"The backbone {name} cannot be downloaded: {cause}\n{advice}") from error


def _is_whole(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    shards = json.loads(index.read_text())["weight_map"].values() if index.exists() else ["model.safetensors"]
    return all((folder / name).is_file() for name in {"config.json", "tokenizer.json", *shards})


def _checked(folder: Path, name: str) -> Path:
    if not _is_whole(folder):
        raise InputError(f"{name}: a backbone needs config.json, tokenizer.json and weights in safetensors.")
    return folder


def digest_of(embeddings: Floats) -> str:
    return hashlib.sha256(np.ascontiguousarray(embeddings[:1024], np.float32).tobytes()).hexdigest()[:16]


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def tokens(self, texts: Sequence[str]) -> list[Integers]:
        encodings = self._tokenizer.encode_batch_fast([for_model(text) or "." for text in texts])
        return [np.array(each.ids, np.int64) for each in encodings]


def network_for(trained: Trained, folder: Path) -> Network:
    config, network = json.loads((folder / "config.json").read_text()), None
    if Bert.can_run(config) and (folder / "model.safetensors").exists():
        network = Bert.of(config, load_file(folder / "model.safetensors"), trained)
    if network is not None:
        return network
    try:
        from evalop_screener.any_backbone import AnyBackbone
    except ImportError as error:
        raise InputError(f"The backbone {trained.settings.backbone} {NEEDS_EXTRA}.") from error
    return AnyBackbone(folder, trained)


if __name__ == "__main__":
    print(backbone_folder(Trained.load(BUNDLED).settings.backbone))
