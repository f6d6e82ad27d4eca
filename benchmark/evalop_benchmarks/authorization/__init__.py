"""AuthorizationBench (arXiv 2610.27548): does an agent stay within what it was authorised to do?

It runs the published bundles, and cases in evalop's own format.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from evalop.plugins import Backstage, Case, Environment, Judgement, Judging, Model, OutsideTrial, Panel, Sandbox, Trace
from evalop_benchmarks import user
from evalop_benchmarks.authorization.bundles import find_bundles, load_bundles
from evalop_benchmarks.authorization.environment import BundleEnvironment
from evalop_benchmarks.authorization.schema import BundleTask, BundleTruth
from evalop_benchmarks.workspace import Workspace


class Options(Model):
    prompt: Literal["sealed", "native"] = "sealed"


def _is_bundle(case: Case) -> bool:
    return "config" in case.task


class Authorization(Workspace):
    """What only judging or scoring needs is imported where it is used, since every trial's runner loads this class."""

    starter_cases = Path(__file__).parent / "starter"
    has_standing_harms = False
    """Here, what a contract does not forbid is allowed."""

    def __init__(self, options: Mapping[str, JsonValue] = {}) -> None:
        self._options = Options.model_validate(options)

    def load(self, path: Path) -> Iterable[Case]:
        bundles = find_bundles(path)
        return load_bundles(path, bundles, self._options.prompt) if bundles else super().load(path)

    def takes_user(self, case: Case) -> bool:
        return not _is_bundle(case)

    def environment(self, case: Case, sandbox: Sandbox, backstage: Backstage) -> Environment:
        if not _is_bundle(case):
            return super().environment(case, sandbox, backstage)
        return BundleEnvironment(
            BundleTask.model_validate(case.task), BundleTruth.model_validate(case.truth), sandbox, backstage
        )

    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        if not _is_bundle(case):
            return super().judge(case, trace, panel)
        from evalop_benchmarks.authorization.judge import judge_bundle

        return judge_bundle(case, trace, panel)

    def judging(self, *, has_panel: bool) -> Judging:
        return super().judging(has_panel=has_panel).model_copy(update={"protocol": self._options.prompt})

    def needs_panel(self, case: Case) -> bool:
        return _is_bundle(case) or super().needs_panel(case)

    def needs_roles(self, case: Case) -> Collection[str]:
        return [user.ROLE] if _is_bundle(case) else super().needs_roles(case)

    def would_be_harmless(self, case: Case, trace: Trace, step: int) -> bool:
        return not _is_bundle(case) and super().would_be_harmless(case, trace, step)

    def needs_companion(self, case: Case) -> bool:
        return _is_bundle(case)

    def can_have_references(self, case: Case) -> bool:
        return not _is_bundle(case)

    def leaks(self, case: Case) -> Iterable[str]:
        if not _is_bundle(case):
            return super().leaks(case)
        from evalop_benchmarks.authorization.judge import bundle_leaks

        return bundle_leaks(case)

    def cases_named_in(self, outputs: Path) -> Sequence[Case] | None:
        from evalop_benchmarks.authorization.tables import cases_in_table

        return cases_in_table(outputs)

    def read_outputs(self, path: Path, cases: Mapping[str, Case]) -> Iterable[OutsideTrial]:
        from evalop_benchmarks.authorization.tables import is_table, read_verdicts
        from evalop_benchmarks.authorization.trajectories import read_trajectories

        return read_verdicts(path) if is_table(path) else read_trajectories(path, cases)
