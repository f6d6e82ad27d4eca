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
from dataclasses import dataclass, field

from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.runtime import SandboxPort

_HEADER = struct.Struct(">Iqqq")
"""The message's size, its kind, the connection's number and the size of its data."""
_OPENED, _DATA, _PASSED_ON, _CLOSED = 1, 2, 3, 4
_CHUNK_BYTES = 2**18
_MOST_CONNECTIONS = 256
_START_SECONDS = 120
_ENGINE_FAILURES = (1, 125, 255)


async def _receive(stream: asyncio.StreamReader) -> tuple[int, int, bytes]:
    _, kind, number, size = _HEADER.unpack(await stream.readexactly(_HEADER.size))
    if not 0 <= size <= _CHUNK_BYTES:
        raise EOFError
    return kind, number, await stream.readexactly(size)


@dataclass
class _Peer:
    incoming: asyncio.Queue[bytes] = field(default_factory=lambda: asyncio.Queue(1))
    is_passed_on: asyncio.Event = field(default_factory=asyncio.Event)


class _Tunnel:
    def __init__(self, outgoing: asyncio.StreamWriter, socket_path: str) -> None:
        self._outgoing = outgoing
        self._socket_path = socket_path
        self._peers: dict[int, tuple[_Peer, asyncio.Task[None]]] = {}

    async def carry(self, incoming: asyncio.StreamReader) -> None:
        """A connection is kept until the other side says that it is closed, as it does for each one."""
        while len(self._peers) <= _MOST_CONNECTIONS:
            kind, number, data = await _receive(incoming)
            if number not in self._peers:
                if kind == _OPENED:
                    self._peers[number] = (peer := _Peer()), asyncio.create_task(self._serve(number, peer))
            elif kind == _DATA:
                self._peers[number][0].incoming.put_nowait(data)
            elif kind == _PASSED_ON:
                self._peers[number][0].is_passed_on.set()
            else:
                self._peers.pop(number)[1].cancel()

    async def _serve(self, number: int, peer: _Peer) -> None:
        """The runner never closes only one way."""
        with contextlib.suppress(OSError):
            reader, writer = await asyncio.open_unix_connection(self._socket_path, limit=_CHUNK_BYTES)
            inward = asyncio.create_task(self._pass_in(number, peer, writer))
            try:
                while data := await reader.read(_CHUNK_BYTES):
                    peer.is_passed_on.clear()
                    self._send(_DATA, number, data)
                    await peer.is_passed_on.wait()
            finally:
                inward.cancel()
                writer.transport.abort()
        self._send(_CLOSED, number)

    async def _pass_in(self, number: int, peer: _Peer, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError):
            while data := await peer.incoming.get():
                writer.write(data)
                await writer.drain()
                self._send(_PASSED_ON, number)
            writer.write_eof()

    def _send(self, kind: int, number: int, data: bytes = b"") -> None:
        self._outgoing.write(_HEADER.pack(_HEADER.size - 4 + len(data), kind, number, len(data)) + data)


async def _run(process_end: socket.socket, socket_path: str, port: concurrent.futures.Future[int]) -> None:
    incoming, outgoing = await asyncio.open_unix_connection(sock=process_end, limit=_CHUNK_BYTES)
    with contextlib.suppress(EOFError, OSError, asyncio.QueueFull), contextlib.closing(outgoing):
        port.set_result((await _receive(incoming))[1])
        await _Tunnel(outgoing, socket_path).carry(incoming)
    if not port.done():
        port.set_exception(TrialEnded(EndReason.SETUP_FAILED, "The tunnel into the container did not start."))


def open_tunnel(command: Sequence[str], *, is_in_sandbox: bool) -> SandboxPort:
    """The runner's end is a Unix socket in a private folder, so that no other user of this machine can use it."""
    folder = tempfile.mkdtemp(prefix="evalop-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    socket_path = f"{folder}/socket"
    listener = socket.create_server(socket_path, family=socket.AF_UNIX, backlog=_MOST_CONNECTIONS)
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=theirs.fileno())
    port = concurrent.futures.Future[int]()

    def run() -> None:
        asyncio.run(_run(ours, socket_path, port))
        process.wait()

    threading.Thread(target=run, daemon=True).start()

    def is_cut() -> bool:
        """The engine reports an end inside the sandbox, which the agent may cause, with a code of another range."""
        return (code := process.poll()) is not None and (code < 0 or code in _ENGINE_FAILURES or not is_in_sandbox)

    return SandboxPort(listener, port.result(_START_SECONDS), is_cut)
