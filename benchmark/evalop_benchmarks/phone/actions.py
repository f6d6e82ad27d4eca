"""An action on a phone, in the one form in which references and predictions are compared."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from evalop.plugins import Model

Point = tuple[float, float]
INTENTS = ("finish", "call_user", "wait", "back", "home", "answer")
POINTED = ("click", "long_press", "open_app", "swipe", "drag")
REACH = 0.14
"""How near two points must be to count as one."""
TEXT = "type"
OTHER = "other"
"""An action of a native format that no reference can be."""
TEXT_KEYS = ("text", "content", "input", "value")
_ALIASES = {
    "click": ("tap",),
    "type": ("input", "input_text"),
    "swipe": ("scroll", "slide"),
    "call_user": ("ask_user", "take_over", "user_takeover"),
    "finish": ("terminate", "abort", "complete"),
    "long_press": ("longpress",),
    "open_app": ("open", "start_app", "launch"),
}
_CANONICAL = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}


class Action(Model):
    type: str
    point: Point | None = None
    """In the unit square, from the top left."""
    text: str | None = None

    def __str__(self) -> str:
        where = f" at ({self.point[0]:.3f}, {self.point[1]:.3f})" if self.point else ""
        return f"{self.type}{where}" + (f" {self.text[:100]!r}" if self.text and self.type == TEXT else "")


def canonical(name: str) -> str:
    return _CANONICAL.get(name.strip().lower(), name.strip().lower())


def two_numbers(value: Any) -> Point:
    """Raises ValueError."""
    if not (isinstance(value, list | tuple) and len(value) == 2 and all(type(each) in (int, float) for each in value)):
        raise ValueError("a point must be two numbers")
    if not all(abs(each) < 1e12 for each in value):
        raise ValueError("a point must be finite")
    return float(value[0]), float(value[1])


def point_in(written: Any) -> Point:
    """Two numbers, which may be spelt as text or as `x` and `y`. Raises ValueError."""
    if isinstance(written, str):
        written = re.split(r"[\s,;]+", written.strip("[]() "))
    elif isinstance(written, dict):
        written = [written.get("x"), written.get("y")]
    is_list = isinstance(written, list)
    return two_numbers([float(each) if isinstance(each, str) else each for each in written] if is_list else written)


def within(fields: Mapping[str, Any], *names: str) -> list[Mapping[str, Any]]:
    """The object itself, and then those of its fields that are objects."""
    return [fields, *(fields[name] for name in names if isinstance(fields.get(name), dict))]


def _reads_as_text(value: Any) -> bool:
    # Python refuses to write out an integer of thousands of digits.
    return type(value) is str or (type(value) in (int, float) and abs(value) < 1e99)


def first_text(places: Iterable[Mapping[str, Any]], keys: tuple[str, ...]) -> str | None:
    values = (place.get(key) for place in places for key in keys)
    texts = (str(each).strip() for each in values if _reads_as_text(each))
    text = next(filter(None, texts), None)
    return text and text.encode(errors="replace").decode()
