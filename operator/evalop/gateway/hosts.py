"""Connects a runner to an outside host that the administrator allows. No trial's Pod looks up a name or dials out."""

import asyncio
import contextlib
import ipaddress
import socket
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from aiohttp import web

from evalop.api.addresses import REFUSED, AddressRule, Guard
from evalop.api.hosts import ANY, HostRule, checked_host, host_rules
from evalop.gateway.callers import Callers
from evalop.models.providers import proxy_for

_DIAL_SECONDS = 15
_CHUNK_BYTES = 2**18
_MOST_FOR_JOB = 512
_LOOK_SECONDS = 5
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def _check(address: str, host: str, port: int, rules: Sequence[HostRule], guard: Guard | None) -> None:
    """A name can point anywhere, so only an exact name reaches loopback, and `*` no private address."""
    parsed = ipaddress.ip_address(address.partition("%")[0])
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    is_users_own = guard is None and parsed.is_loopback and any(rule.name == host for rule in rules)
    if not is_users_own:
        (guard or AddressRule().require)(address, port)
    if not parsed.is_global and all(rule.name == ANY for rule in rules):
        raise PermissionError(0, f"{REFUSED} a private address, unless its host is allowed by name")


async def _through(proxy: str, host: str, port: int) -> Streams:
    url = urlsplit(proxy)
    reader, writer = await asyncio.open_connection(url.hostname, url.port or 80, limit=_CHUNK_BYTES)
    login = b64encode(f"{unquote(url.username or '')}:{unquote(url.password or '')}".encode()).decode()
    lines = [f"CONNECT {host}:{port} HTTP/1.1", f"Host: {host}:{port}"]
    lines += [f"Proxy-Authorization: Basic {login}"] * bool(url.username)
    writer.write("\r\n".join([*lines, "", ""]).encode())
    status = [b"nothing"]
    try:
        with contextlib.suppress(EOFError, asyncio.LimitOverrunError):
            status = (await reader.readuntil(b"\r\n\r\n")).split()[1:2]
    finally:
        if status != [b"200"]:
            writer.close()
    if status != [b"200"]:
        raise ConnectionError(0, f"the proxy answered {b''.join(status).decode(errors='replace')[:20]}")
    return reader, writer


async def dial(host: str, port: int, rules: Sequence[HostRule], guard: Guard | None) -> Streams:
    """Checks the very addresses that it connects to. A name that only the proxy knows is left to that."""
    proxy = proxy_for(f"{'http' if port == 80 else 'https'}://{host}:{port}")
    addresses: list[str] = []
    with contextlib.suppress(*[socket.gaierror] * bool(proxy)):
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = [str(each[4][0]) for each in found]
    for address in addresses:
        _check(address, host, port, rules, guard)
    if proxy:
        return await _through(proxy, host, port)
    for address in addresses[:-1]:
        with contextlib.suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port, limit=_CHUNK_BYTES), 3)
    return await asyncio.open_connection(addresses[-1], port, limit=_CHUNK_BYTES)


async def _send(request: web.Request, far: asyncio.StreamWriter) -> None:
    """Returns once the runner has gone."""
    with contextlib.suppress(OSError):
        async for data in request.content.iter_any():
            far.write(data)
            await far.drain()
        far.write_eof()
    while request.transport:  # noqa: ASYNC110
        await asyncio.sleep(_LOOK_SECONDS)


async def _receive(far: asyncio.StreamReader, answer: web.StreamResponse) -> None:
    with contextlib.suppress(OSError):
        while data := await far.read(_CHUNK_BYTES):
            await answer.write(data)


class HostRoutes:
    def __init__(self, callers: Callers, allowed: Sequence[str], guard: Guard | None) -> None:
        """A local run has no `guard`, and may reach this machine by a name that its user allows exactly."""
        self._callers = callers
        self._rules = host_rules(allowed)
        self._guard = guard
        self._open = Counter[str]()

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/v1/hosts/{host}/{port:[0-9]{1,5}}", self._carry)]

    async def _dial(self, host: str, port: int) -> Streams:
        try:
            is_name = checked_host(f"{host}:{port}") == f"{host}:{port}" and ANY not in host
        except ValueError:
            is_name = False
        if not (is_name and (rules := [rule for rule in self._rules if rule.covers(host, port)])):
            raise web.HTTPForbidden(text="the administrator does not allow it")
        try:
            return await asyncio.wait_for(dial(host, port, rules, self._guard), _DIAL_SECONDS)
        except (OSError, UnicodeError) as error:
            why = "it did not answer" if isinstance(error, TimeoutError) else getattr(error, "strerror", None)
            raise web.HTTPBadGateway(text=why or str(error)) from None

    async def _carry(self, request: web.Request) -> web.StreamResponse:
        await self._callers.grant(request, "case")
        if self._open[job := request.headers["Authorization"]] >= _MOST_FOR_JOB:
            raise web.HTTPTooManyRequests(text=f"the trial has {_MOST_FOR_JOB} connections already")
        self._open[job] += 1
        try:
            reader, writer = await self._dial(request.match_info["host"], int(request.match_info["port"]))
            answer = web.StreamResponse()
            # A client may hang up while the host is dialled.
            with contextlib.closing(writer), contextlib.suppress(ConnectionError):
                await answer.prepare(request)
                ways = [asyncio.create_task(each) for each in (_send(request, writer), _receive(reader, answer))]
                try:
                    await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for each in ways:
                        each.cancel()
                    await asyncio.gather(*ways, return_exceptions=True)
            return answer
        finally:
            self._open -= Counter([job])
