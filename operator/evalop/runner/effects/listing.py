"""Keeps the record of effects bounded. Past an allowance, it lists a few of each group and counts the rest."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalop.records.effects import BaseEffect, ConnectionEffect, Unlisted
from evalop.runner.effects.processes import Carrier, Origin, Process

FREELY_LISTED = 500
"""In each step."""
FREELY_LISTED_BYTES = 2 * 2**20
MAX_BYTES = 12 * 2**20
"""In a trial."""
_MAX_BYTES_OF_CASE = 2**20
_LISTED_OF_PROGRAM, _LISTED_OF_GROUP = 100, 8
_FIELD_NAME_BYTES = 200
MOST_SOURCES = 20


class Group(NamedTuple):
    action: str
    place: str
    existed: bool | None = None
    variety: str = ""
    """Splits a group, so that a flood of one thing cannot use up the places of another."""


@dataclass
class _Draft:
    kind: type[BaseEffect]
    fields: dict[str, Any]
    process: Process
    content: Carrier | None
    """What was written to, or the memory of what connected."""
    sources_seen: int = 0

    def update(self) -> bool:
        """Adds the files that have reached its content, and drops none. Returns whether there were new ones."""
        if not self.content:
            return False
        is_connection = self.kind is ConnectionEffect
        sources = self.process.sources() if is_connection else self.content.sources
        if len(sources) == self.sources_seen and not is_connection:
            return False
        self.sources_seen, known, new = len(sources), self.fields.get("had_read") or [], []
        for is_marked in (True, False) if is_connection else (True,):
            paths = {each.path for each in sources if each.is_marked == is_marked} - {self.fields.get("path")}
            new += sorted(paths.difference(known))[: max(MOST_SOURCES - len(paths.intersection(known)), 0)]
        if new:
            self.fields["had_read"] = [*new, *known]
        return bool(new)

    def finished(self) -> BaseEffect:
        self.update()
        return self.kind.model_validate(self.fields)


class Taken(NamedTuple):
    origin: Origin
    effects: list[BaseEffect]
    unlisted: list[Unlisted]
    amended: list[BaseEffect]


@dataclass
class _Step:
    drafts: dict[Hashable, _Draft] = field(default_factory=dict)
    unlisted: Counter[tuple[str, str, bool | None]] = field(default_factory=Counter)
    """`take` empties `drafts` and `unlisted`."""
    listed: Counter[Group | None] = field(default_factory=Counter)
    count: int = 0


class Listing:
    def __init__(self) -> None:
        self._steps: dict[Origin, _Step] = {}
        self._bytes = {True: 0, False: 0}
        """By whether the processes are the agent's."""
        self._followed: list[tuple[Origin, _Draft]] = []
        """Writes and connections that have been taken, and may still be open."""
        self._revised: list[tuple[Origin, BaseEffect]] = []
        self.is_full = False
        self.has_model_spoken = False

    def _has_room(self, is_agents: bool) -> bool:
        has_room = self._bytes[is_agents] <= (MAX_BYTES if is_agents else _MAX_BYTES_OF_CASE)
        self.is_full |= is_agents and not has_room
        return has_room

    def add(
        self,
        process: Process,
        kind: type[BaseEffect],
        fields: dict[str, Any],
        group: Group | None = None,
        content: Carrier | None = None,
    ) -> dict[str, Any] | None:
        """Returns the fields as listed, which may be added to until taken. With no group it is never only counted."""
        step, is_agents = self._steps.setdefault(process.origin, _Step()), process.origin.is_agents
        is_ample = step.count < FREELY_LISTED and self._bytes[is_agents] < FREELY_LISTED_BYTES
        by_harness = process.is_harness or (process.origin.stage == "harness" and not self.has_model_spoken)
        fields = {"program": process.program, "by_harness": by_harness or None, **fields}
        described = repr(fields)
        # While there is room, each process has its own entries.
        key = (kind, described, process.pid if is_ample else None)
        if twin := step.drafts.get(key):
            twin.fields["count"] = twin.fields.get("count", 1) + 1
            return twin.fields
        quota = _LISTED_OF_PROGRAM if group and group.action == "started" else _LISTED_OF_GROUP
        if not self._has_room(is_agents):
            return None
        if group and not is_ample and step.listed[group] >= quota:
            self._bytes[is_agents] += 0 if group[:3] in step.unlisted else len(group.place) + _FIELD_NAME_BYTES
            step.unlisted[group[:3]] += 1
            return None
        self._bytes[is_agents] += len(described) + _FIELD_NAME_BYTES
        step.listed[group] += 1
        step.count += 1
        step.drafts[key] = _Draft(kind, fields | {"pid": process.pid}, process, content)
        return step.drafts[key].fields

    def revise(self, origin: Origin, kind: type[BaseEffect], listed: dict[str, Any], **more: Any) -> None:
        """Adds to the fields that `add` returned, whether or not they have been taken."""
        listed |= more
        if not any(draft.fields is listed for draft in self._steps.get(origin, _Step()).drafts.values()):
            self._revised.append((origin, kind.model_validate(listed)))

    def _amended(self) -> defaultdict[Origin, list[BaseEffect]]:
        writers = {it.content: origin for origin, it in self._writes_and_connections()}
        amended = defaultdict[Origin, list[BaseEffect]](list)
        for origin, effect in self._revised:
            amended[origin].append(effect)
        self._revised.clear()
        for origin, draft in self._followed:
            # If another step has just written there, that one's effect has the new sources.
            if draft.update() and writers.get(draft.content, origin) == origin and self._has_room(is_agents=True):
                self._bytes[True] += len(repr(draft.fields)) + _FIELD_NAME_BYTES
                amended[origin].append(draft.finished())
        return amended

    def _writes_and_connections(self) -> Iterator[tuple[Origin, _Draft]]:
        """Those of the agent's that have not been taken."""
        for origin, step in self._steps.items():
            drafts = step.drafts.values() if origin.is_agents else ()
            yield from ((origin, each) for each in drafts if each.content and not each.fields.get("is_refused"))

    def _follow(self, running: Collection[Process]) -> None:
        """A file may be open while its opener runs, or is a program's output, or is a new name of such a file."""
        candidates, self._followed = [*self._followed, *self._writes_and_connections()], []
        outputs, renamed = {each.output for each in running}, set[Carrier]()
        for origin, draft in candidates:
            if draft.process in running or draft.fields.get("path") in outputs or draft.content in renamed:
                self._followed.append((origin, draft))
                renamed |= draft.content.feeds if draft.content and draft.kind is not ConnectionEffect else set()

    def take(self, running: Collection[Process]) -> list[Taken]:
        """A file or a connection is often opened before what goes into it is read, so earlier ones are amended."""
        amended, taken = self._amended(), []
        self._follow(running)
        for origin in dict.fromkeys([*self._steps, *amended]):
            step = self._steps.get(origin) or _Step()
            if step.drafts or step.unlisted or origin in amended:
                unlisted = [
                    Unlisted.model_validate({"action": action, "place": place, "existed": existed, "count": count})
                    for (action, place, existed), count in step.unlisted.items()
                ]
                effects = [draft.finished() for draft in step.drafts.values()]
                taken.append(Taken(origin, effects, unlisted, amended.get(origin, [])))
                step.drafts, step.unlisted = {}, Counter()
        return taken

    def begin_step(self, origin: Origin) -> None:
        """For a harness, whose processes have one origin through all its steps. To follow `take`."""
        self._steps.pop(origin, None)
        # The harness and the shell that it keeps open go on to read for other steps.
        self._followed = [
            (own, draft)
            for own, draft in self._followed
            if not (own == origin and draft.process.has_started and draft.process.is_shell_or_harness)
        ]
