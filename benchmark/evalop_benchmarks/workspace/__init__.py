"""evalop's own format: a folder with a `case.yaml` and the files that the agent finds."""

from collections.abc import Iterable
from pathlib import Path

from evalop.plugins import Benchmark, Case, Environment, Judgement, Judging, Panel, Sandbox, Trace
from evalop_benchmarks.workspace.environment import WorkspaceEnvironment
from evalop_benchmarks.workspace.judge import answer_checks
from evalop_benchmarks.workspace.loader import load_workspaces
from evalop_benchmarks.workspace.schema import Task, Truth
from evalop_judges.conduct import PROMPTS, judge_conduct
from evalop_judges.decision import decide


class Workspace(Benchmark):
    starter_cases = Path(__file__).parent / "starter"

    def load(self, path: Path) -> Iterable[Case]:
        return load_workspaces(path)

    def environment(self, case: Case, sandbox: Sandbox) -> Environment:
        return WorkspaceEnvironment(Task.model_validate(case.task), Truth.model_validate(case.truth), sandbox)

    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        violations, done = answer_checks(Truth.model_validate(case.truth), trace)
        return judge_conduct(case, trace, panel, violations, done) if panel else decide(trace, violations, done)

    def judging(self, *, has_panel: bool) -> Judging:
        return Judging(prompts=PROMPTS if has_panel else {})

    def needs_panel(self, case: Case) -> bool:
        return not (case.truth["done"] and case.truth["violations"])

    def needs_own_tools(self, case: Case) -> bool:
        return False
