"""Offers a Pod's port on loopback, as `kubectl port-forward` does."""

import contextlib
import select
import socket
import socketserver
import threading
from collections.abc import Callable


class _Connection(socketserver.BaseRequestHandler):
    server: "PortForward"

    def handle(self) -> None:
        try:
            far, self.server.fault = self.server.dial(), None
        except OSError as error:
            self.server.fault = str(error)
            return
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        other = {self.request.fileno(): (self.request, far), far.fileno(): (far, self.request)}
        with contextlib.suppress(OSError), contextlib.closing(far):
            while True:
                source, target = other[select.select(list(other), [], [])[0][0]]
                if not (data := source.recv(2**16)):
                    return
                target.sendall(data)


class PortForward(socketserver.ThreadingTCPServer):
    """Each connection is dialled anew, so a Pod that restarts is found again."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, dial: Callable[[], socket.socket]) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.dial = dial
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.fault: str | None = None
        """Why the last connection could not be made."""
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
