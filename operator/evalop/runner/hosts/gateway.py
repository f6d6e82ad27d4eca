"""A connection to a host, through the gateway. Its two directions are the bodies of one HTTP request and its answer."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Self

import h11

from evalop.access.client import GatewayClient

CHUNK_BYTES = 2**18
_PATIENCE_SECONDS = 30
_ANSWER_SECONDS = 60


class HostFailure(Exception):
    pass


async def _connect(gateway: GatewayClient) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Retries, since the gateway may be restarting."""
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return await asyncio.open_connection(sock=gateway.dial(), limit=CHUNK_BYTES)
        except OSError as error:
            if time.monotonic() > give_up_at:
                raise HostFailure(f"the gateway did not answer: {error}") from error
        await asyncio.sleep(1)


class HostStream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._http = h11.Connection(h11.CLIENT)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, gateway: GatewayClient, host: str, port: int) -> AsyncIterator[Self]:
        stream = cls(*await _connect(gateway))
        try:
            headers = [("Host", "evalop-gateway"), ("Transfer-Encoding", "chunked"), *gateway.credentials.items()]
            await stream._write(h11.Request(method="POST", target=f"/v1/hosts/{host}/{port}", headers=headers))
            try:
                answer = await asyncio.wait_for(stream._read(), _ANSWER_SECONDS)
            except TimeoutError:
                raise HostFailure("the gateway did not answer") from None
            if not (isinstance(answer, h11.Response) and answer.status_code == HTTPStatus.OK):
                raise HostFailure((await stream.receive()).decode(errors="replace")[:300])
            yield stream
        finally:
            stream._writer.transport.abort()

    async def _write(self, event: h11.Event) -> None:
        """A fault shows when the answer is read."""
        with contextlib.suppress(OSError):
            self._writer.write(self._http.send(event) or b"")
            await self._writer.drain()

    async def _read(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(await self._reader.read(CHUNK_BYTES))
        except (OSError, h11.RemoteProtocolError) as error:
            raise HostFailure("the connection to the gateway was cut") from error
        return event

    async def send(self, data: bytes) -> None:
        """Empty data ends the stream."""
        await self._write(h11.Data(data=data) if data else h11.EndOfMessage())

    async def receive(self) -> bytes:
        event = await self._read()
        return bytes(event.data) if isinstance(event, h11.Data) else b""
