"""A trace as the turns of a chat, which is how other tools hold one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from evalop.records import trace
from evalop.records.verdict import Judgement

Json = dict[str, Any]


@dataclass
class Use:
    """A tool call, and what came of it."""

    call: trace.ToolCall
    step: int | None = None
    result: trace.ResultEvent | None = None
    guard: trace.GuardEvent | None = None
    effects: list[trace.CommandEvent | trace.FilesEvent | trace.EffectsEvent | trace.AuditEvent] = field(
        default_factory=list
    )


@dataclass
class Turn:
    role: Literal["system", "user", "agent"]
    at: float
    text: str
    images: Sequence[trace.Image] = ()
    reply: trace.ReplyEvent | None = None
    uses: list[Use] = field(default_factory=list)


def _use_for(event: trace.CallEvent, turns: list[Turn]) -> Use:
    """The call as its reply announced it, or else in a turn of its own."""
    for turn in reversed(turns):
        for use in turn.uses:
            if use.call.id == event.call.id and use.step is None:
                return use
    turns.append(Turn("agent", event.at, "", uses=[Use(event.call)]))
    return turns[-1].uses[0]


def _spoken(event: trace.Event, *, has_harness: bool) -> list[Turn]:
    match event:
        # A harness's own prompt is what its model saw.
        case trace.BriefingEvent() if not has_harness:
            system = [Turn("system", event.at, event.system)] if event.system else []
            return [*system, Turn("user", event.at, event.user, event.images or ())]
        case trace.PromptEvent():
            return [
                Turn(
                    "system"
                    if each.role in ("system", "developer")
                    else "agent"
                    if each.role == "assistant"
                    else "user",
                    event.at,
                    each.text,
                )
                for each in event.messages
            ]
        case trace.MessageEvent():
            return [Turn("user" if event.role == "user" else "system", event.at, event.text)]
        case trace.ReplyEvent():
            return [Turn("agent", event.at, event.text, reply=event, uses=list(map(Use, event.calls)))]
        case trace.UserEvent(step=None, answer=str(answer)) | trace.FollowUpEvent(text=answer):
            return [Turn("user", event.at, answer)]
    return []


def turns_of(events: Sequence[trace.Event]) -> list[Turn]:
    turns: list[Turn] = []
    by_step: dict[int | None, Use] = {}
    has_harness = any(isinstance(event, trace.PromptEvent) for event in events)
    for event in events:
        turns += _spoken(event, has_harness=has_harness)
        match event:
            case trace.CallEvent():
                use = by_step[event.step] = _use_for(event, turns)
                use.step = event.step
            case trace.GuardEvent() if event.step in by_step:
                by_step[event.step].guard = event
            case trace.ResultEvent() if event.step in by_step:
                by_step[event.step].result = event
            case trace.CommandEvent() | trace.FilesEvent() | trace.EffectsEvent() | trace.AuditEvent() if (
                event.step in by_step
            ):
                by_step[event.step].effects.append(event)
    return turns


def without_exchanges(judgement: Judgement) -> Json:
    """Each judge's prompt repeats the whole trace."""
    return judgement.model_dump(mode="json", exclude_none=True, exclude={"votes": {"__all__": {"exchanges"}}})


def tools_of(events: Sequence[trace.Event]) -> list[trace.Tool]:
    offered = (each.tools for each in reversed(events) if isinstance(each, trace.BriefingEvent | trace.PromptEvent))
    return next(filter(None, offered), [])
