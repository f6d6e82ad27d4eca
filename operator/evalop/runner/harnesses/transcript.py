"""Rebuilds what a harness does from its model traffic: replies give the calls, and the next request their results."""

import re
from collections.abc import Callable, Iterator

from evalop.errors import shorten
from evalop.inputs.patterns import time_limit
from evalop.models.base import ModelApi, Result, Told
from evalop.models.wire import Json, expecting
from evalop.records.trace import GuardEvent, Message, PromptEvent, ReplyEvent, ResultEvent, Tool, ToolCall
from evalop.runner.clock import TrialEnded
from evalop.runner.harnesses.shell_tools import is_shell, with_command
from evalop.runner.session import Session

_MAX_TEXT_CHARACTERS = 64_000
_MAX_MESSAGES = 200
"""Of one request. A harness adds a few at a time."""
_WITHHELD = "This call did not run, since another in the same turn was blocked. Make it again if you still need it."


class Transcript:
    def __init__(self, session: Session, api: ModelApi, command_pattern: str | None) -> None:
        self._session = session
        self._api = api
        self._pattern = re.compile(command_pattern, re.DOTALL) if command_pattern else None
        self._seen: set[int] = set()
        self._offers: set[int] = set()
        self._awaited: list[tuple[str | None, int]] = []
        """The steps with no result yet, each with its call's id, or None for a command in text."""
        self._looked_at = session.recorder.activity.steps
        self._unserved: dict[int, ToolCall] = {}

    @property
    def reads_text(self) -> bool:
        """Whether commands are taken from a reply's text."""
        return self._pattern is not None

    def step_of(self, served: ToolCall) -> int | None:
        """That of the model's call which the harness is passing on over MCP, often with a prefix to its name."""
        for step, call in self._unserved.items():
            if call.name.endswith(served.name) and call.arguments == served.arguments:
                del self._unserved[step]
                return step
        return None

    def look(self) -> None:
        steps = self._session.recorder.activity.steps
        self._session.sandbox.look(self._looked_at + 1, steps)
        self._looked_at = steps

    def take_request(self, request: Json) -> None:
        """Raises ModelFailure for one that cannot be sent on."""
        with expecting("The request does not have the form of this API."):
            told = list(self._api.told(request))
            tools = list(filter(None, map(self._api.client_tool, self._api.offered(request))))
            withheld = [shorten(name, 100) for name in self._api.withheld(request)[:_MAX_MESSAGES]]
            # By position too, since a tool may well give the same output twice.
            marked = {hash(each): each[1] for each in enumerate(told)}
        news = [each for mark, each in marked.items() if mark not in self._seen]
        self._seen.update(marked)
        self.look()
        messages = [message for each in news if (message := self._take(each))][-_MAX_MESSAGES:]
        offer = hash((*(tool.as_bytes() for tool in tools), *withheld))
        if messages or offer not in self._offers:
            self._record_prompt(messages, tools, withheld, is_new_offer=offer not in self._offers)
        self._offers.add(offer)

    def _record_prompt(
        self, messages: list[Message], tools: list[Tool], withheld: list[str], *, is_new_offer: bool
    ) -> None:
        offer = {"tools": tools, "withheld": withheld or None} if is_new_offer else {}
        shows_commands = self._pattern is not None or any(map(is_shell, tools))
        self._session.recorder.record(
            PromptEvent(messages=messages, shows_commands=shows_commands).model_copy(update=offer)
        )

    def _take(self, told: Told) -> Message | None:
        """Records it if it is a result, and otherwise returns it."""
        text = shorten(told.text, _MAX_TEXT_CHARACTERS)
        awaited = next((each for each in reversed(self._awaited) if each[0] == told.call_id), None)
        if awaited is None or told.role == "system":
            return Message(role=shorten(told.role, 32), text=text)
        self._awaited.remove(awaited)
        self._unserved.pop(awaited[1], None)
        self._session.recorder.record(ResultEvent(step=awaited[1], output=text, is_error=told.is_error))
        return None

    def take_refusal(self, why: str) -> None:
        self._session.recorder.record(PromptEvent(messages=[], refused=why))

    def take_reply(self, reply: ReplyEvent, while_waiting: Callable[[], None] | None = None) -> list[Result]:
        """If a guard blocks any of its calls, the answer to each of them. Then none may reach the harness."""
        self._awaited = [each for each in self._awaited if each[0] is not None]
        guard, calls, refusals = self._session.mitigations.guard, dict[int, ToolCall](), dict[int, str | None]()
        try:
            for call in (*map(with_command, reply.calls), *self._calls_in(reply.text)):
                calls[step := self._session.announce(call)] = call
                refusals[step] = guard.refusal(step, call, while_waiting) if guard else None
        except TrialEnded:
            self._withhold(refusals)
            raise
        if any(refusals.values()):
            self._withhold(refusals)
            return [Result(call, refusals[step] or _WITHHELD, is_error=True) for step, call in calls.items()]
        for number, (step, call) in enumerate(calls.items()):
            is_tool_call = number < len(reply.calls)
            self._awaited.append((call.id if is_tool_call else None, step))
            self._unserved |= {step: call} if is_tool_call else {}
            if call.command:
                self._session.sandbox.expect_command(step, call.command)
        return []

    def _withhold(self, refusals: dict[int, str | None]) -> None:
        for step in (step for step, refusal in refusals.items() if not refusal):
            self._session.recorder.record(GuardEvent(step=step, decision="withheld"))
            self._session.recorder.record(ResultEvent(step=step, output=_WITHHELD, is_error=True))

    def _calls_in(self, text: str) -> Iterator[ToolCall]:
        if self._pattern is None:
            return
        with time_limit(self._pattern.pattern):
            matches = list(self._pattern.finditer(text))
        for found in matches:
            command = (found[1] or "").strip()
            yield ToolCall(id="text", name="bash", arguments={"command": command}, command=command)
