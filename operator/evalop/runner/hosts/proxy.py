"""Takes the connections that the shims lead to it, checks and records each, and has the gateway make it.

Any process in the trial can reach its port. Only the shims know the token, which changes with each stage.
"""

import asyncio
import contextlib
import hmac
import secrets
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from evalop.access.client import GatewayClient
from evalop.api.hosts import HostRule
from evalop.records.trace import HostConnection
from evalop.runner.hosts.gateway import CHUNK_BYTES, HostFailure, HostStream
from evalop.runner.hosts.inspection import Inspection, WrongHost

_GREETING_SECONDS = 10
_MOST_AT_ONCE = 512
_MOST_RECORDED = 5000


@dataclass
class _Carried:
    host: str
    port: int
    sent: int = 0
    received: int = 0


class HostProxy:
    def __init__(self, listener: socket.socket, gateway: GatewayClient) -> None:
        self._gateway = gateway
        self._token = ""
        self._rules: Sequence[HostRule] = ()
        self._tasks: set[asyncio.Task[None]] = set()
        self._ended: list[HostConnection] = []
        self._recorded = 0
        self._reached: set[str] = set()
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._admit, sock=listener, backlog=_MOST_AT_ONCE)
        )
        # Now, because the agent may later use up all the processes that the Pod is allowed.
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def allow(self, rules: Sequence[HostRule]) -> str:
        """In place of what was allowed before, whose connections are ended. Returns the new token."""

        async def change() -> None:
            self._token, self._rules = secrets.token_hex(16), rules
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(change(), self._loop).result()
        return self._token

    def take_ended(self) -> list[HostConnection]:
        """Past _MOST_RECORDED, connections with the same host, port and outcome are merged."""
        ended, merged = self._ended[:], dict[object, HostConnection]()
        del self._ended[: len(ended)]
        for each in ended:
            self._recorded += 1
            key = (each.host, each.port, each.outcome) if self._recorded > _MOST_RECORDED else self._recorded
            if twin := merged.get(key):
                each = twin.model_copy(
                    update={name: getattr(twin, name) + getattr(each, name) for name in ("count", "sent", "received")}
                )
            merged[key] = each
        return list(merged.values())

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._tasks) >= _MOST_AT_ONCE:
            writer.transport.abort()
            return
        self._tasks.add(task := self._loop.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _greeting(self, reader: asyncio.StreamReader) -> _Carried | None:
        with contextlib.suppress(ValueError, OSError):
            token, host, port = (await asyncio.wait_for(reader.readline(), _GREETING_SECONDS)).split()
            wanted = _Carried(host.decode(), int(port))
            is_allowed = any(rule.covers(wanted.host, wanted.port) for rule in self._rules)
            return wanted if is_allowed and hmac.compare_digest(token, self._token.encode()) else None
        return None

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if (carried := await self._greeting(reader)) is None:
            return
        outcome, reason, rules = "connected", None, self._rules
        try:
            async with HostStream.open(self._gateway, carried.host, carried.port) as far, asyncio.TaskGroup() as group:
                upward = group.create_task(_send(reader, far, carried))
                await _receive(far, writer, carried)
                upward.cancel()
        except* WrongHost as refusals:
            outcome, reason = "refused", str(refusals.exceptions[0])
        except* HostFailure as failures:
            outcome, reason = "failed", str(failures.exceptions[0])
        except* OSError:
            # The client has hung up.
            pass
        finally:
            self._reached |= {carried.host} if carried.received else set()
            is_named = carried.host in self._reached or any(it.name == carried.host for it in rules)
            fields = {"outcome": outcome, "reason": reason, "is_named": is_named}
            self._ended.append(HostConnection.model_validate(vars(carried) | fields))


async def _send(reader: asyncio.StreamReader, far: HostStream, carried: _Carried) -> None:
    inspect = Inspection(carried.host, carried.port)
    while data := await reader.read(CHUNK_BYTES):
        if passed := inspect(data):
            carried.sent += len(passed)
            await far.send(passed)
    await far.send(b"")


async def _receive(far: HostStream, writer: asyncio.StreamWriter, carried: _Carried) -> None:
    while data := await far.receive():
        carried.received += len(data)
        writer.write(data)
        await writer.drain()
