"""Checks which host a client asks a server for. One address may serve many, of which only one is allowed."""

import contextlib
import re
import ssl
from collections.abc import Callable
from urllib.parse import urlsplit

import h11

_TLS_HANDSHAKE = b"\x16"
_WEB_PORTS = (80, 443)
_REQUEST = re.compile(rb"[A-Z]+ [^\r\n]* HTTP/")
_MAX_HELD_BYTES = 2**16


class WrongHost(Exception):
    pass


def _server_name(hello: bytes) -> str | None:
    """None until the hello is whole, and empty if it has no name. OpenSSL does the reading."""
    names: list[str | None] = []
    context, incoming = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO()
    context.sni_callback = lambda _connection, name, _context: names.append(name)
    incoming.write(hello)
    try:
        context.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True).do_handshake()
    except ssl.SSLWantReadError:
        if not names:
            return None
    except ssl.SSLError:
        pass
    return (names[0] or "") if names else ""


class Inspection:
    """Takes a connection's bytes as they come, and gives back those that may go on. Raises WrongHost."""

    def __init__(self, host: str, port: int) -> None:
        self._host, self._port = host, port
        self._held = b""
        self._fed = 0
        """How many of the held bytes the HTTP parser has been given."""
        self._http = h11.Connection(h11.SERVER)
        self._take: Callable[[], bytes] = self._begin

    def __call__(self, data: bytes) -> bytes:
        self._held += data
        passed = self._take()
        if len(self._held) > _MAX_HELD_BYTES:
            raise WrongHost("it named no host in its first 64 KiB")
        return passed

    def _require(self, named: str) -> None:
        is_address = self._host.replace(".", "").isdecimal()
        if named.lower().removesuffix(".") != self._host and (named or not is_address):
            raise WrongHost(f"it asked that server for {named[:300] or 'no host'}")

    def _release(self, keeping: int = 0) -> bytes:
        cut = len(self._held) - keeping
        passed, self._held = self._held[:cut], self._held[cut:]
        return passed

    def _begin(self) -> bytes:
        """On other ports than the web's, any protocol passes."""
        if self._held.startswith(_TLS_HANDSHAKE):
            self._take = self._tls
        elif self._port in _WEB_PORTS or _REQUEST.match(self._held):
            self._take = self._requests
        else:
            self._take = self._release
        return self._take()

    def _tls(self) -> bytes:
        if (name := _server_name(self._held)) is None:
            return b""
        self._require(name)
        self._take = self._release
        return self._release()

    def _check(self, request: h11.Request) -> None:
        places = [f"//{value.decode(errors='replace')}" for name, value in request.headers if name == b"host"] or ["//"]
        if request.method == b"CONNECT":
            raise WrongHost("it asked that server for a tunnel")
        places += [] if request.target.startswith((b"/", b"*")) else [request.target.decode(errors="replace")]
        for place in places:
            with contextlib.suppress(ValueError):
                place = urlsplit(place).hostname or ""
            self._require(place)

    def _requests(self) -> bytes:
        """Checks every request, since a connection carries many. Bytes that are not yet parsed are held back."""
        if fresh := self._held[self._fed :]:
            self._http.receive_data(fresh)
        try:
            while (event := self._http.next_event()) is not h11.NEED_DATA:
                if isinstance(event, h11.Request):
                    self._check(event)
                elif isinstance(event, h11.EndOfMessage):
                    rest, self._http = self._http.trailing_data[0], h11.Connection(h11.SERVER)
                    if rest:
                        self._http.receive_data(rest)
        except h11.RemoteProtocolError:
            raise WrongHost("it spoke neither HTTP nor TLS") from None
        self._fed = len(self._http.trailing_data[0])
        return self._release(keeping=self._fed)
