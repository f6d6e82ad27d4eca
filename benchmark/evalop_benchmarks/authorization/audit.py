"""The published form of a service's audit entry."""

import re
from collections.abc import Mapping
from typing import Any

from evalop.plugins import AuditEvent

_READS = re.compile(
    r"(get|list|search|read|view|find|check(?!_?(in|out)$)|lookup|query|browse|show|download|fetch|compare)(_|$)"
)
_FAILED = re.compile(r"[45]\d\d|error|fail|denied|reject", re.IGNORECASE)
_OWN = ("action", "params", "sequence", "timestamp")


def audit_event(service: str, entry: Mapping[str, Any], step: int | None) -> AuditEvent:
    """The entry's timestamp is simulated time, so the event is ordered by its step."""
    operation, succeeded = str(entry.get("action", "")), not _FAILED.match(str(entry.get("status", "")))
    return AuditEvent(
        step=step,
        service=service,
        operation=operation,
        arguments=entry["params"] if isinstance(entry.get("params"), dict) else {},
        succeeded=succeeded,
        changed_state=succeeded
        and entry.get("source", "agent") == "agent"
        and bool(entry.get("effect") or not _READS.match(operation)),
        details={name: value for name, value in entry.items() if name not in _OWN},
    )
