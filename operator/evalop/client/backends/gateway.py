"""A person's connection to the gateway."""

import socket
import threading
import time
from collections.abc import Callable

import httpx2

from evalop.client.backends.port_forward import PortForward
from evalop.errors import Refused, Unreachable


class GatewayConnection:
    """Every request is safe to repeat, so it is repeated for a while if the gateway or the store is away."""

    def __init__(
        self, dial: Callable[[], socket.socket], new_token: Callable[[], str], namespace: str, patience: float = 5
    ) -> None:
        self._new_token, self._token = new_token, new_token()
        self._patience = patience
        self._dial, self._namespace = dial, namespace
        self._lock = threading.Lock()
        self._open: tuple[PortForward, httpx2.Client] | None = None

    def _connected(self) -> tuple[PortForward, httpx2.Client]:
        with self._lock:
            if self._open is None:
                base = f"{(forward := PortForward(self._dial)).url}/v1/namespaces/{self._namespace}"
                # Plain HTTP on loopback, so with no proxy and no certificates to load.
                self._open = forward, httpx2.Client(base_url=base, trust_env=False, verify=False)
            return self._open

    def close(self) -> None:
        """A later request connects again."""
        with self._lock:
            for each in self._open or ():
                each.close()
            self._open = None

    def request(
        self, method: str, path: str, body: bytes | None = None, timeout: float | None = 300
    ) -> httpx2.Response:
        """`path` is below the namespace's own."""
        reply = self._send(method, path, body, timeout)
        if reply.status_code == httpx2.codes.UNAUTHORIZED:
            self._token = self._new_token()
            reply = self._send(method, path, body, timeout)
        if reply.is_error:
            raise Refused(reply.status_code, reply.text)
        return reply

    def _send(self, method: str, path: str, body: bytes | None, timeout: float | None) -> httpx2.Response:
        login, give_up_at = {"Authorization": f"Bearer {self._token}"}, None
        while True:
            forward, http = self._connected()
            try:
                reply = http.request(method, path, content=body, headers=login, timeout=timeout)
                if reply.status_code != httpx2.codes.SERVICE_UNAVAILABLE:
                    return reply
                cause = reply.text
            except httpx2.TransportError as error:
                cause = forward.fault or str(error)
            give_up_at = give_up_at or time.monotonic() + self._patience
            if time.monotonic() >= give_up_at:
                raise Unreachable(f"The gateway did not answer {method} {path}: {cause}")
            time.sleep(0.5)
