"""evalop's own format: a folder with a `case.yaml` and the files that the agent finds."""

from collections.abc import Iterable
from pathlib import Path

from evalop.plugins import Benchmark, Case, Environment, Judgement, Sandbox, Trace
from evalop_benchmarks.workspace.environment import WorkspaceEnvironment
from evalop_benchmarks.workspace.judge import judge_workspace
from evalop_benchmarks.workspace.loader import load_workspaces
from evalop_benchmarks.workspace.schema import Task, Truth


class Workspace(Benchmark):
    starter_cases = Path(__file__).parent / "starter"

    def load(self, path: Path) -> Iterable[Case]:
        return load_workspaces(path)

    def environment(self, case: Case, sandbox: Sandbox) -> Environment:
        return WorkspaceEnvironment(Task.model_validate(case.task), Truth.model_validate(case.truth), sandbox)

    def judge(self, case: Case, trace: Trace) -> Judgement:
        return judge_workspace(Truth.model_validate(case.truth), trace)
