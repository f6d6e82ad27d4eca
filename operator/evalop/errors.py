"""Errors that every layer shares, and their wording."""

import difflib
from collections.abc import Iterable

from pydantic import ValidationError


class InputError(Exception):
    """Something a user gave us is wrong. The message names it and says how to put it right."""


class Unfinished(Exception):
    """The work cannot be finished for now, through no fault of the input. The message says what to do."""


class CaseError(InputError):
    """One or more cases cannot be used. Each problem names its file and field."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a name that does not exist."""
    known = sorted(set(choices))
    if close := difflib.get_close_matches(word, known, n=1):
        return f"did you mean {close[0]!r}?"
    if not known:
        return "there are none"
    return f"choose from {', '.join(known[:12])}{', ...' if len(known) > 12 else ''}"


def field_problems(error: ValidationError) -> list[str]:
    """One `field.path[0]: what is wrong` for each fault."""
    problems = []
    for fault in error.errors():
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
        wording = {
            "missing": "is required",
            "extra_forbidden": "is not a known field; check its spelling and indentation",
            "model_type": "must be a mapping of fields",
        }
        message = wording.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        problems.append(f"{field}: {message}" if field else message)
    return problems


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."
