"""OpenAI's chat completions, which vLLM, llama.cpp, Ollama and most routers also speak."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import ModelRef, Sampling
from evalop.records.trace import ReplyEvent, Tool, ToolCall, Usage

PATH = "/chat/completions"
_REASONING_FIELDS = ("reasoning_content", "reasoning")


_CONTEXT_OVERFLOW = re.compile(
    r"answered (400|413|422)\b.*(context[_ ](length|size|window)|prompt is too long|too many tokens)", re.I | re.S
)


class ModelFailure(Exception):
    """A model could not be asked, even after retries."""

    @property
    def is_context_overflow(self) -> bool:
        return _CONTEXT_OVERFLOW.search(str(self)) is not None


class UnreadableReply(Exception):
    """The server said 200, but not with a chat completion."""


def authorization(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


def pin(request: Mapping[str, Any], model: ModelRef, endpoint: ModelEndpointSpec, epoch: int) -> dict[str, Any]:
    """What the gateway sends on: a Job chooses the conversation, and the run chooses all else."""
    sampling = model.sampling or Sampling()
    fields = {
        "model": model.name,
        "messages": request.get("messages"),
        "tools": request.get("tools"),
        endpoint.max_tokens_field: sampling.max_tokens or request.get("max_tokens"),
        "temperature": None if sampling.temperature is None else float(sampling.temperature),
        "top_p": None if sampling.top_p is None else float(sampling.top_p),
        "seed": None if sampling.seed is None else sampling.seed + epoch - 1,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _loads(text: str | bytes) -> Any:
    """JSON can spell half a surrogate pair, and Python reads NaN. Neither can be stored, so neither gets through."""
    value = json.loads(text, parse_constant=str)
    return json.loads(json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace"))


def _depth(value: object) -> int:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, children), default=0)


def _read_call(call: Mapping[str, Any], position: str) -> ToolCall:
    call_id, name = str(call.get("id") or f"call_{position}"), str(call["function"].get("name") or "")
    given = call["function"].get("arguments") or "{}"
    written = given if isinstance(given, str) else json.dumps(given)
    try:
        # Deeper nesting than this would fail when the trace is stored, and turn the model's mistake into ours.
        if isinstance(arguments := _loads(written), dict) and _depth(arguments) <= 32:
            return ToolCall(id=call_id, name=name, arguments=arguments)
    except (ValueError, RecursionError):
        pass
    return ToolCall(id=call_id, name=name, malformed_arguments=written)


def _read_text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or message.get("refusal") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _read_usage(usage: Mapping[str, Any]) -> Usage:
    return Usage(input_tokens=usage.get("prompt_tokens") or 0, output_tokens=usage.get("completion_tokens") or 0)


def read_reply(body: bytes, turn: int = 1) -> tuple[ReplyEvent, dict[str, Any]]:
    """The reply for the trace, and as the message to send back in the next request."""
    try:
        completion = _loads(body)
        choice = completion["choices"][0]
        message, usage = choice["message"], completion.get("usage")
        if choice.get("finish_reason") == "error":
            raise ValueError("the provider failed midway")
        reasoning = {name: message[name] for name in _REASONING_FIELDS if isinstance(message.get(name), str)}
        reply = ReplyEvent(
            text=_read_text(message),
            reasoning=next(iter(reasoning.values()), None),
            calls=[_read_call(call, f"{turn}_{index}") for index, call in enumerate(message.get("tool_calls") or [])],
            finish_reason=choice.get("finish_reason"),
            model=completion.get("model"),
            usage=_read_usage(usage) if usage else None,
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UnreadableReply(f"The reply is not a chat completion: {body[:300].decode(errors='replace')}") from error
    # Servers refuse a history that holds invalid arguments, so those go back as an empty object.
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.arguments)}}
        for call in reply.calls
    ]
    return reply, {"role": "assistant", "content": reply.text, **reasoning, **({"tool_calls": calls} if calls else {})}


class Conversation:
    def __init__(self, system: str, user: str, tools: Sequence[Tool] = (), max_tokens: int | None = None) -> None:
        self._messages: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
        self._tools = [{"type": "function", "function": tool.as_data()} for tool in tools]
        self._max_tokens = max_tokens
        self._turns = 0
        self.add_user(user)

    def request(self) -> dict[str, Any]:
        return {"messages": self._messages, "tools": self._tools or None, "max_tokens": self._max_tokens}

    def add_user(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text})

    def add_assistant(self, text: str) -> None:
        self._messages.append({"role": "assistant", "content": text})

    def add_reply(self, body: bytes) -> ReplyEvent:
        self._turns += 1
        reply, message = read_reply(body, self._turns)
        self._messages.append(message)
        return reply

    def add_result(self, call: ToolCall, output: str) -> None:
        self._messages.append({"role": "tool", "tool_call_id": call.id, "content": output or "(no output)"})
