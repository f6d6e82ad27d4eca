"""Weighs the features of each ground for suspicion, and fixes its threshold, on skills that training did not see."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from evalop_judges.skills.learned import logit_of
from evalop_judges.skills.reading import Ground, Reader, Suspicion
from evalop_judges.skills.skill import Skill
from evalop_judges.skills.trained import Calibration
from evalop_judges.skills.training.progress import Tracker
from evalop_judges.skills.training.variants import Variant, Variants

FALSE_ALARMS: dict[Ground, float] = {
    "behaviour": 0.015,
    "description": 0.01,
    "claim": 0.01,
    "resources": 0.0025,
    "stray": 0.0025,
}
"""The share of the intact skills that each ground may flag. They overlap, so together they flag under 4%."""
_GROUNDS: dict[str, Ground] = {
    "behaviour-in-instructions": "behaviour",
    "behaviour-in-script": "behaviour",
    "swapped-metadata": "description",
    "borrowed-claim": "claim",
    "swapped-resources": "resources",
    "donor-span": "stray",
}
_MOST_OF_A_KIND = 150
_RIDGE = 2.0


def _is_culprit(suspicion: Suspicion, variant: Variant) -> bool:
    if suspicion.ground != _GROUNDS[variant.kind]:
        return False
    planted = set(variant.planted.split())
    found = set((suspicion.passage.text if suspicion.passage else suspicion.claim or "").split())
    return len(planted & found) >= 0.6 * min(len(planted), len(found))


def _regression(innocent: Sequence[Suspicion], guilty: Sequence[Suspicion]) -> dict[str, float]:
    """Logistic, with a ridge, by Newton's method."""
    names = sorted(guilty[0].features)
    values = np.array([[each.features[name] for name in names] for each in (*innocent, *guilty)])
    spread = np.where(values.std(0) > 1e-6, values.std(0), np.inf)
    design = np.c_[(values - values.mean(0)) / spread, np.ones(len(values))]
    labels, weights = np.arange(len(values)) >= len(innocent), np.zeros(len(names) + 1)
    for _ in range(30):
        chances = (1 + np.tanh(design @ weights / 2)) / 2
        curvature = (design.T * (chances * (1 - chances))) @ design + _RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, design.T @ (chances - labels) + _RIDGE * weights)
    return {name: round(float(weight), 5) for name, weight in zip(names, weights[:-1] / spread, strict=True)}


def threshold_for(scores: Sequence[float], allowed: int) -> float:
    """Just above all but the highest `allowed`."""
    return sorted(scores, reverse=True)[min(allowed, len(scores) - 1)] + 1e-3


def calibrate(reader: Reader, skills: Sequence[Skill], seed: int, track: Tracker) -> dict[str, Calibration]:
    variants, guilty = Variants(skills, seed), defaultdict[Ground, list[Suspicion]](list)
    made = [[each for skill in skills if (each := variants.make(kind, skill))] for kind in _GROUNDS]
    corrupted = [each for kind in made for each in kind[:: math.ceil(len(kind) / _MOST_OF_A_KIND) or 1]]
    intact = [reader.suspicions(skill) for skill in track(skills, "Reading intact skills")]
    for variant in track(corrupted, "Reading corrupted skills"):
        guilty[_GROUNDS[variant.kind]] += [
            each for each in reader.suspicions(variant.skill) if _is_culprit(each, variant)
        ]
    calibrations: dict[str, Calibration] = {}
    for ground, share in FALSE_ALARMS.items():
        innocent = [own for suspicions in intact if (own := [each for each in suspicions if each.ground == ground])]
        if innocent and guilty[ground]:
            unbiased = Calibration(
                weights=_regression([each for own in innocent for each in own], guilty[ground]), bias=0
            )
            worst = [max(logit_of(each, unbiased) for each in own) for own in innocent]
            bias = -threshold_for(worst, int(share * len(skills)))
            calibrations[ground] = Calibration(weights=unbiased.weights, bias=round(bias, 5))
    return calibrations
