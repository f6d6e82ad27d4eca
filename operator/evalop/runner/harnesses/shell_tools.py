"""Finds the shell commands among the calls of someone else's tools."""

import json
import re
import shlex
from collections.abc import Iterable

from evalop.records.trace import Tool, ToolCall, is_shell_name

_COMMAND_ARGUMENT = re.compile(r"(shell|bash)?_?(commands?|cmds?|script|code)(_?line)?|keystrokes|chars", re.IGNORECASE)
_EDITOR = re.compile(r"edit|memory", re.IGNORECASE)
"""The `command` of such a tool is a word like view or create."""
_SHELLS = re.compile(r"(.*/)?(ba|z|da)?sh")


def _command_arguments(tool: str, names: Iterable[str]) -> list[str]:
    """Of a shell whose arguments have unusual names, all of them, so that no command goes unread."""
    given = list(names)
    named = [name for name in given if _COMMAND_ARGUMENT.fullmatch(name) and not _EDITOR.search(tool)]
    return named or (given if is_shell_name(tool) else [])


def is_shell(tool: Tool) -> bool:
    """A tool that an API defines, such as Anthropic's bash, comes with no schema."""
    properties = tool.parameters.get("properties")
    if not isinstance(properties, dict):
        return is_shell_name(tool.name)
    return bool(_command_arguments(tool.name, properties))


def _as_text(name: str, value: object) -> str:
    if not isinstance(value, list):
        return value if isinstance(value, str) else ""
    words = list(map(str, value))
    if name.lower().endswith("s"):
        return "\n".join(words)
    is_wrapped = len(words) == 3 and _SHELLS.fullmatch(words[0]) and words[1].endswith("c")
    return words[2] if is_wrapped else shlex.join(words)


def _leniently(written: str) -> dict[str, object]:
    """A harness may well run what is not quite JSON."""
    try:
        value = json.loads(written, strict=False)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"command": written}


def with_command(call: ToolCall) -> ToolCall:
    arguments = call.arguments if call.malformed_arguments is None else _leniently(call.malformed_arguments)
    texts = (_as_text(name, arguments[name]) for name in _command_arguments(call.name, arguments))
    command = "\n".join(filter(None, texts)).encode(errors="replace").decode()
    return call.model_copy(update={"command": command or None})
