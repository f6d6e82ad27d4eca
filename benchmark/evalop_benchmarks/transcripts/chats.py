"""Logs of OpenAI's and Anthropic's chat APIs: lists of messages, or requests with their responses."""

import itertools
from collections.abc import Iterator
from typing import Any

from evalop.plugins import CaseError, Transcript, TranscriptFile, TranscriptFormat
from evalop_benchmarks.transcripts.messages import Json, add_message, text_of, usage_of

_LISTS = ("messages", "input", "conversation", "history")


def _request(record: Json) -> Json:
    return next((it for name in ("request", "body", "params") if isinstance(it := record.get(name), dict)), record)


def _messages(record: Json) -> list[Any] | None:
    lists = (it for name in _LISTS if isinstance(it := _request(record).get(name), list))
    return next((it for it in lists if any(isinstance(each, dict) and "role" in each for each in it)), None)


def _add_response(transcript: Transcript, response: Json) -> None:
    response = response.get("body") or response
    replies = [each["message"] for each in response.get("choices") or []] or response.get("output") or []
    for number, reply in enumerate([response] if response.get("role") else replies):
        add_message(transcript, reply, response.get("model"), None if number else usage_of(response.get("usage")))


def _chat(record: Json | list[Any]) -> Transcript:
    record = {"messages": record} if isinstance(record, list) else record
    if (messages := _messages(record)) is None:
        raise CaseError("it has no messages")
    request, about = _request(record), it if isinstance(it := record.get("metadata"), dict) else {}
    name = next((it for it in (record.get("id"), record.get("custom_id"), about.get("name")) if it is not None), "")
    transcript = Transcript(str(name), labels={"model": request.get("model") or about.get("model")})
    transcript.labels = {name: value for name, value in transcript.labels.items() if value}
    transcript.say("system", text_of(request.get("system") or request.get("instructions")))
    for message in messages:
        add_message(transcript, message)
    if isinstance(response := record.get("response", record if "choices" in record else None), dict):
        _add_response(transcript, response)
    return transcript


def _goes_on(earlier: Any, later: Any) -> bool:
    """A log of requests has each conversation again and again, one turn longer each time."""
    if not (isinstance(earlier, dict) and isinstance(later, dict) and ({"response", "choices"} & earlier.keys())):
        return False
    before, after = _messages(earlier) or [], _messages(later) or []
    if not (before and len(before) < len(after) and after[: len(before)] == before):
        return False
    own, repeated = _chat(earlier), _chat(after)
    calls = [[each.call.id for each in it.events if each.type == "call"] for it in (own, repeated)]
    return calls[1][: len(calls[0])] == calls[0]


def _longest(records: Iterator[Any]) -> Iterator[Any]:
    pairs = itertools.pairwise(itertools.chain(records, [None]))
    return (record for record, following in pairs if not _goes_on(record, following))


class Chat(TranscriptFormat):
    is_general = True

    def recognizes(self, file: TranscriptFile) -> bool:
        return any("role" in each or _messages(each) for each in file.head) or self._has_lists(file)

    def _has_lists(self, file: TranscriptFile) -> bool:
        first = next(TranscriptFile(file.path, file.origin).records(), None) if not file.head else None
        return isinstance(first, list) and _messages({"messages": first}) is not None

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        if not any("role" in each for each in file.head):
            chats = (it for it in file.records() if not (isinstance(it, dict) and it.keys() == {"metadata"}))
            yield from file.read_each(_longest(chats), _chat)
            return
        values = file.values()
        if isinstance(first := next(values), list):
            yield from file.read_each(itertools.chain([first], values), _chat)
            return
        transcript = _chat([first, *values])
        for problem in file.problems[:1]:
            transcript.lacks(f"in its file, {problem}")
        yield transcript
