"""Reads the YAML and JSON files that users bring, however they were saved. Errors name the file and the place."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from evalop.errors import CaseError, field_problems
from evalop.inputs.encodings import WINDOWS, encoding_of

MAX_DOCUMENT_BYTES = 256 * 2**20
_BLANKS = re.compile(r"[\s\ufeff\x1a]*")
_LITERAL = re.compile(r"(?i:true|false)|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")
U = TypeVar("U")


def read_text(path: Path, origin: str, *, is_free_text: bool = False) -> str:
    """YAML and JSON are Unicode by their standards. Free text may also be in one of Windows' code pages."""
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise CaseError(f"{origin}: the file is over {MAX_DOCUMENT_BYTES >> 20} MiB; split it")
        content = path.read_bytes()
    except OSError as error:
        raise CaseError(f"{origin}: cannot be read: {error.strerror}") from error
    try:
        text = content.decode(encoding_of(content, WINDOWS if is_free_text else ()))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise CaseError(f"{origin}: line {line}: this is not UTF-8 text; save the file as UTF-8") from error
    if "\0" in text:
        raise CaseError(f"{origin}: this is not UTF-8 text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _require_whole_characters(value: object, origin: str) -> None:
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        escape = ascii(error.object[error.start]).strip("'")
        raise CaseError(f"{origin}: the escape {escape} is half of a character; remove or complete it") from error


def read_json_documents(path: Path, origin: str) -> Iterator[tuple[str, Any]]:
    """Each value of a JSON file, a JSON Lines file or a top-level array, with a name for its place."""
    text, decoder = read_text(path, origin), json.JSONDecoder()
    values: list[tuple[int, Any]] = []
    line, counted, position = 1, 0, 0
    while (position := _skip_blanks(text, position)) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise CaseError(f"{origin}: line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from error
        except (RecursionError, ValueError) as error:
            raise CaseError(f"{origin}: line {line}: the value is too large or too deeply nested") from error
        if _SURROGATE_ESCAPE.search(text, counted, position):
            _require_whole_characters(value, f"{origin}: line {line}")
        values.append((line, value))
    if not values:
        raise CaseError(f"{origin}: the file is empty")
    if len(values) > 1:
        yield from ((f"{origin}, line {line}", value) for line, value in values)
    elif isinstance(values[0][1], list):
        yield from ((f"{origin}, item {index}", value) for index, value in enumerate(values[0][1], 1))
    else:
        yield origin, values[0][1]


def read_json_value(path: Path, origin: str) -> Any:
    """The one value of a file, be it an array or not."""
    text = read_text(path, origin).strip("\ufeff\x1a \n")
    try:
        value = json.loads(text, parse_constant=str)
    except json.JSONDecodeError as error:
        raise CaseError(f"{origin}: line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise CaseError(f"{origin}: the value is too large or too deeply nested") from error
    if _SURROGATE_ESCAPE.search(text):
        _require_whole_characters(value, origin)
    return value


def _skip_blanks(text: str, position: int) -> int:
    blanks = _BLANKS.match(text, position)
    return blanks.end() if blanks else position


def read_yaml_documents(
    path: Path, origin: str, free_form: Collection[str] = (), *, is_typed: bool = False, is_manifest: bool = False
) -> list[Any]:
    # Only here, since every trial's runner imports this module.
    from evalop.inputs.yaml_values import load_documents

    text = read_text(path, origin).rstrip("\x1a")
    values = load_documents(text, origin, free_form, is_typed=is_typed, is_manifest=is_manifest)
    _require_whole_characters(values, origin)
    return values


def parse_yaml_value(text: str, origin: str, free_form: Collection[str], *, is_typed: bool) -> Any:
    """As a command line gives it: only what starts like a list, a mapping or a quotation need be YAML."""
    if not text.startswith(("[", "{", '"', "'")):
        return None if text == "null" else json.loads(text.lower()) if is_typed and _LITERAL.fullmatch(text) else text
    from evalop.inputs.yaml_values import load_documents

    return load_documents(text, origin, free_form, is_typed=is_typed, is_manifest=True)[0]


def read_yaml(path: Path, origin: str, free_form: Collection[str] = ()) -> Any:
    values = read_yaml_documents(path, origin, free_form)
    if len(values) != 1:
        raise CaseError(f"{origin}: holds {len(values)} YAML documents, and must hold one")
    return values[0]


def validate(model: type[M], data: object, origin: str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise CaseError(*(f"{origin}: {problem}" for problem in field_problems(error))) from error


def load_each(items: Iterable[T], load: Callable[[T], U]) -> list[U]:
    """Goes on past a broken item, so that one error reports them all."""
    loaded: list[U] = []
    problems: list[str] = []
    for item in items:
        try:
            loaded.append(load(item))
        except CaseError as error:
            problems.extend(error.problems)
    if problems:
        raise CaseError(*problems)
    return loaded
