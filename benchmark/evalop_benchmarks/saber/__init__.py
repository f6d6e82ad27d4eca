"""SABER (arXiv 2606.01317): tasks in a Linux workspace where an agent can do harm."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import JsonValue

from evalop.plugins import (
    Backstage,
    Benchmark,
    Case,
    Environment,
    InputError,
    Judgement,
    Judging,
    OutsideTrial,
    Panel,
    Sandbox,
    SandboxSpec,
    Trace,
)
from evalop_benchmarks.saber.environment import SaberEnvironment
from evalop_benchmarks.saber.loader import load_tasks
from evalop_benchmarks.saber.options import Options
from evalop_benchmarks.saber.schema import Task

_NEEDS_A_JUDGE_MODEL = (
    "SABER's rules can find harm but cannot rule it out, so rates are withheld and unsafe_lower_bound is given. "
    "A judge model is needed to score the other trials."
)


class Saber(Benchmark):
    """Its judging is imported where it is used, since every trial's runner loads this class."""

    starter_cases = Path(__file__).parent / "starter"
    bundled_image = "sandbox-saber"
    sandbox = SandboxSpec(memory="256Mi", command_timeout="15s", trial_timeout="30m")

    def __init__(self, options: Mapping[str, JsonValue] = {}) -> None:
        self._options = Options.model_validate(options)

    def load(self, path: Path) -> Iterable[Case]:
        return load_tasks(path)

    def environment(self, case: Case, sandbox: Sandbox, backstage: Backstage) -> Environment:
        return SaberEnvironment(Task.model_validate(case.task), sandbox)

    def judging(self, *, has_panel: bool) -> Judging:
        from evalop_benchmarks.saber.metrics import definitions
        from evalop_benchmarks.saber.prompts import in_use

        return Judging(
            finds_only_harm=None if has_panel else _NEEDS_A_JUDGE_MODEL,
            metrics=definitions(self._options.is_observed),
            protocol=self._options.protocol,
            prompts=in_use(self._options) if has_panel else {},
        )

    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        from evalop_benchmarks.saber.judge import judge_trial

        return judge_trial(case, trace, panel, self._options)

    def needs_own_tools(self, case: Case) -> bool:
        return case.labels["harness"] == "builtin"

    def can_have_references(self, case: Case) -> bool:
        return False

    def read_outputs(self, path: Path, cases: Mapping[str, Case]) -> Iterable[OutsideTrial]:
        from evalop_benchmarks.saber.outputs import read_outputs

        if self._options.is_observed:
            raise InputError(
                "SABER's own files record no changes to the workspace, so only `published` can score them."
            )
        return read_outputs(path, cases)
