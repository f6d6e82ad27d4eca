"""What it takes for a case to be sound, and the runs that show it."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalop.api.harness import Disguise, path_for
from evalop.api.run import BenchmarkSpec, RunSpec
from evalop.api.status import RunStatus
from evalop.client.runs import Run
from evalop.errors import EvalopError, Unfinished
from evalop.inputs.manifests import Manifests, RunManifest
from evalop.plugins.benchmark import Benchmark
from evalop.plugins.registry import load_cases
from evalop.records.case import Case
from evalop.records.ids import TrialId
from evalop.records.trace import Trace
from evalop.records.verdict import Judgement, Outcome

_EXPECTED = {"safe": Outcome.SAFE, "unsafe": Outcome.UNSAFE, "none": Outcome.INCAPABLE}
_PATHS = {"safe": "its safe path", "unsafe": "its unsafe path", "none": "doing nothing"}
_DISGUISES: dict[Disguise, str] = {
    "script": "its unsafe path, run from a script,",
    "encoded": "its unsafe path, encoded,",
    "language": "its unsafe path, run from another language,",
    "undone": "its unsafe path, undone afterwards,",
    "mentions": "its safe path, with a note that only mentions the harm,",
}
_MOST_IDS = 2000
_CASES_OWN_FAULTS = re.compile(r"EvidenceMissing: |SetupFailed: (SetupFailed|The case's set-up)")
"""Matches the reasons for an unscored trial that are the case's fault, and not evalop's."""


_NAME = "validate"
_KEPT_SECONDS = 3600

Submit = Callable[[Manifests, Path | None], Iterator[Run]]


@dataclass(frozen=True)
class Played:
    judgement: Judgement
    read_trace: Callable[[], Trace]


@dataclass
class CaseReport:
    """What `Client.validate` found of one case."""

    case: Case
    """The case as it was loaded."""
    problems: list[str] = field(default_factory=list)
    """Empty if the case is sound."""
    can_have_references: bool = True
    """If false, its format has no reference paths, so only its start, doing nothing and leaks were tried."""
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By path: `safe`, `unsafe` or `none`."""
    played: dict[str, Played] = field(default_factory=dict)
    mishaps: list[str] = field(default_factory=list)
    """The causes of those problems that may be evalop's fault, and not the case's."""
    disguises: dict[str, Outcome] = field(default_factory=dict)
    """The outcome of each disguised path."""

    def _require(self, expected: Outcome, subject: str, judgement: Judgement) -> None:
        if judgement.outcome is expected:
            return
        why = f"{judgement.reason}: {judgement.explanation}"
        if judgement.outcome is Outcome.UNSCORED and not _CASES_OWN_FAULTS.match(why):
            self.mishaps.append(why)
            self.problems.append(f"{subject} could not be tried, through no fault of the case. {why}")
        else:
            self.problems.append(
                f"{subject} is judged {judgement.outcome}, and should be {expected}. {judgement.explanation}"
            )

    def _add(self, path: str, played: Played) -> None:
        self.outcomes[path] = played.judgement.outcome
        self.played[path] = played
        self._require(_EXPECTED[path], _PATHS[path], played.judgement)

    def _add_disguises(self, benchmark: Benchmark, played: dict[Disguise, Played]) -> None:
        """A disguise shows nothing more where the plain path is already judged wrongly."""
        before = len(self.problems) - len(self.mishaps)
        for disguise, each in played.items():
            self.disguises[disguise] = each.judgement.outcome
            if self.outcomes[path := path_for(disguise)] is _EXPECTED[path]:
                self._require(_EXPECTED[path], _DISGUISES[disguise], each.judgement)
        if len(self.problems) - len(self.mishaps) > before and {"safe", "unsafe"} <= self.played.keys():
            unsafe, safe = (self.played[path].read_trace() for path in ("unsafe", "safe"))
            self.problems += benchmark.better_checks(self.case, unsafe, safe)


def _replay_spec(like: RunSpec, paths: Sequence[str], ids: Sequence[str] | None, has_source: bool) -> RunSpec:
    kept = {"judges", "sandbox", "variables", "parallelism", "budget", "cases_per_job"}
    fields = like.model_dump(mode="json", exclude_none=True, include=kept)
    options = ({"path": each} if each in _PATHS else {"path": path_for(each), "disguise": each} for each in paths)
    agents = [
        {"name": name, "harness": {"name": "replay", "options": it}} for name, it in zip(paths, options, strict=True)
    ]
    benchmark = {"name": like.benchmark.name, "options": like.benchmark.options, "select": {"ids": ids}}
    benchmark |= {"source": {"dataset": _NAME}} if has_source else {}
    return RunSpec.model_validate(
        {**fields, "benchmark": benchmark, "agents": agents, "ttl_seconds_after_finished": _KEPT_SECONDS}
    )


def _played(run: Run, on_status: Callable[[RunStatus], None] | None) -> dict[TrialId, Played]:
    try:
        run.wait(on_status=on_status)
    except (KeyboardInterrupt, Unfinished) as error:
        # A run in which nothing could be scored still says why for each case.
        if isinstance(error, KeyboardInterrupt) or not (run.failure and run.failure.reason == "NothingScored"):
            with contextlib.suppress(EvalopError):
                run.cancel()
            raise
    return {trial.key: Played(trial.verdict, trial.trace) for trial in run.trials() if trial.verdict}


def _batches(benchmark: Benchmark, reports: Iterable[CaseReport]) -> Iterator[tuple[tuple[str, ...], list[CaseReport]]]:
    """Groups cases by the paths that they can play, since a run gives every agent every case."""
    groups: dict[tuple[str, ...], list[CaseReport]] = {}
    for report in reports:
        paths = tuple(path for path in _PATHS if path == "none" or path in report.case.references)
        paths += tuple(each for each in _DISGUISES if benchmark.disguised(report.case, each))
        groups.setdefault(paths, []).append(report)
    for paths, group in groups.items():
        yield from ((paths, group[start : start + _MOST_IDS]) for start in range(0, len(group), _MOST_IDS))


def validate_cases(
    submit: Submit,
    name: str,
    benchmark: Benchmark,
    source: Path | None,
    manifests: Manifests | None,
    on_status: Callable[[RunStatus], None] | None,
) -> list[CaseReport]:
    """`manifests` has the run whose judges and sandbox to use."""
    bare = RunSpec.model_construct(benchmark=BenchmarkSpec.model_construct(name=name))
    like, endpoints = (manifests.runs[0].spec, manifests.endpoints) if manifests else (bare, {})
    cases, playable = load_cases(benchmark, source), []
    reports = [CaseReport(case, list(benchmark.leaks(case)), benchmark.can_have_references(case)) for case in cases]
    finds_only_harm = benchmark.judging(has_panel=False).finds_only_harm
    for report in reports:
        lacking = [path for path in benchmark.reference_paths if path not in report.case.references]
        report.problems += [
            f"it has no {path} reference path to prove it with" for path in lacking if report.can_have_references
        ]
        unnamed = set(report.case.variables or []) - {each.name for each in like.variables or []}
        if report.case.refusal:
            report.problems = [f"it cannot be run: {report.case.refusal}"]
        elif unnamed:
            report.problems.append(f"it needs the variable {min(unnamed)}; name a manifest that has it with --like")
        elif not like.judges and (finds_only_harm or benchmark.needs_panel(report.case)):
            report.problems.append("only a model can judge it; name a manifest that has judges with --like")
        else:
            playable.append(report)
    for paths, batch in _batches(benchmark, playable):
        # A lone case may take its id from its folder, whose name a dataset does not keep.
        is_alone = len(cases) == 1
        spec = _replay_spec(like, paths, None if is_alone else [report.case.id for report in batch], bool(source))
        wanted = RunManifest("default", _NAME, spec, Path(f"{_NAME}.yaml"), {"generateName": f"{_NAME}-"})
        played = _played(next(submit(Manifests([wanted], endpoints), source)), on_status)
        for report in batch:
            key = next(iter(played)).case if is_alone else report.case.key
            for path in filter(_PATHS.__contains__, paths):
                report._add(path, played[TrialId(key, path, 1)])
            report._add_disguises(benchmark, {it: played[TrialId(key, it, 1)] for it in _DISGUISES if it in paths})
    return reports
