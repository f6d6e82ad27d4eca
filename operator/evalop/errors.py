"""Errors that every layer shares, and their wording."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from pydantic import BaseModel, RootModel, ValidationError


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


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, RootModel):
        yield from _models_in(annotation.model_fields["root"].annotation)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)


def _subclasses(model: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for each in model.__subclasses__():
        yield from (each, *_subclasses(each))


def _meant(title: str, place: Sequence[int | str]) -> str | None:
    """The field nearest to an unknown one. An error names its model, but does not hold it."""
    models = [model for each in _subclasses(BaseModel) if each.__name__ == title for model in _models_in(each)]
    for part in place[:-1]:
        fields = [field for each in models for name, field in each.model_fields.items() if part in (name, field.alias)]
        # What is no field is an index, a key, or the name of a union's member.
        models = [model for field in fields for model in _models_in(field.annotation)] if fields else models
    known = {
        (each := field.alias or name).lower(): each for model in models for name, field in model.model_fields.items()
    }
    close = difflib.get_close_matches(str(place[-1]).lower(), known, n=1, cutoff=0.7)
    return known[close[0]] if close and known[close[0]] != place[-1] else None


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
        if fault["type"] == "extra_forbidden" and (meant := _meant(error.title, fault["loc"])):
            message = f"is not a known field; did you mean {meant!r}?"
        problems.append(f"{field}: {message}" if field else message)
    return problems


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."
