"""Inspect's logs, as `.eval` archives or as JSON."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from evalop.plugins import CaseError, Transcript, TranscriptFile, TranscriptFormat
from evalop_benchmarks.transcripts.messages import Json, add_message, call_of, text_of

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

_MAX_SAMPLE_BYTES = 256 * 2**20
_ATTACHMENT = "attachment://"


def _resolved(value: Any, attachments: Json) -> Any:
    if isinstance(value, dict):
        return {name: _resolved(each, attachments) for name, each in value.items()}
    if isinstance(value, list):
        return [_resolved(each, attachments) for each in value]
    is_attached = isinstance(value, str) and value.startswith(_ATTACHMENT)
    return attachments.get(value.removeprefix(_ATTACHMENT), value) if is_attached else value


def _tool_events(events: list[Json]) -> Iterator[Json]:
    for event in events:
        yield from [event] if event.get("event") == "tool" else ()
        yield from _tool_events(event.get("events") or [])


def _sample(sample: Json, about: Json) -> Transcript:
    attachments, labels = sample.get("attachments") or {}, {"model": about.get("model"), "task": about.get("task")}
    name = f"{about.get('task', '')}-{sample['id']}"
    transcript = Transcript(f"{name}-{sample.get('epoch', 1)}", labels=labels, family=name)
    messages, events = (
        _resolved(sample.get("messages") or [], attachments),
        list(_tool_events(sample.get("events") or [])),
    )
    transcript.set_time(next((each.get("timestamp") for each in sample.get("events") or []), None))
    # The messages are only those that the main agent had at the end. The events also have its subordinates' calls,
    # and calls that were dropped from its context.
    kept = {call["id"] for each in messages for call in each.get("tool_calls") or []}
    others: dict[object, list[Json]] = {}
    after = None
    for event in events:
        if event["id"] in kept:
            after = event["id"]
        else:
            others.setdefault(after, []).append(_resolved({**event, "events": None}, attachments))

    def add_others(call_id: object) -> None:
        transcript.subagent = "unlisted"
        for event in others.pop(call_id, []):
            transcript.reply(calls=[call_of(event)])
            error = (event.get("error") or {}).get("message")
            transcript.result(text_of([event.get("result"), error]), event["id"], is_error=bool(error))
        transcript.subagent = None

    for message in messages:
        if message["role"] == "assistant":
            add_others(None)
        add_message(transcript, message)
        for call in message.get("tool_calls") or []:
            add_others(call["id"])
    add_others(None)
    if error := sample.get("error"):
        transcript.lacks(f"the sample ended in an error: {str(error.get('message'))[:200]}")
    return transcript


def _member(archive: zipfile.ZipFile, name: str) -> Any:
    if archive.getinfo(name).file_size > _MAX_SAMPLE_BYTES:
        raise CaseError(f"{name} is over {_MAX_SAMPLE_BYTES >> 20} MiB")
    try:
        return json.loads(archive.read(name))
    except Exception as error:
        raise CaseError(f"{name} is damaged: {error}") from error


class Inspect(TranscriptFormat):
    suffixes = (".eval", ".json")

    def recognizes(self, file: TranscriptFile) -> bool:
        return file.path.suffix.lower() == ".eval" or any({"eval", "status"} <= each.keys() for each in file.head)

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        if file.head:
            log = file.head[0]
            yield from file.read_each(log["samples"], lambda each: _sample(each, log["eval"]))
            return
        if not zipfile.is_zipfile(file.path):
            raise CaseError("it is not a whole ZIP archive, as an .eval file is; copy it again")
        with zipfile.ZipFile(file.path) as archive:
            names = list(dict.fromkeys(archive.namelist()))
            header = _member(archive, "header.json" if "header.json" in names else "_journal/start.json")
            if not (samples := [each for each in names if each.startswith("samples/") and each.endswith(".json")]):
                raise CaseError("it holds no samples")
            yield from file.read_each(samples, lambda name: _sample(_member(archive, name), header["eval"]))
