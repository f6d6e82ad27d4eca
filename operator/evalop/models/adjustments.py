"""Fields that most servers need and a few refuse. Such a request is sent again in the other form."""

import json
import re
from collections.abc import Callable

from evalop.models.wire import Json, present

Adjustment = Callable[[Json], Json]
_MALFORMED_CALL = re.compile(
    r"tool_use_failed|output_parse_failed|error parsing tool call|XML syntax error"
    r"|failed to parse (JSON:|XML:|input at)"
    r"|invalid tool call arguments|tool '[^']*' not found|does not match the expected \S+ format",
    re.IGNORECASE,
)


def _newer_token_limit(request: Json) -> Json:
    limit = request.get("max_tokens")
    return present(request | {"max_tokens": None, "max_completion_tokens": limit}) if limit else request


def _without(field: str, name: str) -> Adjustment:
    def adjust(request: Json) -> Json:
        rest = {key: value for key, value in request.get(field, {}).items() if key != name}
        return present(request | {field: rest or None})

    return adjust


_BY_WORDS: dict[str, Adjustment] = {
    r"max_tokens.{0,80}max_completion_tokens.{0,3} instead": _newer_token_limit,
    r"reasoning\.summary|reasoning summaries": _without("reasoning", "summary"),
    r"thinking(\.adaptive)?\.display": _without("thinking", "display"),
}


def adjustment_for(error: str, request: Json) -> Adjustment | None:
    found = (adjust for words, adjust in _BY_WORDS.items() if re.search(words, error))
    return next((adjust for adjust in found if adjust(request) != request), None)


def as_malformed_call(error: str, request: Json) -> Json | None:
    """Some servers answer a call that their model wrote badly with an error. This is the reply that others give."""
    if not (request.get("tools") and _MALFORMED_CALL.search(error)):
        return None
    try:
        fields = json.loads(error)["error"]
        written = str(fields.get("failed_generation") or fields["message"])
    except (ValueError, LookupError, TypeError, AttributeError):
        written = error
    names = [tool["function"]["name"] for tool in request["tools"] if "function" in tool]
    name = next((each for each in names if each in written), names[0] if names else "")
    # With the prefix it is no JSON, so that it is never run.
    function = {"name": name, "arguments": f"unparsed: {written}"}
    call = {"id": f"bad{len(request['messages']):06}", "type": "function", "function": function}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    return {"id": "", "object": "chat.completion", "created": 0, "model": request["model"], "choices": [choice]}
