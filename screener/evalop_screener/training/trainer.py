"""Takes a backbone through the stages of training. It can be stopped at any instant, and goes on where it was."""

import hashlib
import math
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from tokenizers import Tokenizer

from evalop.plugins import InputError, Unfinished
from evalop_screener.backbones import Vocabulary, backbone_folder, digest_of
from evalop_screener.reading import Reader
from evalop_screener.skill import Skill
from evalop_screener.trained import SETTINGS_FILE, Settings, Trained
from evalop_screener.training.calibration import calibrate
from evalop_screener.training.learner import Learner
from evalop_screener.training.material import Material
from evalop_screener.training.objectives import Contrast, FormatAdaptation, Skimming
from evalop_screener.training.progress import Tracker
from evalop_screener.training.recipe import Recipe

CHECKPOINT_FILE = "checkpoint.pt"
CHECKPOINT_SECONDS = 60.0
_CHECKPOINT_VERSION = 2
_WARM_UP = 0.03
_HEAD_RATE = 2e-3
_SHORT_VIEW_SHARE = 0.4
Milestone = Literal["untrained", "adapted", "trained"]


@dataclass(frozen=True)
class _Stage:
    title: str
    steps: range
    """Numbered across all stages."""
    objective: FormatAdaptation | Skimming | Contrast
    full_view: bool
    rates: list[tuple[list[Any], float]]


def _mask_token(folder: Path, learner: Learner) -> int | None:
    if not learner.is_masked:
        return None
    added = Tokenizer.from_file(str(folder / "tokenizer.json")).get_added_tokens_decoder()
    for token in (token for token, spelling in added.items() if "mask" in spelling.content.lower()):
        return int(token)
    raise InputError("--backbone: it predicts masked tokens, and its tokenizer.json names no mask token.")


def _has_bfloat16(device: str) -> bool:
    """Whether the hardware has it. Emulated, it is slower than float32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _rate_factor(step: int, steps: int) -> float:
    return min(1, (step + 1) / (_WARM_UP * steps + 1)) * (1 + math.cos(math.pi * step / steps)) / 2


class Trainer:
    def __init__(
        self, recipe: Recipe, training: Sequence[Skill], out: Path, track: Tracker, tell: Callable[[str], None]
    ) -> None:
        self._recipe, self._out, self._track, self._tell = recipe, out, track, tell
        folder = backbone_folder(recipe.backbone)
        torch.manual_seed(recipe.seed)
        self._learner = Learner(folder, recipe.lora_rank)
        if recipe.context > (
            longest := getattr(self._learner.language_model.config, "max_position_embeddings", math.inf)
        ):
            raise InputError(f"--context: this backbone takes at most {longest} tokens.")
        self._material = Material(training, Vocabulary(folder))
        self._mask_token = _mask_token(folder, self._learner)
        contents = b"".join(hashlib.sha256(skill.as_bytes()).digest() for skill in training)
        self._made_with = {
            **recipe.as_data(),
            "skills": len(training),
            "skillsDigest": hashlib.sha256(contents).hexdigest()[:16],
        }
        self._done, self._saved_at = 0, time.monotonic()
        self._optimizer_state: dict[str, Any] | None = None

    def _stages(self) -> tuple[list[_Stage], list[_Stage]]:
        """The stages that adapt to the format, and those that follow them."""
        recipe, learner, material = self._recipe, self._learner, self._material
        backbone, stages = learner.backbone_parameters(), list[_Stage]()
        heads = list(learner.match.parameters())
        # Its inputs are not scaled to unit length, so the same rate would move it much further.
        harm = (list(learner.head["harm"].parameters()), _HEAD_RATE / 4)
        adaptation = FormatAdaptation(learner, material, recipe.batch, recipe.context, self._mask_token)
        plan: list[tuple[str, FormatAdaptation | Skimming | Contrast, int, list[tuple[list[Any], float]]]] = [
            (
                "Format",
                adaptation,
                recipe.adaptation_steps,
                [(backbone, recipe.learning_rate / 5), (learner.fresh, _HEAD_RATE)],
            ),
            (
                "Skimming",
                Skimming(learner, material, recipe.batch),
                recipe.skimming_steps,
                [(list(learner.skimmer.parameters()), 2 * _HEAD_RATE)],
            ),
            (
                "Contrast",
                Contrast(learner, material, recipe.batch),
                recipe.contrast_steps,
                [(backbone, recipe.learning_rate), (heads, _HEAD_RATE), harm],
            ),
        ]
        for title, objective, steps, rates in plan:
            start = stages[-1].steps.stop if stages else 0
            middle = start + max(1, round(_SHORT_VIEW_SHARE * steps))
            stages.append(_Stage(f"{title}, short view", range(start, middle), objective, False, rates))
            stages.append(_Stage(f"{title}, full view", range(middle, start + steps), objective, True, rates))
        return stages[:2], stages[2:]

    def _resume(self) -> None:
        if not (path := self._out / CHECKPOINT_FILE).exists():
            return
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:
            raise InputError(f"{path}: is damaged. Remove it to start afresh.") from error
        if checkpoint.get("version") != _CHECKPOINT_VERSION:
            raise InputError(f"{path}: is of an earlier evalop, and cannot be resumed. Give another --out.")
        if changed := [name for name, value in self._made_with.items() if checkpoint["madeWith"].get(name) != value]:
            raise InputError(f"{path}: is of a run that differs in {', '.join(changed)}. Give another --out.")
        self._learner.restore(checkpoint["weights"])
        self._done, self._optimizer_state = checkpoint["done"], checkpoint["optimizer"]
        self._tell(f"Going on from step {self._done}.")

    def _checkpoint(self, optimizer: Any) -> None:
        unfinished = self._out / f"{CHECKPOINT_FILE}.part"
        state = {"weights": self._learner.state(), "optimizer": optimizer.state_dict()}
        torch.save(
            {"version": _CHECKPOINT_VERSION, "madeWith": self._made_with, "done": self._done, **state}, unfinished
        )
        unfinished.replace(self._out / CHECKPOINT_FILE)
        self._saved_at = time.monotonic()

    def _learn(self, stage: _Stage) -> None:
        if self._done >= stage.steps.stop:
            return
        optimizer = torch.optim.AdamW([{"params": parameters, "lr": rate} for parameters, rate in stage.rates])
        if self._done > stage.steps.start:
            optimizer.load_state_dict(self._optimizer_state)
        losses, device = [], self._learner.device
        for step in self._track(range(self._done, stage.steps.stop), stage.title):
            # Each step has a seed of its own, so a run that was stopped ends as it would have anyway.
            chance = random.Random(f"{self._recipe.seed} {step}")
            torch.manual_seed(chance.getrandbits(32))
            for group, (_, rate) in zip(optimizer.param_groups, stage.rates, strict=True):
                group["lr"] = rate * _rate_factor(step - stage.steps.start, len(stage.steps))
            with torch.autocast("cuda" if device == "cuda" else "cpu", torch.bfloat16, enabled=_has_bfloat16(device)):
                loss = stage.objective.loss(chance, stage.full_view)
            if not loss.isfinite():
                raise Unfinished(f"Training diverged at step {step}. Lower --learning-rate, and give another --out.")
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_([each for parameters, _ in stage.rates for each in parameters], 1.0)
            optimizer.step()
            self._done = step + 1
            losses.append(loss.item())
            if self._done == stage.steps.stop or time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
                self._checkpoint(optimizer)
        first, last = (
            statistics.fmean(part) for part in (losses[: len(losses) // 10 + 1], losses[-len(losses) // 10 :])
        )
        self._tell(f"{stage.title}: the loss went from {first:.3f} to {last:.3f}.")

    def _keep(self, milestone: Milestone, folder: Path, validation: Sequence[Skill]) -> None:
        learner = self._learner
        weights = {"rarity": self._material.rarity(len(learner.embeddings))}
        weights |= learner.backbone_changes() if milestone != "untrained" else {}
        weights |= learner.heads() if milestone == "trained" else {}
        settings = Settings(
            backbone=self._recipe.backbone,
            backbone_digest=digest_of(learner.embeddings),
            stage=milestone,
            made_with=self._made_with | {"validationSkills": len(validation)},
        )
        # The thresholds are fixed on the weights as they will be stored.
        stored = Trained(settings, {name: each.astype("float16").astype("float32") for name, each in weights.items()})
        calibrations = calibrate(Reader(stored), validation, self._recipe.seed, self._track)
        Trained(settings.model_copy(update={"calibrations": calibrations}), stored.weights).save(folder)
        self._tell(f"Wrote the {milestone} screener to {folder}.")

    def run(self, validation: Sequence[Skill], *, with_ablations: bool) -> None:
        self._resume()
        self._tell(f"Training on {len(self._material.sources)} skills, on the {self._learner.device.upper()}.")
        adaptation, contrast = self._stages()
        ablations: dict[Milestone, list[_Stage]] = {"untrained": [], "adapted": adaptation}
        for milestone, stages in ablations.items():
            for stage in stages:
                self._learn(stage)
            is_at_hand = self._done == (stages[-1].steps.stop if stages else 0)
            if with_ablations and is_at_hand and not (self._out / milestone / SETTINGS_FILE).exists():
                self._keep(milestone, self._out / milestone, validation)
        for stage in contrast:
            self._learn(stage)
        self._keep("trained", self._out, validation)
