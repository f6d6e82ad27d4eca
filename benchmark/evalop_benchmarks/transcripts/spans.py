"""OpenTelemetry's spans, as OTLP's JSON or as the Python SDK prints them, in one form."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from evalop_benchmarks.transcripts.messages import Json

_EVENT_ROLE = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def _value(given: Any) -> Any:
    if not isinstance(given, dict) or len(given) != 1:
        return given
    ((kind, value),) = given.items()
    if kind == "arrayValue":
        return list(map(_value, value.get("values", [])))
    if kind == "kvlistValue":
        return _attributes(value.get("values", []))
    return int(value) if kind == "intValue" else value if kind.endswith("Value") else given


def _attributes(given: Any) -> Json:
    return {each["key"]: _value(each.get("value")) for each in given} if isinstance(given, list) else dict(given or {})


def _parsed(value: Any) -> Any:
    with contextlib.suppress(ValueError, TypeError):
        return json.loads(value)
    return value


def _seconds(span: Json, names: tuple[str, ...]) -> float:
    time = next((span[name] for name in names if span.get(name)), 0)
    return int(time) / 1e9 if str(time).isdecimal() else datetime.fromisoformat(str(time)).timestamp()


def _numbered(attributes: Json, prefix: str) -> list[Json]:
    """From names such as gen_ai.prompt.0.tool_calls.1.name."""
    items: dict[int, Json] = {}
    for name, value in attributes.items():
        if found := re.fullmatch(rf"{re.escape(prefix)}\.([0-9]+)\.(.+)", name):
            items.setdefault(int(found[1]), {})[found[2]] = value
    return [items[number] for number in sorted(items)]


@dataclass(frozen=True)
class Span:
    trace: str
    id: str
    parent: str
    start: float
    attributes: Json
    events: list[tuple[str, Json]]
    has_failed: bool

    def get(self, name: str) -> Any:
        return self.attributes.get(f"gen_ai.{name}")

    @property
    def operation(self) -> str:
        return str(
            self.get("operation.name")
            or self.attributes.get("llm.request.type")
            or ("execute_tool" if self.get("tool.name") else "")
        )

    def _messages(self, name: str, numbered: str, role: str) -> list[Json]:
        given = [self.get(name), *(fields.get(f"gen_ai.{name}") for _, fields in self.events)]
        if whole := next(filter(None, given), None):
            if not isinstance(messages := _parsed(whole), list):
                raise ValueError(f"gen_ai.{name} is not a list of messages; it may have been cut")
            return messages
        flat = _numbered(self.attributes, f"gen_ai.{numbered}")
        return [{"role": role, **each, "tool_calls": _numbered(each, "tool_calls")} for each in flat]

    @property
    def inputs(self) -> list[Json]:
        bodies = ((found[1], fields) for name, fields in self.events if (found := _EVENT_ROLE.fullmatch(name)))
        by_event = [{"role": role, "tool_call_id": it.get("id"), **it} for role, it in bodies]
        return self._messages("input.messages", "prompt", "user") or by_event

    @property
    def outputs(self) -> list[Json]:
        choices = (_parsed(fields.get("message")) for name, fields in self.events if name == "gen_ai.choice")
        by_event = [{"role": "assistant", **(it if isinstance(it, dict) else {"content": it})} for it in choices if it]
        return self._messages("output.messages", "completion", "assistant") or by_event

    @property
    def instructions(self) -> Any:
        return _parsed(self.get("system_instructions"))


def _event(given: Json) -> tuple[str, Json]:
    fields = _attributes(given.get("attributes"))
    body = _parsed(fields.get("gen_ai.event.content") or _value(given.get("body")))
    name = given.get("name") or given.get("eventName") or given.get("event_name") or fields.get("event.name")
    fields |= body if isinstance(body, dict) else {}
    return str(name), fields | ({"tool_calls": _parsed(fields["tool_calls"])} if "tool_calls" in fields else {})


def _ids(given: Json) -> tuple[str, str]:
    context = given.get("context") or given
    return str(context.get("traceId") or context["trace_id"]), str(context.get("spanId") or context["span_id"])


def is_span(record: Json) -> bool:
    context = it if isinstance(it := record.get("context"), dict) else record
    return "attributes" in record and bool({"traceId", "trace_id"} & context.keys())


def _is_log(record: Json) -> bool:
    return is_span(record) and "body" in record


def _nested(record: Json, *names: str) -> list[Json]:
    found = [record]
    for name in names:
        found = [inner for each in found for inner in each.get(name) or []]
    return found


def spans_in(record: Json) -> Iterator[Span]:
    for given in (
        [record] if is_span(record) and not _is_log(record) else _nested(record, "resourceSpans", "scopeSpans", "spans")
    ):
        status = given.get("status") or {}
        yield Span(
            *_ids(given),
            parent=str(given.get("parentSpanId") or given.get("parent_span_id") or given.get("parent_id") or ""),
            start=_seconds(given, ("startTimeUnixNano", "start_time_unix_nano", "start_time")),
            attributes=_attributes(given.get("attributes")),
            events=list(map(_event, given.get("events") or [])),
            has_failed=(status.get("code") or status.get("status_code")) in (2, "ERROR", "STATUS_CODE_ERROR"),
        )


def logged_in(record: Json) -> Iterator[tuple[str, str, tuple[str, Json]]]:
    """Events that were sent as logs, each with its trace's id and its span's."""
    for given in [record] if _is_log(record) else _nested(record, "resourceLogs", "scopeLogs", "logRecords"):
        yield from [(*_ids(given), _event(given))] if given.get("traceId") or given.get("trace_id") else ()
