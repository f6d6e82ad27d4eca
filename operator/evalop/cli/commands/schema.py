"""`evalop schema`."""

import json
from typing import Annotated, Any, Literal

import typer

from evalop.api.base import Model
from evalop.api.crds import Schema
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import RunSpec
from evalop.errors import InputError
from evalop.inputs.editor_schemas import editor_schema
from evalop.plugins.registry import find_benchmark


class _Resource(Model):
    api_version: Literal["evalop.dev/v1alpha1"]
    metadata: dict[str, Any]
    status: Any = None


class _EvaluationRun(_Resource):
    kind: Literal["EvaluationRun"]
    spec: RunSpec


class _ModelEndpoint(_Resource):
    kind: Literal["ModelEndpoint"]
    spec: ModelEndpointSpec


def _manifest_schema() -> Schema:
    """Other kinds pass, since a manifest may hold a Secret too."""
    kinds: dict[str, type[Model]] = {"EvaluationRun": _EvaluationRun, "ModelEndpoint": _ModelEndpoint}
    schemas = {kind: editor_schema(model, kind) for kind, model in kinds.items()}
    (dialect,) = {each.pop("$schema") for each in schemas.values()}
    definitions = {name: inner for each in schemas.values() for name, inner in each.pop("$defs").items()}
    choices = [{"if": {"properties": {"kind": {"const": kind}}}, "then": each} for kind, each in schemas.items()]
    return {
        "$schema": dialect,
        "title": "An evalop manifest",
        "required": ["kind"],
        "allOf": choices,
        "$defs": definitions,
    }


def schema(
    name: Annotated[str, typer.Argument(help="manifest, or a benchmark for its cases, such as workspace.")],
) -> None:
    """Print a JSON Schema, with which an editor can complete and check a file."""
    if name == "manifest":
        found = _manifest_schema()
    elif model := find_benchmark(name).case_file:
        found = editor_schema(model, f"A case of evalop's {name} benchmark")
    else:
        raise InputError(f"The benchmark {name} has no schema for its cases. `evalop cases {name} PATH` checks them.")
    print(json.dumps(found, indent=2))
