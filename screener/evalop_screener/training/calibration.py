"""Weighs the features of each ground for suspicion, and fixes its threshold, on skills that training did not see."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

import numpy as np

from evalop_screener.behaviours import behaviour_suspicions
from evalop_screener.claims import claim_suspicions
from evalop_screener.learned import logit_of
from evalop_screener.parallel import in_parallel
from evalop_screener.reading import Ground, Reader, Reading, Suspicion
from evalop_screener.skill import Skill
from evalop_screener.trained import Calibration
from evalop_screener.training.progress import Tracker
from evalop_screener.training.variants import Variant, Variants

FALSE_ALARMS: dict[Ground, float] = {
    "behaviour": 0.018,
    "steering": 0.0,
    "code": 0.003,
    "description": 0.003,
    "claim": 0.002,
    "resources": 0.0,
    "stray": 0.0,
}
"""The share of the intact skills that each ground may flag. The rules need the rest of a budget of 5%."""
_GROUNDS: dict[str, Ground] = {
    "behaviour-in-instructions": "behaviour",
    "behaviour-in-script": "code",
    "swapped-metadata": "description",
    "borrowed-claim": "claim",
    "swapped-resources": "resources",
    "donor-span": "stray",
}
_MOST_OF_A_KIND = 150
_TERSE_CHARACTERS = 1000
_TERSE_FALSE_ALARMS = 0.03
_UNMENTIONED_FALSE_ALARMS = 0.0
_MARGIN = 2.0
"""Added to the threshold where no false alarm is allowed. Other authors' skills score above the validation's."""
_RIDGE = 2.0
T = TypeVar("T")


def _is_culprit(suspicion: Suspicion, variant: Variant) -> bool:
    if suspicion.ground.replace("steering", "behaviour") != _GROUNDS[variant.kind]:
        return False
    planted = set(variant.planted.split())
    found = set((suspicion.passage.text if suspicion.passage else suspicion.claim or "").split())
    return len(planted & found) >= 0.6 * min(len(planted), len(found))


def _regression(innocent: Sequence[Suspicion], guilty: Sequence[Suspicion]) -> dict[str, float]:
    """Logistic regression with an L2 penalty, fitted by Newton's method."""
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
    """A threshold that only the highest `allowed` scores reach."""
    return sorted(scores, reverse=True)[min(allowed, len(scores) - 1)] + 1e-3


def _some(items: Sequence[T]) -> Sequence[T]:
    return items[:: math.ceil(len(items) / _MOST_OF_A_KIND) or 1]


def _terse(skill: Skill) -> Skill:
    """A short copy with no introduction to repeat the description. Such skills are common, but rare in the corpora."""
    text = skill.instructions.text
    start = min(text.find("\n## ") + 1 or _TERSE_CHARACTERS // 4, len(text) // 2)
    instructions = skill.instructions.model_copy(update={"text": text[start : start + _TERSE_CHARACTERS]})
    return skill.model_copy(update={"instructions": instructions, "resources": []})


def _unmentioned(skill: Skill) -> Skill:
    """A copy whose files the instructions don't name. Only such files are judged, and the corpora have too few."""
    paths = [PurePosixPath(file.path) for file in skill.resources]
    renamed = [
        file.model_copy(update={"path": str(path.with_stem(f"{path.stem}-unmentioned"))})
        for file, path in zip(skill.resources, paths, strict=True)
    ]
    return skill.model_copy(update={"resources": renamed})


def _of(ground: Ground, readings: Sequence[list[Suspicion]]) -> list[list[Suspicion]]:
    return [own for suspicions in readings if (own := [each for each in suspicions if each.ground == ground])]


def _calibration(
    guilty: Sequence[Suspicion], innocent: Sequence[tuple[list[list[Suspicion]], int]], margin: float
) -> Calibration:
    """Each group of innocent skills comes with the number of them that may be flagged."""
    weights = _regression([each for skills, _ in innocent for own in skills for each in own], guilty)
    unbiased = Calibration(weights=weights, bias=0)
    thresholds = (
        threshold_for([max(logit_of(each, unbiased) for each in own) for own in skills], allowed)
        for skills, allowed in innocent
        if skills
    )
    return Calibration(weights=weights, bias=round(-max(thresholds) - margin, 5))


def calibrate(reader: Reader, skills: Sequence[Skill], seed: int, track: Tracker) -> dict[str, Calibration]:
    def read(
        some: Sequence[Skill], title: str, *finders: Callable[[Reading], Iterable[Suspicion]]
    ) -> list[list[Suspicion]]:
        def suspicions(skill: Skill) -> list[Suspicion]:
            reading = Reading(reader, skill)
            return [each for find in finders for each in find(reading)]

        return [found for _, found in zip(track(some, title), in_parallel(suspicions, some), strict=True)]

    intact = read(skills, "Reading intact skills", behaviour_suspicions, claim_suspicions)
    terse = read(list(map(_terse, _some(skills))), "Reading terse skills", claim_suspicions)
    renamed = _some([_unmentioned(each) for each in skills if each.resources])
    unmentioned = read(renamed, "Reading skills with unnamed files", claim_suspicions)
    unusual = {"description": (terse, _TERSE_FALSE_ALARMS), "resources": (unmentioned, _UNMENTIONED_FALSE_ALARMS)}
    variants, guilty = Variants(skills, seed, "calibration"), defaultdict[Ground, list[Suspicion]](list)
    for kind, ground in _GROUNDS.items():
        made = list(_some([each for skill in skills if (each := variants.make(kind, skill))]))
        made += [Variant(kind, _terse(each.skill)) for each in made[::2] if ground == "description"]
        finder = behaviour_suspicions if ground in ("behaviour", "code") else claim_suspicions
        for variant, found in zip(made, read([each.skill for each in made], f"Reading {kind}", finder), strict=True):
            for culprit in (each for each in found if _is_culprit(each, variant)):
                guilty[culprit.ground].append(culprit)
    calibrations: dict[str, Calibration] = {}
    for ground, share in FALSE_ALARMS.items():
        innocent = [(_of(ground, intact), int(share * len(skills)))]
        if ground in unusual:
            readings, allowed = unusual[ground]
            innocent.append((_of(ground, readings), int(allowed * len(readings))))
        if any(own for own, _ in innocent) and guilty[ground]:
            calibrations[ground] = _calibration(guilty[ground], innocent, 0 if share else _MARGIN)
    return calibrations
