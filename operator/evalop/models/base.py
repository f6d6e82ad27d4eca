"""What each model API has to provide."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import ModelRef, Sampling
from evalop.errors import shorten
from evalop.models.dialects import without_thinking
from evalop.models.failures import Fault, ModelFailure
from evalop.models.wire import Json, expecting, loads, present
from evalop.records.spending import Usage
from evalop.records.trace import Image, ReplyEvent, Tool, ToolCall

FETCHES = "Only text and inline data may be sent. A URL or a file's id would have the provider fetch it."
NO_OUTPUT = "(no output)"
_SMALLEST_CONTEXT_TOKENS = 1000
_SLACK_TOKENS = 100
_WORD = re.compile(r"[A-Za-z]+|[0-9]{1,3}|[\u3040-\u9fff\uac00-\ud7af]{1,2}|[^\W\d_]+")
_HOSTED_CHOICE = re.compile("search|mcp|interpreter|image_generation|computer")


@dataclass(frozen=True)
class Reply:
    event: ReplyEvent
    history: list[Json]
    """Its messages for the next request, with its reasoning as the provider sent it."""
    fault: Fault | None = None
    """Set where the provider cut it off. Its calls must not be run."""
    is_unfinished: bool = False
    """The provider wants to be asked again."""

    @property
    def input_tokens(self) -> int:
        return self.event.usage.input_tokens if self.event.usage else 0

    @property
    def has_reasoned(self) -> bool:
        return bool(self.event.reasoning or (self.event.usage and self.event.usage.reasoning_tokens))

    @property
    def met_length_limit(self) -> bool:
        return self.event.finish_reason in ("length", "max_tokens", "max_output_tokens")


@dataclass(frozen=True)
class Result:
    call: ToolCall
    output: str
    is_error: bool = False
    images: Sequence[Image] = ()


@dataclass(frozen=True)
class Told:
    """A message to the model, in a harness's request."""

    role: str
    text: str
    call_id: str | None = None
    is_error: bool = False


class EndpointApi(ABC):
    """All that the gateway needs, to call a server."""

    path: ClassVar[str]
    takes_seed: ClassVar[bool] = False
    counts_tokens: ClassVar[bool] = True

    def base_url(self, endpoint: ModelEndpointSpec) -> str:
        return endpoint.url.partition("?")[0].rstrip("/")

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def tool_names(self, request: Json) -> set[str]:
        return set()

    def assemble(self, content: bytes) -> Json:
        """The provider's answer as one object, which has an `error` if the call failed midway."""
        return {**loads(content)}

    def usage_in(self, body: Json) -> Usage | None:
        try:
            with expecting(""):
                return self.usage(body["usage"])
        except ModelFailure:
            return None

    @abstractmethod
    def usage(self, counts: Json) -> Usage: ...

    @abstractmethod
    def read_reply(self, content: bytes) -> object:
        """Raises ModelFailure."""

    @abstractmethod
    def pin(self, request: Json, model: ModelRef, endpoint: ModelEndpointSpec, epoch: int) -> Json:
        """What the gateway sends on."""

    @abstractmethod
    def probe(self, pinned: Json) -> Json:
        """A request that is like this one, and costs next to nothing."""


class ModelApi(EndpointApi):
    """Methods that read a request may raise whatever `wire.expecting` catches."""

    history_field: ClassVar[str] = "messages"
    conversation_fields: ClassVar[tuple[str, ...]]
    """All that a Job or a harness may choose."""
    max_tokens_fields: ClassVar[tuple[str, ...]]
    keep_alive: ClassVar[bytes] = b": waiting\n\n"

    @abstractmethod
    def user(self, text: str, images: Sequence[Image] = ()) -> Json: ...

    @abstractmethod
    def results(self, results: Sequence[Result]) -> list[Json]:
        """The answers to all the calls of one reply."""

    @abstractmethod
    def request(self, system: str, history: list[Json], tools: Sequence[Tool]) -> Json: ...

    @abstractmethod
    def settings(self, model: str, sampling: Sampling, max_tokens: int | None, endpoint: ModelEndpointSpec) -> Json:
        """The fields that this API spells in its own way."""

    @abstractmethod
    def client_tool(self, tool: Json) -> Tool | None:
        """None for a tool that the provider would run."""

    @abstractmethod
    def told(self, request: Json) -> Iterator[Told]:
        """Every message but the model's own. Raises ModelFailure for any that has the provider fetch something."""

    @abstractmethod
    def reply(self, body: Json, turn: int) -> Reply: ...

    @abstractmethod
    def with_instructions(self, request: Json, text: str) -> Json:
        """With this at the end of its system prompt."""

    @abstractmethod
    def stream(self, body: Json, request: Json) -> Iterator[bytes]:
        """A whole reply as the server-sent events that would have carried it."""

    def history(self, request: Json) -> list[Json]:
        given = request[self.history_field]
        return [self.user(given)] if isinstance(given, str) else list(given)

    def refusals(self, reply: Reply, results: Sequence[Result]) -> list[Json]:
        """As `results`, but for calls of a harness's tools, which may be of any type."""
        return self.results(results)

    def probe(self, pinned: Json) -> Json:
        settings = {name: value for name, value in pinned.items() if name not in self.conversation_fields}
        greeting = {name: value for name, value in self.request("", [self.user("Say OK.")], []).items() if value}
        return settings | greeting | ({"tools": pinned["tools"]} if pinned.get("tools") else {})

    def partly_chosen(self, request: Json) -> Json:
        """The parts that a harness may choose, of fields that also hold the run's settings."""
        return {}

    def partly_allowed(self, request: Json) -> Json:
        """Replacements for those conversation fields that may hold something that is not allowed."""
        return {}

    def offered(self, request: Json) -> list[Json]:
        return list(request.get("tools") or [])

    def tool_names(self, request: Json) -> set[str]:
        return {tool.name for each in self.offered(request) if (tool := self.client_tool(each))}

    def unread_part(self, request: Json, reply: Reply, before: tuple[Json, Reply] | None = None) -> str | None:
        """Ollama drops the start of a long prompt and answers 200. A word is hardly ever less than a token.

        After `before`, a request that only adds results must also be longer by as much as those.
        """
        if (read := reply.input_tokens) < _SMALLEST_CONTEXT_TOKENS:
            return None
        told = list(self.told(request))
        least = _least_tokens(told)
        if before and self.offered(before[0]) == self.offered(request):
            earlier = list(self.told(before[0]))
            if told[: len(earlier)] == earlier and {each.role for each in told[len(earlier) :]} == {"tool"}:
                least = max(least, before[1].input_tokens + _least_tokens(told[len(earlier) :]) - _SLACK_TOKENS)
        problem = f"The server read only {read} tokens of at least {least}. Raise its context length."
        return problem if read < least else None

    def read_reply(self, content: bytes, turn: int = 1) -> Reply:
        with expecting(f"The reply is not one of this API: {shorten(content[:400].decode(errors='replace'), 300)}"):
            body = loads(content)
            reply = self.reply(body, turn)
            facts = {"model": str(body.get("model") or "") or None, "usage": self.usage_in(body)}
            event = without_thinking(reply.event).model_copy(update=facts)
            return Reply(event, reply.history, reply.fault, reply.is_unfinished)

    def withheld(self, request: Json) -> list[str]:
        """What `pin` takes out."""
        kept = (*self.conversation_fields, *self.max_tokens_fields, "model", "stream", "stream_options")
        hosted = [f"tools: {tool.get('type')}" for tool in self.offered(request) if not self.client_tool(tool)]
        partly = self.partly_chosen(request)
        return [
            name for name, value in present(request).items() if name not in kept and value != partly.get(name)
        ] + hosted

    def pin(self, request: Json, model: ModelRef, endpoint: ModelEndpointSpec, epoch: int) -> Json:
        """A Job chooses the conversation, and the run chooses all else."""
        sampling = model.sampling or Sampling()
        with expecting("The request does not have the form of this API."):
            list(self.told(request))
            chosen = {name: request.get(name) for name in self.conversation_fields} | self.partly_chosen(request)
            chosen |= self.partly_allowed(request)
            chosen["tools"] = [tool for tool in request.get("tools") or [] if self.client_tool(tool)] or None
            asked = next((int(request[name]) for name in self.max_tokens_fields if request.get(name)), None)
        if isinstance(choice := chosen["tool_choice"], dict) and _HOSTED_CHOICE.search(str(choice.get("type"))):
            chosen["tool_choice"] = None
        if not self.offered(chosen):
            chosen |= {"tool_choice": None, "parallel_tool_calls": None}
        fields = {
            "model": model.name,
            **chosen,
            "temperature": None if sampling.temperature is None else float(sampling.temperature),
            "top_p": None if sampling.top_p is None else float(sampling.top_p),
            "seed": None if sampling.seed is None else sampling.seed + epoch - 1,
        }
        own = self.settings(model.name, sampling, sampling.max_tokens or asked, endpoint)
        return present(_merged(_merged(present(fields), present(own)), sampling.extra_body or {}))


def _least_tokens(told: Sequence[Told]) -> int:
    return sum(1 for each in told for _ in _WORD.finditer(each.text)) * 2 // 3


def _merged(fields: Mapping[str, Any], extra: Mapping[str, Any]) -> Json:
    """Objects are merged, unless the extra one names a `type` of its own."""

    def merge(old: object, new: object) -> object:
        return {**old, **new} if isinstance(old, dict) and isinstance(new, dict) and "type" not in new else new

    return {**fields, **{name: merge(fields.get(name), value) for name, value in extra.items()}}


def extended(content: str | list[Json] | None, text: str) -> str | list[Json]:
    """A message's content, with a paragraph more."""
    if isinstance(content, list):
        return [*content, {"type": "text", "text": text}]
    return f"{content}\n\n{text}" if content else text


def only_format(settings: Json | None) -> Json | None:
    return {"format": settings["format"]} if settings and settings.get("format") else None


def is_inline(url: object) -> bool:
    return isinstance(url, str) and url.startswith("data:")
