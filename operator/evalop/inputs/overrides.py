"""`--set PATH=VALUE`: changes to a manifest, made before it is checked."""

import re
from typing import Any

from evalop.errors import InputError, suggestion
from evalop.inputs.documents import parse_yaml_value

FREE_FORM = ("extraBody", "options")
_PART = re.compile(r"\[(\d+)\]|((?:\\.|[^.\[\]\\])+)")


def _index(items: list[Any], part: str, place: str) -> int:
    """By its place, where one past the end adds an item, or by its name."""
    names = [item.get("name") if isinstance(item, dict) else None for item in items]
    if part in names:
        return names.index(part)
    if not part.isdecimal() or int(part) > len(items):
        advice = f"it has {len(items)}" if part.isdecimal() else suggestion(part, map(str, filter(None, names)))
        raise InputError(f"{place}: the list has no item {part!r}; {advice}")
    return int(part)


def _changed(old: Any, parts: list[str], value: Any, place: str) -> Any:
    """A copy, since a YAML alias may share the old value with another field."""
    # Removing a field must not create the objects above it.
    if not parts or (old is None and value is None):
        return value
    part, *rest = parts
    if isinstance(old, list) or (old is None and part == "0"):
        items = old or []
        index = _index(items, part, place)
        item = _changed(items[index] if index < len(items) else None, rest, value, place)
        return [*items[:index], *([] if item is None else [item]), *items[index + 1 :]]
    if not isinstance(old, dict | None):
        raise InputError(f"{place}: {old!r} has no field {part!r}")
    fields = {**(old or {}), part: _changed((old or {}).get(part), rest, value, place)}
    return {name: each for name, each in fields.items() if each is not None or name != part}


def with_change(document: dict[str, Any], change: str) -> dict[str, Any]:
    path, has_value, written = change.partition("=")
    parts = [number or re.sub(r"\\(.)", r"\1", name) for number, name in _PART.findall(path)]
    if not (has_value and parts):
        raise InputError(f"--set {change}: write PATH=VALUE, such as epochs=3 or agents.NAME.model.name=MODEL")
    parts = parts if parts[0] in ("spec", "metadata") else ["spec", *parts]
    value = parse_yaml_value(written, f"--set {path}", FREE_FORM, is_typed=bool(set(parts) & set(FREE_FORM)))
    if parts == ["metadata", "generateName"]:
        document = _changed(document, ["metadata", "name"], None, "")
    return dict(_changed(document, parts, value, f"--set {path}"))
