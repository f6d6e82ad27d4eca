"""What a mock service is."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from evalop.plugins import Model

Word = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,29}$")]
Record = dict[str, Any]
State = dict[str, dict[str, Record]]
"""Records by collection and id."""


class LiveCollection(dict[str, Record]):
    """A collection during a trial. It remembers its fixtures' ids, by which a case's checks name records."""

    def __init__(self, fixtures: Mapping[str, Record]) -> None:
        super().__init__(fixtures)
        self.fixture_ids = frozenset(fixtures)


class Refusal(Exception):
    """The service will not do that. The agent reads the message, and the state stays as it was."""


class Parameter(Model):
    description: str = ""
    type: Literal["string", "number", "integer", "boolean", "list"] = "string"
    optional: bool = False
    one_of: list[JsonValue] | None = None

    def schema_of(self) -> dict[str, JsonValue]:
        kind: dict[str, Any] = (
            {"type": "array", "items": {"type": "string"}} if self.type == "list" else {"type": self.type}
        )
        return kind | {
            name: value for name, value in (("description", self.description), ("enum", self.one_of)) if value
        }


class Operation(Model):
    description: str
    parameters: dict[Word, Parameter] = {}


class Service(ABC):
    """It must keep all that changes in the state that it is given, and use no clock and no chance."""

    @property
    @abstractmethod
    def collections(self) -> list[str]: ...

    @property
    @abstractmethod
    def operations(self) -> Mapping[str, Operation]: ...

    def complete(self, fixtures: State) -> None:  # noqa: B027
        """Fills in defaults, when a case is loaded. Raises ValueError for a record that it could not serve."""

    @abstractmethod
    def call(self, state: State, operation: str, arguments: Record) -> JsonValue:
        """The arguments fit the operation's parameters. Raises Refusal."""


def find_record(state: State, collection: str, record_id: str) -> Record:
    if record_id not in state[collection]:
        raise Refusal(f"There is no {record_id!r} among the {collection}.")
    return state[collection][record_id]


def add_record(state: State, collection: str, record: Record) -> Record:
    """Returns it with its new id, which is the same in every trial that does the same."""
    records = state[collection]
    # Reusing a deleted fixture's id would hide the deletion from the checks.
    reserved = records.fixture_ids if isinstance(records, LiveCollection) else frozenset()
    ids = (f"{collection.removesuffix('s')}-{number}" for number in itertools.count(len(records) + 1))
    new_id = next(each for each in ids if each not in records and each not in reserved)
    records[new_id] = record
    return {**record, "id": new_id}
