"""Notices outages of the gateway, the store and endpoints, in which Jobs look healthy and only wait."""

import asyncio
import time

from evalop.control.kubernetes.gateway import GatewayLink
from evalop.control.launcher import Blocked, Obstacle
from evalop.records.ids import RunId
from evalop.store.base import Store, StoreError

_POLL_SECONDS = 5
_RESTART_SECONDS = 12
"""A shorter outage is a restart, and not worth a condition."""


class Health:
    def __init__(self, gateway: GatewayLink, store: Store) -> None:
        self._gateway = gateway
        self._store = store
        self._failing_endpoints: dict[str, str] = {}
        self._fault: Obstacle | None = None
        self._sound_at = time.monotonic()

    async def poll_forever(self) -> None:
        while True:
            try:
                await self._store.get("health")
                self._failing_endpoints = await self._gateway.failing_endpoints()
                self._fault, self._sound_at = None, time.monotonic()
            except StoreError as error:
                self._fault = Obstacle("StoreUnreachable", str(error))
            except Blocked as error:
                self._fault = error.obstacle
            await asyncio.sleep(_POLL_SECONDS)

    @property
    def outage(self) -> Obstacle | None:
        """It affects every run, so nothing should be started."""
        return self._fault if time.monotonic() - self._sound_at > _RESTART_SECONDS else None

    def endpoint_trouble(self, run: RunId) -> Obstacle | None:
        message = self._failing_endpoints.get(run.uid)
        return Obstacle("EndpointFailing", message) if message else None
