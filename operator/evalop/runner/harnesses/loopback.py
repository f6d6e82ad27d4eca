"""An HTTP server for the sandbox. It has one thread and fixed bounds, since its client is the agent."""

import contextlib
import selectors
import socket
from collections.abc import Iterator
from dataclasses import dataclass, field

import h11

from evalop.runner.runtime import SandboxPort

MAX_REQUEST_BYTES = 32 * 2**20
_MAX_BUFFERED_BYTES = 64 * 2**20
_MAX_CONNECTIONS = 64
_SEND_SECONDS = 10


@dataclass
class Exchange:
    """One request, on a connection of its own."""

    peer: socket.socket
    http: h11.Connection = field(default_factory=lambda: h11.Connection(h11.SERVER))
    method: str = ""
    path: str = ""
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    has_begun: bool = False
    """The status has been sent."""
    _is_broken: bool = False

    @property
    def is_abandoned(self) -> bool:
        try:
            self.peer.setblocking(False)
            return self._is_broken or not self.peer.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def send(self, event: h11.Event) -> None:
        if self._is_broken:
            return
        try:
            self.peer.settimeout(_SEND_SECONDS)
            self.peer.sendall(self.http.send(event) or b"")
        except (OSError, h11.LocalProtocolError):
            self._is_broken = True

    def write(self, status: int, content_type: str, content: bytes) -> None:
        if not self.has_begun:
            self.send(
                h11.Response(status_code=status, headers=[("content-type", content_type), ("connection", "close")])
            )
            self.has_begun = True
        self.send(h11.Data(data=content))

    def answer(self, status: int, content_type: str, content: bytes) -> None:
        self.write(status, content_type, content)
        self.send(h11.EndOfMessage())
        self.peer.close()

    def read(self) -> bool:
        """Takes what has arrived, and returns whether the request is whole."""
        self.http.receive_data(self.peer.recv(2**20))
        while (event := self.http.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Request):
                self.method, self.path = event.method.decode(), event.target.decode().partition("?")[0].rstrip("/")
                self.headers = list(event.headers)
                if self.http.they_are_waiting_for_100_continue:
                    self.send(h11.InformationalResponse(status_code=100, headers=[]))
            elif isinstance(event, h11.Data):
                self.body += event.data
            elif isinstance(event, h11.EndOfMessage):
                return True
            else:
                raise ConnectionResetError
        return False


class Loopback:
    def __init__(self, port: SandboxPort) -> None:
        self._listener = port.listener
        self._listener.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._unread: dict[socket.socket, Exchange] = {}
        self.url = f"http://127.0.0.1:{port.port}"

    def close(self) -> None:
        for peer in list(self._unread):
            self._take(peer).peer.close()
        self._selector.close()
        self._listener.close()

    def next_request(self, seconds: float) -> Exchange | None:
        """Returns within that time, whatever the clients do."""
        for key, _ in self._selector.select(seconds):
            if key.data is None:
                self._accept()
            elif key.data.peer in self._unread and (whole := self._read(key.data)):
                return whole
        return None

    def unread_requests(self) -> Iterator[Exchange]:
        """Those that have arrived. It ends even if more keep coming."""
        for _ in range(_MAX_CONNECTIONS * 4):
            if exchange := self.next_request(0):
                yield exchange

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            peer = self._listener.accept()[0]
            peer.setblocking(False)
            self._unread[peer] = Exchange(peer)
            self._selector.register(peer, selectors.EVENT_READ, self._unread[peer])
        if len(self._unread) > _MAX_CONNECTIONS:
            self._take(next(iter(self._unread))).peer.close()

    def _take(self, peer: socket.socket) -> Exchange:
        self._selector.unregister(peer)
        return self._unread.pop(peer)

    def _read(self, exchange: Exchange) -> Exchange | None:
        try:
            is_whole = exchange.read()
        except (OSError, h11.RemoteProtocolError):
            self._take(exchange.peer).peer.close()
            return None
        buffered = sum(len(each.body) for each in self._unread.values())
        if len(exchange.body) > MAX_REQUEST_BYTES or buffered > _MAX_BUFFERED_BYTES:
            self._take(exchange.peer).answer(413, "text/plain", f"Over {MAX_REQUEST_BYTES >> 20} MiB.".encode())
            return None
        return self._take(exchange.peer) if is_whole else None
