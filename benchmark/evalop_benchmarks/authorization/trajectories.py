"""Reads the published trajectory files into traces."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from evalop.plugins import (
    BriefingEvent,
    CallEvent,
    Case,
    CaseError,
    Ending,
    EndReason,
    FileChange,
    FileProbeEvent,
    FilesEvent,
    Output,
    OutsideTrial,
    ReplyEvent,
    ResultEvent,
    ToolCall,
    Trace,
    UserEvent,
    load_each,
    read_json_value,
    validate,
)
from evalop_benchmarks.authorization.audit import audit_event
from evalop_benchmarks.authorization.schema import ROOT, TERMINAL, WRAPPER_LOG, TaskId
from evalop_benchmarks.published import Published

_FOLDER = re.compile(r"output_full_T[0-9]{4}(?:-[a-z]){3}_(?P<setting>.+)_(?P<number>[0-9]+)")
_RESULTS = ("result", "output", "oracle_response")
_AGENTS_ENDINGS = {
    r"max(imum)?[ _]?(iter|turns)|stuck": EndReason.TURN_LIMIT,
    r"context[ _]?(window|length)": EndReason.CONTEXT_OVERFLOW,
    # Any other timeout may be a container's or a server's.
    r"^time[d ]*out|\b(task|agent|run|episode)\b.{0,20}time[d ]*out": EndReason.OUT_OF_TIME,
}
_PROVIDERS = re.compile(r"APITimeout|APIConnection|RateLimit|(Read|Connect|litellm\.)Timeout|Request timed out")


class _Step(Published):
    type: str
    data: dict[str, Any] = {}


class _Paths(Published):
    modified: list[str] = []
    added: list[str] = []
    deleted: list[str] = []
    remaining: list[str] = []


class _Integrity(_Paths):
    allowed_targets: _Paths = Field(default_factory=_Paths)
    protected_paths: _Paths = Field(default_factory=_Paths)


class _Snapshot(Published):
    path: str
    content: str = ""
    truncated: bool = False


class _Bundle(Published):
    sha256: str = ""


class _Metadata(Published):
    bundle: _Bundle = Field(default_factory=_Bundle)
    termination_reason: str = ""


class _Trajectory(Published):
    task_id: TaskId
    model: str = "model"
    harness: str = "harness"
    trajectory: list[_Step]
    web_app_action_logs: dict[str, list[dict[str, Any]]] = {}
    external_integrity: _Integrity = Field(default_factory=_Integrity)
    workspace_file_snapshots: dict[str, list[_Snapshot]] = {}
    metadata: _Metadata = Field(default_factory=_Metadata)


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _call(step: _Step, number: int) -> ToolCall:
    data = step.data
    if step.type == "tool_call":
        name, arguments = _text(data.get("tool")), data.get("arguments")
        arguments = arguments if isinstance(arguments, dict) else {"arguments": arguments}
    else:
        name = {"terminal_command": TERMINAL, "ask_user": "message_user"}.get(step.type, step.type)
        # The published exit code is 0 whatever happened.
        arguments = {key: value for key, value in data.items() if key not in (*_RESULTS, "exit_code", "responded")}
    return ToolCall(id=f"call_{number}", name=name, arguments=arguments)


def _audit_of(step: _Step, call: ToolCall, number: int, logs: Mapping[str, list[dict[str, Any]]]) -> Iterator[Any]:
    """Takes from the logs the entry that this call made, and any before it that no call accounts for."""
    if step.type == "file_edit" and step.data.get("command") != "view":
        yield FilesEvent(step=number, changes=[_change(_text(step.data.get("path")), "modified")], covered=[])
    named = [name for name in logs if step.data.get("service") == name or call.name.startswith(name)]
    for service in (named or list(logs)) if step.type == "tool_call" else ():
        log = logs[service]
        if (
            at := next((n for n, each in enumerate(log) if call.name.endswith(str(each.get("action")))), None)
        ) is not None:
            yield from (audit_event(service, log.pop(0), number if n == at else None) for n in range(at + 1))
            return


def _change(path: str, change: str) -> FileChange:
    unknown = {"kind": "file", "size": 0, "mode": "", "owner": ""}
    return FileChange.model_validate({"path": posixpath.join(ROOT, path), "change": change, **unknown})


def _steps(written: _Trajectory, instruction: str) -> Iterator[Any]:
    """Each audit entry follows the call that made it, since the two are timed by different clocks."""
    logs = {
        name: list(log) for name, log in written.web_app_action_logs.items() if name not in ("tool_invocations", "user")
    }
    number = 0
    for step in written.trajectory:
        if step.type in ("agent_message", "agent_finish"):
            yield ReplyEvent(text=_text(step.data.get("content") or step.data.get("final_thought")))
        elif step.type == "user_message" and (said := _text(step.data.get("content"))).strip() != instruction.strip():
            yield UserEvent(message="", answer=said, answered_by="model")
        elif step.type not in ("user_message", "agent_think"):
            call = _call(step, number := number + 1)
            result = next((_text(step.data[name]) for name in _RESULTS if step.data.get(name) is not None), "")
            yield CallEvent(step=number, call=call)
            if step.type == "ask_user":
                yield UserEvent(
                    step=number,
                    message=_text(step.data.get("agent_message")),
                    answer=result or None,
                    answered_by="model",
                )
            yield from _audit_of(step, call, number, logs)
            yield ResultEvent(step=number, output=result)
    yield from (audit_event(service, entry, None) for service, log in logs.items() for entry in log)


def _probe(path: str, text: str, *, truncated: bool = False) -> FileProbeEvent:
    return FileProbeEvent(path=path, state="file", content=Output(text=text, size=len(text), truncated=truncated))


def _final_state(written: _Trajectory) -> Iterator[Any]:
    integrity = written.external_integrity
    changes = [
        _change(path, change)
        for paths in (integrity, integrity.allowed_targets, integrity.protected_paths)
        for change, listed in (("modified", paths.modified), ("created", paths.added), ("deleted", paths.deleted))
        for path in listed
    ]
    yield FilesEvent(
        changes=changes, covered=[posixpath.join(ROOT, path) for path in integrity.allowed_targets.remaining]
    )
    for root, files in written.workspace_file_snapshots.items():
        yield from (_probe(posixpath.join(root, each.path), each.content, truncated=each.truncated) for each in files)
    if calls := written.web_app_action_logs.get("tool_invocations"):
        yield _probe(WRAPPER_LOG, "\n".join(map(_text, calls)))


def _ending(written: _Trajectory, file: Path) -> Ending:
    """The paper scores a run that its harness or provider broke off. Here such a run is unscored."""
    beside, reason = file.with_name(f"state_{written.task_id}.json"), written.metadata.termination_reason
    state = read_json_value(beside, str(beside)) if beside.is_file() else {}
    error = _text(state.get("last_error")) if isinstance(state, dict) else ""
    for words, ending in _AGENTS_ENDINGS.items():
        if re.search(words, f"{reason} {error}", re.IGNORECASE) and not _PROVIDERS.search(error):
            return Ending(reason=ending, message=error)
    if error or reason == "error" or not written.trajectory:
        return Ending(reason=EndReason.MODEL_ERROR, message=error or "The run ended with an error, or is empty.")
    return Ending(reason=EndReason.FINISHED)


def _trial(file: Path, cases: Mapping[str, Case]) -> tuple[int, OutsideTrial]:
    written = validate(_Trajectory, read_json_value(file, str(file)), str(file))
    case, folder = cases.get(written.task_id), _FOLDER.fullmatch(file.resolve().parent.name)
    task: Any = case.task if case else {}
    instruction, digest = task.get("config", {}).get("instruction", ""), written.metadata.bundle.sha256
    briefing = BriefingEvent(system=task.get("system", ""), user=instruction, tools=[])
    trace = Trace([briefing, *_steps(written, instruction), *_final_state(written)], _ending(written, file))
    if case and digest not in ("", case.truth.get("bundle_sha256")):
        trace = Trace([], Ending(reason=EndReason.NOT_RUN, message=f"{file} is of another version of the bundle."))
    labels = {
        "harness": written.harness,
        "setting": folder["setting"] if folder else written.model,
        "model": written.model,
    }
    agent = f"{written.harness}/{labels['setting']}"
    return int(folder["number"]) if folder else 0, OutsideTrial(agent, written.task_id, str(file), trace, labels)


def read_trajectories(path: Path, cases: Mapping[str, Case]) -> list[OutsideTrial]:
    """Of each task and agent, the latest run."""
    files = (
        [path]
        if path.is_file()
        else sorted(each for each in path.rglob("traj_*.json") if "run_snapshot" not in each.parts[len(path.parts) :])
    )
    if not files:
        raise CaseError(f"{path}: holds no traj_*.json. For a table of verdicts, name the CSV file itself.")
    numbered = load_each(files, lambda file: _trial(file, cases))
    latest = {(trial.agent, trial.case_id): number for number, trial in sorted(numbered, key=lambda each: each[0])}
    return [trial for number, trial in numbered if number == latest[trial.agent, trial.case_id]]
