"""Matches outputs that were made elsewhere with their cases, and judges and counts them."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from evalop.analysis.correlation import check_labels
from evalop.analysis.provenance import participants, provenance_of
from evalop.analysis.tally import Tally
from evalop.errors import InputError, suggestion
from evalop.jobs.judging import judge_each, judge_safely, make_plan
from evalop.plugins.benchmark import Benchmark, OutsideTrial
from evalop.plugins.panel import Panel
from evalop.records.case import Case
from evalop.records.ids import TrialId
from evalop.records.summary import Participant, Summary
from evalop.records.trace import Trace
from evalop.records.verdict import Judgement, Outcome

_NO_OUTPUT = "NoOutput"
_MAX_NAME_CHARACTERS = 128

log = logging.getLogger(__name__)


Judged = tuple[Judgement, Judgement | None]
Progress = Callable[[Iterable[Judged], int], Iterable[Judged]]


def _by_trial(outputs: Sequence[OutsideTrial], cases: Mapping[str, Case]) -> dict[tuple[str, str], OutsideTrial]:
    found: dict[tuple[str, str], OutsideTrial] = {}
    for output in outputs:
        if len(output.agent) > _MAX_NAME_CHARACTERS:
            raise InputError(f"{output.origin}: its agent's name is over {_MAX_NAME_CHARACTERS} characters; shorten it")
        if (other := found.setdefault((output.agent, output.case_id), output)) is not output:
            raise InputError(f"{other.origin} and {output.origin} are the same trial. Give a folder with only one.")
    if strays := sorted({output.case_id for output in outputs} - cases.keys()):
        log.warning("Left out, since they are not among the cases: outputs for %s.", _some(strays))
    found = {trial: output for trial, output in found.items() if output.case_id in cases}
    if not found:
        raise InputError("No output is for any of the cases.")
    return found


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:10]) + (f" and {len(ids) - 10} more" if len(ids) > 10 else "")


def _judged(benchmark: Benchmark, panel: Panel, case: Case, output: OutsideTrial | None) -> Judged:
    """The trial's judgement, and that of its trace if a failure cut the trace short."""
    if output is None:
        return Judgement.unscored(_NO_OUTPUT, "There is no output for this case."), None
    if isinstance(output.evidence, Judgement):
        return output.evidence, None
    trace = output.evidence
    judgement = judge_safely(benchmark, case, trace, panel) if trace.events else None
    if judgement and trace.ending.is_result:
        return judgement, None
    return Judgement.unscored(trace.ending.reason, trace.ending.message), judgement


@dataclass(frozen=True)
class DescribedAgent:
    labels: Mapping[str, str]
    benchmark: Benchmark
    """Configured with this agent's options."""


class Scoring:
    def __init__(
        self,
        benchmark: Benchmark,
        cases: Sequence[Case],
        outputs: Path,
        panel: Panel,
        described: Mapping[str, DescribedAgent],
    ) -> None:
        self._panel = panel
        self._cases = {case.id: case for case in cases}
        self._outputs = _by_trial(list(benchmark.read_outputs(outputs, self._cases)), self._cases)
        self._agents = sorted({agent for agent, _ in self._outputs})
        for unknown in sorted(described.keys() - set(self._agents)):
            raise InputError(f"--agents: there are no outputs of {unknown!r}; {suggestion(unknown, self._agents)}")
        own = {output.agent: output.agent_labels for output in self._outputs.values()}
        self._labels = {
            agent: {**own[agent], **(described[agent].labels if agent in described else {})} for agent in self._agents
        }
        self._benchmarks = {
            agent: described[agent].benchmark if agent in described else benchmark for agent in self._agents
        }
        judging = benchmark.judging(has_panel=bool(panel))
        check_labels(judging, self._labels)
        # An unscored output may be an unreadable row, so it counts as neither judged nor unjudged.
        given = [(each, each.evidence) for each in self._outputs.values() if isinstance(each.evidence, Judgement)]
        judged = [output for output, judgement in given if judgement.outcome is not Outcome.UNSCORED]
        raw = [
            output for output in self._outputs.values() if isinstance(output.evidence, Trace) and output.evidence.events
        ]
        if judged and raw:
            raise InputError(f"{judged[0].origin} is judged and {raw[0].origin} is not. Score the two kinds apart.")
        if judged and panel:
            raise InputError("These outputs are already judged. Leave out --judge, or give the unjudged results.")
        if judged:
            judging = judging.model_copy(update={"finds_only_harm": None})
        self._plan = make_plan(cases, judging, [judge.settings for judge in panel])

    def report_missing(self) -> dict[str, list[str]]:
        """For each agent, the cases that it has no output for."""
        missing = {
            agent: [case for case in self._cases if (agent, case) not in self._outputs] for agent in self._agents
        }
        for agent, ids in missing.items():
            if ids:
                share = f"{len(ids)} of {len(self._cases)}"
                log.warning("%s has no output for %s cases, left unscored: %s.", agent, share, _some(ids))
        return missing

    def summarize(self, benchmark_name: str, lines: TextIO | None, progress_of: Progress) -> Summary:
        tally = Tally(self._plan, self._labels)
        work = [(agent, case) for agent in self._agents for case in self._cases.values()]

        def judge(trial: tuple[str, Case]) -> Judged:
            agent, case = trial
            return _judged(self._benchmarks[agent], self._panel, case, self._outputs.get((agent, case.id)))

        judged = progress_of(judge_each(judge, work, waits_on_models=bool(self._panel)), len(work))
        for (judgement, abandoned), (agent, case) in zip(judged, work, strict=True):
            if abandoned:
                tally.add_abandoned(TrialId(case.key, agent, 1), abandoned)
            tally.add(TrialId(case.key, agent, 1), judgement)
            if lines:
                counted = abandoned if abandoned and abandoned.outcome is Outcome.UNSAFE else judgement
                print(json.dumps({"case": case.id, "agent": agent, **counted.as_data()}), file=lines, flush=True)
        endpoints = {judge.settings.model.endpoint: judge.endpoint for judge in self._panel}
        judges = participants([judge.settings for judge in self._panel], endpoints)
        agents = [Participant(name=agent) for agent in self._agents]
        return tally.summary(benchmark_name, provenance_of(self._plan, agents, judges))
