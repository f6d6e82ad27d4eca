"""evalop's errors, and the helpers that word them.

EvalopError
    InputError          something that was given is wrong
        CaseError
        NotFound
        Forbidden
    Unfinished          the work cannot be finished for now
    Unreachable         the cluster or the gateway does not answer
    Refused             the gateway answers with an error
    StoreError
        Unreadable
"""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import get_args

from pydantic import BaseModel, RootModel, ValidationError


class EvalopError(Exception):
    """The base of every error that evalop raises. Its message names the cause and the fix."""


class InputError(EvalopError):
    """Something a user gave us is wrong. The message names it and says how to put it right."""


class Unfinished(EvalopError):
    """The work cannot be finished for now, through no fault of the input. The message says what to do."""


class CaseError(InputError):
    """One or more cases cannot be used. Each problem names its file and field."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class NotFound(InputError):
    """There is no such run, trial or other resource."""


class Forbidden(InputError):
    """The cluster does not allow this user to do that."""


class Unreachable(EvalopError):
    """The cluster, the gateway or the store behind it does not answer."""


class Refused(EvalopError):
    """The gateway answered with an HTTP error, which is in `status`."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class StoreError(EvalopError):
    """The store could not be reached, or refused a request."""


class Unreadable(StoreError):
    """A stored object is damaged, or was written by a later version."""


@contextlib.contextmanager
def writing(path: object) -> Iterator[None]:
    """For a place that the user has chosen, so that a failure is theirs to put right."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: cannot be written: {error.strerror}") from error


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a name that does not exist."""
    known = sorted(set(choices))
    if close := difflib.get_close_matches(word, known, n=1):
        return f"did you mean {close[0]!r}?"
    if not known:
        return "there are none"
    return f"choose from {', '.join(known[:12])}{', ...' if len(known) > 12 else ''}"


def require_known(kind: str, wanted: Iterable[str], known: Collection[str]) -> None:
    for name in (each for each in wanted if each not in known):
        raise NotFound(f"There is no {kind} {name!r}; {suggestion(name, known)}")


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
    close = difflib.get_close_matches(str(place[-1]).lower(), known, n=1, cutoff=0.75)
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
