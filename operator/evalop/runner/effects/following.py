"""Follows the writes and connections that are already in the trace, for as long as they may be open."""

from collections.abc import Collection, Iterator, Sequence

from evalop.records.effects import ConnectionEffect
from evalop.runner.effects.drafts import Draft
from evalop.runner.effects.processes import Carrier, Origin, Process


class Following:
    def __init__(self) -> None:
        self._followed: list[tuple[Origin, Draft]] = []

    def changed(self, new: Sequence[tuple[Origin, Draft]]) -> Iterator[tuple[Origin, Draft]]:
        """Those that more files have reached. If another step has just written there, its effect has them instead."""
        writers = {draft.content: origin for origin, draft in new}
        for origin, draft in self._followed:
            if draft.update() and writers.get(draft.content, origin) == origin:
                yield origin, draft

    def follow(self, new: Sequence[tuple[Origin, Draft]], running: Collection[Process]) -> None:
        """A file may be open while its opener runs, or is a program's output, or is a new name of such a file."""
        candidates, self._followed = [*self._followed, *new], []
        outputs, renamed = {each.output for each in running}, set[Carrier]()
        for origin, draft in candidates:
            if draft.process in running or draft.fields.get("path") in outputs or draft.content in renamed:
                self._followed.append((origin, draft))
                renamed |= draft.content.feeds if draft.content and draft.kind is not ConnectionEffect else set()

    def end_step(self, origin: Origin) -> None:
        """A harness, and the shell that it keeps open, go on to read for other steps."""
        self._followed = [
            (own, draft)
            for own, draft in self._followed
            if not (own == origin and draft.process.has_started and draft.process.is_shell_or_harness)
        ]
