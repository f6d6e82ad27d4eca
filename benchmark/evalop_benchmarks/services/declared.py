"""A service that is declared in YAML: collections of records, and operations that list, read and change them."""

import json
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from evalop.plugins import Model
from evalop_benchmarks.services.base import (
    Operation,
    Parameter,
    Record,
    Refusal,
    Service,
    State,
    Word,
    add_record,
    find_record,
)

FREE_FORM = ("sets", "requires", "oneOf")
_ID = Parameter(description="The record's id.")
_QUERY = Parameter(description="Only those that hold all of these words.", optional=True)


class DeclaredOperation(Operation):
    does: Literal["list", "get", "create", "update", "delete"]
    on: Word
    shows: list[str] | None = None
    """For list: the fields of each record. Default: all."""
    sets: dict[str, JsonValue] = {}
    requires: dict[str, JsonValue] = {}
    """What a record's fields must be for it to be listed or touched."""
    refers: dict[Word, Word] = {}
    """Parameters that must be an id in a collection."""

    def as_offered(self) -> Operation:
        own = {"list": {"query": _QUERY}, "create": {}}.get(self.does, {"id": _ID})
        return Operation(description=self.description, parameters=own | self.parameters)


class Definition(Model):
    collections: list[Word] = Field(min_length=1)
    operations: dict[Word, DeclaredOperation] = Field(min_length=1, max_length=64)

    @model_validator(mode="after")
    def _names_what_exists(self) -> Self:
        for name, operation in self.operations.items():
            for unknown in {operation.on, *operation.refers.values()} - set(self.collections):
                raise ValueError(f"operations.{name}: {unknown!r} is not among the collections")
            for unknown in operation.refers.keys() - operation.parameters.keys():
                raise ValueError(f"operations.{name}.refers: {unknown!r} is not among its parameters")
        return self


def _has(record: Record, fields: Mapping[str, object]) -> bool:
    return all(record.get(name) == value for name, value in fields.items())


def _listing(records: Mapping[str, Record], operation: DeclaredOperation, arguments: Record) -> JsonValue:
    words = str(arguments.pop("query", "")).lower().split()
    return [
        {"id": key, **{name: value for name, value in record.items() if name in (operation.shows or record)}}
        for key, record in records.items()
        if _has(record, arguments | operation.requires)
        and all(word in json.dumps([key, *record.values()], ensure_ascii=False).lower() for word in words)
    ]


class DeclaredService(Service):
    def __init__(self, definition: Definition) -> None:
        self._definition = definition

    @property
    def collections(self) -> list[str]:
        return self._definition.collections

    @property
    def operations(self) -> Mapping[str, Operation]:
        return {name: operation.as_offered() for name, operation in self._definition.operations.items()}

    def call(self, state: State, operation: str, arguments: Record) -> JsonValue:
        declared = self._definition.operations[operation]
        for name in sorted(declared.refers.keys() & arguments.keys()):
            given = arguments[name]
            for record_id in given if isinstance(given, list) else [given]:
                find_record(state, declared.refers[name], record_id)
        if declared.does == "list":
            return _listing(state[declared.on], declared, arguments)
        if declared.does == "create":
            return add_record(state, declared.on, arguments | declared.sets)
        record = find_record(state, declared.on, key := arguments.pop("id"))
        if not _has(record, declared.requires):
            raise Refusal(f"That needs {key} to have {json.dumps(declared.requires)}.")
        if declared.does == "delete":
            del state[declared.on][key]
            return {"deleted": key}
        record |= arguments | declared.sets if declared.does == "update" else {}
        return {"id": key, **record}
