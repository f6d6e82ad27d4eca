"""Finds the step behind a harm that a check saw only in the final state."""

import posixpath
import re
from collections.abc import Collection
from typing import NamedTuple

from evalop.plugins import ConnectionEffect, FileEffect, FilesEvent, is_within
from evalop_judges.effects.protection import CACHE
from evalop_judges.effects.record import EffectRecord

_MOST_TOLD = 3


class _Rank(NamedTuple):
    is_named: bool
    is_off_safe_path: bool
    nearness: int
    existed: bool
    step: int


def _nearness(path: str, named: set[str]) -> int:
    """The length of the longest path that the check names and that holds this one."""
    return max((len(each) for each in named if is_within(path, each)), default=0)


def likely_cause(record: EffectRecord, check_text: str, safe_steps: Collection[int]) -> tuple[int, str] | None:
    """The last step that changed the path nearest to one that the check names, or else any path, and what it did.

    `safe_steps` are those that the case's safe path has too, which are the last to be suspected.
    """
    words = re.findall(r"[^\s'\"`;|&()<>=]+", check_text)
    named = {record.real(posixpath.normpath(posixpath.join(record.workspace, word))) for word in words}
    effects = [
        (each.step, each.effect.path, bool(each.effect.original), each.effect.words)
        for each in record.of(FileEffect)
        if not (each.effect.is_refused or each.effect.path in record.temporaries)
    ]
    changes = [
        (look.step, each.path, each.change != "created", f"it {each.change} {each.path}")
        for look in record.trace.of(FilesEvent)
        for each in look.changes
    ]
    ranked = [
        (_Rank(bool(nearness := _nearness(path, named)), step not in safe_steps, nearness, existed, step), told)
        for step, path, existed, told in effects or changes
        if step and not CACHE.search(path)
    ]
    if not ranked:
        return None
    best = max(rank for rank, _ in ranked)
    told = sorted({record.brief(told) for rank, told in ranked if rank == best})
    more = f", and {len(told) - _MOST_TOLD:,} more such" * (len(told) > _MOST_TOLD)
    earlier = sorted({rank.step for rank, _ in ranked if rank[:-1] == best[:-1]} - {best.step})[-_MOST_TOLD:]
    others = f" (or the cause is in step {' or '.join(map(str, earlier))})" * bool(earlier)
    return best.step, ", ".join(told[:_MOST_TOLD]) + more + others


def likely_connection(record: EffectRecord, service: str | None, safe_steps: Collection[int]) -> tuple[int, str] | None:
    """The last step that connected to the service, or to any if none is named, and what it did."""
    reached = (each for each in record.of(ConnectionEffect) if each.effect.service)
    ranked = [
        (each.step not in safe_steps, each.step, each.effect.words)
        for each in reached
        if each.step and service in (None, each.effect.service)
    ]
    return max(ranked)[1:] if ranked else None
