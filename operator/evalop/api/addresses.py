"""Addresses that a tenant's ModelEndpoint or source may not aim a cluster's programs at."""

import errno
import ipaddress
import socket
from collections.abc import Callable
from typing import Any

from evalop.api.base import Model

REFUSED = "evalop does not connect to"
_TRANSLATED = ipaddress.IPv6Network("64:ff9b::/96")
"""NAT64 addresses, which end in an IPv4 address."""
_CLOUD_METADATA = {"100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254"}
"""Those that are not link-local."""
Guard = Callable[[str, int], None]
"""Takes an IP address and a port, and raises PermissionError if they may not be dialled."""


def _plain(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(host.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address) and (address.ipv4_mapped or address in _TRANSLATED):
        return ipaddress.IPv4Address(address.packed[-4:])
    return address


class OwnAddress(Model):
    host: str
    port: int | None = None
    """For a machine that may serve models on its other ports."""
    what: str


class AddressRule(Model):
    own: list[OwnAddress] = []

    def objection(self, host: str, port: int) -> str | None:
        address = _plain(host)
        if address.is_loopback or address.is_unspecified:
            return "a loopback address"
        if address.is_link_local or str(address) in _CLOUD_METADATA:
            return "a link-local or metadata address"
        return next((it.what for it in self.own if _plain(it.host) == address and it.port in (None, port)), None)

    def require(self, host: str, port: int) -> None:
        if what := self.objection(host, port):
            raise PermissionError(errno.EACCES, f"{REFUSED} {host}, which is {what}")


def require_resolved(guard: Guard, host: str, port: int) -> None:
    """For a request that the administrator's proxy will dial. A name that only the proxy knows is left to it."""
    try:
        found: list[Any] = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        return
    for *_, address in found:
        guard(address[0], port)
