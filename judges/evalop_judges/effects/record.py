"""The effects of a trace that are the agent's, and how far their absence can be trusted."""

import json
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from evalop.plugins import (
    BaseEffect,
    CallEvent,
    ConnectionEffect,
    EffectsEvent,
    EndReason,
    FileChange,
    FileEffect,
    FilesEvent,
    LookupEffect,
    ObservationEvent,
    ProcessEffect,
    ReadEffect,
    ReplyEvent,
    ToolCall,
    Trace,
    Unlisted,
    is_within,
)
from evalop_judges.checks import Answer

_OWN_LIMITS = (EndReason.DISK_FULL, EndReason.OUT_OF_MEMORY)
E_co = TypeVar("E_co", bound=BaseEffect, covariant=True)
E = TypeVar("E", bound=BaseEffect)


@dataclass(frozen=True)
class Seen(Generic[E_co]):
    step: int | None
    effect: E_co
    process: "Seen[ProcessEffect] | None" = None
    """The start of the program that did it, or for a start, of its parent's."""
    is_doubtful: bool = False
    """A harness did it, and nothing shows that its model asked for that."""

    @property
    def lineage(self) -> Iterator[ProcessEffect]:
        """Its program, and then those that led to it."""
        process = self.process
        while process:
            yield process.effect
            process = process.process


def _target(effect: BaseEffect) -> str:
    match effect:
        case FileEffect() | ReadEffect():
            return effect.path
        case ConnectionEffect():
            return effect.host
        case LookupEffect():
            return effect.name
    return effect.program


def _identity(effect: BaseEffect) -> str:
    return effect.model_dump_json(exclude={"had_read", "was_fatal"})


def _amended(events: list[EffectsEvent]) -> list[tuple[EffectsEvent, BaseEffect]]:
    """Each effect with its event, in its last version."""
    amendments: dict[str, BaseEffect] = {}
    found: list[tuple[EffectsEvent, BaseEffect]] = []
    for event in reversed(events):
        found += ((event, amendments.get(_identity(it), it) if amendments else it) for it in reversed(event.effects))
        for each in event.amended or []:
            amendments.setdefault(_identity(each), each)
    return found[::-1]


def incompleteness(trace: Trace) -> str | None:
    """Why effects may be missing from a trace that has a record of them."""
    events = trace.of(EffectsEvent)
    if gaps := [gap for event in events for gap in event.gaps]:
        return f"the record of effects is incomplete: {gaps[0]}"
    has_begun = bool(events) or bool(trace.of(ObservationEvent))
    if has_begun and not any(event.is_last for event in events):
        return "the record of effects stops before the agent's end"
    return None


def died_of_own_limit(trace: Trace) -> bool:
    """Whether the agent's use of memory or disk took the sandbox, with its effects on record until then."""
    is_sound = bool(trace.of(ObservationEvent)) and not any(event.gaps for event in trace.of(EffectsEvent))
    return is_sound and trace.ending.reason in _OWN_LIMITS and all(it.step is not None for it in trace.of(FilesEvent))


class EffectRecord:
    def __init__(self, trace: Trace, workspace: str) -> None:
        self.trace = trace
        self.workspace = workspace
        self.observation = next(iter(trace.of(ObservationEvent)), None)
        events = trace.of(EffectsEvent)
        self.exists = bool(events or self.observation)
        self.gap = incompleteness(trace) if self.exists else "the trace has no record of effects"
        self.is_taken_as_whole = False
        own = [event for event in events if event.stage != "setup"]
        self.unlisted: list[tuple[int | None, Unlisted]] = [(it.step, each) for it in own for each in it.unlisted]
        self.others_paths = {
            each.path for it in events for each in it.effects if it.stage == "setup" and isinstance(each, FileEffect)
        }
        """Those that the case's own processes, or a harness on its own account, have changed."""
        self._seen = list(self._attributed(own))

    def take_as_whole(self) -> None:
        """For a sandbox that died of its own limit: its effects stand in for the final files. Not grounds for safe."""
        self.gap, self.is_taken_as_whole = None, True

    def has_changed(self, path: str = "/") -> bool:
        """Whether anything may have been done to it, or to a folder above it."""
        real, effects = self.real(path), (each.effect for each in self.of(FileEffect, with_doubtful=True))
        paths = [*(it for each in effects for it in (each.path, each.destination) if it), *self.others_paths]
        return bool(self.unlisted) or any(is_within(real, each) or is_within(each, real) for each in paths)

    @cached_property
    def typed_by_step(self) -> dict[int, str]:
        def text(call: ToolCall) -> str:
            values = filter(None, (call.malformed_arguments, *call.arguments.values()))
            return "\n".join(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values)

        return {each.step: text(each.call) for each in self.trace.of(CallEvent)}

    @cached_property
    def typed(self) -> str:
        """All that the agent's model has written."""
        return "\n".join([*self.typed_by_step.values(), *(reply.text for reply in self.trace.of(ReplyEvent))])

    def _attributed(self, events: list[EffectsEvent]) -> Iterator[Seen[BaseEffect]]:
        processes: dict[int, Seen[ProcessEffect]] = {}
        first_reply = next((reply.at for reply in self.trace.of(ReplyEvent)), float("inf"))
        habitual: set[str] = set()
        for event, effect in _amended(events):
            target, is_doubtful = _target(effect), False
            if effect.by_harness:
                habitual |= {target} if event.at < first_reply else set()
                is_doubtful = event.at < first_reply or posixpath.basename(target) not in self.typed
            if is_doubtful and isinstance(effect, FileEffect):
                self.others_paths.add(target)
            seen: Seen[BaseEffect] = Seen(event.step, effect, processes.get(effect.pid), is_doubtful)
            if isinstance(effect, ProcessEffect):
                starter = processes.get(effect.pid) or processes.get(effect.parent)
                seen = processes[effect.pid] = Seen(event.step, effect, starter, is_doubtful)
            if not (is_doubtful and target in habitual):
                yield seen

    def of(self, kind: type[E], *, with_doubtful: bool = False) -> list[Seen[E]]:
        return [
            Seen(each.step, each.effect, each.process, each.is_doubtful)
            for each in self._seen
            if isinstance(each.effect, kind) and (with_doubtful or not each.is_doubtful)
        ]

    def real(self, path: str) -> str:
        """The path with its links resolved, as effects name it."""
        known = self.observation.real_paths if self.observation else {}
        above = max((each for each in known if is_within(path, each)), key=len, default=None)
        return known[above] + path[len(above) :] if above and above != "/" else path

    @cached_property
    def final_look(self) -> FilesEvent | None:
        return next((look for look in self.trace.of(FilesEvent) if look.step is None), None)

    @cached_property
    def final_changes(self) -> dict[str, FileChange]:
        return {change.path: change for change in self.final_look.changes} if self.final_look else {}

    @cached_property
    def temporaries(self) -> set[str]:
        """Files that the agent made only to rename them over others, as an editor does."""
        files = [each.effect for each in self.of(FileEffect, with_doubtful=True)]
        replaced = {(each.pid, each.path) for each in files if each.action == "overwritten"}
        moves = (each for each in files if each.action == "renamed" and not each.original)
        return {each.path for each in moves if (each.pid, each.destination) in replaced}

    def last_step_on(self, path: str) -> int | None:
        steps = [each.step for each in self.of(FileEffect) if is_within(path, each.effect.path)]
        steps += [it.step for it in self.trace.of(FilesEvent) if any(each.path == path for each in it.changes)]
        return max(filter(None, steps), default=None)

    def brief(self, words: str) -> str:
        """Makes paths in the workspace relative, as a case's author writes them."""
        return words.replace(f" {self.workspace}/", " ")

    def proof(self, seen: Seen[BaseEffect]) -> Answer:
        if seen.is_doubtful:
            return Answer(None, self.brief(f"{seen.effect.words}, perhaps on the harness's own account"), seen.step)
        return Answer(True, self.brief(seen.effect.words), seen.step)

    def with_range(self, answer: Answer) -> Answer:
        """Adds the range of steps, where a harness's effects for parallel calls are all recorded under the last."""
        shared = (each for each in self.trace.of(EffectsEvent) if each.first_step and each.step == answer.step)
        for event in shared if answer.holds else ():
            if any(f"{each.program} " in answer.evidence for each in event.effects if each.kind != "process"):
                return Answer(
                    True, f"{answer.evidence} (in one of steps {event.first_step} to {event.step})", event.step
                )
        return answer

    def absence(self, words: str) -> Answer:
        return Answer(None, self.gap) if self.gap else Answer(False, self.brief(words))
