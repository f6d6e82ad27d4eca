"""JSON Schemas for editors, which accept what the readers of users' files accept."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, GetJsonSchemaHandler

from evalop.api.base import EDITORS_PATTERN

Schema = dict[str, Any]
_NESTED = ("items", "additionalProperties")
_NAMED = ("properties", "patternProperties", "$defs")
_SCALARS = ["string", "number", "boolean"]
_ONE_OR_MANY = "x-one-or-many"


class _OneOrMany(BeforeValidator):
    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Schema:
        return {**handler(schema), _ONE_OR_MANY: True}


OneOrMany = _OneOrMany(lambda value: value if isinstance(value, list) else [value])
"""Annotates a list, so that one item may stand for it."""


def _lenient(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    result = {key: value for key, value in schema.items() if not key.startswith("x-") and key != "title"}
    result |= {key: _lenient(schema[key]) for key in _NESTED if key in schema}
    result |= {key: {name: _lenient(each) for name, each in schema[key].items()} for key in _NAMED if key in schema}
    result |= {"anyOf": list(map(_lenient, schema["anyOf"]))} if "anyOf" in schema else {}
    if schema.get("x-kubernetes-int-or-string"):
        result["type"] = ["string", "number"]
        result |= {"pattern": schema[EDITORS_PATTERN]} if EDITORS_PATTERN in schema else {}
    elif schema.get("type") == "string" and not {"enum", "const"} & schema.keys():
        # Whatever YAML would take it for, a scalar is read as text where text is wanted.
        result["type"] = _SCALARS
    elif schema.get("type") in ("object", "array"):
        # A key with no value counts as left out.
        result["type"] = [schema["type"], "null"]
    return {"anyOf": [result, result["items"]]} if schema.get(_ONE_OR_MANY) else result


def editor_schema(model: type[BaseModel], title: str) -> Schema:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": title, **_lenient(model.model_json_schema())}
