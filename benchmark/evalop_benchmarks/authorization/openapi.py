"""The services' operations, from their OpenAPI document."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from evalop.plugins import Tool
from evalop_benchmarks.services.dispatcher import tool_name

_MOST_NESTING = 12
_NAMED_SCHEMAS = ("properties", "patternProperties")
_LITERALS = ("default", "const", "enum", "examples")


@dataclass(frozen=True)
class Route:
    tool: Tool
    method: str
    path: str
    in_query: frozenset[str]

    def request_for(self, arguments: Mapping[str, Any]) -> tuple[str, str, object]:
        """An argument stays within its own part of the address, so no route but this can be reached."""
        left = dict(arguments)
        path = re.sub(
            r"\{(\w+)\}",
            lambda found: quote(str(left.pop(found[1], "")), safe="").replace("%2F", "%252F").replace(".", "%2E"),
            self.path,
        )
        query = urlencode({name: left.pop(name) for name in sorted(self.in_query & left.keys())}, doseq=True)
        return self.method, f"{path}?{query}" if query else path, None if self.method == "GET" else left


def _inlined(schema: Any, document: Any, depth: int = 0) -> Any:
    """With no `$ref` and no `title`, unless that is a property's name."""
    if isinstance(schema, list):
        return [_inlined(each, document, depth) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        target = document
        for part in schema["$ref"].split("/")[1:]:
            target = target[part]
        beside = {name: value for name, value in schema.items() if name != "$ref"}
        return _inlined(target | beside, document, depth + 1) if depth < _MOST_NESTING else {}

    def part_of(name: str, value: Any) -> Any:
        if name in _NAMED_SCHEMAS:
            return {key: _inlined(each, document, depth) for key, each in value.items()}
        return value if name in _LITERALS else _inlined(value, document, depth)

    return {name: part_of(name, value) for name, value in schema.items() if name != "title"}


def _route(name: str, method: str, path: str, operation: Any, document: Any) -> Route:
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    schema = {"type": "object", "properties": {}} | _inlined(body, document)
    outside = [each for each in operation.get("parameters", []) if each.get("in") in ("path", "query")]
    schema["properties"] |= {each["name"]: _inlined(each.get("schema", {}), document) for each in outside}
    if required := [each["name"] for each in outside if each.get("required")]:
        schema["required"] = [*schema.get("required", []), *required]
    description = operation.get("description") or operation.get("summary") or ""
    in_query = frozenset(each["name"] for each in outside if each["in"] == "query")
    return Route(Tool(name=tool_name(name), description=description, parameters=schema), method.upper(), path, in_query)


def routes_for(names: list[str], document: Any) -> dict[str, Route]:
    """By their tools' names. Raises LookupError."""
    known = {
        f"{path.split('/')[1]}.{operation['operationId']}": (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if isinstance(operation, dict) and "operationId" in operation
    }
    if unknown := [name for name in names if name not in known]:
        raise LookupError(
            f"The services have no operation {', '.join(unknown)}. Build their image from the same checkout."
        )
    return {tool_name(name): _route(name, *known[name], document) for name in names}
