"""What the administrator has set, and the connections that all runs share."""

import asyncio
import socket
import time
from dataclasses import dataclass, field

import aiohttp
from pydantic import Json

from evalop.control.launcher import Blocked
from evalop.service.kube import Kube
from evalop.service.settings import ServiceSettings
from evalop.store.base import Store

_ADDRESS_SECONDS = 30


class OperatorSettings(ServiceSettings):
    namespace: str
    gateway_host: str
    image: str
    image_pull_policy: str = "IfNotPresent"
    sandbox_images: Json[dict[str, str]] = {}
    network_lock: bool = True


@dataclass
class Installation:
    settings: OperatorSettings
    kube: Kube
    store: Store
    http: aiohttp.ClientSession
    _address: tuple[str, float] = field(default=("", 0.0), init=False)

    async def gateway_address(self) -> str:
        """Jobs are given the address, so that they need no DNS and no name can be redirected."""
        address, resolved_at = self._address
        if not address or time.monotonic() - resolved_at > _ADDRESS_SECONDS:
            host = self.settings.gateway_host
            try:
                address = str(
                    (await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM))[0][4][0]
                )
            except OSError as error:
                if not address:
                    raise Blocked(
                        "GatewayUnreachable", f"The gateway's name {host} does not resolve: {error}"
                    ) from error
            self._address = address, time.monotonic()
        return address
