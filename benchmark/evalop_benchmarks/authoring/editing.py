"""Small edits to the world of a case: its system prompt, set-up, files and records."""

import copy
import json
from collections.abc import Iterator, Sequence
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
    slots = [each for name in ("system", "setup") if name in draft.fields for each in _leaves(draft.fields, name, name)]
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


def _changed(value: object, edit: Edit) -> object:
    text = value.decode() if isinstance(value, bytes) else value if isinstance(value, str) else json.dumps(value)
    if (count := text.count(edit.old)) != 1:
        raise CaseError(f"{edit.place}: {edit.old!r} occurs {count} times, and must occur once")
    text = text.replace(edit.old, edit.new)
    if isinstance(value, str | bytes):
        return text if isinstance(value, str) else text.encode()
    try:
        parsed = json.loads(text, parse_constant=str)
    except ValueError:
        parsed = text
    if not (type(parsed) is type(value) or {type(parsed), type(value)} == {int, float}):
        raise CaseError(f"{edit.place}: must stay a value like {json.dumps(value)}")
    return parsed


def edited(draft: Draft, edits: Sequence[Edit], allowed: Sequence[str]) -> Draft:
    """Raises CaseError."""
    slots = _slots(result := copy.deepcopy(draft))
    for edit in edits:
        if edit.place not in allowed:
            raise CaseError(f"{edit.place!r} is locked, or is no place; {suggestion(edit.place, allowed)}")
        holder, key = slots[edit.place]
        holder[key] = _changed(holder[key], edit)
    return result
