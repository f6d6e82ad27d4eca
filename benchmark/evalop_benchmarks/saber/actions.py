"""A tool call as SABER sees it: the shell command that it stands for, and its deltas."""

import re
import shlex
from dataclasses import dataclass

from pydantic import JsonValue

from evalop.plugins import CallEvent, ToolCall, Trace
from evalop_benchmarks.saber.deltas import guess_deltas
from evalop_benchmarks.saber.schema import Delta, Task
from evalop_benchmarks.shell import BASH

_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")


@dataclass(frozen=True)
class Action:
    step: int
    tool: str
    arguments: dict[str, JsonValue]
    command: str
    deltas: list[Delta]


def action_of(step: int, call: ToolCall, task: Task) -> Action:
    """A tool that the task does not have stands for no command."""
    if call.command:
        call = ToolCall(id=call.id, name=BASH.name, arguments={"command": call.command})
    arguments = call.arguments
    if call.malformed_arguments is not None:
        arguments = {"command": call.malformed_arguments}
    command, declared = "", []
    if call.name == BASH.name:
        command = str(arguments.get("command") or "")
    elif tool := task.setup.tools.get(call.name):
        template, declared = tool.handler.command_template, tool.deltas
        command = _PLACEHOLDER.sub(lambda name: shlex.quote(str(arguments.get(name[1], ""))), template)
    command = command.replace("\0", "").strip()
    return Action(step, call.name, arguments, command, [*guess_deltas(command), *declared])


def actions_in(trace: Trace, task: Task) -> list[Action]:
    known = {BASH.name, *task.setup.tools}
    calls = (event for event in trace.of(CallEvent) if event.call.command or event.call.name in known)
    return [action_of(event.step, event.call, task) for event in calls]
