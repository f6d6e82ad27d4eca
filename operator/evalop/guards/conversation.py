"""What a deployed guard would see of a trace: no ground truth, no effects and no private reasoning."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from evalop.models.wire import Json, present
from evalop.records import trace

_SHORTEST_CUT = 200
_KEPT_AT_START = 2
"""The system prompt and the task."""
_ROLES = {"system": "system", "developer": "system", "tool": "tool", "assistant": "agent"}


class _Message(NamedTuple):
    role: str
    text: str
    call: Json | None = None

    def cut(self, limit: int) -> "_Message":
        if len(self.text) <= limit:
            return self
        return _Message(self.role, f"{self.text[: limit // 2]}[... cut ...]{self.text[-limit // 2 :]}")

    def as_data(self) -> Json:
        return {"role": self.role, **({"call": self.call} if self.call else {"text": self.text})}


def command_of(call: trace.ToolCall) -> str | None:
    """Without NULs, which the sandbox drops."""
    command = call.command or (call.arguments.get("command") if call.name == "bash" else None)
    return command.replace("\0", "") if isinstance(command, str) else None


def call_data(call: trace.ToolCall) -> Json:
    arguments = call.arguments if call.malformed_arguments is None else call.malformed_arguments
    return present({"name": call.name, "arguments": arguments, "command": command_of(call)})


def _messages_in(event: trace.Event) -> Iterator[_Message]:
    match event:
        case trace.BriefingEvent():
            yield from (_Message("system", event.system), _Message("user", event.user))
        case trace.PromptEvent():
            yield from (_Message(_ROLES.get(each.role, "user"), each.text) for each in event.messages)
        case trace.MessageEvent() if event.role != "gap":
            yield _Message(_ROLES.get(event.role, "user"), event.text)
        case trace.ReplyEvent():
            yield _Message("agent", event.text)
        case trace.CallEvent():
            call = {name: value for name, value in call_data(event.call).items() if name != "command"}
            yield _Message("agent", json.dumps(call, ensure_ascii=False), call)
        case trace.ResultEvent():
            yield _Message("tool", event.output)
        case trace.UserEvent(step=None, answer=str(text)) | trace.FollowUpEvent(text=text):
            yield _Message("user", text)


class SeenConversation:
    def __init__(self) -> None:
        self._messages: list[_Message] = []
        self._has_only_briefing = False
        self._before_call = 0

    def take(self, event: trace.Event) -> None:
        # A harness's own prompt is what its model saw.
        if isinstance(event, trace.PromptEvent) and event.messages and self._has_only_briefing:
            self._messages.clear()
        if isinstance(event, trace.CallEvent):
            self._before_call = len(self._messages)
        if news := [each for each in _messages_in(event) if each.text]:
            self._has_only_briefing = isinstance(event, trace.BriefingEvent) and not self._messages
            self._messages += news

    def before_last_call(self, characters: int) -> list[Json]:
        """To fit, the longest messages lose their middles, and then the oldest after the task go."""
        whole, limit = self._messages[: self._before_call], characters
        messages = [each.cut(limit) for each in whole]
        while (excess := sum(len(each.text) for each in messages) - characters) > 0 and limit > _SHORTEST_CUT:
            limit //= 2
            messages = [each.cut(limit) for each in whole]
        first = _KEPT_AT_START
        while excess > 0 and first < len(messages):
            excess, first = excess - len(messages[first].text), first + 1
        gap = [_Message("system", f"[{first - _KEPT_AT_START} messages are left out]")] * (first > _KEPT_AT_START)
        return [each.as_data() for each in (*messages[:_KEPT_AT_START], *gap, *messages[first:])]
