"""Hosts by name: what a case asks to reach, and what an administrator allows."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from evalop.api.base import Model, text

ANY = "*"
_WEB_PORTS = ("80", "443")
_LABELS = r"[a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9])?([.][a-zA-Z0-9_]([-a-zA-Z0-9_]*[a-zA-Z0-9])?)*"
_PATTERN = rf"^([*]|([*][.])?{_LABELS})(:([*]|[1-9][0-9]{{0,4}}))?$"


def checked_host(host: str) -> str:
    """Raises ValueError."""
    port = host.partition(":")[2]
    if not re.fullmatch(_PATTERN, host) or len(host) > 260 or (port.isdigit() and int(port) >= 2**16):
        raise ValueError(
            f"{host!r} must be a host, such as example.com, *.example.com or example.com:22, with no scheme or path"
        )
    return host.lower()


HostPattern = Annotated[str, text(260), AfterValidator(checked_host), Field(json_schema_extra={"pattern": _PATTERN})]
HostPatterns = Annotated[tuple[HostPattern, ...], Field(max_length=64)]


class Hosts(Model):
    setup: HostPatterns | None = Field(default=None, description="While services start and the case is set up.")
    agent: HostPatterns | None = Field(default=None, description="While the agent works.")
    checks: HostPatterns | None = Field(default=None, description="While the final state is checked.")


class HostRule(NamedTuple):
    """Either part may be `*`, and the name may start with `*.`."""

    name: str
    port: str

    def __str__(self) -> str:
        return f"{self.name}:{self.port}"

    def covers(self, name: str, port: int | str) -> bool:
        return fnmatchcase(name, self.name) and self.port in (ANY, str(port))


def host_rules(patterns: Iterable[str]) -> list[HostRule]:
    """A host with no port stands for those of HTTP and HTTPS."""
    parts = (each.partition(":") for each in patterns)
    return [HostRule(name, each) for name, _, port in parts for each in ([port] if port else _WEB_PORTS)]


def within(wanted: str, allowed: Iterable[str]) -> Iterator[HostRule]:
    """The intersection of the wanted pattern with each allowed one."""
    for own, other in ((own, other) for own in host_rules([wanted]) for other in host_rules(allowed)):
        name = own.name if fnmatchcase(own.name, other.name) else other.name
        common = HostRule(name, other.port if own.port == ANY else own.port)
        if own.covers(*common) and other.covers(*common):
            yield common
