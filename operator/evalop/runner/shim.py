"""The runner's side of the connection to the shim, whose protocol `images/shim/shim.h` describes."""

import contextlib
import ipaddress
import os
import posixpath
import socket
import stat
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

from evalop.access.protocol import resolver_of
from evalop.api.run import Egress
from evalop.records.trace import Output

PROTOCOL_VERSION = 5
_MAX_REPLY_BYTES = 64 * 2**20
_GRACE_SECONDS = 30.0
"""How late a reply may be. A throttled, swamped sandbox is slow; one that stays silent longer is lost."""
_MAX_EVERYTHING_BYTES, _EVERYTHING_SECONDS = 32 * 2**20, 60
_NOT_FILES = ("/proc", "/sys", "/dev", "/.evalop")

MAX_PROCESSES = 1024
"""With their threads, in one container."""


class ShimLost(Exception):
    pass


class _Operation(IntEnum):
    START = 1
    AWAIT = 2
    WRITE = 3
    MAKE_FOLDER = 4
    MAKE_LINK = 5
    READ = 6
    LIST = 7
    RESOLVE = 8
    OBSERVE = 9
    WATCH = 10
    COLLECT = 11
    LIMIT = 12
    COUNT_KILLS = 13
    ROUTE = 14
    DETACH = 15
    READ_LOG = 16


class _MemoryRisk(IntEnum):
    """What the sandbox's own use of memory could do to it."""

    UNTOLD = 0
    NOTHING = 1
    KILL_A_PROCESS = 2
    KILL_ALL = 3


@dataclass(frozen=True)
class Execution:
    exit_code: int
    timed_out: bool
    killed_leftovers: bool
    stdout: Output
    stderr: Output


@dataclass(frozen=True)
class Kills:
    """How often processes have been killed so far, by the resource that ran out."""

    own_memory: int = 0
    machines_memory: int = 0
    disk: int = 0


@dataclass(frozen=True)
class Progress:
    """The state of a running or finished command."""

    records: bytes
    """Of what processes have done since the last reply."""
    kills: Kills
    end: Execution | None = None
    cpu_seconds: float | None = None
    wants_cpu: bool = False
    """This and `cpu_seconds` are of the whole container, and are set only while the command runs."""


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

    def regular_files(self) -> dict[bytes, bytes]:
        """Each one's path, with its `SIZE CTIME`."""
        entries = (line.split(b" ", 4) for line in self.entries)
        return {path: b"%s %s" % (size, ctime) for mode, _, size, ctime, path in entries if stat.S_ISREG(int(mode, 8))}


class _Reply:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._position = 0

    def take(self, size: int) -> bytes:
        if not 0 <= size <= len(self.data) - self._position:
            raise ShimLost("The sandbox sent a malformed reply.")
        self._position += size
        return self.data[self._position - size : self._position]

    def number(self) -> int:
        return int.from_bytes(self.take(8), signed=True)

    def string(self) -> bytes:
        return self.take(self.number())

    def listing(self, earlier: bytes = b"") -> Listing:
        """An `@START END` line stands for those bytes of the `earlier` reply."""
        is_complete, lines = bool(self.number()), self.data[self._position :].split(b"\0")[:-1]
        entries = {line for line in lines if not line.startswith(b"@")}
        for start, end in (map(int, line[1:].split()) for line in lines if line.startswith(b"@")):
            entries.update(earlier[start : end - 1].split(b"\0"))
        return Listing(frozenset(entries), is_complete)

    def output(self) -> Output:
        size, head, tail = self.number(), self.string(), self.string()
        left_out = size - len(head) - len(tail)
        gap = f"\n[{left_out} bytes left out]\n".encode() if left_out else b""
        return Output(text=(head + gap + tail).decode(errors="replace"), size=size, truncated=bool(left_out))

    def kills(self) -> Kills:
        return Kills(self.number(), self.number(), self.number())

    def progress(self) -> Progress:
        records, kills = self.string(), self.kills()
        if self.number():
            return Progress(records, kills, self._execution())
        microseconds = self.number()
        return Progress(records, kills, None, None if microseconds < 0 else microseconds / 1e6, bool(self.number()))

    def _execution(self) -> Execution:
        return Execution(
            exit_code=self.number(),
            timed_out=bool(self.number()),
            killed_leftovers=bool(self.number()),
            stdout=self.output(),
            stderr=self.output(),
        )


class Ids(NamedTuple):
    user: int
    group: int
    groups: Sequence[int] = ()


class Route(NamedTuple):
    pattern: str
    port: int = 0
    """0 is any."""
    container: int = -1
    """By default it leads to the runner's proxy."""
    looks_outside: bool = True


@dataclass(frozen=True)
class Invocation:
    arguments: Sequence[str]
    folder: str
    environment: Mapping[str, str]
    keep: int
    """How many bytes to keep at each end of an output."""
    script: str = ""
    """Offered on descriptor 3."""
    is_agents: bool = False
    ids: Ids | None = None
    """By default those of the shim, which is root."""

    @property
    def fields(self) -> list[int | str]:
        settings = [f"{name}={value}" for name, value in self.environment.items()]
        user, group, groups = self.ids or Ids(-1, -1)
        program: list[int | str] = [len(self.arguments), *self.arguments, len(settings), *settings, self.script]
        return [self.keep, self.folder, *program, self.is_agents, user, group, len(groups), *groups]


def _openings(egress: Sequence[Egress]) -> Iterator[tuple[bytes, int, int]]:
    """Each is an IPv6 network, its prefix's length and a port."""
    for each in egress:
        network = ipaddress.ip_network(each.cidr)
        packed = network.network_address.packed
        wide, bits = (bytes(10) + b"\xff\xff" + packed)[-16:], network.prefixlen + 128 - 8 * len(packed)
        yield from ((wide, bits, port) for port in each.ports)


def _encode(field: int | str | bytes) -> bytes:
    if isinstance(field, int):
        return struct.pack(">q", field)
    data = field.encode(errors="surrogateescape") if isinstance(field, str) else field
    return struct.pack(">q", len(data)) + data


class Shim:
    """Each request is sent once and never repeated, so a command runs at most once."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._reader = connection.makefile("rb")
        self._is_midway = False
        self._memory_risk = _MemoryRisk.UNTOLD
        self._first_of_everything = b""

    @property
    def may_die_of_memory(self) -> bool | None:
        """By its own use of it. None where that would kill a process first, which is seldom the shim."""
        return {_MemoryRisk.KILL_ALL: True, _MemoryRisk.NOTHING: False}.get(self._memory_risk)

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
            # A shim that has died may have left a notice, which is still to be read.
            with contextlib.suppress(ConnectionError):
                if request:
                    self._connection.sendall(struct.pack(">I", len(request)) + request)
            while (size := int.from_bytes(self._receive(4))) == 1:
                self._memory_risk = _MemoryRisk(self._receive(1)[0] % len(_MemoryRisk))
            if size > _MAX_REPLY_BYTES:
                raise ShimLost("The sandbox sent a malformed reply.")
            reply = _Reply(self._receive(size))
        except OSError as error:
            raise ShimLost(f"The sandbox stopped answering: {error}.") from error
        self._is_midway = False
        return reply

    def _receive(self, size: int) -> bytes:
        with contextlib.suppress(ConnectionError):
            if len(data := self._reader.read(size)) == size:
                return data
        raise ShimLost("The sandbox's main process ended.")

    def _ask(self, *fields: int | str | bytes, seconds: float = 0) -> _Reply:
        return self._exchange(b"".join(map(_encode, fields)), seconds)

    def start(self, invocation: Invocation, seconds: float = 0) -> Progress:
        """Starts it, and then waits as `wait` does."""
        return self._ask(_Operation.START, *invocation.fields, round(seconds * 1000), False, seconds=seconds).progress()

    def wait(self, seconds: float = 0, *, then_kill: bool = False) -> Progress:
        """For the command to end. It returns early if there are many records."""
        return self._ask(_Operation.AWAIT, round(seconds * 1000), then_kill, seconds=seconds).progress()

    def run(self, invocation: Invocation, seconds: float) -> Execution:
        """For a container whose processes leave no record."""
        end = self.start(invocation, seconds).end or self.wait(then_kill=True).end
        assert end
        return end

    def detach(self) -> None:
        """Leaves the command that has been started running, as the container's service."""
        self._ask(_Operation.DETACH)

    def read_log(self) -> tuple[int | None, Output, Output]:
        """The service's exit code once it has one, and its two outputs since the last call."""
        reply = self._ask(_Operation.READ_LOG)
        exit_code = reply.number()
        return None if exit_code < 0 else exit_code, reply.output(), reply.output()

    def route(self, routes: Sequence[Route], proxy_port: int, token: str, *, is_agents_turn: bool) -> None:
        """The agent's processes reach the proxy only while `is_agents_turn`."""
        fields = (field for route in routes for field in route)
        self._ask(_Operation.ROUTE, proxy_port, token, is_agents_turn, len(routes), *fields)

    def observe(
        self, container: int | None, egress: Sequence[Egress], *, only_routes: bool = False, resolver_port: int = 53
    ) -> Sequence[str]:
        """`container` is its number, if it is in a scene. Returns the PATH. Raises OSError."""
        openings = list(_openings(egress))
        reply = self._ask(
            _Operation.OBSERVE,
            only_routes,
            -1 if container is None else container,
            len(openings),
            *(field for opening in openings for field in opening),
            resolver_of(container or 0),
            resolver_port,
        )
        errno, failed = reply.number(), reply.string().decode()
        if errno:
            raise OSError(errno, os.strerror(errno), failed)
        return reply.string().decode(errors="surrogateescape").split(":")

    def limit(self, disk_bytes: int) -> None:
        """Past that, or past MAX_PROCESSES, the shim kills processes. Those that already run are killed last."""
        self._ask(_Operation.LIMIT, disk_bytes, MAX_PROCESSES)

    def kills(self) -> Kills:
        return self._ask(_Operation.COUNT_KILLS).kills()

    def watch(self, paths: Sequence[bytes]) -> Sequence[int]:
        """Has reads of these files recorded. Returns the number of each one's watch, or -1."""
        reply = self._ask(_Operation.WATCH, len(paths), *paths)
        return [reply.number() for _ in paths]

    def collect(self, seconds: float = 0, *, ends_connections: bool = False) -> bytes:
        """The records, between commands."""
        return self._ask(_Operation.COLLECT, round(seconds * 1000), ends_connections, seconds=seconds).string()

    def resolve(self, path: str) -> str:
        """With no link in it, as far as it exists."""
        if real := self._ask(_Operation.RESOLVE, path).string():
            return real.decode(errors="backslashreplace")
        folder, name = posixpath.split(path)
        return posixpath.join(self.resolve(folder), name) if folder != path else path

    def make_link(self, path: str, target: str) -> None:
        if errno := self._ask(_Operation.MAKE_LINK, path, target).number():
            raise OSError(errno, os.strerror(errno), path)

    def write(self, path: str, content: bytes, mode: int) -> None:
        if errno := self._ask(_Operation.WRITE, path, mode, content).number():
            raise OSError(errno, os.strerror(errno), path)

    def make_folder(self, path: str) -> None:
        if errno := self._ask(_Operation.MAKE_FOLDER, path).number():
            raise OSError(errno, os.strerror(errno), path)

    def read(self, path: str | bytes, limit: int, *, follow_link: bool = False) -> FileContent:
        reply = self._ask(_Operation.READ, path, limit, follow_link)
        return FileContent(errno=reply.number(), mode=reply.number(), size=reply.number(), content=reply.string())

    def list(self, root: str, max_bytes: int, seconds: float, follow_link: bool = False) -> Listing:
        limits = max_bytes, round(seconds * 1000)
        return self._ask(_Operation.LIST, root, *limits, follow_link, "", False, seconds=seconds).listing()

    def list_everything(self) -> Listing:
        """After the first time, the shim passes over the folders that it knows to be unchanged."""
        limits, skipped = (_MAX_EVERYTHING_BYTES, _EVERYTHING_SECONDS * 1000), "\0".join((*_NOT_FILES, ""))
        reply = self._ask(_Operation.LIST, "/", *limits, False, skipped, True, seconds=_EVERYTHING_SECONDS)
        self._first_of_everything = self._first_of_everything or reply.data
        return reply.listing(self._first_of_everything)
