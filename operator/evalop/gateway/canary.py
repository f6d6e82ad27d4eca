"""A port that listens only so that a sandbox can be shown unable to reach it."""

import asyncio
import uuid

from aiohttp import web

from evalop.gateway.callers import Callers


class Canary:
    def __init__(self, callers: Callers, port: int) -> None:
        self._callers = callers
        self._port = port
        self._life = uuid.uuid4().hex

    async def listen(self) -> asyncio.Server:
        return await asyncio.start_server(lambda _, writer: writer.close(), port=self._port)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/v1/canary", self._vouch)]

    async def _vouch(self, request: web.Request) -> web.Response:
        """Answers with a value that changes when the gateway restarts, and only if the canary takes a connection."""
        await self._callers.grant(request, "case")
        own_address = request.get_extra_info("sockname", ["127.0.0.1"])[0]
        try:
            _, writer = await asyncio.open_connection(own_address, self._port)
        except OSError:
            raise web.HTTPServiceUnavailable(text="The canary is not listening.") from None
        writer.close()
        return web.Response(text=self._life)
