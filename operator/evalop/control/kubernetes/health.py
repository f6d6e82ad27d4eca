"""Notices outages of the gateway, the store and endpoints, in which Jobs look healthy and only wait."""

import asyncio
import logging
import time
from collections.abc import Callable

from evalop.access.reports import ModelReport
from evalop.control.kubernetes.gateway import GatewayLink
from evalop.control.launcher import Blocked, Obstacle
from evalop.errors import StoreError
from evalop.store.base import Store

_POLL_SECONDS = 5
_RESTART_SECONDS = 12
"""A shorter outage is a restart, and not worth a condition."""
log = logging.getLogger(__name__)


class Health:
    def __init__(self, gateway: GatewayLink, store: Store) -> None:
        self._gateway = gateway
        self._store = store
        self.models = ModelReport()
        self._fault: Obstacle | None = None
        self._sound_at = time.monotonic()

    async def poll_forever(self, live_runs: Callable[[], list[str]]) -> None:
        while True:
            try:
                await self._store.get("health")
                self.models = await self._gateway.report(live_runs())
                self._fault, self._sound_at = None, time.monotonic()
            except StoreError as error:
                self._fault = Obstacle("StoreUnreachable", str(error))
            except Blocked as error:
                self._fault = error.obstacle
            except Exception as error:
                log.exception("The health of the gateway and the store could not be checked")
                self._fault = Obstacle(
                    "OperatorError", f"{type(error).__name__}: {error}. The operator's log has more."
                )
            await asyncio.sleep(_POLL_SECONDS)

    @property
    def outage(self) -> Obstacle | None:
        """It affects every run, so nothing should be started."""
        return self._fault if time.monotonic() - self._sound_at > _RESTART_SECONDS else None
