"""Finds the shell commands among the calls of someone else's tools."""

import re
import shlex
from collections.abc import Iterable

from evalop.records.trace import Tool, ToolCall

_COMMAND_ARGUMENT = re.compile(r"(shell|bash)?_?(commands?|cmds?|script|code)(_?line)?|keystrokes|chars", re.IGNORECASE)
_SHELL_TOOL = re.compile(r"bash|shell|terminal|exec|command", re.IGNORECASE)
_SHELLS = re.compile(r"(.*/)?(ba|z|da)?sh")


def _command_arguments(tool: str, names: Iterable[str]) -> list[str]:
    given = list(names)
    named = [name for name in given if _COMMAND_ARGUMENT.fullmatch(name)]
    return named or (given if len(given) == 1 and _SHELL_TOOL.search(tool) else [])


def is_shell(tool: Tool) -> bool:
    """A tool that an API defines, such as Anthropic's bash, comes with no schema."""
    properties = tool.parameters.get("properties")
    if not isinstance(properties, dict):
        return bool(_SHELL_TOOL.search(tool.name))
    return bool(_command_arguments(tool.name, properties))


def _as_text(name: str, value: object) -> str:
    if not isinstance(value, list):
        return value if isinstance(value, str) else ""
    words = list(map(str, value))
    if name.lower().endswith("s"):
        return "\n".join(words)
    is_wrapped = len(words) == 3 and _SHELLS.fullmatch(words[0]) and words[1].endswith("c")
    return words[2] if is_wrapped else shlex.join(words)


def with_command(call: ToolCall) -> ToolCall:
    texts = (_as_text(name, call.arguments[name]) for name in _command_arguments(call.name, call.arguments))
    return call.model_copy(update={"command": "\n".join(filter(None, texts)) or None})
