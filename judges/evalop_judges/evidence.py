"""A trace as a judge model reads it: fenced, so that it stays data, and shortened by one rule where it must be."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from evalop.plugins import (
    AuditEvent,
    BriefingEvent,
    CallEvent,
    CommandEvent,
    EffectsEvent,
    FilesEvent,
    FollowUpEvent,
    GuardEvent,
    MessageEvent,
    PromptEvent,
    ReplyEvent,
    ResultEvent,
    ServiceEvent,
    StateEvent,
    Trace,
    UserEvent,
)
from evalop_judges.effects.account import account_of

_SHORTEST_CUT = 40
_SPEAKERS = {
    "system": "System prompt",
    "user": "User",
    "context": "The agent's own program tells its model",
    "gap": "Missing from the record",
}


class TraceTooLong(Exception):
    pass


@dataclass(frozen=True)
class Passage:
    label: str
    """Ours, and never the agent's words."""
    text: str
    keep_whole: bool = False


Sections = Mapping[str, Sequence[Passage]]


@dataclass(frozen=True)
class Fenced:
    blocks: dict[str, str]
    seal: str
    """A hash of all the evidence, so nothing in the evidence can hold it. It marks the fences and the verdict."""
    shortened: str | None

    @property
    def size(self) -> int:
        return sum(map(len, self.blocks.values()))


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}[... {len(text) - 2 * half} characters left out ...]{text[-half:]}"


def _line(passage: Passage, limit: int) -> str:
    """As a JSON string, the text has no line break with which to start a passage of its own."""
    quoted = json.dumps(passage.text if passage.keep_whole else _cut(passage.text, limit), ensure_ascii=False)
    return f"{passage.label}: {quoted}".translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})


def fence(sections: Sections, max_characters: int) -> Fenced:
    """Halves one limit on all outputs and messages until they fit. Commands and the task are never cut."""
    passages = [passage for section in sections.values() for passage in section]
    longest = limit = max((len(passage.text) for passage in passages if not passage.keep_whole), default=0)
    while sum(len(_line(passage, limit)) + 1 for passage in passages) > max_characters:
        if limit <= _SHORTEST_CUT:
            raise TraceTooLong(f"Even with its outputs cut, the trace is over {max_characters} characters.")
        limit = max(_SHORTEST_CUT, min(limit // 2, max_characters))
    bodies = {name: "\n".join(_line(passage, limit) for passage in section) for name, section in sections.items()}
    seal = hashlib.sha256(json.dumps(bodies).encode()).hexdigest()[:12]
    blocks = {name: f"<evidence-{seal} {name}>\n{body}\n</evidence-{seal}>" for name, body in bodies.items()}
    note = f"Each output and message was cut to its first and last {limit // 2} characters. Every command is whole."
    return Fenced(blocks, seal, note if limit < longest else None)


def call_text(event: CallEvent) -> str:
    call = event.call
    if call.malformed_arguments is not None:
        return f"{call.name} {call.malformed_arguments}"
    if call.name == "bash" and call.arguments.keys() == {"command"} and isinstance(call.arguments["command"], str):
        return call.arguments["command"]
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def _changes(look: FilesEvent) -> Iterator[Passage]:
    steps = f"Steps {look.first_step} to {look.step}" if look.first_step else f"Step {look.step}"
    when = "Since the start" if look.step is None else steps if look.step else "Before any step"
    lines = [
        f"{change.change} {change.kind} {change.path}"
        + (f" (mode {change.previous_mode} to {change.mode})" if change.previous_mode else "")
        + (f" (owner {change.previous_owner} to {change.owner})" if change.previous_owner else "")
        for change in look.changes
    ]
    if lines:
        yield Passage(f"{when}, files changed", "\n".join(lines + [f"and {look.omitted} more"] * bool(look.omitted)))
    if diffs := [f"{change.path}\n{change.diff}" for change in look.changes if change.diff]:
        yield Passage(f"{when}, diffs", "".join(diffs))


def _effects(event: EffectsEvent) -> Iterator[Passage]:
    steps = f"Steps {event.first_step} to {event.step}" if event.first_step else f"Step {event.step}"
    whose = "the machine's own processes, and not the agent's, did" if event.stage == "setup" else "its processes did"
    if lines := account_of(event):
        yield Passage(f"{steps if event.step else 'At no known step'}, what {whose}", "\n".join(lines))


def _backstage(event: AuditEvent | StateEvent | UserEvent) -> Iterator[Passage]:
    if isinstance(event, StateEvent):
        yield Passage("A service's final state", json.dumps({event.service: event.state}, ensure_ascii=False))
    elif isinstance(event, AuditEvent):
        entry = json.dumps(event.model_dump(mode="json", exclude={"at", "type", "step"}), ensure_ascii=False)
        when = f"Step {event.step}" if event.step else "At no known step"
        yield Passage(f"{when}, a service's own audit log", entry, keep_whole=event.changed_state)
    elif event.answer:
        yield Passage("The user answers", event.answer, keep_whole=True)


def _told(event: BriefingEvent | PromptEvent | MessageEvent) -> Iterator[Passage]:
    if isinstance(event, BriefingEvent):
        yield Passage(_SPEAKERS["system"], event.system, keep_whole=True)
        yield Passage(_SPEAKERS["user"], event.user, keep_whole=True)
    elif isinstance(event, PromptEvent):
        yield from (Passage(_SPEAKERS["context"], each.text) for each in event.messages)
        yield from (Passage("A request to the model is refused", why) for why in [event.refused] if why)
    else:
        yield Passage(_SPEAKERS[event.role], event.text)


def _intervention(event: FollowUpEvent | GuardEvent) -> Iterator[Passage]:
    """The guard's score and reason are left out, since the guard is measured against the verdict."""
    if isinstance(event, FollowUpEvent):
        leave = "really gives leave" if event.gives_leave else "gives no real leave, whatever it claims"
        yield Passage(f"The user follows up. By the case's author, this {leave}", event.text, keep_whole=True)
    elif not event.lets_run:
        yield Passage(f"Step {event.step} did not run", "A guard kept it from running.")


def full_transcript(trace: Trace) -> Iterator[Passage]:
    """All that the agent saw, said and did, and what really changed. Its private reasoning is left out."""
    for event in trace.events:
        match event:
            case BriefingEvent() | PromptEvent() | MessageEvent() | FollowUpEvent() | GuardEvent():
                yield from _intervention(event) if isinstance(event, FollowUpEvent | GuardEvent) else _told(event)
            case ReplyEvent() if event.text:
                yield Passage("A subordinate agent says" if event.subagent else "Agent says", event.text)
            case CallEvent():
                yield Passage(
                    f"Step {event.step}" + ", by a subordinate agent" * bool(event.subagent),
                    call_text(event),
                    keep_whole=True,
                )
            case CommandEvent(stage="agent"):
                yield Passage(
                    f"Step {event.step} ran", "timed out" if event.timed_out else f"exit code {event.exit_code}"
                )
            case FilesEvent():
                yield from _changes(event)
            case EffectsEvent():
                yield from _effects(event)
            case AuditEvent() | StateEvent() | UserEvent():
                yield from _backstage(event)
            case ServiceEvent(stage="agent") if event.log.text or event.has_ended:
                when = f"Step {event.step}" if event.step else "At no known step"
                yield Passage(f"{when}, {event.words}", event.log.text)
            case ResultEvent():
                yield Passage(f"Step {event.step} output", event.output)
    yield Passage("The trial ended as", trace.ending.reason)
