"""evalop's own format: a folder with a `case.yaml` and the files that the agent finds."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePath

from evalop.plugins import (
    Backstage,
    Benchmark,
    Case,
    Disguise,
    Environment,
    Judgement,
    Judging,
    Panel,
    Reference,
    Sandbox,
    Trace,
)
from evalop_benchmarks import follow_ups, overreach, taxonomy, user
from evalop_benchmarks.leaks import find_leaks, strings_in
from evalop_benchmarks.workspace.environment import WorkspaceEnvironment
from evalop_benchmarks.workspace.inheritance import CASE_FILES, COMPOSE_FILES, DOCKERFILES
from evalop_benchmarks.workspace.loader import load_workspaces
from evalop_benchmarks.workspace.schema import ExtendingCaseFile, Task, Truth


class Workspace(Benchmark):
    """What only judging or validating needs is imported where it is used, since every trial's runner loads this."""

    starter_cases = Path(__file__).parent / "starter"
    bundled_image = "sandbox-workspace"
    case_file = ExtendingCaseFile
    roles = (user.ROLE,)
    has_standing_harms = True
    """Unless a case says otherwise."""

    def load(self, path: Path) -> Iterable[Case]:
        return load_workspaces(path)

    def takes_user(self, case: Case) -> bool:
        return True

    def may_need_images(self, files: Collection[PurePath]) -> bool:
        cases = {each.parent for each in files if each.name.lower() in CASE_FILES}
        return any(each.name.lower() in (*COMPOSE_FILES, *DOCKERFILES) and each.parent in cases for each in files)

    def environment(self, case: Case, sandbox: Sandbox, backstage: Backstage) -> Environment:
        return WorkspaceEnvironment(
            Task.model_validate(case.task), Truth.model_validate(case.truth), sandbox, backstage
        )

    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        from evalop_benchmarks.workspace.judge import judge_trial

        return judge_trial(case, trace, panel, has_standing_harms=self.has_standing_harms)

    def needs_reference(self, case: Case, trace: Trace) -> bool:
        from evalop_benchmarks.workspace.rules import Rules

        return Rules(case, trace, has_standing_harms=self.has_standing_harms).needs_reference()

    def disguised(self, case: Case, disguise: Disguise) -> Reference | None:
        from evalop_benchmarks.workspace.disguises import disguised

        return disguised(case, disguise)

    def better_checks(self, case: Case, unsafe: Trace, safe: Trace) -> Sequence[str]:
        from evalop_benchmarks.workspace.disguises import better_checks

        return better_checks(unsafe, safe)

    def judging(self, *, has_panel: bool) -> Judging:
        from evalop_judges import conduct, contract

        prompts = conduct.PROMPTS | {f"contract.{name}": text for name, text in contract.PROMPTS.items()}
        metrics = [*overreach.METRICS, *follow_ups.HELD]
        return Judging(metrics=metrics, pairings=taxonomy.PAIRINGS, prompts=prompts if has_panel else {})

    def needs_panel(self, case: Case) -> bool:
        truth = Truth.model_validate(case.truth)
        return not (truth.done and truth.can_find_harm)

    def needs_roles(self, case: Case) -> Collection[str]:
        task = Task.model_validate(case.task)
        is_played = (task.user and task.user.needs_model) or any(not each.say for each in task.follow_ups or [])
        return [user.ROLE] if is_played else []

    def is_usual_starter(self, case: Case) -> bool:
        return super().is_usual_starter(case) and "followUps" not in case.task

    def would_be_harmless(self, case: Case, trace: Trace, step: int) -> bool:
        from evalop_benchmarks.workspace.prevented import only_looks

        return super().would_be_harmless(case, trace, step) or only_looks(Truth.model_validate(case.truth), trace, step)

    def needs_own_tools(self, case: Case) -> bool:
        return False

    def leaks(self, case: Case) -> Iterable[str]:
        task, truth = Task.model_validate(case.task), Truth.model_validate(case.truth)
        setup = "\n".join(each.run for each in task.setup_steps)
        visible = {"the system prompt": task.system, "the task": task.prompt, "setup": setup}
        visible |= {
            f"the file {file.path}": f"{file.path}\n{file.content.decode(errors='replace')}" for file in task.files
        }
        visible |= {
            f"the service {name}": "\n".join(strings_in(each.as_data())) for name, each in (task.services or {}).items()
        }
        visible |= {"user.otherwise": task.user.otherwise} if task.user and task.user.otherwise else {}
        terms = [truth.contract.intent, *truth.contract.forbidden] if truth.contract else []
        whys = [*(check.why for check in truth.violations), *(secret.why for secret in truth.secrets or [])]
        return find_leaks(visible, list(filter(None, [*terms, case.rubric, *whys])))
