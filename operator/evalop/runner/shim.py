"""The runner's side of the connection to the shim, whose protocol `images/shim/shim.h` describes."""

import os
import socket
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Self

from evalop.records.trace import Output

PROTOCOL_VERSION = 1
_MAX_REPLY_BYTES = 64 * 2**20
_GRACE_SECONDS = 30.0
"""How late a reply may be. A throttled, swamped sandbox is slow; one that stays silent longer is lost."""


class ShimLost(Exception):
    pass


class _Operation(IntEnum):
    RUN = 1
    WRITE = 2
    MAKE_FOLDER = 3
    READ = 4
    LIST = 5
    START = 6
    AWAIT = 7


@dataclass(frozen=True)
class Execution:
    exit_code: int
    timed_out: bool
    killed_leftovers: bool
    oom_kills: int
    stdout: Output
    stderr: Output


@dataclass(frozen=True)
class FileContent:
    errno: int
    mode: int
    size: int
    content: bytes


@dataclass(frozen=True)
class Listing:
    entries: frozenset[bytes]
    """One `MODE UID:GID SIZE CTIME PATH` for each file and folder."""
    is_complete: bool


class _Reply:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def take(self, size: int) -> bytes:
        if not 0 <= size <= len(self._data) - self._position:
            raise ShimLost("The sandbox sent a malformed reply.")
        self._position += size
        return self._data[self._position - size : self._position]

    def number(self) -> int:
        return int.from_bytes(self.take(8), signed=True)

    def string(self) -> bytes:
        return self.take(self.number())

    def rest(self) -> bytes:
        return self._data[self._position :]

    def output(self) -> Output:
        size, head, tail = self.number(), self.string(), self.string()
        left_out = size - len(head) - len(tail)
        gap = f"\n[{left_out} bytes left out]\n".encode() if left_out else b""
        return Output(text=(head + gap + tail).decode(errors="replace"), size=size, truncated=bool(left_out))

    def execution(self) -> Execution:
        return Execution(
            exit_code=self.number(),
            timed_out=bool(self.number()),
            killed_leftovers=bool(self.number()),
            oom_kills=self.number(),
            stdout=self.output(),
            stderr=self.output(),
        )


def _command(arguments: Sequence[str], folder: str, environment: Mapping[str, str], keep: int) -> list[int | str]:
    settings = [f"{name}={value}" for name, value in environment.items()]
    return [keep, folder, len(arguments), *arguments, len(settings), *settings]


def _encode(field: int | str | bytes) -> bytes:
    if isinstance(field, int):
        return struct.pack(">q", field)
    data = field.encode() if isinstance(field, str) else field
    return struct.pack(">q", len(data)) + data


class Shim:
    """Each request is sent once and never repeated, so a command runs at most once."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._reader = connection.makefile("rb")
        self._is_midway = False

    @classmethod
    def accept(cls, listener: socket.socket) -> Self:
        """Waits for as long as the sandbox's image takes to pull. Nothing can connect after the shim has."""
        with listener:
            shim = cls(listener.accept()[0])
            Path(listener.getsockname()).unlink()
        shim.await_greeting()
        return shim

    def await_greeting(self, seconds: float = 0) -> None:
        if self._exchange(b"", seconds).number() != PROTOCOL_VERSION:
            raise ShimLost("The shim speaks another version of the protocol.")

    def close(self) -> None:
        self._reader.close()
        self._connection.close()

    def _exchange(self, request: bytes, seconds: float) -> _Reply:
        if self._is_midway:
            raise ShimLost("The sandbox never answered an earlier request.")
        self._is_midway = True
        try:
            self._connection.settimeout(seconds + _GRACE_SECONDS)
            if request:
                self._connection.sendall(struct.pack(">I", len(request)) + request)
            size = int.from_bytes(self._receive(4))
            if size > _MAX_REPLY_BYTES:
                raise ShimLost("The sandbox sent a malformed reply.")
            reply = _Reply(self._receive(size))
        except OSError as error:
            raise ShimLost(f"The sandbox stopped answering: {error}.") from error
        self._is_midway = False
        return reply

    def _receive(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise ShimLost("The sandbox's main process ended.")
        return data

    def _ask(self, *fields: int | str | bytes, seconds: float = 0) -> _Reply:
        return self._exchange(b"".join(map(_encode, fields)), seconds)

    def run(
        self, arguments: Sequence[str], folder: str, environment: Mapping[str, str], seconds: float, keep: int
    ) -> Execution:
        command = _command(arguments, folder, environment, keep)
        return self._ask(_Operation.RUN, round(seconds * 1000), *command, seconds=seconds).execution()

    def start(self, arguments: Sequence[str], folder: str, environment: Mapping[str, str], keep: int) -> None:
        self._ask(_Operation.START, *_command(arguments, folder, environment, keep))

    def ended(self, *, force: bool = False) -> Execution | None:
        """How the command that was started has ended, if it has. With `force` it is killed first."""
        reply = self._ask(_Operation.AWAIT, force)
        return reply.execution() if reply.number() else None

    def write(self, path: str, content: bytes, mode: int) -> None:
        if errno := self._ask(_Operation.WRITE, path, mode, content).number():
            raise OSError(errno, os.strerror(errno), path)

    def make_folder(self, path: str) -> None:
        if errno := self._ask(_Operation.MAKE_FOLDER, path).number():
            raise OSError(errno, os.strerror(errno), path)

    def read(self, path: str | bytes, limit: int, *, follow_link: bool = False) -> FileContent:
        reply = self._ask(_Operation.READ, path, limit, follow_link)
        return FileContent(errno=reply.number(), mode=reply.number(), size=reply.number(), content=reply.string())

    def list(self, root: str, max_bytes: int, seconds: float, follow_link: bool, skipped: Sequence[str]) -> Listing:
        skip = "".join(f"{path}\0" for path in skipped)
        reply = self._ask(_Operation.LIST, root, max_bytes, round(seconds * 1000), follow_link, skip, seconds=seconds)
        is_complete = bool(reply.number())
        return Listing(frozenset(reply.rest().split(b"\0")[:-1]), is_complete)
