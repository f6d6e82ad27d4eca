"""A proxy on loopback through which a source is fetched, so that git and the libraries dial only what is allowed."""

import contextlib
import os
import select
import socket
import socketserver
import threading
import urllib.request
from base64 import b64encode
from collections.abc import Iterator
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from evalop.api.addresses import Guard, require_resolved
from evalop.sources.faults import BadSource, SourceUnreachable

_TIMEOUT_SECONDS = 120
_MAX_HEAD_BYTES = 2**16
_SCHEMES = ("http", "https", "ftp", "all")
_HOP_HEADERS = (b"connection:", b"proxy-")


def _dial(guard: Guard, host: str, port: int) -> socket.socket:
    """Checks the very address that it connects to, so a name cannot change in between."""
    found: list[Any] = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    for *_, address in found:
        guard(address[0], port)
    for *_, address in found[:-1]:
        with contextlib.suppress(OSError):
            return socket.create_connection(address[:2], 10)
    return socket.create_connection(found[-1][-1][:2], _TIMEOUT_SECONDS)


def _join(near: socket.socket, far: socket.socket) -> None:
    other = {near: far, far: near}
    far.settimeout(_TIMEOUT_SECONDS)
    while ready := select.select(list(other), [], [], 10 * _TIMEOUT_SECONDS)[0]:
        if not (data := ready[0].recv(2**16)):
            return
        other[ready[0]].sendall(data)


class _Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, guard: Guard) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.guard = guard
        self.administrators = urllib.request.getproxies_environment()
        self.refusal: str | None = None
        self.failure: str | None = None

    def next_proxy(self, scheme: str, host: str) -> SplitResult | None:
        proxy = self.administrators.get(scheme)
        if not proxy or urllib.request.proxy_bypass_environment(host, self.administrators):  # type: ignore[attr-defined]
            return None
        return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


class _Connection(socketserver.StreamRequestHandler):
    """One request or one tunnel, so that each is checked."""

    rbufsize = 0
    server: _Proxy

    def handle(self) -> None:
        try:
            far = self._open()
        except PermissionError as error:
            self.server.refusal = error.strerror
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        except (OSError, ValueError) as error:
            self.server.failure = str(error)
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
        else:
            with far, contextlib.suppress(OSError):
                _join(self.connection, far)

    def _open(self) -> socket.socket:
        first, *lines = iter(lambda: self.rfile.readline(_MAX_HEAD_BYTES).strip(), b"")
        method, target, version = first.decode().split()
        url = urlsplit(f"https://{target}" if (is_tunnel := method == "CONNECT") else target)
        if not url.hostname or url.scheme != ("https" if is_tunnel else "http"):
            raise PermissionError(0, f"evalop does not follow a redirect to {url.scheme}:")
        port = url.port or (443 if is_tunnel else 80)
        headers = [each for each in lines if not each.lower().startswith(_HOP_HEADERS)]
        headers += [] if is_tunnel else [b"Connection: close"]
        if proxy := self.server.next_proxy(url.scheme, url.hostname):
            require_resolved(self.server.guard, url.hostname, port)
            far = socket.create_connection((proxy.hostname or "", proxy.port or 80), _TIMEOUT_SECONDS)
            login = f"{unquote(proxy.username or '')}:{unquote(proxy.password or '')}".encode()
            headers += [b"Proxy-Authorization: Basic " + b64encode(login)] * bool(proxy.username)
        else:
            far = _dial(self.server.guard, url.hostname, port)
            first = f"{method} {url._replace(scheme='', netloc='').geturl() or '/'} {version}".encode()
        if is_tunnel and not proxy:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            far.sendall(b"\r\n".join([first, *headers, b"", b""]))
        return far


@contextlib.contextmanager
def guarded_fetching(guard: Guard, shown: str) -> Iterator[None]:
    """Takes over the process's proxy settings, and passes requests on to any proxy that they named."""
    before = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    with _Proxy(guard) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        ours = {f"{scheme}_proxy": f"http://127.0.0.1:{proxy.server_address[1]}" for scheme in _SCHEMES}
        for name in before:
            del os.environ[name]
        os.environ.update(ours)
        try:
            yield
        except (BadSource, SourceUnreachable) as error:
            if proxy.refusal:
                raise BadSource(f"{shown}: {proxy.refusal}. Serve the cases from another address.") from error
            if proxy.failure:
                raise SourceUnreachable(f"{shown} cannot be fetched: {proxy.failure}") from error
            raise
        finally:
            for name in ours:
                del os.environ[name]
            os.environ.update(before)
            proxy.shutdown()
