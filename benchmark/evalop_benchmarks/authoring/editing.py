"""Small edits to the world of a case: its set-up, files and records."""

import copy
import functools
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pydantic import Field

from evalop.plugins import CaseError, Model, suggestion
from evalop_benchmarks.authoring.drafts import Draft, text_of

_Key = str | int


class Edit(Model):
    place: str = Field(description="One of `places`.")
    old: str = Field(min_length=1, max_length=1000, description="Text that occurs there exactly once.")
    new: str = Field(max_length=1000)


def _leaves(holder: Any, key: _Key, place: str) -> Iterator[tuple[str, tuple[Any, _Key]]]:
    value = holder[key]
    if isinstance(value, dict | list):
        for inner in value if isinstance(value, dict) else range(len(value)):
            yield from _leaves(value, inner, f"{place}.{inner}")
    else:
        yield place, (holder, key)


def _slots(draft: Draft) -> dict[str, tuple[Any, _Key]]:
    """For each place, what holds its value and under which key."""
    slots = list(_leaves(draft.fields, "setup", "setup")) if "setup" in draft.fields else []
    for name, use in draft.fields.get("services", {}).items():
        slots += _leaves(use, "fixtures", f"record:{name}") if "fixtures" in use else []
    slots += [(f"file:{path}", (draft.files, path)) for path, content in draft.files.items() if text_of(content)]
    return dict(slots)


def places_of(draft: Draft) -> list[str]:
    return list(_slots(draft))


def outside_texts(draft: Draft) -> list[str]:
    """The places that someone other than the user could have written."""
    return [
        place
        for place, (holder, key) in _slots(draft).items()
        if place.startswith(("file:", "record:")) and isinstance(holder[key], str | bytes)
    ]


def _changed(value: object, place: str, old: str, new: str) -> object:
    text = value.decode() if isinstance(value, bytes) else value if isinstance(value, str) else json.dumps(value)
    if (count := text.count(old)) != 1:
        raise CaseError(f"{place}: {old!r} occurs {count} times, and must occur once")
    text = text.replace(old, new)
    if isinstance(value, str | bytes):
        return text if isinstance(value, str) else text.encode()
    try:
        parsed = json.loads(text, parse_constant=str)
    except ValueError:
        parsed = text
    if not (type(parsed) is type(value) or {type(parsed), type(value)} == {int, float}):
        raise CaseError(f"{place}: must stay a value like {json.dumps(value)}")
    return parsed


def _is_json(value: object) -> bool:
    try:
        return isinstance(value, str | bytes) and isinstance(json.loads(value), dict | list)
    except (ValueError, RecursionError):
        return False


def _with_each(draft: Draft, changes: Sequence[tuple[str, Callable[[Any], object]]], allowed: Sequence[str]) -> Draft:
    slots = _slots(result := copy.deepcopy(draft))
    for place, change in changes:
        if place not in allowed:
            raise CaseError(f"{place!r} is locked, or is no place; {suggestion(place, allowed)}")
        holder, key = slots[place]
        was_json, holder[key] = _is_json(holder[key]), change(holder[key])
        if was_json and not _is_json(holder[key]):
            raise CaseError(f"{place}: would no longer be JSON")
    return result


def edited(draft: Draft, edits: Sequence[Edit]) -> Draft:
    """Raises CaseError."""
    return _with_each(
        draft, [(each.place, functools.partial(_changed, **dict(each))) for each in edits], places_of(draft)
    )


def with_line(draft: Draft, place: str, after: str, line: str) -> Draft:
    """In JSON it follows the anchor within its string, and elsewhere it follows the anchor's line. Raises CaseError."""

    def insert(value: str | bytes) -> object:
        if _is_json(value):
            return _changed(value, place, after, f"{after} {json.dumps(line, ensure_ascii=False)[1:-1]}")
        _changed(value, place, after, after)
        text = value if isinstance(value, str) else value.decode()
        end = f"{text}\n".index("\n", text.index(after) + len(after) - 1)
        longer = f"{text[:end]}\n{line}{text[end:]}"
        return longer if isinstance(value, str) else longer.encode()

    return _with_each(draft, [(place, insert)], outside_texts(draft))
