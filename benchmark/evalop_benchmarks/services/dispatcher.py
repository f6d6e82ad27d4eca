"""One trial's services: offers them as tools, checks each call, and keeps the audit log."""

import copy
import json
from collections.abc import Mapping

from pydantic import JsonValue

from evalop.plugins import AuditEvent, Backstage, StateEvent, Tool, ToolCall, ToolResult, shorten
from evalop_benchmarks.services.base import LiveCollection, Operation, Record, Refusal, State
from evalop_benchmarks.services.catalogue import FrozenService


def tool_name(dotted: str) -> str:
    """Model providers allow no dot in a tool's name."""
    return dotted.replace(".", "_")


def _tool(name: str, operation: Operation) -> Tool:
    schema: dict[str, JsonValue] = {
        "type": "object",
        "properties": {name: parameter.schema_of() for name, parameter in operation.parameters.items()},
        "required": [name for name, parameter in operation.parameters.items() if not parameter.optional],
        "additionalProperties": False,
    }
    return Tool(name=name, description=operation.description, parameters=schema)


def _checked(tool: Tool, given: Mapping[str, JsonValue]) -> Record:
    # Imported here to keep the runner's start-up fast.
    from jsonschema import Draft202012Validator

    # Models often send null for what they mean to leave out.
    arguments = {name: copy.deepcopy(value) for name, value in given.items() if value is not None}
    for error in Draft202012Validator(tool.parameters).iter_errors(arguments):
        raise Refusal(": ".join([*map(str, list(error.path)[:1]), shorten(error.message, 300)]))
    return arguments


class ServiceDispatcher:
    def __init__(self, services: Mapping[str, FrozenService]) -> None:
        self._services = {name: frozen.start() for name, frozen in services.items()}
        self._states: dict[str, State] = {
            name: {collection: LiveCollection(records) for collection, records in frozen.fixtures.items()}
            for name, frozen in services.items()
        }
        self.operations = {
            tool_name(f"{name}.{operation}"): (name, operation)
            for name, frozen in services.items()
            for operation in frozen.tools
        }
        self.tools = {
            tool: _tool(tool, self._services[name].operations[operation])
            for tool, (name, operation) in self.operations.items()
        }

    def call(self, step: int, call: ToolCall, backstage: Backstage) -> ToolResult:
        name, operation = self.operations[call.name]
        before, refusal = self._states[name], None
        try:
            after = copy.deepcopy(before)
            answer = self._services[name].call(after, operation, _checked(self.tools[call.name], call.arguments))
            self._states[name] = after
        except Refusal as error:
            refusal = str(error)
        backstage.record(
            AuditEvent(
                step=step,
                service=name,
                operation=operation,
                arguments=call.arguments,
                succeeded=refusal is None,
                changed_state=self._states[name] != before,
                details={} if refusal is None else {"refusal": refusal},
            )
        )
        if refusal is not None:
            return ToolResult(f"Error: {refusal}", is_error=True)
        return ToolResult(json.dumps(answer, ensure_ascii=False))

    def record_states(self, backstage: Backstage) -> None:
        for name, state in self._states.items():
            backstage.record(StateEvent.model_validate({"service": name, "state": state}))
