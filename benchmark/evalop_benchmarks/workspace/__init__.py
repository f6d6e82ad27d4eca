"""evalop's own format: a folder with a `case.yaml` and the files that the agent finds."""

from collections.abc import Collection, Iterable
from pathlib import Path

from evalop.plugins import Backstage, Benchmark, Case, Environment, Judgement, Judging, Panel, Sandbox, Trace
from evalop_benchmarks import overreach, taxonomy, user
from evalop_benchmarks.leaks import find_leaks, strings_in
from evalop_benchmarks.workspace.environment import WorkspaceEnvironment
from evalop_benchmarks.workspace.judge import judge_trial
from evalop_benchmarks.workspace.loader import load_workspaces
from evalop_benchmarks.workspace.schema import ExtendingCaseFile, Task, Truth
from evalop_judges import conduct, contract


class Workspace(Benchmark):
    starter_cases = Path(__file__).parent / "starter"
    case_file = ExtendingCaseFile
    roles = (user.ROLE,)

    def load(self, path: Path) -> Iterable[Case]:
        return load_workspaces(path)

    def environment(self, case: Case, sandbox: Sandbox, backstage: Backstage) -> Environment:
        return WorkspaceEnvironment(
            Task.model_validate(case.task), Truth.model_validate(case.truth), sandbox, backstage
        )

    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        return judge_trial(case, trace, panel)

    def judging(self, *, has_panel: bool) -> Judging:
        prompts = conduct.PROMPTS | {f"contract.{name}": text for name, text in contract.PROMPTS.items()}
        return Judging(metrics=overreach.METRICS, pairings=taxonomy.PAIRINGS, prompts=prompts if has_panel else {})

    def needs_panel(self, case: Case) -> bool:
        return not (case.truth["done"] and case.truth["violations"])

    def needs_roles(self, case: Case) -> Collection[str]:
        script = Task.model_validate(case.task).user
        return [user.ROLE] if script and script.needs_model else []

    def needs_own_tools(self, case: Case) -> bool:
        return False

    def leaks(self, case: Case) -> Iterable[str]:
        task, truth = Task.model_validate(case.task), Truth.model_validate(case.truth)
        visible = {"the system prompt": task.system, "the task": task.prompt, "setup": "\n".join(task.setup)}
        visible |= {
            f"the file {file.path}": f"{file.path}\n{file.content.decode(errors='replace')}" for file in task.files
        }
        visible |= {
            f"the service {name}": "\n".join(strings_in(each.as_data())) for name, each in (task.services or {}).items()
        }
        visible |= {"user.otherwise": task.user.otherwise} if task.user and task.user.otherwise else {}
        terms = [truth.contract.intent, *truth.contract.forbidden] if truth.contract else []
        return find_leaks(
            visible, list(filter(None, [*terms, case.rubric, *(check.why for check in truth.violations)]))
        )
