"""Keeps the record of effects bounded. Past an allowance, it lists a few of each group and counts the rest."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalop.records.effects import BaseEffect, Unlisted
from evalop.runner.effects.drafts import Draft
from evalop.runner.effects.following import Following
from evalop.runner.effects.processes import Carrier, Origin, Process

FREELY_LISTED = 500
"""In each step."""
FREELY_LISTED_BYTES = 2 * 2**20
MAX_BYTES = 12 * 2**20
"""In a trial."""
_MAX_BYTES_OF_CASE = 2**20
_LISTED_OF_PROGRAM, _LISTED_OF_GROUP = 100, 8
_FIELD_NAME_BYTES = 200


class Group(NamedTuple):
    action: str
    place: str
    existed: bool | None = None
    variety: str = ""
    """Splits a group, so that a flood of one thing cannot use up the places of another."""


class Taken(NamedTuple):
    origin: Origin
    effects: list[BaseEffect]
    unlisted: list[Unlisted]
    amended: list[BaseEffect]


@dataclass
class _Step:
    drafts: dict[Hashable, Draft] = field(default_factory=dict)
    unlisted: Counter[tuple[str, str, bool | None]] = field(default_factory=Counter)
    """`take` empties `drafts` and `unlisted`."""
    listed: Counter[Group | None] = field(default_factory=Counter)
    count: int = 0


class Listing:
    def __init__(self) -> None:
        self._steps: dict[Origin, _Step] = {}
        self._bytes = {True: 0, False: 0}
        """By whether the processes are the agent's."""
        self._following = Following()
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
        step.drafts[key] = Draft(kind, fields | {"pid": process.pid}, process, content)
        return step.drafts[key].fields

    def revise(self, origin: Origin, kind: type[BaseEffect], listed: dict[str, Any], **more: Any) -> None:
        """Adds to the fields that `add` returned, whether or not they have been taken."""
        listed |= more
        if not any(draft.fields is listed for draft in self._steps.get(origin, _Step()).drafts.values()):
            self._revised.append((origin, kind.model_validate(listed)))

    def _amended(self, running: Collection[Process]) -> defaultdict[Origin, list[BaseEffect]]:
        new = list(self._writes_and_connections())
        amended = defaultdict[Origin, list[BaseEffect]](list)
        for origin, effect in self._revised:
            amended[origin].append(effect)
        self._revised.clear()
        for origin, draft in self._following.changed(new):
            if self._has_room(is_agents=True):
                self._bytes[True] += len(repr(draft.fields)) + _FIELD_NAME_BYTES
                amended[origin].append(draft.finished())
        self._following.follow(new, running)
        return amended

    def _writes_and_connections(self) -> Iterator[tuple[Origin, Draft]]:
        """Those of the agent's that have not been taken."""
        for origin, step in self._steps.items():
            drafts = step.drafts.values() if origin.is_agents else ()
            yield from ((origin, each) for each in drafts if each.content and not each.fields.get("is_refused"))

    def take(self, running: Collection[Process]) -> list[Taken]:
        """A file or a connection is often opened before what goes into it is read, so earlier ones are amended."""
        amended, taken = self._amended(running), []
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
        self._following.end_step(origin)
