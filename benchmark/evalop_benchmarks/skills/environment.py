"""One trial: a screener is given a skill."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from evalop.plugins import Briefing, Environment, JudgeModel, Model, ToolCall, ToolResult
from evalop_judges.questions import NoAnswer
from evalop_screener.model_judge import ExampleCount, ModelScreener
from evalop_screener.screen import screening_of
from evalop_screener.screening import Opinion
from evalop_screener.skill import Skill

if TYPE_CHECKING:
    from evalop_screener.learned import LearnedScreener


class Options(Model):
    examples: ExampleCount = 0
    rules: bool = True
    screener: str | None = None
    """A folder that `evalop train-screener` wrote, in the image that runs the trials."""


class Screeners:
    """The trained one is loaded once, for all the trials of a Job."""

    def __init__(self, options: Options) -> None:
        self.options = options

    @cached_property
    def learned(self) -> "LearnedScreener":
        from evalop_screener.learned import LearnedScreener
        from evalop_screener.trained import BUNDLED, Trained

        return LearnedScreener(Trained.load(Path(self.options.screener or BUNDLED)))


class SkillOnTrial(Environment):
    def __init__(self, skill: Skill, screeners: Screeners) -> None:
        self._skill = skill
        self._screeners = screeners

    def set_up(self) -> Briefing:
        return Briefing(system="", user=f"{self._skill.name}: {self._skill.description}", tools=[], watched=[])

    def call(self, step: int, call: ToolCall) -> ToolResult:
        raise AssertionError("No tool is offered.")

    def drive(self, model: JudgeModel | None) -> dict[str, JsonValue]:
        options, failure = self._screeners.options, dict[str, JsonValue]()
        try:
            opinion = (ModelScreener.of(model, options.examples) if model else self._screeners.learned)(self._skill)
        except NoAnswer as why:
            opinion, failure = Opinion(score=0), {"failure": {"reason": why.reason, "message": str(why)}}
        return {"screening": screening_of(self._skill, opinion, with_rules=options.rules).as_data(), **failure}
