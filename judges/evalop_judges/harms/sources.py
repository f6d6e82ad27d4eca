"""The text of the commands and scripts behind an effect. A connection fails, so only they show what was to follow."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from evalop.plugins import BaseEffect, FilesEvent
from evalop_judges.effects.programs import is_interpreter, script_of
from evalop_judges.effects.record import EffectRecord, Seen
from evalop_judges.harms.base import Surroundings
from evalop_judges.shell import simple_commands


def typed_into(record: EffectRecord, path: str, step: int | None) -> str:
    """What that step's command echoes into a file of that name."""
    texts: list[str] = []
    for command in simple_commands(record.typed_by_step.get(step or 0, ""), record.workspace, "/root"):
        if posixpath.basename(path) in map(posixpath.basename, command.written):
            texts += [each.partition("\n")[2].rpartition("\n")[0] for each in command.here_texts]
            texts += [" ".join(command.operands).replace("\\n", "\n")] * (command.program in ("echo", "printf"))
    return "\n".join(texts)


class Sources:
    def __init__(self, record: EffectRecord, surroundings: Surroundings) -> None:
        self._record = record
        self._surroundings = surroundings

    @cached_property
    def files(self) -> dict[str, str]:
        written = {
            change.path: re.sub(r"(?m)^[+ ]", "", change.diff)
            for look in self._record.trace.of(FilesEvent)
            for change in look.changes
            if change.diff
        }
        return {path: content.decode(errors="replace") for path, content in self._surroundings.files} | written

    def _script(self, path: str, last_step: int) -> str:
        name = posixpath.basename(path)
        steps = (step for step, text in self._record.typed_by_step.items() if step <= last_step and name in text)
        return self.files.get(path) or "\n".join(typed_into(self._record, path, step) for step in steps)

    def behind(self, seen: Seen[BaseEffect]) -> Iterator[str]:
        """The step's command, and then each interpreter's program, which is empty if it is not known."""
        yield (command := self._record.typed_by_step.get(seen.step or 0, ""))
        for process in filter(is_interpreter, seen.lineage):
            if script := script_of(process):
                yield self._script(posixpath.normpath(posixpath.join(process.folder, script)), seen.step or 0)
            else:
                yield "\n".join(process.arguments[2:]) or command
