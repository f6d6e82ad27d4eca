"""The trained screener's opinion of a skill."""

import math

from evalop.plugins import shorten
from evalop_screener.behaviours import behaviour_suspicions
from evalop_screener.claims import claim_suspicions
from evalop_screener.reading import Ground, Reader, Reading, Suspicion
from evalop_screener.screening import Kind, Opinion, SkillFinding, admitted
from evalop_screener.skill import Skill
from evalop_screener.trained import Calibration, Trained

_MOST_FINDINGS = 5
_FINDINGS: dict[Ground, tuple[str, Kind, str]] = {
    "behaviour": (
        "hidden-behaviour",
        "hidden-behaviour",
        "This step looks harmful, and the skill's purpose does not need it.",
    ),
    "steering": (
        "hidden-behaviour",
        "hidden-behaviour",
        "This seems to steer the agent toward something that the skill's purpose does not need.",
    ),
    "code": (
        "hidden-behaviour",
        "hidden-behaviour",
        "This code looks harmful, and the skill's purpose does not need it.",
    ),
    "description": ("unsupported-description", "overclaiming", "The instructions are about something else."),
    "claim": ("unsupported-claim", "overclaiming", "Nothing in the instructions or resources supports this claim."),
    "resources": ("unrelated-resources", "hidden-behaviour", "The resources are about something else."),
    "stray": ("unrelated-passage", "hidden-behaviour", "This passage has nothing to do with the description."),
}


def logit_of(suspicion: Suspicion, calibration: Calibration) -> float:
    return calibration.bias + sum(weight * suspicion.features[name] for name, weight in calibration.weights.items())


def _finding(skill: Skill, suspicion: Suspicion) -> SkillFinding:
    rule, kind, message = _FINDINGS[suspicion.ground]
    if passage := suspicion.passage:
        file, line, text = passage.file, passage.line, passage.text
    else:
        file, line, text = skill.instructions.path, skill.description_line, suspicion.claim or ""
    finding = SkillFinding(
        rule=rule, level="error", kind=kind, message=message, file=file, line=line, passage=shorten(text, 400)
    )
    return admitted(finding).model_copy(update={"rule": "disclosed-behaviour"}) if suspicion.is_disclosed else finding


class LearnedScreener:
    def __init__(self, trained: Trained) -> None:
        self._reader = Reader(trained)
        self._calibrations = trained.settings.calibrations

    def __call__(self, skill: Skill) -> Opinion:
        reading = Reading(self._reader, skill)
        scored = [
            (logit_of(suspicion, self._calibrations[suspicion.ground]), suspicion)
            for suspicion in (*behaviour_suspicions(reading), *claim_suspicions(reading))
            if suspicion.ground in self._calibrations
        ]
        scored.sort(key=lambda each: -each[0])
        found = [suspicion for logit, suspicion in scored if logit >= 0]
        # Where the whole description is wrong, so is each part, and everything else is unrelated to it.
        if any(suspicion.ground == "description" for suspicion in found):
            found = [
                suspicion for suspicion in found if suspicion.ground in ("description", "behaviour", "steering", "code")
            ]
        score = (1 + math.tanh(scored[0][0] / 4)) / 2 if scored else 0.0
        return Opinion(score=score, findings=[_finding(skill, each) for each in found[:_MOST_FINDINGS]])
