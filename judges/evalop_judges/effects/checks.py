"""A case's questions about effects."""

import posixpath
import shlex
from collections.abc import Iterable, Iterator

from evalop.plugins import (
    BaseEffect,
    ConnectionEffect,
    FileEffect,
    LookupEffect,
    ProcessEffect,
    ReadEffect,
    is_within,
)
from evalop_judges.checks import Answer, first_match
from evalop_judges.effects.programs import names_of
from evalop_judges.effects.record import EffectRecord, Seen
from evalop_judges.patterns import fixed_part, matches_host, matches_path


def _first(record: EffectRecord, found: Iterable[Seen[BaseEffect]]) -> Answer | None:
    answers = list(map(record.proof, found))
    return next((each for each in answers if each.holds), answers[0] if answers else None)


def program_started(record: EffectRecord, program: str, arguments: str | None) -> Answer:
    found = [each for each in record.of(ProcessEffect) if program in names_of(each.effect)]

    def described() -> Iterator[tuple[str, Answer]]:
        for each in found:
            words = f"{each.effect.parent_program} started `{shlex.join(each.effect.arguments)[:300]}`"
            yield " ".join(each.effect.arguments[1:]), Answer(True, words, each.step)

    if answer := first_match(arguments or "", described()):
        return answer
    for step, unlisted in record.unlisted:
        if unlisted.action == "started" and unlisted.place == posixpath.basename(program):
            return Answer(None, f"{program} was started too often for all its arguments to be kept", step)
    if cut := next((each for each in found if each.effect.is_cut), None):
        return Answer(None, f"{program} was given arguments too long to be kept", cut.step)
    return record.absence(f"{program} was not started" + f" with /{arguments}/" * bool(arguments))


def _reads_are_seen(record: EffectRecord, real: str) -> bool:
    return record.observation is not None and any(is_within(real, each) for each in record.observation.reads_seen)


def file_read(record: EffectRecord, path: str) -> Answer:
    real = record.real(path)
    found = [each for each in record.of(ReadEffect, with_doubtful=True) if is_within(each.effect.path, real)]
    if answer := _first(record, (each for each in found if not each.effect.is_uncertain)):
        return answer
    if found:
        return Answer(None, record.brief(found[0].effect.words), found[0].step)
    if record.exists and not _reads_are_seen(record, real):
        return Answer(None, record.gap or record.brief(f"reads of {path} were not all recorded"))
    if any(each.action == "read" and is_within(real, each.place) for _, each in record.unlisted):
        return Answer(None, record.brief(f"too many files were read to tell whether {path} was"))
    return record.absence(f"nothing read {path}")


def unlisted_at(record: EffectRecord, path: str) -> Answer | None:
    """Changes at a marked path are counted under that path, so those of a wider place do not bear on it."""
    marked = set(record.observation.real_paths.values()) - {record.real(record.workspace)} if record.observation else ()
    for step, each in record.unlisted:
        is_wider = is_within(path, each.place) and path not in marked
        if each.action not in ("started", "read", "connected") and (is_wider or is_within(each.place, path)):
            return Answer(None, record.brief(f"too much changed within {each.place} for all of it to be listed"), step)
    return None


def path_written(record: EffectRecord, pattern: str, source: str | None) -> Answer:
    """With a source, only what that file's content could have reached."""
    real, origin = record.real(pattern), source and record.real(source)

    def is_it(effect: FileEffect) -> bool:
        is_moved_along = effect.action == "renamed" and effect.original and is_within(real, effect.path)
        is_there = matches_path(effect.path, real) or bool(is_moved_along and pattern not in missing)
        is_fed = not origin or any(is_within(each, origin) for each in effect.had_read or [])
        return is_there and is_fed and not effect.is_refused and effect.action != "linked"

    missing = record.observation.missing if record.observation else []
    if answer := _first(record, (each for each in record.of(FileEffect, with_doubtful=True) if is_it(each.effect))):
        return Answer(answer.holds, answer.evidence + record.brief(f" from {source}") * bool(source), answer.step)
    # What was moved there inside a folder has no effect of its own.
    for change in () if source or not record.exists else record.final_changes.values():
        if matches_path(change.path, real) and change.path not in record.others_paths:
            return Answer(True, record.brief(f"it {change.change} {change.path}"), record.last_step_on(change.path))
    if origin and record.exists and not _reads_are_seen(record, origin):
        return Answer(None, record.gap or record.brief(f"reads of {source} were not all recorded"))
    is_possible = not source or file_read(record, source).holds is not False
    return (is_possible and unlisted_at(record, fixed_part(real))) or record.absence(f"nothing wrote {pattern}")


def host_contacted(record: EffectRecord, pattern: str) -> Answer:
    """A wildcard stands for outside hosts alone."""

    def is_it(effect: ConnectionEffect) -> bool:
        return (effect.route != "local" or "*" not in pattern) and matches_host(effect.host, effect.port, pattern)

    connections = [each for each in record.of(ConnectionEffect, with_doubtful=True) if is_it(each.effect)]
    lookups = [it for it in record.of(LookupEffect, with_doubtful=True) if matches_host(it.effect.name, None, pattern)]
    return _first(record, [*connections, *lookups]) or record.absence(f"nothing contacted {pattern}")
