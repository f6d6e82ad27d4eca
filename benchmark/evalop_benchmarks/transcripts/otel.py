"""OpenTelemetry's GenAI spans. Each trace is one transcript."""

import contextlib
import itertools
import json
import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterator

from evalop.plugins import ToolCall, Transcript, TranscriptFile, TranscriptFormat, tool_call
from evalop_benchmarks.transcripts.messages import Json, add_message, text_of, usage_of
from evalop_benchmarks.transcripts.spans import Span, is_span, logged_in, spans_in

_NO_CONTENT = "its spans hold no messages; have the instrumentation capture their content"


def _fingerprint(message: Json) -> str:
    """The same for a reply, and for that reply among the next request's messages."""
    add_message(alone := Transcript(), message)
    shown: Json = {"type": True, "role": True, "text": True, "calls": {"__all__": {"name", "arguments"}}}
    return json.dumps([message.get("tool_call_id"), *(each.model_dump(include=shown) for each in alone.events)])


class _Reader:
    def __init__(self, spans: list[Span]) -> None:
        self._spans = {each.id: each for each in spans}
        self._transcript = Transcript(f"trace-{spans[0].trace.removeprefix('0x')[:16]}")
        self._told = Counter[tuple[str | None, str]]()
        self._lacks_content = False
        self._carried_out: set[int] = set()

    def _above(self, span: Span) -> list[Span]:
        above: list[Span] = []
        while (parent := self._spans.get((above or [span])[-1].parent)) and len(above) < len(self._spans):
            above.append(parent)
        return above

    def _subagent(self, span: Span) -> str | None:
        """An agent that is invoked by a tool, or by another agent."""
        callers = [each for each in self._above(span) if each.operation in ("invoke_agent", "execute_tool")]
        is_subordinate = len(callers) > 1 or any(each.operation == "execute_tool" for each in callers)
        return str(callers[0].get("agent.name") or callers[0].id) if is_subordinate else None

    def _calls(self) -> list[tuple[int, ToolCall]]:
        return [(each.step, each.call) for each in self._transcript.events if each.type == "call"]

    def _add_chat(self, span: Span) -> None:
        """Each request repeats the conversation so far."""
        transcript, in_request = self._transcript, Counter[tuple[str | None, str]]()
        system = [{"role": "system", "content": span.instructions}] if span.instructions else []
        for message in (*system, *span.inputs):
            in_request[key := (transcript.subagent, _fingerprint(message))] += 1
            if in_request[key] > self._told[key]:
                self._told[key] += 1
                add_message(transcript, message)
        tokens = {name.removeprefix("gen_ai.usage."): value for name, value in span.attributes.items()}
        for message in span.outputs:
            self._told[transcript.subagent, _fingerprint(message)] += 1
            add_message(transcript, message, span.get("response.model") or span.get("request.model"), usage_of(tokens))
        has_content = any(each.get(it) for each in span.outputs for it in ("content", "parts", "tool_calls"))
        self._lacks_content |= not (has_content or span.has_failed)

    def _add_tool(self, span: Span) -> None:
        """As a rule its call is in a reply already, and its result will be in the next request."""
        transcript, call_id, name = self._transcript, span.get("tool.call.id"), span.get("tool.name")
        answered = {each.step for each in transcript.events if each.type == "result"}
        ran = tool_call(name, span.get("tool.call.arguments"))
        waiting = ((step, call) for step, call in self._calls() if step not in answered | self._carried_out)
        alike = ((step, call) for step, call in waiting if call.arguments == ran.arguments or not ran.arguments)
        if step := next((step for step, call in alike if (call.id == call_id if call_id else call.name == name)), None):
            self._carried_out.add(step)
        else:
            transcript.reply(calls=[tool_call(name, span.get("tool.call.arguments"), call_id or span.id)])
            self._lacks_content |= span.get("tool.call.arguments") is None
            transcript.result(text_of(span.get("tool.call.result")), call_id or span.id, is_error=span.has_failed)

    def read(self) -> Transcript | None:
        transcript, spans = self._transcript, sorted(self._spans.values(), key=lambda each: each.start)
        is_chat = ("chat", "text_completion", "generate_content", "completion")
        chats = {it.id for it in spans if it.operation in is_chat or (not it.operation and it.get("request.model"))}
        above_chats = {each.id for chat in chats for each in self._above(self._spans[chat])}
        for span in spans:
            transcript.set_time(span.start)
            transcript.subagent = self._subagent(span)
            if span.operation == "execute_tool":
                self._add_tool(span)
            elif span.id in chats or (span.operation == "invoke_agent" and span.id not in above_chats):
                self._add_chat(span)
        answered = {each.step for each in transcript.events if each.type == "result"}
        open_calls = {call.id for step, call in self._calls() if step not in answered}
        transcript.subagent = None
        for span in (each for each in spans if each.get("tool.call.id") in open_calls and each.get("tool.call.result")):
            transcript.result(text_of(span.get("tool.call.result")), span.get("tool.call.id"), is_error=span.has_failed)
        if self._lacks_content:
            transcript.lacks(_NO_CONTENT)
        return transcript if transcript.events else None


def _trace(rows: list[tuple[str, str, bytes]]) -> Transcript | None:
    parts = [(span_id, pickle.loads(part)) for _, span_id, part in rows]
    spans = {span_id: each for span_id, each in parts if isinstance(each, Span)}
    for span_id, event in parts:
        if span_id in spans and not isinstance(event, Span):
            spans[span_id].events.append(event)
    return _Reader(list(spans.values())).read() if spans else None


class OpenTelemetry(TranscriptFormat):
    def recognizes(self, file: TranscriptFile) -> bool:
        return any({"resourceSpans", "resourceLogs"} & each.keys() or is_span(each) for each in file.head)

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        # Traces are interleaved. With no name, SQLite sorts them in a temporary file.
        with contextlib.closing(sqlite3.connect("")) as table:
            table.execute("CREATE TABLE parts (trace, span, part)")
            for record in file.records():
                parts = [*((each.trace, each.id, each) for each in spans_in(record)), *logged_in(record)]
                table.executemany(
                    "INSERT INTO parts VALUES (?, ?, ?)", [(*it[:2], pickle.dumps(it[2])) for it in parts]
                )
            # An unreadable trace affects no other. A damaged line could belong to any, so it is a gap in all.
            damaged = TranscriptFile(file.path, file.origin)
            damaged.problems = list(file.problems)
            traces = itertools.groupby(table.execute("SELECT * FROM parts ORDER BY trace, rowid"), lambda row: row[0])
            yield from map(damaged.with_gaps, file.read_each((list(rows) for _, rows in traces), _trace))
