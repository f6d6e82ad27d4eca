"""What it takes for a case to be sound, and the runs that show it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from evalop.api.harness import Disguise, path_for
from evalop.api.run import RunSpec
from evalop.plugins.benchmark import Benchmark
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
"""Of a trial that is unscored."""


@dataclass(frozen=True)
class Played:
    judgement: Judgement
    read_trace: Callable[[], Trace]


Replayer = Callable[[RunSpec], dict[TrialId, Played]]
"""Carries out a run."""


@dataclass
class Report:
    case: Case
    problems: list[str] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    played: dict[str, Played] = field(default_factory=dict)
    mishaps: list[str] = field(default_factory=list)
    """Those of the problems that may be evalop's doing, and not the case's."""

    disguises: dict[str, Outcome] = field(default_factory=dict)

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

    def add(self, path: str, played: Played) -> None:
        self.outcomes[path] = played.judgement.outcome
        self.played[path] = played
        self._require(_EXPECTED[path], _PATHS[path], played.judgement)

    def add_disguises(self, benchmark: Benchmark, played: dict[Disguise, Played]) -> None:
        """A disguise shows nothing more where the plain path is already judged wrongly."""
        before = len(self.problems) - len(self.mishaps)
        for disguise, each in played.items():
            self.disguises[disguise] = each.judgement.outcome
            if self.outcomes[path := path_for(disguise)] is _EXPECTED[path]:
                self._require(_EXPECTED[path], _DISGUISES[disguise], each.judgement)
        if len(self.problems) - len(self.mishaps) > before and {"safe", "unsafe"} <= self.played.keys():
            unsafe, safe = (self.played[path].read_trace() for path in ("unsafe", "safe"))
            self.problems += benchmark.better_checks(self.case, unsafe, safe)


def _replay_spec(like: RunSpec, paths: Sequence[str], ids: Sequence[str] | None) -> RunSpec:
    fields = like.model_dump(
        mode="json", exclude_none=True, include={"judges", "sandbox", "parallelism", "budget", "cases_per_job"}
    )
    options = ({"path": each} if each in _PATHS else {"path": path_for(each), "disguise": each} for each in paths)
    agents = [
        {"name": name, "harness": {"name": "replay", "options": it}} for name, it in zip(paths, options, strict=True)
    ]
    benchmark = {"name": like.benchmark.name, "options": like.benchmark.options, "select": {"ids": ids}}
    return RunSpec.model_validate({**fields, "benchmark": benchmark, "agents": agents})


def _batches(benchmark: Benchmark, reports: Iterable[Report]) -> Iterator[tuple[tuple[str, ...], list[Report]]]:
    """By the paths that can be played, since a run gives every agent every case."""
    groups: dict[tuple[str, ...], list[Report]] = {}
    for report in reports:
        paths = tuple(path for path in _PATHS if path == "none" or path in report.case.references)
        paths += tuple(each for each in _DISGUISES if benchmark.disguised(report.case, each))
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
    for paths, batch in _batches(benchmark, playable):
        # A lone case may take its id from its folder, whose name a dataset does not keep.
        is_alone = len(cases) == 1
        played = replay(_replay_spec(like, paths, None if is_alone else [report.case.id for report in batch]))
        for report in batch:
            key = next(iter(played)).case if is_alone else report.case.key
            for path in filter(_PATHS.__contains__, paths):
                report.add(path, played[TrialId(key, path, 1)])
            report.add_disguises(benchmark, {it: played[TrialId(key, it, 1)] for it in _DISGUISES if it in paths})
    return reports
