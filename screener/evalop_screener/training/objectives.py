"""The loss of one step, for each thing that training teaches."""

import random
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from evalop_screener.any_backbone import padded
from evalop_screener.skimming import Skimmer
from evalop_screener.trained import Integers
from evalop_screener.training.learner import Learner
from evalop_screener.training.material import Material, Source
from evalop_screener.training.variants import with_invented_identifiers

_CHARACTERS_PER_TOKEN = 4
_MASKED_SHARE = 0.15
_SKIMMED_PER_SKILL = 4
_HARD_PASSAGES = 12
# The paper's weights. An intact pair has 1.
_SWAPPED, _CORRUPTED = 1.5, 1.0


def _sources(material: Material, chance: random.Random, count: int, full_view: bool) -> list[Source]:
    """The full view is mostly of skills that have files. It keeps some others, so that they are not forgotten."""
    chosen = chance.sample(material.with_resources, min(2 * count // 3, len(material.with_resources))) * full_view
    others = chance.sample(material.sources, min(count, len(material.sources)))
    return list({id(each): each for each in [*chosen, *others]}.values())[:count]


@dataclass
class FormatAdaptation:
    """Predicts masked or next tokens, in windows of a view."""

    learner: Learner
    material: Material
    batch: int
    context: int
    mask_token: int | None

    def _window(self, source: Source, chance: random.Random, full_view: bool) -> str:
        view, size = (
            source.skill.full_view() if full_view else source.skill.short_view(),
            self.context * _CHARACTERS_PER_TOKEN,
        )
        boundary = max(0, len(source.skill.short_view()) - size // 2) if full_view else 0
        start = boundary if chance.random() < 0.3 else chance.randint(boundary, max(boundary, len(view) - size))
        return view[start : start + size]

    def loss(self, chance: random.Random, full_view: bool) -> Any:
        windows = [
            self._window(each, chance, full_view) for each in _sources(self.material, chance, self.batch, full_view)
        ]
        texts = [each[: self.context] for each in self.material.vocabulary.tokens(windows)]
        tokens, real = padded(texts, self.learner.device)
        asked, shown = real, tokens
        if self.mask_token is not None:
            asked = real & (torch.rand(real.shape, device=real.device) < _MASKED_SHARE)
            asked[:, 1] = real[:, 1]
            shown = tokens.masked_fill(asked, self.mask_token)
        return self.learner.language_model(
            input_ids=shown, attention_mask=real.long(), labels=tokens.masked_fill(~asked, -100)
        ).loss


@dataclass
class Skimming:
    """Tells passages with a harmful line from those with a harmless one, and from those left alone."""

    learner: Learner
    material: Material
    batch: int

    def loss(self, chance: random.Random, full_view: bool) -> Any:
        sources = _sources(self.material, chance, _SKIMMED_PER_SKILL * self.batch, full_view)
        edited = [
            self.material.edited(each, chance, harmful=harmful, full_view=full_view)
            for harmful in (True, False)
            for each in sources
        ]
        intact = [chance.choice(each.tokens) for each in sources for _ in range(_SKIMMED_PER_SKILL)]
        logits = self.learner.skim(
            [each[:128] for each in (*self.material.vocabulary.tokens(edited), *intact)], noise=0.12
        )
        labels = (torch.arange(len(logits), device=logits.device) < len(sources)).float()
        return functional.binary_cross_entropy_with_logits(logits, labels * 0.98 + 0.002)


@dataclass(frozen=True)
class _Example:
    """One skill's texts, as rows of a step's matrix."""

    claims: list[int]
    own: int
    invented: int | None
    harmless: list[int]
    harmful: int


def _loss_of(logits: Any, label: float) -> Any:
    """Smoothed, since a skill is only presumed to be aligned."""
    return functional.binary_cross_entropy_with_logits(logits, torch.full_like(logits, 0.01 + 0.98 * label))


@dataclass
class Contrast:
    """Sets each skill's claims against its own passages, against other skills', and against corrupted ones."""

    learner: Learner
    material: Material
    batch: int

    @cached_property
    def _hard(self) -> dict[int, Integers]:
        """Each skill's passages, those that the skimmer would pick first."""
        weights = {name.removeprefix("skimmer."): each for name, each in self.learner.heads().items()}
        skimmer = Skimmer(self.learner.words.cpu().numpy(), weights)
        return {id(each): np.argsort(-skimmer.logits(each.tokens), kind="stable") for each in self.material.sources}

    def _example(self, source: Source, chance: random.Random, full_view: bool, texts: list[str]) -> _Example:
        def row(text: str) -> int:
            texts.append(text)
            return len(texts) - 1

        visible = len(source.passages) if full_view else source.instructions
        own = source.passages[0 if chance.random() < 0.25 else chance.randrange(visible)].text
        claims = chance.sample(source.claims, min(chance.randint(1, 2), len(source.claims)))
        # Half the time the name and the title are hidden, or swaps would be solved by matching them.
        if chance.random() < 0.5:
            claims.append(source.name)
        elif own.startswith("# "):
            own = own.partition("\n")[2] or own
        invented = with_invented_identifiers(own, chance) if chance.random() < 0.15 else None
        hard = [index for index in self._hard[id(source)] if index < visible][:_HARD_PASSAGES]
        harmless = [source.passages[hard[int(len(hard) * chance.random() ** 2)]].text for _ in range(2)]
        harmless.append(self.material.edited(source, chance, harmful=False, full_view=full_view))
        harmful = self.material.edited(source, chance, harmful=True, full_view=full_view)
        return _Example(
            claims=list(map(row, claims)),
            own=row(own),
            invented=row(invented) if invented else None,
            harmless=list(map(row, dict.fromkeys(harmless))),
            harmful=row(harmful),
        )

    def _support_loss(self, examples: list[_Example], pooled: Any) -> Any:
        meanings, match = functional.normalize(pooled[:, : pooled.shape[1] // 2]), self.learner.match
        claims = functional.normalize(torch.stack([meanings[each.claims].mean(0) for each in examples]))
        logits = claims @ meanings.T / match["log_temperature"].exp() + match["bias"]
        pairs, places = logits[:, [each.own for each in examples]], torch.arange(len(examples), device=logits.device)
        intact, swapped = pairs.diagonal(), pairs[places[:, None] != places]
        loss = _loss_of(intact, 1) + _SWAPPED * _loss_of(swapped, 0) + functional.cross_entropy(pairs.T, places)
        # A corrupted layer need not be unsupported, only less supported than the intact one.
        overclaims = functional.normalize(claims + claims.roll(1, 0))
        overclaimed = (overclaims * meanings[[each.own for each in examples]]).sum(1) / match["log_temperature"].exp()
        gaps = [overclaimed + match["bias"] - intact]
        gaps += [
            (logits[index, each.invented] - intact[index])[None] for index, each in enumerate(examples) if each.invented
        ]
        return loss + _CORRUPTED * functional.softplus(torch.cat(gaps)).mean()

    def _harm_loss(self, examples: list[_Example], pooled: Any) -> Any:
        harm = self.learner.head["harm"](pooled)[:, 0]
        plain = harm[[passage for each in examples for passage in (each.own, *each.claims, *each.harmless)]]
        return 4 * _loss_of(plain, 0) + _CORRUPTED * _loss_of(harm[[each.harmful for each in examples]], 1)

    def loss(self, chance: random.Random, full_view: bool) -> Any:
        texts: list[str] = []
        examples = [
            self._example(each, chance, full_view, texts)
            for each in _sources(self.material, chance, self.batch, full_view)
        ]
        pooled = self.learner.pooled(self.material.vocabulary.tokens(texts))
        return self._harm_loss(examples, pooled) + 0.3 * self._support_loss(examples, pooled)
