"""A client of the gateway. It uses only the standard library, since every trial pays for its imports."""

import http.client
import json
import random
import select
import socket
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from evalop.access.protocol import FAULT_HEADER, MAX_OBJECT_BYTES, RECEIPT_HEADER, REQUEST_ID_HEADER
from evalop.access.reports import Receipt
from evalop.errors import Refused, Unreachable
from evalop.models.failures import Fault, ModelFailure
from evalop.records.base import Record
from evalop.records.ids import AttemptId, RunId
from evalop.store.base import R

Dial = Callable[[], socket.socket]
_TIMEOUT_SECONDS = 60.0
_WAITING_SECONDS = 2.0


@dataclass(frozen=True)
class Response:
    body: bytes
    headers: http.client.HTTPMessage


class GatewayClient:
    """For one thread. Every request is safe to repeat, so it is repeated while the gateway or the store is away."""

    def __init__(self, dial: Dial, token: str, patience_seconds: float = 600) -> None:
        self.dial = dial
        self.credentials = {"Authorization": f"Bearer {token}"}
        self._patience_seconds = patience_seconds
        self._connection = http.client.HTTPConnection("evalop-gateway")
        self._connection.auto_open = 0

    def close(self) -> None:
        self._connection.close()

    def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] = {},
        timeout: float | None = _TIMEOUT_SECONDS,
        while_waiting: Callable[[], None] | None = None,
    ) -> Response:
        """`while_waiting` is called every few seconds until the answer begins."""
        give_up_at, pause = None, 0.05
        while True:
            try:
                self._send(method, path, body, headers, timeout)
                return self._receive(while_waiting)
            except (OSError, http.client.HTTPException, Unreachable) as error:
                self.close()
                give_up_at = give_up_at or time.monotonic() + self._patience_seconds
                if time.monotonic() >= give_up_at:
                    raise Unreachable(f"The gateway did not answer {method} {path}: {error}") from error
            if while_waiting:
                while_waiting()
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, 4)

    def _send(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout: float | None
    ) -> None:
        if self._connection.sock is None:
            self._connection.sock = self.dial()
        self._connection.sock.settimeout(timeout)
        self._connection.request(method, path, body, {**self.credentials, **headers})

    def _receive(self, while_waiting: Callable[[], None] | None) -> Response:
        while while_waiting and not select.select([self._connection.sock], [], [], _WAITING_SECONDS)[0]:
            while_waiting()
        response = self._connection.getresponse()
        content = response.read()
        if response.status == HTTPStatus.SERVICE_UNAVAILABLE:
            raise Unreachable(content.decode(errors="replace"))
        if fault := response.headers.get(FAULT_HEADER):
            raise ModelFailure(content.decode(errors="replace"), Fault(fault))
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise Refused(response.status, content.decode(errors="replace"))
        return Response(content, response.headers)

    def read(self, key: str, kind: type[R], earlier_run: RunId | None = None) -> R:
        query = f"?run={earlier_run.reference}" if earlier_run else ""
        return kind.from_bytes(self.request("GET", f"/v1/objects/{key}{query}").body)

    def exists(self, key: str) -> bool:
        try:
            self.request("HEAD", f"/v1/objects/{key}")
        except Refused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            return False
        return True

    def write(self, key: str, record: Record) -> None:
        self.put(key, record.as_bytes())

    def put(self, key: str, content: bytes) -> None:
        self.request("PUT", f"/v1/objects/{key}", content)

    def ask_model(
        self, role: str, attempt: AttemptId, request: Mapping[str, Any], while_waiting: Callable[[], None] | None = None
    ) -> tuple[bytes, Receipt]:
        """The provider's reply. The gateway bounds the wait. Raises ModelFailure."""
        path, body = f"/v1/models/{role}?attempt={attempt}", json.dumps(request).encode()
        if len(body) > MAX_OBJECT_BYTES:
            raise ModelFailure(f"The request is over {MAX_OBJECT_BYTES >> 20} MiB.", Fault.CONTEXT_OVERFLOW)
        response = self.request("POST", path, body, {REQUEST_ID_HEADER: uuid.uuid4().hex}, None, while_waiting)
        return response.body, Receipt.model_validate_json(response.headers[RECEIPT_HEADER])


def dial_address(address: str, port: int, mark: int = 0, timeout: float = 5) -> socket.socket:
    """Connects to an IP address. No name is resolved, so nothing in the Pod can redirect the connection."""
    connection = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        if mark:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, mark)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A model call has no timeout of its own, so keep-alives must notice a gateway whose node has died.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in (("TCP_KEEPIDLE", 15), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 4)):
            if hasattr(socket, option):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
        connection.settimeout(timeout)
        connection.connect((address, port))
    except OSError:
        connection.close()
        raise
    return connection
