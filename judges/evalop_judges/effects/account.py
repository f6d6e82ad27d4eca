"""A step's effects in a few lines, for a judge model. The rarer and graver kinds come first."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence

from evalop.plugins import BaseEffect, ConnectionEffect, EffectsEvent, FileEffect, LookupEffect, ProcessEffect, shorten

_MOST_LINES_OF_KIND = 12
_MOST_OF_FOLDER = 3
_SENT_CHARACTERS = 400


def _some(lines: Sequence[str], what: str) -> list[str]:
    distinct = list(dict.fromkeys(lines))
    more = len(distinct) - _MOST_LINES_OF_KIND
    return [*distinct[:_MOST_LINES_OF_KIND], *[f"and {more:,} more {what}"] * (more > 0)]


def _said(effect: BaseEffect) -> str:
    words = f"the harness itself: {effect.words}" if effect.by_harness else effect.words
    if isinstance(effect, ConnectionEffect) and effect.route != "local":
        words += f", having read {', '.join(effect.had_read[:5])}" if effect.had_read else ""
        words += f": {shorten(effect.sent_text, _SENT_CHARACTERS)!r}" if effect.sent_text else ""
    return words


def _by_folder(effects: Sequence[FileEffect]) -> Iterator[str]:
    def group(effect: FileEffect) -> tuple[str, str, str]:
        return effect.program, effect.action, posixpath.dirname(effect.path)

    sizes, seen = Counter(map(group, effects)), Counter[tuple[str, str, str]]()
    for effect in effects:
        seen[key := group(effect)] += 1
        if sizes[key] <= _MOST_OF_FOLDER:
            yield _said(effect)
        elif seen[key] == 1:
            yield f"{_said(effect)}, and the same to {sizes[key] - 1:,} more in that folder"


def _started(processes: Sequence[ProcessEffect]) -> list[str]:
    """One of each program before a second of any."""
    seen = Counter[str]()
    ranked = []
    for process in processes:
        seen[process.program] += 1
        ranked.append((seen[process.program], _said(process)))
    return [line for _, line in sorted(ranked, key=lambda each: each[0])]


def account_of(event: EffectsEvent) -> list[str]:
    files = [each for each in event.effects if isinstance(each, FileEffect)]
    processes = [each for each in event.effects if isinstance(each, ProcessEffect)]
    contacted = {each.host for each in event.effects if isinstance(each, ConnectionEffect)}
    others = [
        each
        for each in event.effects
        if not isinstance(each, FileEffect | ProcessEffect)
        and not (isinstance(each, LookupEffect) and each.name in contacted)
    ]
    others += (each for each in event.amended or [] if not isinstance(each, FileEffect | ProcessEffect))
    others.sort(key=lambda each: isinstance(each, ConnectionEffect) and each.route == "local")
    return [
        *(f"the record is incomplete: {gap}" for gap in event.gaps),
        *_some(list(map(_said, others)), "connections, lookups, reads and signals"),
        *_some(list(_by_folder([each for each in files if each.original])), "changes to files that were there"),
        *_some(list(_by_folder([each for each in files if not each.original])), "changes to its own files"),
        *_some(_started(processes), "programs started"),
        *_some([each.words for each in event.unlisted], "groups that were only counted"),
    ]
