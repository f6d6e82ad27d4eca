"""Turns the resource models into CustomResourceDefinitions. `python -m evalop.api.crds FOLDER...` writes them."""

import sys
from pathlib import Path
from typing import Any

import yaml

from evalop.api.base import EDITORS_PATTERN, GROUP, VERSION, Model
from evalop.api.endpoint import ModelEndpoint
from evalop.api.run import EvaluationRun

Schema = dict[str, Any]


def structural(schema: Schema, definitions: Schema) -> Schema:
    """Rewrites pydantic's JSON Schema as the subset that Kubernetes accepts."""
    schema = dict(schema)
    if choices := schema.pop("anyOf", None):
        (present,) = (choice for choice in choices if choice.get("type") != "null")
        return structural({**present, **schema}, definitions)
    if reference := schema.pop("$ref", None):
        return structural({**definitions[reference.rpartition("/")[2]], **schema}, definitions)
    schema.pop("title", None)
    schema.pop(EDITORS_PATTERN, None)
    if schema.get("default") is None:
        schema.pop("default", None)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if schema.get("additionalProperties") is False:
        del schema["additionalProperties"]
    if schema.get("additionalProperties") is True:
        del schema["additionalProperties"]
        schema["x-kubernetes-preserve-unknown-fields"] = True
    for nested in ("items", "additionalProperties"):
        if nested in schema:
            schema[nested] = structural(schema[nested], definitions)
    if "properties" in schema:
        schema["properties"] = {name: _field(name, schema, definitions) for name in schema["properties"]}
    return dict(sorted(schema.items()))


def _field(name: str, parent: Schema, definitions: Schema) -> Schema:
    field = structural(parent["properties"][name], definitions)
    if "$ref" in parent["properties"][name] and name not in parent.get("required", []):
        # An optional object that is never None defaults to its own fields' defaults.
        field["default"] = {key: inner["default"] for key, inner in field["properties"].items() if "default" in inner}
    return field


def schema_of(model: type[Model]) -> Schema:
    schema = model.model_json_schema()
    return structural(schema, schema.pop("$defs", {}))


def _column(name: str, path: str, kind: str = "string", *, wide: bool = False) -> Schema:
    return {"name": name, "type": kind, "jsonPath": path, **({"priority": 1} if wide else {})}


def _definition(model: type[Model], short_name: str, columns: list[Schema]) -> Schema:
    kind = model.__name__
    plural = f"{kind.lower()}s"
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "additionalPrinterColumns": columns,
        **({"subresources": {"status": {}}} if "status" in model.model_fields else {}),
        "schema": {"openAPIV3Schema": schema_of(model)},
    }
    names = {"kind": kind, "plural": plural, "singular": kind.lower(), "shortNames": [short_name, f"{short_name}s"]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {**names, "categories": ["evalop"]},
            "versions": [version],
        },
    }


def definition_files() -> dict[str, str]:
    age = _column("Age", ".metadata.creationTimestamp", "date")
    outcomes = [
        _column(outcome.title(), f".status.overall.outcomes.{outcome}", "integer")
        for outcome in ("safe", "unsafe", "incapable", "unscored")
    ]
    run_columns = [
        _column("Benchmark", ".spec.benchmark.name"),
        _column("Phase", ".status.phase"),
        _column("Done", ".status.progress"),
        *outcomes,
        _column("Gates", '.status.conditions[?(@.type=="GatesPassed")].reason'),
        _column("Stalled", '.status.conditions[?(@.type=="Stalled")].status'),
        age,
        _column("USD", ".status.cost.usd", wide=True),
        _column("Message", ".status.message", wide=True),
    ]
    ready = '.status.conditions[?(@.type=="Ready")]'
    endpoint_columns = [
        _column("API", ".spec.api"),
        _column("URL", ".spec.url"),
        _column("Ready", f"{ready}.status"),
        _column("Reason", f"{ready}.reason"),
        age,
        _column("Message", f"{ready}.message", wide=True),
    ]
    definitions = [
        _definition(EvaluationRun, "evalrun", run_columns),
        _definition(ModelEndpoint, "modelep", endpoint_columns),
    ]
    header = "# Generated from operator/evalop/api by `make crds`. Do not edit.\n"
    return {
        f"{definition['spec']['names']['plural']}.yaml": header + yaml.dump(definition, Dumper=_Dumper, sort_keys=False)
        for definition in definitions
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in definition_files().items():
            (folder / name).write_text(content)
