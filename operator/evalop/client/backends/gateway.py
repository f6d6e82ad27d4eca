"""A person's connection to the gateway."""

import socket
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
        self._forward = PortForward(dial)
        # Not through the machine's proxy, which cannot reach its loopback.
        base = f"{self._forward.url}/v1/namespaces/{namespace}"
        self._http = httpx2.Client(base_url=base, trust_env=False, verify=False)

    def close(self) -> None:
        self._http.close()
        self._forward.close()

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
            try:
                reply = self._http.request(method, path, content=body, headers=login, timeout=timeout)
                if reply.status_code != httpx2.codes.SERVICE_UNAVAILABLE:
                    return reply
                cause = reply.text
            except httpx2.TransportError as error:
                cause = self._forward.fault or str(error)
            give_up_at = give_up_at or time.monotonic() + self._patience
            if time.monotonic() >= give_up_at:
                raise Unreachable(f"The gateway did not answer {method} {path}: {cause}")
            time.sleep(0.5)
