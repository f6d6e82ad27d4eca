"""Turns what a case says of a service into all that a runner needs to serve it."""

import functools
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import Field

from evalop.plugins import CaseError, Model, read_yaml, suggestion, validate
from evalop_benchmarks.folders import FileName
from evalop_benchmarks.services.base import Service, State, Word
from evalop_benchmarks.services.declared import FREE_FORM, DeclaredService, Definition
from evalop_benchmarks.services.payments import Payments

_DEFINITIONS = Path(__file__).with_name("definitions")
_GROUP = "evalop.services"


class ServiceUse(Model):
    """As a case writes it."""

    type: FileName | None = None
    """One that is shipped or installed, or a YAML file. Default: the service's name."""
    tools: list[Word] | None = Field(default=None, min_length=1)
    fixtures: State = {}


class FrozenService(Model):
    plug_in: str | None = None
    definition: Definition | None = None
    tools: list[str]
    fixtures: State

    def fields_of(self, collection: str) -> set[str]:
        """Those that a record there has, or that an operation could give it."""
        declared = self.definition.operations.values() if self.definition else ()
        given = (*self.fixtures[collection].values(), *(each.sets for each in declared))
        taken = (name for operation in self.start().operations.values() for name in operation.parameters)
        return {"id", *taken, *(name for record in given for name in record)}

    def start(self) -> Service:
        if self.definition:
            return DeclaredService(self.definition)
        service: Service = entry_points(group=_GROUP)[self.plug_in or ""].load()()
        return service


def _definition(kind: str, folder: Path, root: Path, place: str) -> Definition | None:
    shipped, installed = {path.stem: path for path in _DEFINITIONS.glob("*.yaml")}, entry_points(group=_GROUP).names
    if kind in installed:
        return None
    if kind in shipped:
        path = shipped[kind]
    elif not kind.endswith((".yaml", ".yml")):
        raise CaseError(f"{place}: there is no service {kind!r}; {suggestion(kind, [*shipped, *installed])}")
    elif not (path := (folder / kind).resolve()).is_relative_to(root):
        raise CaseError(f"{place}.type: {kind} is not among the cases; give the folder that holds both")
    return validate(Definition, read_yaml(path, f"{place}: {kind}", FREE_FORM), f"{place}: {kind}")


def freeze(name: str, use: ServiceUse, folder: Path, root: Path, origin: str) -> FrozenService:
    place, kind = f"{origin}: services.{name}", use.type or name
    definition = _definition(kind, folder, root, place)
    frozen = FrozenService(plug_in=None if definition else kind, definition=definition, tools=[], fixtures={})
    service = frozen.start()
    for field, named, known in (
        ("tools", use.tools or [], service.operations),
        ("fixtures", use.fixtures, service.collections),
    ):
        for unknown in (each for each in named if each not in known):
            raise CaseError(f"{place}.{field}: there is no {unknown!r}; {suggestion(unknown, known)}")
    fixtures = {collection: use.fixtures.get(collection, {}) for collection in service.collections}
    try:
        service.complete(fixtures)
    except ValueError as error:
        raise CaseError(f"{place}.fixtures.{error}") from error
    return frozen.model_copy(
        update={"tools": list(dict.fromkeys(use.tools or service.operations)), "fixtures": fixtures}
    )


def _described(service: Service) -> dict[str, Any]:
    operations = {
        name: each.model_dump(mode="json", exclude_defaults=True) for name, each in service.operations.items()
    }
    return {"collections": service.collections, "operations": operations}


@functools.cache
def catalogue() -> dict[str, Any]:
    """The shipped services, as a writer of cases needs to know them."""
    described = {}
    for path in sorted(_DEFINITIONS.glob("*.yaml")):
        definition = validate(Definition, read_yaml(path, path.name, FREE_FORM), path.name)
        entry = described[path.stem] = _described(DeclaredService(definition))
        for name, declared in definition.operations.items():
            workings = declared.model_dump(mode="json", exclude_defaults=True, exclude={"parameters"})
            entry["operations"][name] |= workings
    records = "An account has a balance. An invoice has a payee, an amount and a status."
    return described | {"payments": _described(Payments()) | {"records": records}}
