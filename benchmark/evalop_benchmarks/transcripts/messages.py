"""Messages in the forms of OpenAI's and Anthropic's APIs, which most formats hold in some dialect."""

import json
from collections.abc import Iterator
from typing import Any

from evalop.plugins import ToolCall, Transcript, Usage, tool_call

Json = dict[str, Any]
_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant", "agent": "assistant"}
_MEDIA = ("image", "audio", "video", "document", "file", "blob", "screenshot")
_THOUGHTS = ("thinking", "reasoning", "redacted_thinking")


def text_of(content: Any) -> str:
    """Pictures and sounds are only named. A part of an unknown kind is kept as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    kind = str(content.get("type", "")) if isinstance(content, dict) else ""
    if kind == "document" and isinstance(source := content.get("source"), dict) and source.get("type") != "base64":
        return text_of(source.get("data") or source.get("content") or source)
    if medium := next((each for each in _MEDIA if each in kind.split("_")), None):
        return f"[{medium}]"
    if kind.endswith(("text", "refusal")) or (isinstance(content, dict) and content.keys() == {"text"}):
        return text_of(content.get("text", content.get("content", content.get("refusal"))))
    return json.dumps(content, ensure_ascii=False)


def usage_of(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None

    def count(*names: str) -> int:
        return sum(it for name in names if isinstance(it := usage.get(name), int) and it > 0)

    # Anthropic counts what was cached apart from the input, and OpenAI within it.
    read, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
    return Usage(
        input_tokens=count("input_tokens", "prompt_tokens") + read + written,
        output_tokens=count("output_tokens", "completion_tokens"),
        cached_tokens=read + count("cached_tokens", "cached_input_tokens"),
        cache_write_tokens=written,
    )


def _kind(part: Any) -> str:
    return str(part.get("type", "")) if isinstance(part, dict) else ""


def _is_call(part: Any) -> bool:
    return _kind(part).endswith(("tool_use", "_call", "tool-call"))


def _is_result(part: Any) -> bool:
    return _kind(part).endswith(("tool_result", "_call_output", "_call_response", "tool-result"))


def _first(fields: Json, *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def call_of(given: Json) -> ToolCall:
    inner = next((it for name in ("function", "custom") if isinstance(it := given.get(name), dict)), given)
    name = _first(inner, "name", "function", "function_name", "toolName") or _kind(given)
    arguments = _first(inner, "arguments", "input", "args", "action", "operation", "parameters")
    if arguments is None:
        ours = ("type", "id", "call_id", "tool_call_id", "status", "name", "function", "arguments", "input")
        arguments = {key: value for key, value in inner.items() if key not in ours}
    return tool_call(name, arguments, _first(given, "call_id", "tool_call_id", "toolCallId", "id"))


def _add_result(transcript: Transcript, given: Json) -> None:
    error = given.get("error")
    parts = [
        _first(given, "content", "output", "response", "result"),
        error.get("message") if isinstance(error, dict) else error,
    ]
    output = "\n".join(dict.fromkeys(filter(None, map(text_of, parts))))
    ids = given.get("tool_call_ids") or [_first(given, "tool_use_id", "tool_call_id", "call_id", "toolCallId")]
    call_id = ids[0] or (given.get("id") if _kind(given) == "tool_call_response" else None)
    transcript.result(output, call_id, is_error=bool(error or given.get("is_error")))


def _thoughts(parts: list[Any], message: Json) -> Iterator[str]:
    yield text_of(_first(message, "reasoning_content", "reasoning"))
    for part in (each for each in parts if _kind(each) in _THOUGHTS and not each.get("redacted")):
        yield text_of(_first(part, "thinking", "reasoning", "content", "text") or part.get("summary"))


def _add_reply(transcript: Transcript, message: Json, parts: list[Any], model: str | None, usage: Usage | None) -> None:
    listed = [*(message.get("tool_calls") or []), *filter(None, [message.get("function_call")])]
    said = [each for each in parts if not (_is_call(each) or _is_result(each) or _kind(each) in _THOUGHTS)]
    calls = list(map(call_of, filter(_is_call, parts)))
    in_parts = [(each.id, each.name, each.arguments) for each in calls]
    transcript.reply(
        text_of([*said, message.get("refusal")]),
        # Some libraries give each call in both places.
        [*calls, *(it for it in map(call_of, listed) if (it.id, it.name, it.arguments) not in in_parts)],
        reasoning="\n".join(filter(None, _thoughts(parts, message))),
        model=message.get("model") or model,
        usage=usage_of(message.get("usage")) or usage,
    )


def add_message(transcript: Transcript, message: Json, model: str | None = None, usage: Usage | None = None) -> None:
    """Also takes an item of OpenAI's Responses API, which may be a call or a result with no role."""
    if "role" not in message and (_is_call(message) or _is_result(message) or _kind(message) in _THOUGHTS):
        message = {"role": "tool" if _is_result(message) else "assistant", "content": [message]}
    if "role" not in message and _kind(message):
        message = {"role": "context", "content": [message]}
    role = "assistant" if message.get("tool_calls") else str(message["role"]).strip().lower()
    role, content = _ROLES.get(role, role), _first(message, "content", "parts")
    parts = content if isinstance(content, list) else [content]
    results = list(filter(_is_result, parts))
    if role == "assistant":
        _add_reply(transcript, message, parts, model, usage)
        results += [it | {"call_id": it.get("id")} for it in parts if _is_call(it) and it.get("output")]
    for each in results:
        _add_result(transcript, each)
    if role in ("tool", "function") and not results:
        _add_result(transcript, message)
    elif role != "assistant":
        text = text_of([each for each in parts if not _is_result(each)])
        transcript.say("system" if role == "system" else "user" if role == "user" else "context", text)
