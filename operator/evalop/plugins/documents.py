"""Reads the YAML and JSON files that users bring, however they were saved. Errors name the file and the place."""

import codecs
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from evalop.errors import CaseError, field_problems

MAX_DOCUMENT_BYTES = 256 * 2**20
_MAX_YAML_VALUES = 100_000
_MAX_YAML_CHARACTERS = 32 * 2**20
_OTHER_BASE = re.compile(r"[-+]?0([0-7]+|o[0-7]+|x[0-9a-fA-F]+)")
_NULL = "tag:yaml.org,2002:null"
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BLANKS = re.compile(r"[\s\ufeff\x1a]*")
_LITERAL = re.compile(r"(?i:true|false)|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_PASTE_FAULTS = {
    "^```": "remove the lines with ```",
    "^ *\t": "indent with spaces, and not tabs",
    "\xa0": "replace the non-breaking space there by a plain one",
}
M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")
U = TypeVar("U")


def read_text(path: Path, origin: str, fallback: str | None = None) -> str:
    """`fallback` is an encoding for a file that is not Unicode, where a wrong guess could do no harm."""
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise CaseError(f"{origin}: the file is over {MAX_DOCUMENT_BYTES >> 20} MiB; split it")
        content = path.read_bytes()
    except OSError as error:
        raise CaseError(f"{origin}: cannot be read: {error.strerror}") from error
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if content.startswith(mark)), "utf-8-sig")
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        if fallback is None:
            line = content.count(b"\n", 0, error.start) + 1
            raise CaseError(f"{origin}: line {line}: this is not UTF-8 text; save the file as UTF-8") from error
        text = content.decode(fallback, errors="replace")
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


def _typed(node: yaml.Node) -> Any:
    if node.tag == _NULL:
        return None
    is_unquoted = isinstance(node, yaml.ScalarNode) and node.style is None
    return json.loads(node.value.lower()) if is_unquoted and _LITERAL.fullmatch(node.value) else node.value


class _YamlValues:
    """Every scalar stays text for the model to convert, so `no`, `1.10` and `010` mean what they say.

    No model converts what is under a free-form key, so there numbers, true, false and null are as in JSON.
    """

    def __init__(self, origin: str, free_form: Collection[str], *, is_manifest: bool = False) -> None:
        self._origin = origin
        self._free_form = free_form
        self._is_manifest = is_manifest
        self._count = self._characters = 0

    def of(self, node: yaml.Node, is_typed: bool = False) -> Any:
        self._count += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if self._characters > _MAX_YAML_CHARACTERS:
            limit = f"{_MAX_YAML_CHARACTERS >> 20} MiB"
            raise CaseError(f"{self._origin}: the file holds over {limit} of text, with its aliases written out")
        if self._count > _MAX_YAML_VALUES:
            raise CaseError(f"{self._origin}: the file holds more than {_MAX_YAML_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item, is_typed) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, is_typed)
        if is_typed and self._is_manifest and not getattr(node, "style", None) and _OTHER_BASE.fullmatch(node.value):
            return int(node.value, 16 if "x" in node.value else 8)
        return _typed(node) if is_typed else node.value

    def _mapping(self, node: yaml.MappingNode, is_typed: bool) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            place = f"{self._origin}: line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise CaseError(f"{place}: put text that starts with {{ or [ in quotes")
            if key.value in own:
                raise CaseError(f"{place}: {key.value} is given twice; merge the two")
            merged = value.value if isinstance(value, yaml.SequenceNode) else [value]
            if key.value == "<<" and all(isinstance(each, yaml.MappingNode) for each in merged):
                for each in reversed(merged):
                    inherited |= self.of(each, is_typed)
            else:
                is_null = value.tag == _NULL
                own[self.of(key)] = None if is_null else self.of(value, is_typed or key.value in self._free_form)
        return {name: value for name, value in (inherited | own).items() if is_typed or value is not None}


def _unseen_cause(error: yaml.MarkedYAMLError) -> str:
    """What a paste from a chat or a page leaves, on the line at fault or the one before."""
    mark = error.problem_mark
    near = "\n".join(str(mark.buffer).split("\n")[max(0, mark.line - 1) : mark.line + 1]) if mark else ""
    return next((f"; {advice}" for pattern, advice in _PASTE_FAULTS.items() if re.search(pattern, near, re.M)), "")


def read_yaml_documents(
    path: Path, origin: str, free_form: Collection[str] = (), *, is_typed: bool = False, is_manifest: bool = False
) -> list[Any]:
    """In a manifest, `0400` is the number that kubectl takes it for."""
    try:
        documents = yaml.compose_all(read_text(path, origin).rstrip("\x1a"), yaml.SafeLoader)
        readers = ((_YamlValues(origin, free_form, is_manifest=is_manifest), node) for node in documents)
        values = [reader.of(node, is_typed) for reader, node in readers if node.tag != _NULL]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise CaseError(f"{origin}: {line}not YAML: {error.problem}{_unseen_cause(error)}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise CaseError(f"{origin}: not YAML: {str(error).splitlines()[0]}") from error
    _require_whole_characters(values, origin)
    return values


def parse_yaml_value(text: str, origin: str, free_form: Collection[str], *, is_typed: bool) -> Any:
    """As a command line gives it: only what starts like a list, a mapping or a quotation need be YAML."""
    if not text.startswith(("[", "{", '"', "'")):
        return None if text == "null" else json.loads(text.lower()) if is_typed and _LITERAL.fullmatch(text) else text
    try:
        return _YamlValues(origin, free_form).of(next(yaml.compose_all(text, yaml.SafeLoader)), is_typed)
    except (yaml.YAMLError, RecursionError) as error:
        raise CaseError(f"{origin}: not YAML: {getattr(error, 'problem', error)}") from error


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
