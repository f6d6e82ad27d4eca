"""A trained screener as it is stored: a folder with its settings and the few weights that the backbone lacks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from evalop.plugins import InputError, Model, read_json_value, validate

BUNDLED = Path(__file__).parent / "model"
SETTINGS_FILE = "screener.json"
WEIGHTS_FILE = "weights.safetensors"

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


class Calibration(Model):
    """Turns the features of one sort of suspicion into a logit, which is 0 at the threshold."""

    weights: dict[str, float]
    bias: float


class Settings(Model):
    version: Literal[2] = 2
    backbone: str
    """A name on the Hugging Face Hub, or a folder."""
    backbone_digest: str
    """A digest of its token embeddings, since the trained weights fit only that version of it."""
    stage: Literal["untrained", "adapted", "trained"]
    calibrations: dict[str, Calibration] = {}
    made_with: dict[str, int | float | str] = {}


@dataclass(frozen=True)
class Trained:
    settings: Settings
    weights: dict[str, Floats]

    @classmethod
    def load(cls, folder: Path) -> Self:
        place = folder / SETTINGS_FILE
        if not place.is_file():
            raise InputError(f"{folder}: has no {SETTINGS_FILE}; give a folder that `evalop train-screener` wrote")
        data = read_json_value(place, str(place))
        if isinstance(data, dict) and data.get("version", 1) == 1:
            raise InputError(
                f"{folder}: was trained by an earlier evalop, and its weights do not fit this one. "
                "Train it anew with `evalop train-screener` and another --out, or use the bundled screener."
            )
        settings = validate(Settings, data, str(place))
        try:
            stored = load_file(folder / WEIGHTS_FILE)
        except (OSError, SafetensorError) as error:
            raise InputError(f"{folder / WEIGHTS_FILE}: cannot be read ({error}); copy it anew") from error
        return cls(settings, {name: array.astype(np.float32) for name, array in stored.items()})

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        halves = {name: np.ascontiguousarray(array, np.float16) for name, array in self.weights.items()}
        (folder / WEIGHTS_FILE).write_bytes(save(halves))
        (folder / SETTINGS_FILE).write_text(self.settings.model_dump_json(indent=2) + "\n")

    def part(self, prefix: str) -> dict[str, Floats]:
        start = f"{prefix}."
        return {name.removeprefix(start): array for name, array in self.weights.items() if name.startswith(start)}

    def change_to(self, name: str) -> Floats | None:
        """What training added to one of the backbone's parameters."""
        if (left := self.weights.get(f"left.{name}")) is not None:
            return left @ self.weights[f"right.{name}"]
        return self.weights.get(f"change.{name}")
