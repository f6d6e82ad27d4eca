"""The operator's dealings with the gateway."""

import asyncio
import json
import socket
import time

import aiohttp
from yarl import URL

from evalop.access.grants import Grant
from evalop.access.protocol import PORT
from evalop.access.reports import ModelReport
from evalop.api.endpoint import ModelEndpointSpec
from evalop.control.launcher import Blocked
from evalop.models.readiness import Readiness
from evalop.records.ids import RunId

_ADDRESS_SECONDS = 30


class GatewayLink:
    def __init__(self, host: str, signing_key: bytes, http: aiohttp.ClientSession, url: str = "") -> None:
        self._url = url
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

    async def _request(self, path: str, namespace: str, body: bytes) -> str:
        token = Grant(kind="operator", run=RunId(namespace, "", ""), expires=int(time.time()) + 300).sign(
            self._signing_key
        )
        url = (
            self._url + path if self._url else URL.build(scheme="http", host=await self.address(), port=PORT, path=path)
        )
        try:
            async with self._http.post(url, data=body, headers={"Authorization": f"Bearer {token}"}) as reply:
                text = await reply.text()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Blocked("GatewayUnreachable", f"The gateway, {self._host}, does not answer.") from error
        if not reply.ok:
            raise Blocked("GatewayUnreachable", f"The gateway answered {reply.status}: {text}")
        return text

    async def check_key(self, namespace: str, name: str, endpoint: ModelEndpointSpec) -> None:
        found = Readiness.model_validate_json(
            await self._request("/v1/endpoint-checks/key", namespace, endpoint.as_bytes())
        )
        if not found.is_ready:
            raise Blocked(found.reason, f"ModelEndpoint {name}: {found.message}")

    async def check_server(self, namespace: str, endpoint: ModelEndpointSpec) -> Readiness:
        return Readiness.model_validate_json(
            await self._request("/v1/endpoint-checks/server", namespace, endpoint.as_bytes())
        )

    async def report(self, live_runs: list[str]) -> ModelReport:
        found = await self._request("/v1/model-report", "", json.dumps(live_runs).encode())
        return ModelReport.model_validate_json(found)
