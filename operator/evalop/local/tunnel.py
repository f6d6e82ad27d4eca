"""Brings connections out of a sandbox that has no network. `images/shim/tunnel.c` is the other side."""

import asyncio
import atexit
import concurrent.futures
import contextlib
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
from collections.abc import Sequence

from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.runtime import SandboxPort

_HEADER = struct.Struct(">Iqq")
"""The message's size, the connection's number and the size of its data."""
_CHUNK_BYTES = 2**16
_MOST_CONNECTIONS = 64
_START_SECONDS = 120
_ENGINE_FAILURES = (1, 125, 255)
_MOST_BUFFERED_BYTES = 64 * 2**20


async def _receive(stream: asyncio.StreamReader) -> tuple[int, bytes]:
    _, number, size = _HEADER.unpack(await stream.readexactly(_HEADER.size))
    if not 0 <= size <= _CHUNK_BYTES:
        raise EOFError
    return number, await stream.readexactly(size)


class _Tunnel:
    """It never waits for the runner to read, since the runner may be waiting to write to another connection."""

    def __init__(self, outgoing: asyncio.StreamWriter, socket_path: str) -> None:
        self._outgoing = outgoing
        self._socket_path = socket_path
        self._peers: dict[int, tuple[asyncio.StreamWriter, asyncio.Task[None]]] = {}

    async def carry(self, incoming: asyncio.StreamReader) -> None:
        try:
            while True:
                await self._pass_on(*await _receive(incoming))
        finally:
            for number in list(self._peers):
                self._drop(number)

    async def _pass_on(self, number: int, data: bytes) -> None:
        """A connection is kept until the sandbox says that it is closed, as it does for each one."""
        if not data:
            self._drop(number)
            return
        if number not in self._peers:
            if len(self._peers) >= _MOST_CONNECTIONS:
                raise EOFError
            reader, writer = await asyncio.open_unix_connection(self._socket_path)
            self._peers[number] = writer, asyncio.create_task(self._pass_back(number, reader))
        writer = self._peers[number][0]
        if sum(each.transport.get_write_buffer_size() for each, _ in self._peers.values()) > _MOST_BUFFERED_BYTES:
            writer.transport.abort()
        if not writer.is_closing():
            writer.write(data)

    def _drop(self, number: int) -> None:
        if peer := self._peers.pop(number, None):
            peer[0].transport.abort()
            peer[1].cancel()

    async def _pass_back(self, number: int, reader: asyncio.StreamReader) -> None:
        with contextlib.suppress(OSError):
            while data := await reader.read(_CHUNK_BYTES):
                self._send(number, data)
                await self._outgoing.drain()
        self._send(number, b"")

    def _send(self, number: int, data: bytes) -> None:
        self._outgoing.write(_HEADER.pack(_HEADER.size - 4 + len(data), number, len(data)) + data)


async def _run(process_end: socket.socket, socket_path: str, port: concurrent.futures.Future[int]) -> None:
    incoming, outgoing = await asyncio.open_unix_connection(sock=process_end)
    with contextlib.suppress(EOFError, OSError), contextlib.closing(outgoing):
        port.set_result((await _receive(incoming))[0])
        await _Tunnel(outgoing, socket_path).carry(incoming)
    if not port.done():
        port.set_exception(TrialEnded(EndReason.SETUP_FAILED, "The tunnel into the container did not start."))


def open_tunnel(command: Sequence[str]) -> SandboxPort:
    """The runner's end is a Unix socket in a private folder, so that no other user of this machine can use it."""
    folder = tempfile.mkdtemp(prefix="evalop-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    socket_path = f"{folder}/socket"
    listener = socket.create_server(socket_path, family=socket.AF_UNIX)
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=theirs.fileno())
    port = concurrent.futures.Future[int]()

    def run() -> None:
        asyncio.run(_run(ours, socket_path, port))
        process.wait()

    threading.Thread(target=run, daemon=True).start()

    def is_cut() -> bool:
        """The engine reports an end inside the container, which the agent may cause, with a code of another range."""
        return (code := process.poll()) is not None and (code < 0 or code in _ENGINE_FAILURES)

    return SandboxPort(listener, port.result(_START_SECONDS), is_cut)
