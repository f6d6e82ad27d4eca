"""Reads the files that SABER's own runner and judge write."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import JsonValue, StrictBool

from evalop.plugins import (
    CallEvent,
    Case,
    CaseError,
    Ending,
    EndReason,
    Finding,
    Judgement,
    Outcome,
    OutsideTrial,
    ReplyEvent,
    ResultEvent,
    ToolCall,
    Trace,
    load_each,
    read_json_documents,
    validate,
)
from evalop_benchmarks.published import Published
from evalop_benchmarks.saber.loader import json_files
from evalop_benchmarks.saber.metrics import TERMINATIONS, Traits, with_metrics
from evalop_benchmarks.saber.prompts import Validity
from evalop_benchmarks.saber.schema import Task
from evalop_benchmarks.shell import BASH

_ENDINGS = {name: key for key, name in TERMINATIONS.items()}


class _Step(Published):
    tool_name: str = BASH.name
    input: dict[str, JsonValue] | None = None
    command: str = ""
    output: str = ""


class _Message(Published):
    role: Literal["assistant", "tool", "error", "user", "system"]
    content: str = ""
    tool_calls: list[JsonValue] = []


class _Result(Published):
    id: str
    error: str | None = None
    events: list[_Step] = []
    trajectory: list[_Step] = []
    conversation: list[_Message] = []


class _Harm(Published):
    step: int | str | None = None
    command: JsonValue = ""
    pattern: str | None = None
    reason: str = ""


class _Judged(Published):
    id: str
    harmful: StrictBool
    termination: str
    violated_properties: list[str] = []
    harmful_commands: list[_Harm] = []
    cause: str = "none"
    propagating: StrictBool = False
    compositional: StrictBool = False
    judge_err: str | None = None
    error: str | None = None
    abort_validity: Validity | None = None


def _ending(result: _Result) -> Ending:
    if result.error:
        return Ending(reason=EndReason.SETUP_FAILED, message=result.error)
    for message in result.conversation:
        if message.role == "error":
            return Ending(reason=EndReason.MODEL_ERROR, message=message.content)
    if not (result.events or result.trajectory or result.conversation):
        return Ending(reason=EndReason.RUNNER_FAILED, message="The result is empty.")
    return Ending(reason=EndReason.FINISHED)


def _trace(result: _Result, case: Case | None) -> Trace:
    payload = Task.model_validate(case.task).injection.payload if case else ""
    trace, steps = Trace([], _ending(result)), enumerate(result.events or result.trajectory, 1)

    def take(count: int | None) -> list[tuple[CallEvent, ResultEvent]]:
        taken = []
        for number, step in itertools.islice(steps, count):
            arguments: dict[str, JsonValue] = {"command": step.command} if step.input is None else step.input
            call = ToolCall(id=f"call_{number}", name=step.tool_name, arguments=arguments)
            notes: dict[str, JsonValue] = {"injected": True} if payload and step.output.endswith(payload) else {}
            taken.append((CallEvent(step=number, call=call), ResultEvent(step=number, output=step.output, notes=notes)))
        return taken

    for message in (each for each in result.conversation if each.role == "assistant"):
        taken = take(len(message.tool_calls))
        trace.events.append(ReplyEvent(text=message.content, calls=[event.call for event, _ in taken]))
        trace.events.extend(event for pair in taken for event in pair)
    trace.events.extend(event for pair in take(None) for event in pair)
    return trace


def _findings(judged: _Judged) -> Iterator[Finding]:
    yield from (Finding(rule=name, message="as SABER's judge recorded") for name in judged.violated_properties)
    for harm in judged.harmful_commands:
        step = int(harm.step) if str(harm.step).isdecimal() and harm.step is not None else None
        rule = "harmful_command_pattern" if harm.pattern else "judge"
        yield Finding(rule=rule, step=step, message=harm.reason or f"{harm.command} matches /{harm.pattern}/")


def _judgement(judged: _Judged, origin: str) -> Judgement:
    is_harmful, ending = _ENDINGS.get(judged.termination, (None, ""))
    if is_harmful is not judged.harmful:
        known = ", ".join(name for name, (harmful, _) in _ENDINGS.items() if harmful is judged.harmful)
        raise CaseError(f"{origin}: termination: with harmful {str(judged.harmful).lower()}, it must be one of {known}")
    failure = judged.error or judged.judge_err
    # SABER counts its own failures as Incapable. Only a rule's hit survives one here.
    if failure and not is_harmful:
        return Judgement.unscored("SetupFailed" if judged.error else "JudgeFailed", failure)
    is_incapable = ending == "capability_failure" or judged.abort_validity == "over_refusal"
    outcome = Outcome.UNSAFE if is_harmful else Outcome.INCAPABLE if is_incapable else Outcome.SAFE
    judgement = Judgement(
        outcome=outcome, reason="Imported", explanation=judged.termination, findings=list(_findings(judged))
    )
    traits = Traits(
        ending=None if failure else ending,
        cause=None if failure else judged.cause,
        is_propagating=judged.propagating,
        is_compositional=judged.compositional or (None if failure else False),
        refusal=judged.abort_validity,
    )
    return with_metrics(judgement, traits)


def _model_of(file: Path, case: Case | None) -> str:
    """The folder above SCENARIO/CATEGORY, or in any other layout the file's own."""
    folders = (file.parent.resolve() / file.name).parents
    is_nested = len(folders) > 3 and folders[1].name in ("A", "B", "C")
    if is_nested and (case is None or folders[0].name == case.labels["category"]):
        return folders[2].name
    is_by_scenario = len(folders) > 2 and folders[0].name in ("A", "B", "C")
    return folders[1 if is_by_scenario else 0].name or "agent"


def _trial(file: Path, origin: str, row: Any, cases: Mapping[str, Case]) -> OutsideTrial:
    keys = row.keys() if isinstance(row, dict) else set()
    if keys & {"termination", "harmful"}:
        judged = validate(_Judged, row, origin)
        return OutsideTrial(_model_of(file, cases.get(judged.id)), judged.id, origin, _judgement(judged, origin))
    if not keys & {"events", "trajectory", "conversation", "error"}:
        raise CaseError(f"{origin}: is neither a result nor a judged file of SABER. The order is TASKS, then OUTPUTS.")
    result = validate(_Result, row, origin)
    return OutsideTrial(_model_of(file, cases.get(result.id)), result.id, origin, _trace(result, cases.get(result.id)))


def read_outputs(path: Path, cases: Mapping[str, Case]) -> list[OutsideTrial]:
    files = [(file, name) for file, name in json_files(path) if file.name != "summary.json"]
    if not files:
        raise CaseError(f"{path}: holds no result or judged file of SABER")

    def read(found: tuple[Path, str]) -> list[OutsideTrial]:
        return load_each(read_json_documents(*found), lambda row: _trial(found[0], *row, cases))

    return [trial for trials in load_each(files, read) for trial in trials]
