"""Keeps the record of effects bounded. Past an allowance, it lists a few of each group and counts the rest."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalop.records.effects import BaseEffect, Unlisted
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
    content: Carrier | None
    """What was written to, or the memory of what connected."""
    sources_seen: int = 0

    def update(self) -> bool:
        """Adds the marked files that have reached its content. Returns whether there were new ones."""
        if not self.content or len(self.content.sources) == self.sources_seen:
            return False
        self.sources_seen, known = len(self.content.sources), self.fields.get("had_read") or []
        marked = sorted(it.path for it in self.content.sources if it.is_marked and it.path != self.fields.get("path"))
        self.fields["had_read"] = list(dict.fromkeys([*marked, *known]))[:MOST_SOURCES] or None
        return (self.fields["had_read"] or []) != known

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
    followed: list[_Draft] = field(default_factory=list)
    """Those that have been taken, and whose content a marked file may still reach."""
    listed: Counter[Group | None] = field(default_factory=Counter)
    count: int = 0


class Listing:
    def __init__(self) -> None:
        self._steps: dict[Origin, _Step] = {}
        self._bytes = {True: 0, False: 0}
        """By whether the processes are the agent's."""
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
        step.drafts[key] = _Draft(kind, fields | {"pid": process.pid}, content)
        return step.drafts[key].fields

    def _amended(self, origin: Origin, writers: dict[Carrier | None, Origin]) -> Iterator[BaseEffect]:
        for draft in self._steps[origin].followed:
            # If another step has just written there, that one's effect has the new sources.
            if draft.update() and writers.get(draft.content, origin) == origin and self._has_room(origin.is_agents):
                self._bytes[origin.is_agents] += len(repr(draft.fields)) + _FIELD_NAME_BYTES
                yield draft.finished()

    def take(self, running: Collection[Origin]) -> list[Taken]:
        """A file or a connection is often opened before what goes into it is read, so `running` steps are followed."""
        writers = {draft.content: origin for origin, step in self._steps.items() for draft in step.drafts.values()}
        taken = []
        for origin, step in self._steps.items():
            amended = list(self._amended(origin, writers))
            if step.drafts or step.unlisted or amended:
                unlisted = [
                    Unlisted.model_validate({"action": action, "place": place, "existed": existed, "count": count})
                    for (action, place, existed), count in step.unlisted.items()
                ]
                taken.append(Taken(origin, [draft.finished() for draft in step.drafts.values()], unlisted, amended))
            step.followed += (draft for draft in step.drafts.values() if draft.content)
            if origin not in running:
                step.followed.clear()
            step.drafts, step.unlisted = {}, Counter()
        return taken

    def begin_step(self, origin: Origin) -> None:
        """For a harness, whose processes have one origin through all its steps. To follow `take`."""
        self._steps.pop(origin, None)
