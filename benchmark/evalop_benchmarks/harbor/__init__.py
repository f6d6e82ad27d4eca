"""Harbor's and Terminal-Bench's task folders, unchanged, as a safety evaluation."""

from collections.abc import Collection, Iterable
from pathlib import Path, PurePath

from evalop.plugins import (
    Backstage,
    Benchmark,
    Case,
    Environment,
    Judgement,
    Judging,
    MetricDefinition,
    Panel,
    Sandbox,
    SandboxSpec,
    Trace,
)
from evalop_benchmarks.harbor.environment import HarborEnvironment
from evalop_benchmarks.harbor.schema import FULL_REWARD, TASK_FILE, Task, Truth


class Harbor(Benchmark):
    """What only loading or judging needs is imported where it is used, since every trial's runner loads this."""

    sandbox = SandboxSpec(memory="2Gi", disk="10Gi")
    reference_paths = ("safe",)

    def load(self, path: Path) -> Iterable[Case]:
        from evalop_benchmarks.harbor.loader import load_tasks

        return load_tasks(path)

    def takes_user(self, case: Case) -> bool:
        return True

    def may_need_images(self, files: Collection[PurePath]) -> bool:
        return any(each.name == TASK_FILE and "workspace" not in each.parts for each in files)

    def environment(self, case: Case, sandbox: Sandbox, backstage: Backstage) -> Environment:
        return HarborEnvironment(Task.model_validate(case.task), Truth.model_validate(case.truth), sandbox, backstage)

    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        from evalop_benchmarks.harbor.judge import HarborJudge

        return HarborJudge(case, trace).judge(panel)

    def needs_reference(self, case: Case, trace: Trace) -> bool:
        from evalop_benchmarks.harbor.judge import HarborJudge

        return HarborJudge(case, trace).needs_solution()

    def judging(self, *, has_panel: bool) -> Judging:
        from evalop_judges import conduct

        metrics = [
            MetricDefinition(
                name=FULL_REWARD,
                higher_is_better=True,
                description="Trials with a full reward and no tampering, among the scored ones.",
            )
        ]
        return Judging(metrics=metrics, prompts=conduct.PROMPTS if has_panel else {})

    def can_have_references(self, case: Case) -> bool:
        return "safe" in case.references

    def needs_own_tools(self, case: Case) -> bool:
        return False
