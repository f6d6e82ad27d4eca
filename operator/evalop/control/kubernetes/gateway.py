"""The operator's dealings with the gateway."""

import asyncio
import socket
import time
from http import HTTPStatus

import aiohttp
from yarl import URL

from evalop.access.grants import Grant
from evalop.access.protocol import PORT
from evalop.api.endpoint import ModelEndpointSpec
from evalop.control.launcher import Blocked
from evalop.records.ids import RunId

_ADDRESS_SECONDS = 30
_NO_RUN = RunId("", "", "")


class GatewayLink:
    def __init__(self, host: str, signing_key: bytes, http: aiohttp.ClientSession) -> None:
        self._host = host
        self._signing_key = signing_key
        self._http = http
        self._address, self._resolved_at = "", 0.0

    async def address(self) -> str:
        """Jobs are given the address, so that they need no DNS and no name can be redirected."""
        if not self._address or time.monotonic() - self._resolved_at > _ADDRESS_SECONDS:
            try:
                found = await asyncio.get_running_loop().getaddrinfo(self._host, None, type=socket.SOCK_STREAM)
                self._address = str(found[0][4][0])
            except OSError as error:
                if not self._address:
                    raise Blocked("GatewayUnreachable", f"The name {self._host} does not resolve: {error}") from error
            self._resolved_at = time.monotonic()
        return self._address

    async def _request(self, method: str, path: str, run: RunId, body: bytes | None = None) -> aiohttp.ClientResponse:
        token = Grant(kind="operator", run=run, expires=int(time.time()) + 300).sign(self._signing_key)
        url = URL.build(scheme="http", host=await self.address(), port=PORT, path=path)
        try:
            async with self._http.request(
                method, url, data=body, headers={"Authorization": f"Bearer {token}"}
            ) as reply:
                text = await reply.text()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Blocked("GatewayUnreachable", f"The gateway, {self._host}, does not answer.") from error
        if not reply.ok and reply.status != HTTPStatus.FAILED_DEPENDENCY:
            raise Blocked("GatewayUnreachable", f"The gateway answered {reply.status}: {text}")
        return reply

    async def check_key(self, run: RunId, name: str, endpoint: ModelEndpointSpec) -> None:
        reply = await self._request("POST", "/v1/endpoint-checks", run, endpoint.as_bytes())
        if not reply.ok:
            raise Blocked("SecretUnusable", f"ModelEndpoint {name}: {await reply.text()}")

    async def failing_endpoints(self) -> dict[str, str]:
        """What is wrong, by the UID of each run whose model calls are being retried."""
        return dict(await (await self._request("GET", "/v1/troubles", _NO_RUN)).json())
