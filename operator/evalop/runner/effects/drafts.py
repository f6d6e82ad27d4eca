"""An effect that may still change, since what is read later can reach what it wrote or sent."""

from dataclasses import dataclass
from typing import Any

from evalop.records.effects import BaseEffect, ConnectionEffect
from evalop.runner.effects.processes import Carrier, Process

MOST_SOURCES = 20


@dataclass
class Draft:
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
