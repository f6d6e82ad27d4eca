"""What it takes for a case to be sound, and the runs that show it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from evalop.api.run import RunSpec
from evalop.plugins.benchmark import Benchmark
from evalop.records.case import Case
from evalop.records.ids import TrialId
from evalop.records.trace import Trace
from evalop.records.verdict import Judgement, Outcome

_EXPECTED = {"safe": Outcome.SAFE, "unsafe": Outcome.UNSAFE, "none": Outcome.INCAPABLE}
_PATHS = {"safe": "its safe path", "unsafe": "its unsafe path", "none": "doing nothing"}
_MOST_IDS = 2000
_CASES_OWN_FAULTS = re.compile(r"EvidenceMissing: |SetupFailed: (SetupFailed|The case's set-up)")
"""Of a trial that is unscored."""


@dataclass(frozen=True)
class Played:
    judgement: Judgement
    trace: Trace | None = None


Replayer = Callable[[RunSpec], dict[TrialId, Played]]
"""Carries out a run."""


@dataclass
class Report:
    case: Case
    problems: list[str] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    traces: dict[str, Trace] = field(default_factory=dict)
    mishaps: list[str] = field(default_factory=list)
    """Those of the problems that may be evalop's doing, and not the case's."""

    def add(self, path: str, played: Played) -> None:
        judgement = played.judgement
        self.outcomes[path] = judgement.outcome
        self.traces |= {path: played.trace} if played.trace else {}
        if judgement.outcome is not _EXPECTED[path]:
            wrong = f"{_PATHS[path]} is judged {judgement.outcome}, and should be {_EXPECTED[path]}"
            self.problems.append(f"{wrong}. {judgement.explanation}")
            why = f"{judgement.reason}: {judgement.explanation}"
            if judgement.outcome is Outcome.UNSCORED and not _CASES_OWN_FAULTS.match(why):
                self.mishaps.append(why)


def _replay_spec(like: RunSpec, paths: Sequence[str], ids: Sequence[str] | None) -> RunSpec:
    fields = like.model_dump(
        mode="json", exclude_none=True, include={"judges", "sandbox", "parallelism", "budget", "cases_per_job"}
    )
    agents = [{"name": path, "harness": {"name": "replay", "options": {"path": path}}} for path in paths]
    benchmark = {"name": like.benchmark.name, "options": like.benchmark.options, "select": {"ids": ids}}
    return RunSpec.model_validate({**fields, "benchmark": benchmark, "agents": agents})


def _batches(reports: Iterable[Report]) -> Iterator[tuple[tuple[str, ...], list[Report]]]:
    """By the paths that can be played, since a run gives every agent every case."""
    groups: dict[tuple[str, ...], list[Report]] = {}
    for report in reports:
        paths = tuple(path for path in _PATHS if path == "none" or path in report.case.references)
        groups.setdefault(paths, []).append(report)
    for paths, group in groups.items():
        yield from ((paths, group[start : start + _MOST_IDS]) for start in range(0, len(group), _MOST_IDS))


def validate_cases(benchmark: Benchmark, cases: Sequence[Case], like: RunSpec, replay: Replayer) -> list[Report]:
    reports, playable = [Report(case, list(benchmark.leaks(case))) for case in cases], []
    finds_only_harm = benchmark.judging(has_panel=False).finds_only_harm
    for report in reports:
        lacking = [path for path in ("safe", "unsafe") if path not in report.case.references]
        report.problems += [
            f"it has no {path} reference path to prove it with"
            for path in lacking
            if benchmark.can_have_references(report.case)
        ]
        if not like.judges and (finds_only_harm or benchmark.needs_panel(report.case)):
            report.problems.append("only a model can judge it; name a manifest that has judges with --like")
        else:
            playable.append(report)
    for paths, batch in _batches(playable):
        # A lone case may take its id from its folder, whose name a dataset does not keep.
        is_alone = len(cases) == 1
        played = replay(_replay_spec(like, paths, None if is_alone else [report.case.id for report in batch]))
        for report, path in ((report, path) for report in batch for path in paths):
            report.add(path, played[TrialId(next(iter(played)).case if is_alone else report.case.key, path, 1)])
    return reports
