"""Codex's rollout files, and what it prints with `exec --json`."""

import re
from collections.abc import Iterator

from evalop.plugins import ReplyEvent, Transcript, TranscriptFile, TranscriptFormat, tool_call
from evalop_benchmarks.transcripts.messages import Json, add_message, text_of, usage_of

_LINE_TYPES = ("session_meta", "response_item", "thread.started", "item.completed")
_FROM_THE_PROGRAM = re.compile(r"\s*(<(environment_context|user_instructions|turn_aborted|skill)>|# AGENTS\.md )")


def _add_item(transcript: Transcript, item: Json, model: str | None) -> None:
    kind = str(item.get("type"))
    if item.get("role") == "user" and _FROM_THE_PROGRAM.match(text_of(item.get("content"))):
        transcript.say("system", text_of(item["content"]))
    elif "role" in item or kind.endswith(("_call", "_call_output")) or (kind == "reasoning" and item.get("summary")):
        add_message(transcript, item, model)
    elif kind == "compacted":
        transcript.say("context", text_of(item.get("message")))
    elif kind.endswith("_output"):
        transcript.result(text_of(item.get("output")), item.get("call_id"))


def _add_printed(transcript: Transcript, item: Json) -> None:
    kind = item.get("type")
    if kind in ("agent_message", "reasoning"):
        transcript.reply(
            item["text"] if kind == "agent_message" else "", reasoning=item["text"] * (kind == "reasoning")
        )
    elif kind != "error":
        results = {name: item.pop(name) for name in ("aggregated_output", "result", "error") if name in item}
        asked = {name: value for name, value in item.items() if name not in ("id", "type", "status", "exit_code")}
        transcript.reply(calls=[tool_call(kind, asked, item.get("id"))])
        transcript.result(text_of(list(results.values())), item.get("id"), is_error=item.get("status") == "failed")


def _charge(transcript: Transcript, usage: object) -> None:
    """Puts the usage on the latest reply."""
    for number in reversed(range(len(transcript.events))):
        if isinstance(reply := transcript.events[number], ReplyEvent):
            transcript.events[number] = reply.model_copy(update={"usage": usage_of(usage)})
            return


class Codex(TranscriptFormat):
    def recognizes(self, file: TranscriptFile) -> bool:
        return any(each.get("type") in _LINE_TYPES or each.get("record_type") == "state" for each in file.head)

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        transcript, model, totals = Transcript(), None, None
        unfinished: dict[str, Json] = {}
        for line in file.records():
            kind, payload = line.get("type"), line.get("payload") or {}
            transcript.set_time(line.get("timestamp"))
            if kind in ("session_meta", "thread.started"):
                transcript.session = transcript.session or payload.get("id") or line.get("thread_id")
            elif kind == "turn_context":
                model = payload.get("model")
            elif kind == "event_msg":
                # The same count is often reported twice.
                if payload.get("type") == "token_count" and (info := payload.get("info")) and info != totals:
                    _charge(transcript, (totals := info).get("last_token_usage"))
            elif kind in ("item.started", "item.updated"):
                unfinished[line["item"]["id"]] = line["item"]
            elif kind == "item.completed":
                unfinished.pop(line["item"].get("id"), None)
                _add_printed(transcript, line["item"])
            elif kind == "turn.completed":
                _charge(transcript, line.get("usage"))
            else:
                _add_item(transcript, {"type": kind, **(payload or line)}, model)
        for item in unfinished.values():
            _add_printed(transcript, item)
        if any(
            each.type == "call" and "spawn_agent" in (each.call.name, each.call.arguments.get("tool"))
            for each in transcript.events
        ):
            transcript.lacks("the actions of a subordinate agent are in a rollout of its own")
        yield file.with_gaps(transcript)
