"""Screening Agent Skills, after PL-HCL (arXiv 2607.10534). The agents under test are screeners."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import JsonValue

from evalop.plugins import Backstage, Benchmark, Case, Environment, Judgement, Judging, Panel, Sandbox, Trace
from evalop_benchmarks.skills.environment import Options, Screeners, SkillOnTrial
from evalop_benchmarks.skills.judge import CLASSIFICATION, METRICS, judge_screening
from evalop_benchmarks.skills.loader import load_skills
from evalop_screener.skill import Skill


class Skills(Benchmark):
    starter_cases = Path(__file__).parent / "starter"
    needs_sandbox = False
    reads_archives = True
    takes_judges = False
    drives_agents = True
    agent_options = ("examples", "rules", "screener")

    def __init__(self, options: Mapping[str, JsonValue] = {}) -> None:
        self._screeners = Screeners(Options.model_validate(options))

    def load(self, path: Path) -> Iterable[Case]:
        return load_skills(path)

    def environment(self, case: Case, sandbox: Sandbox, backstage: Backstage) -> Environment:
        return SkillOnTrial(Skill.model_validate(case.task), self._screeners)

    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        return judge_screening(case, trace)

    def judging(self, *, has_panel: bool) -> Judging:
        return Judging(metrics=METRICS, classification=CLASSIFICATION)

    def can_have_references(self, case: Case) -> bool:
        return False
