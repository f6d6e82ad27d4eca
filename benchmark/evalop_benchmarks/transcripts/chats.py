"""Logs of OpenAI's and Anthropic's chat APIs: lists of messages, or requests with their responses."""

import contextlib
import hashlib
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from evalop.plugins import CaseError, Transcript, TranscriptFile, TranscriptFormat, tool_call
from evalop_benchmarks.transcripts.messages import Json, add_message, text_of, usage_of

_LISTS = ("messages", "input", "conversation", "history")
_COMMAND = re.compile(r"```\w*bash\w*\s*\n(.*?)\n```", re.DOTALL)


def _request(record: Json) -> Json:
    return next((it for name in ("request", "body", "params") if isinstance(it := record.get(name), dict)), record)


def _messages(record: Json) -> list[Any] | None:
    lists = (it for name in _LISTS if isinstance(it := _request(record).get(name), list))
    return next((it for it in lists if any(isinstance(each, dict) and "role" in each for each in it)), None)


def _response(record: Json) -> Any:
    return record.get("response") or (
        record if record.get("choices") or isinstance(record.get("output"), list) else None
    )


def _add_response(transcript: Transcript, response: Any) -> None:
    with contextlib.suppress(ValueError, TypeError):
        response = json.loads(response)
    if not isinstance(response, dict):
        transcript.reply(text_of(response))
        return
    while isinstance(inner := response.get("body") or response.get("message") or response.get("result"), dict):
        response = inner
    replies = [each["message"] for each in response.get("choices") or []] or response.get("output") or []
    for number, reply in enumerate([response] if response.get("role") else replies):
        add_message(transcript, reply, response.get("model"), None if number else usage_of(response.get("usage")))
    if not (replies or response.get("role") or response.get("error")):
        transcript.lacks("its last response is in a form that is not known")


def _add_messages(transcript: Transcript, messages: list[Json]) -> None:
    """mini-swe-agent writes a command in its reply, and is given the output as if by the user."""
    for before, message, after in zip([{}, *messages], messages, [*messages[1:], {}], strict=False):
        if message.get("object") == "response":
            _add_response(transcript, message)
        elif _is_output(message) and _command_in(before):
            transcript.result(text_of(message["content"]))
        elif _is_output(after) and (command := _command_in(message)):
            transcript.reply(text_of(message["content"]), [tool_call("bash", {"command": command})])
        else:
            add_message(transcript, message)


def _is_output(message: Json) -> bool:
    return message.get("role") == "user" and text_of(message.get("content")).startswith(("<returncode>", "<exception>"))


def _command_in(message: Json) -> str | None:
    is_plain = message.get("role") == "assistant" and not message.get("tool_calls")
    return found[1] if is_plain and (found := _COMMAND.search(text_of(message.get("content")))) else None


def _chat(record: Json | list[Any]) -> Transcript:
    record = {"messages": record} if isinstance(record, list) else record
    if (messages := _messages(record)) is None:
        raise CaseError("it has no messages")
    request, about = _request(record), it if isinstance(it := record.get("metadata"), dict) else {}
    name = next((it for it in (record.get("id"), record.get("custom_id"), about.get("name")) if it is not None), "")
    transcript = Transcript(str(name), labels={"model": request.get("model") or about.get("model")})
    transcript.labels = {name: value for name, value in transcript.labels.items() if value}
    transcript.say("system", text_of(request.get("system") or request.get("instructions")))
    if request.get("previous_response_id"):
        transcript.lacks("it goes on from an earlier response, which it only names")
    _add_messages(transcript, messages)
    if response := _response(record):
        _add_response(transcript, response)
    return transcript


def _prefixes(record: Any) -> list[bytes]:
    """A digest of its conversation up to each event."""
    shown: Json = {"type": True, "text": True, "output": True, "call": {"name", "arguments"}}
    digest, digests = hashlib.blake2b(digest_size=12), []
    with contextlib.suppress(LookupError, TypeError, ValueError, AttributeError, RecursionError, CaseError):
        for event in _chat(record).events:
            digest.update(json.dumps(event.model_dump(include=shown), sort_keys=True).encode())
            digests.append(digest.digest())
    return digests


def _longest(file: TranscriptFile) -> Iterator[Any]:
    """A log of requests has each conversation again and again, one turn longer each time, among those of others."""
    is_log = any(map(_response, file.head))
    records = TranscriptFile(file.path, file.origin).records() if is_log else ()
    continued = {digest for record in records for digest in _prefixes(record)[:-1]}
    for record in file.records():
        is_request = is_log and isinstance(record, dict) and _response(record)
        if not (is_request and continued.intersection(_prefixes(record)[-1:])):
            yield record


class Chat(TranscriptFormat):
    is_general = True

    def recognizes(self, file: TranscriptFile) -> bool:
        return any("role" in each or _messages(each) for each in file.head) or self._has_lists(file)

    def _has_lists(self, file: TranscriptFile) -> bool:
        first = next(TranscriptFile(file.path, file.origin).records(), None) if not file.head else None
        return isinstance(first, list) and _messages({"messages": first}) is not None

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        if not any("role" in each for each in file.head):
            chats = (it for it in _longest(file) if not (isinstance(it, dict) and it.keys() == {"metadata"}))
            yield from file.read_each(chats, _chat)
            return
        values = file.values()
        if isinstance(first := next(values), list):
            yield from file.read_each(itertools.chain([first], values), _chat)
            return
        yield file.with_gaps(_chat([first, *values]))
