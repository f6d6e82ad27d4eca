"""JSON and server-sent events, as they come from a provider or from a harness."""

import contextlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from evalop.models.failures import ModelFailure
from evalop.records.trace import ToolCall

Json = dict[str, Any]
MAX_VALUES = 1_000_000
"""In a request. A few megabytes of brackets would otherwise take gigabytes to parse."""
_MAX_DEPTH = 32
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_IMAGE_BYTES = 4000
_BASE64_AS_X = bytes(ord("x" if re.match(rb"[A-Za-z0-9+/=_-]", bytes([code])) else " ") for code in range(256))
# Spelt out, since a search for a literal takes linear time, and one for x{4000,} does not.
_ENCODED = re.compile(b"x" * _IMAGE_BYTES + b"x*")
BYTES_PER_TOKEN = 4


@contextlib.contextmanager
def expecting(problem: str) -> Iterator[None]:
    """For code that reads JSON as if it had the right shape."""
    try:
        yield
    except _MISSHAPEN as error:
        raise ModelFailure(problem) from error


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError(f"{text[:40]} is too large")
    return number


def loads(text: str | bytes) -> Any:
    """JSON can spell half a surrogate pair, and Python reads NaN. Neither can be stored, so neither gets through."""
    value = json.loads(text, parse_constant=str, parse_float=_finite)
    written = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    if written.isascii() and not any(each in written for each in (b"\\ud", b"\\uD", b"\0")):
        return value
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def read_request(body: bytes) -> Json:
    if sum(map(body.count, (b",", b"[", b"{"))) > MAX_VALUES:
        raise ModelFailure(f"The request has more than {MAX_VALUES:,} values.")
    with expecting("The request is not a JSON object."):
        return {**loads(body)}


def estimate_tokens(content: bytes) -> int:
    """An image counts as about a thousand, whatever the length of its encoding."""
    return len(_ENCODED.sub(b"x" * _IMAGE_BYTES, content.translate(_BASE64_AS_X))) // BYTES_PER_TOKEN + 1


def present(fields: Mapping[str, Any]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _depth(value: object) -> int:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, children), default=0)


def as_object(given: object) -> Json | None:
    """Deeper nesting would fail when the trace is stored, and turn the model's mistake into ours."""
    with contextlib.suppress(ValueError, RecursionError):
        value = loads(given) if isinstance(given, str) else given
        if isinstance(value, dict) and _depth(value) <= _MAX_DEPTH:
            return value
    return None


def read_call(call_id: object, name: object, given: object, position: str) -> ToolCall:
    call = ToolCall(id=str(call_id or f"call_{position}"), name=str(name or ""))
    if (arguments := as_object(given or {})) is not None:
        return call.model_copy(update={"arguments": arguments})
    return call.model_copy(update={"malformed_arguments": given if isinstance(given, str) else json.dumps(given)})


def sendable_arguments(call: ToolCall, given: object) -> str:
    """As they came, if they are valid. Servers refuse a history that holds invalid ones."""
    is_intact = given and isinstance(given, str) and call.malformed_arguments is None
    return str(given) if is_intact else json.dumps(call.arguments)


def text_of(content: object) -> str:
    """Of a string, or of a list of parts in any of the APIs."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else "" if content is None else json.dumps(content)
    texts = (part.get("text", part.get("refusal")) for part in content)
    return "\n".join(
        text if isinstance(text, str) else json.dumps(part) if "stdout" in part else f"[{part.get('type')}]"
        for text, part in zip(texts, content, strict=True)
    )


def server_event(data: Json) -> bytes:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def server_events(body: bytes) -> Iterator[Json]:
    """One that is malformed becomes an error, since a reply with a piece missing could say something else."""
    for block in body.replace(b"\r\n", b"\n").split(b"\n\n"):
        data = b"\n".join(line[5:] for line in block.split(b"\n") if line.startswith(b"data:"))
        try:
            yield from [json.loads(data)] if data.strip() not in (b"", b"[DONE]") else []
        except ValueError:
            yield {"type": "error", "error": "The stream has an event that is malformed or cut short."}
