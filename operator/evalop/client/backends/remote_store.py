"""One namespace's part of the store, read through the gateway."""

import asyncio
import itertools
from urllib.parse import quote

from evalop.access.protocol import ABSENT, MAX_KEYS_AT_ONCE, SIZES_HEADER
from evalop.client.backends.gateway import GatewayConnection
from evalop.errors import StoreError

_BYTES_AT_ONCE = 4 * 2**20


class RemoteStore:
    """Reads that are asked for together go in one request, since each request crosses the API server."""

    def __init__(self, gateway: GatewayConnection) -> None:
        self.gateway, self._request = gateway, gateway.request
        self._wanted: list[tuple[str, asyncio.Future[bytes | None]]] = []
        self._fetching: asyncio.Task[None] | None = None
        self.url = self._request("GET", "/store").text

    async def get(self, key: str) -> bytes | None:
        content: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()
        self._wanted.append((key, content))
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._fetch())
        return await content

    async def _fetch(self) -> None:
        while self._wanted:
            keys = " ".join(key for key, _ in self._wanted[:MAX_KEYS_AT_ONCE])
            try:
                reply = await asyncio.to_thread(self._request, "POST", "/reads", keys.encode())
            except Exception as error:
                while self._wanted:
                    if not (waiting := self._wanted.pop()[1]).done():
                        waiting.set_exception(error)
                return
            sizes, start = reply.headers[SIZES_HEADER].split(), 0
            for (_, waiting), size in zip(self._wanted, sizes, strict=False):
                content = None if size == ABSENT else reply.content[start : (start := start + int(size))]
                if not waiting.done():
                    waiting.set_result(content)
            del self._wanted[: len(sizes)]

    async def _list(self, listing: str, prefix: str) -> list[str]:
        reply = await asyncio.to_thread(self._request, "GET", f"/{listing}?prefix={quote(prefix)}")
        return list(reply.json())

    async def keys(self, prefix: str) -> list[str]:
        return await self._list("keys", prefix)

    async def folders(self, prefix: str) -> list[str]:
        return await self._list("folders", prefix)

    async def put(self, key: str, content: bytes) -> None:
        raise StoreError("Single objects cannot be changed through the gateway.")

    async def delete(self, key: str) -> None:
        raise StoreError("Single objects cannot be changed through the gateway.")


class ImportingStore(RemoteStore):
    """It also takes the records of one imported run. Writes that are asked for together go in one request."""

    def __init__(self, reading: RemoteStore, writing: GatewayConnection) -> None:
        super().__init__(reading.gateway)
        self._write = writing.request
        self._unsent: list[bytes] = []
        self._sending: asyncio.Task[None] | None = None

    async def put(self, key: str, content: bytes) -> None:
        _, _, name, uid, own = key.split("/", 4)
        self._unsent.append(b"%s %s" % (own.encode(), content))
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send(f"/runs/{name}/{uid}/imports"))
        await self._sending

    async def _send(self, path: str) -> None:
        while self._unsent:
            sizes = itertools.accumulate(map(len, self._unsent))
            count = max(sum(size <= _BYTES_AT_ONCE for size in sizes), 1)
            some, self._unsent = self._unsent[:count], self._unsent[count:]
            await asyncio.to_thread(self._write, "POST", path, b"\n".join(some))
