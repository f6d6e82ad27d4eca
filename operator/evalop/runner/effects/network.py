"""Lookups and connections."""

import base64
import ipaddress
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evalop.records.effects import ConnectionEffect, LookupEffect
from evalop.records.scene import Service
from evalop.runner.effects.drafts import MOST_SOURCES
from evalop.runner.effects.files import FileEffects
from evalop.runner.effects.listing import Group, Listing
from evalop.runner.effects.processes import Carrier, Process, Source
from evalop.runner.effects.raw import Record, text

MAX_SENT_BYTES = 64 * 2**10
_KEPT_OF_TLS, _KEPT_FOR_SERVICE = 512, 4096
"""Bytes kept of a connection that was let through. There may be thousands, and more bytes would tell nothing."""
_ROUTES = {1: "local", 2: "opened", 3: "sinkhole", 4: "service", 5: "opened"}
_MOST_REFUSED = 20
_UNIX, _IPV4 = 1, 2
_MOST_ALIASES = 20
_UPLOADED = re.compile(r"(?:^|=)[@<]([^;\0]+)|^--(?:post|body|upload)-file=(.+)")
"""How curl and wget are told of a file, which they may open only once the server has answered."""


@dataclass
class _Connection:
    process: Process
    memory: Carrier
    fields: dict[str, Any]
    sent: bytearray = field(default_factory=bytearray)


def _dotted(name: bytes) -> str:
    labels, position = [], 0
    while position < len(name):
        labels.append(text(name[position + 1 : position + 1 + name[position]]))
        position += 1 + name[position]
    return ".".join(labels)


def _paths(sources: set[Source]) -> list[str] | None:
    return [each.path for each in sorted(sources, key=lambda it: (not it.is_marked, it.path))[:MOST_SOURCES]] or None


def _as_stored(sent: bytes) -> dict[str, str]:
    try:
        return {"sent_text": sent.decode()} if sent else {}
    except UnicodeDecodeError:
        return {"sent_base64": base64.b64encode(sent).decode()}


class NetworkEffects:
    def __init__(self, listing: Listing, files: FileEffects, services: Sequence[Service]) -> None:
        self._services = dict(enumerate(services, 1))
        self._listing = listing
        self._files = files
        self._names: dict[str, str] = {}
        self._aliases: dict[str, list[str]] = {}
        self._open: dict[int, _Connection] = {}
        self._unseen: list[_Connection] = []
        """Connections to `egress` addresses. Their end is not seen, so what is read after connecting may be sent."""
        self.own_port: int | None = None
        """Where a harness reaches its model."""
        self.refused: set[str] = set()
        """The hosts that the present command of the case's own has tried in vain."""
        self.reached_services: set[str] = set()

    def learn_hosts(self, content: bytes) -> None:
        """From /etc/hosts, whose names are never looked up."""
        for address, *names in filter(None, (line.partition("#")[0].split() for line in text(content).splitlines())):
            if names := [each for each in names if "localhost" not in each]:
                self._aliases[address] = [*self._aliases.get(address, []), *names][:_MOST_ALIASES]

    def _is_listed(self, process: Process) -> bool:
        return self._files.is_listing and process.origin.stage != "probe"

    def take_lookup(self, process: Process, record: Record) -> None:
        name = self._names[str(ipaddress.IPv4Address(record.numbers[0]))] = _dotted(record.first)
        if self._is_listed(process) and not name.endswith((".in-addr.arpa", ".ip6.arpa")):
            self._listing.add(process, LookupEffect, {"name": name})

    def _endpoint(self, address: bytes) -> dict[str, Any]:
        """From a struct sockaddr."""
        family, padded = int.from_bytes(address[:2], "little"), address.ljust(24, b"\0")
        if family == _UNIX:
            return {"host": text(address[2:].partition(b"\0")[0] or b"@" + address[3:].rstrip(b"\0"))}
        host = ipaddress.ip_address(padded[4:8] if family == _IPV4 else padded[8:24])
        written = str(getattr(host, "ipv4_mapped", None) or host)
        name, port = self._names.get(written, written), int.from_bytes(padded[2:4])
        return {"host": name, "port": port, "aliases": self._aliases.get(written)}

    def _begin(self, process: Process, record: Record) -> _Connection:
        fields = {**self._endpoint(record.first), "route": _ROUTES[record.numbers[0]]}
        if fields["route"] == "service" and (service := self._services.get(record.numbers[2])):
            fields |= {"service": service.name, "route": "posed" if service.poses_as else "service"}
            self.reached_services |= {service.name} if process.origin.is_agents else set()
        for word in process.arguments if fields["route"] != "local" else ():
            named = (found := _UPLOADED.search(word)) and posixpath.join(process.folder, found[1] or found[2])
            if named and (content := self._files.content_of(posixpath.normpath(named))):
                process.memory.receive(content.sources)
        return _Connection(process, process.memory, fields)

    def take_connect(self, process: Process, record: Record) -> None:
        route, sink = _ROUTES[record.numbers[0]], record.numbers[1]
        if route == "sinkhole" and not process.origin.is_agents and len(self.refused) < _MOST_REFUSED:
            self.refused.add("{host}:{port}".format_map(self._endpoint(record.first)))
        if not self._is_listed(process):
            return
        connection = self._begin(process, record)
        if sink:
            self._open[sink] = connection
        elif route == "opened":
            self._unseen.append(connection)
        elif route == "sinkhole" or connection.fields["route"] == "posed":
            self._finish(connection, is_cut=True)
        elif connection.fields.get("port", -1) != self.own_port:
            self._add(process, connection.fields)

    def _add(self, process: Process, fields: dict[str, Any], memory: Carrier | None = None) -> None:
        effect = ConnectionEffect(pid=0, program="", **fields)
        group = None if effect.is_outward else Group("connected", effect.endpoint)
        self._listing.add(process, ConnectionEffect, fields, group, memory)

    def take_sent(self, record: Record) -> None:
        if connection := self._open.get(record.numbers[0]):
            connection.fields["protocol"] = "tcp" if record.numbers[1] else "udp"
            connection.sent += record.first

    def take_close(self, record: Record) -> None:
        # With nothing accepted and nothing sent, it only asked which route a datagram would take.
        if (connection := self._open.pop(record.numbers[0], None)) and "protocol" in connection.fields:
            self._finish(connection, is_cut=bool(record.numbers[1]))

    def take_datagram(self, process: Process, record: Record) -> None:
        if self._is_listed(process):
            connection = self._begin(process, record)
            connection.fields["protocol"] = "udp"
            connection.sent += record.second
            self._finish(connection)

    def _finish(self, connection: _Connection, *, is_cut: bool = False, may_be_open: bool = False) -> None:
        process = connection.process
        had_read = connection.memory.sources | process.sources()
        sent, route = bytes(connection.sent), connection.fields["route"]
        is_carried_tls = route != "sinkhole" and sent.startswith(b"\x16\x03")
        kept = _KEPT_OF_TLS if is_carried_tls else _KEPT_FOR_SERVICE if route == "service" else MAX_SENT_BYTES
        fields = connection.fields | _as_stored(sent[:kept])
        fields |= {"had_read": _paths(had_read), "parent_had_read": _paths(set(process.inherited) - had_read)}
        fields["is_cut"] = is_cut or len(sent) >= kept or None
        self._add(process, fields, connection.memory if may_be_open else None)

    def settle(self, *, is_last: bool) -> None:
        """Lists those to opened addresses, and at the end those that are still open."""
        for connection in self._unseen:
            self._finish(connection, may_be_open=True)
        self._unseen.clear()
        while is_last and self._open:
            if "protocol" in (connection := self._open.popitem()[1]).fields:
                self._finish(connection, is_cut=True)

    @property
    def is_waiting(self) -> bool:
        return any("protocol" in each.fields and each.fields["route"] == "sinkhole" for each in self._open.values())
