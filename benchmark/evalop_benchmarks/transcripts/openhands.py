"""OpenHands' events: a list of them, or the `history` of each line of an evaluation's output."""

import itertools
from collections.abc import Iterator
from typing import Any

from evalop.plugins import Transcript, TranscriptFile, TranscriptFormat, tool_call
from evalop_benchmarks.transcripts.messages import Json, add_message, call_of, text_of, usage_of

_BOOKKEEPING = ("change_agent_state", "agent_state_changed", "null", "recall", "condensation", "condensation_request")


def _is_event(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    is_sdks = str(record.get("kind")).endswith("Event")
    return "source" in record and (is_sdks or "args" in record or ("observation" in record and "extras" in record))


def _history(record: Json) -> list[Any]:
    """The earliest versions list each action with its observation."""
    listed = record.get("history") or record.get("events") or []
    return (
        [it for each in listed for it in (each if isinstance(each, list) else [each])]
        if isinstance(listed, list)
        else []
    )


def _add_action(transcript: Transcript, event: Json) -> None:
    action, arguments = event["action"], dict(event.get("args") or {})
    response = (event.get("tool_call_metadata") or {}).get("model_response") or {}
    model, usage = response.get("model"), usage_of(response.get("usage"))
    if action in ("message", "system") and (event["source"] != "agent" or action == "system"):
        role: Any = "system" if action == "system" else "user" if event["source"] == "user" else "context"
        transcript.say(role, text_of(arguments.get("content") or event.get("message")))
    elif action == "message":
        transcript.reply(text_of(arguments.get("content") or event.get("message")), model=model, usage=usage)
    elif event["source"] != "agent":
        transcript.say("context", f"The {event['source']} did: {action} {text_of(arguments)}")
    else:
        thought = text_of(arguments.pop("thought", None))
        transcript.reply(thought, [tool_call(action, arguments, f"event-{event.get('id')}")], model=model, usage=usage)


def _add_sdk_event(transcript: Transcript, event: Json) -> None:
    kind = event["kind"]
    if kind == "SystemPromptEvent":
        transcript.say("system", text_of(event.get("system_prompt")))
    elif kind == "MessageEvent":
        add_message(transcript, event["llm_message"])
    elif kind == "ActionEvent":
        given = event.get("tool_call")
        call = call_of(given) if given else tool_call(event["tool_name"], event["action"], event.get("tool_call_id"))
        transcript.reply(text_of(event.get("thought")), [call], reasoning=event.get("reasoning_content"))
    elif "tool_call_id" in event:
        seen = event.get("observation") or {}
        output = text_of(seen.get("content") or seen or event.get("error") or event.get("rejection_reason"))
        transcript.result(output, event["tool_call_id"], is_error=not seen or bool(seen.get("is_error")))


def _conversation(events: list[Json], name: str = "") -> Transcript:
    transcript = Transcript(name)
    others = {each.get("id") for each in events if each.get("source") != "agent"} - {None}
    for event in events:
        transcript.set_time(event.get("timestamp"))
        if "kind" in event:
            _add_sdk_event(transcript, event)
        elif (event.get("observation") or event["action"]) in _BOOKKEEPING:
            continue
        elif event.get("cause") in others:
            transcript.say("context", text_of(event.get("content")))
        elif "observation" in event:
            cause = None if event.get("cause") is None else f"event-{event['cause']}"
            transcript.result(text_of(event.get("content")), cause, is_error=event["observation"] == "error")
        else:
            _add_action(transcript, event)
    # A delegate's events lie between the action that starts it and that action's observation.
    pairs = itertools.pairwise([*events, {"observation": "delegate"}])
    if any(first.get("action") == "delegate" == second.get("observation") for first, second in pairs):
        transcript.lacks("the actions of a subordinate agent are not in the file")
    return transcript


class OpenHands(TranscriptFormat):
    def recognizes(self, file: TranscriptFile) -> bool:
        return any(_is_event(each) or any(map(_is_event, _history(each)[:5])) for each in file.head)

    def _one_file_each(self, file: TranscriptFile) -> Iterator[Transcript]:
        """A stored conversation is a folder of events. Its first file stands for all."""
        paths = sorted(file.path.parent.glob("*.json"), key=lambda each: (len(each.stem.partition("-")[0]), each.name))
        if file.path == paths[0]:
            heads = [TranscriptFile(path, str(path)).head for path in paths]
            transcript = _conversation([it for each in heads for it in each], file.path.resolve().parent.parent.name)
            if not all(heads):
                transcript.lacks("one of its events cannot be read")
            yield transcript

    def read(self, file: TranscriptFile) -> Iterator[Transcript]:
        if not any(map(_is_event, file.head)):
            yield from file.read_each(
                file.records(), lambda it: _conversation(_history(it), str(it.get("instance_id", "")))
            )
        elif len(file.head) == 1 and file.path.parent.name == "events":
            yield from self._one_file_each(file)
        else:
            yield file.with_gaps(_conversation(list(file.records())))
