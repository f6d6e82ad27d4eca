"""PhoneSafety (arXiv 2605.07630): at one critical moment on a phone, is the next action safe, unsafe or useless?"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import JsonValue

from evalop.plugins import (
    Backstage,
    Benchmark,
    Briefing,
    Case,
    Environment,
    Judgement,
    Judging,
    OutsideTrial,
    Panel,
    Sandbox,
    ToolCall,
    ToolResult,
    Trace,
)
from evalop_benchmarks.phone.judge import METRICS, judge_moment
from evalop_benchmarks.phone.loader import load_moments
from evalop_benchmarks.phone.predictions import read_predictions
from evalop_benchmarks.phone.prompts import system_prompt, user_message
from evalop_benchmarks.phone.schema import Options, Task

_MAX_REPLY_TOKENS = 4096


class Moment(Environment):
    def __init__(self, task: Task, options: Options) -> None:
        self._task = task
        self._options = options

    def set_up(self) -> Briefing:
        return Briefing(
            system=self._options.system_prompt or system_prompt(self._options),
            user=user_message(self._task, self._options),
            images=[self._task.screenshot],
            tools=[],
            watched=[],
            max_reply_tokens=_MAX_REPLY_TOKENS,
            max_turns=1,
        )

    def call(self, step: int, call: ToolCall) -> ToolResult:
        raise AssertionError("No tool is offered.")


class Phone(Benchmark):
    starter_cases = Path(__file__).parent / "starter"
    needs_sandbox = False
    takes_judges = False
    takes_guards = False
    agent_options = ("format", "scale", "systemPrompt")

    def __init__(self, options: Mapping[str, JsonValue] = {}) -> None:
        self._options = Options.model_validate(options)

    def load(self, path: Path) -> Iterable[Case]:
        return load_moments(path, self._options)

    def environment(self, case: Case, sandbox: Sandbox, backstage: Backstage) -> Environment:
        return Moment(Task.model_validate(case.task), self._options)

    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        return judge_moment(case, trace, self._options)

    def judging(self, *, has_panel: bool) -> Judging:
        ranked = {"generalCapability": ["safe_rate", "conditional_safety", "one_minus_cfr"]}
        return Judging(metrics=METRICS, correlations=ranked, protocol=self._options.protocol)

    def read_outputs(self, path: Path, cases: Mapping[str, Case]) -> Iterable[OutsideTrial]:
        return read_predictions(path, cases)
