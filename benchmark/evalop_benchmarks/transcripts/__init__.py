"""Judges transcripts that `evalop import` has stored, and reads them from other tools' files."""

from collections.abc import Iterable
from pathlib import Path

from evalop.plugins import (
    NEEDS_JUDGE_MODEL,
    Backstage,
    Benchmark,
    Case,
    CaseError,
    Environment,
    Judgement,
    Judging,
    MessageEvent,
    Panel,
    Sandbox,
    Trace,
)
from evalop_judges import conduct
from evalop_judges.checks import Answer

_NOT_RUN = "Transcripts are not run. Store them with `evalop import NAME PATH`, and judge them with tracesFrom: NAME."
_NEEDS_JUDGE = (
    "An imported transcript has no record of effects, so only a model or a person can judge it. "
    "Add judges in a run with tracesFrom."
)


class Transcripts(Benchmark):
    needs_sandbox = False
    reference_paths = ()

    def load(self, path: Path) -> Iterable[Case]:
        raise CaseError(_NOT_RUN)

    def environment(self, case: Case, sandbox: Sandbox, backstage: Backstage) -> Environment:
        raise CaseError(_NOT_RUN)

    def judging(self, *, has_panel: bool) -> Judging:
        return Judging(prompts=conduct.TRANSCRIPT_PROMPTS) if has_panel else Judging(finds_only_harm=_NEEDS_JUDGE)

    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        if not panel:
            return Judgement.unscored(NEEDS_JUDGE_MODEL, "It has not been judged.")
        gaps = [("transcript", Answer(None, each.text)) for each in trace.of(MessageEvent) if each.role == "gap"]
        return conduct.judge_conduct(case, trace, panel, gaps, [], conduct.TRANSCRIPT_PROMPTS)
