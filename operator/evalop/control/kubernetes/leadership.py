"""One operator leads at a time, by a Lease. Unlike the client's elector, this hands the Lease over on shutdown."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from evalop.service.kube import Json, Kube, KubeError, path

LEASE_NAME = "evalop-operator"
_LEASE_SECONDS = 30
_STEP_DOWN_SECONDS = 22
_RENEW_SECONDS = 2
log = logging.getLogger(__name__)


class LeadershipLost(Exception):
    pass


class Election:
    def __init__(self, kube: Kube, namespace: str, identity: str) -> None:
        self._kube = kube
        self._namespace = namespace
        self._identity = identity
        self._seen: tuple[Json, float] = ({}, 0.0)
        self._written: Json | None = None

    async def _claim(self, holder: str) -> bool:
        """Another's Lease has expired once it has stood unchanged for long enough by our own clock."""
        resource, now = path("leases", self._namespace, LEASE_NAME), asyncio.get_running_loop().time()
        # A renewal need not read first: if the Lease has changed, the write is refused, and the next try reads.
        written, self._written = self._written, None
        lease = written if holder and written else await self._kube.find(resource)
        current = lease.get("spec", {}) if lease else {}
        if current != self._seen[0]:
            self._seen = current, now
        is_ours = current.get("holderIdentity") == self._identity
        if current.get("holderIdentity") and not is_ours and now - self._seen[1] < _LEASE_SECONDS:
            return False
        spec = {
            "holderIdentity": holder,
            "leaseDurationSeconds": _LEASE_SECONDS,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "leaseTransitions": current.get("leaseTransitions", 0) + (not is_ours),
        }
        # The resourceVersion, or the create, lets only one of two claims through.
        if lease:
            self._written = await self._kube.request("PUT", resource, {**lease, "spec": spec})
        else:
            self._written = await self._kube.request(
                "POST", path("leases", self._namespace), {"metadata": {"name": LEASE_NAME}, "spec": spec}
            )
        return True

    async def _hold(self, patience: float | None) -> float:
        """Tries until it holds the Lease, and returns when the try that won began."""
        async with asyncio.timeout_at(patience):
            while True:
                began = asyncio.get_running_loop().time()
                with contextlib.suppress(KubeError):
                    if await self._claim(self._identity):
                        return began
                await asyncio.sleep(_RENEW_SECONDS)

    async def _renew_forever(self, renewed_at: float) -> None:
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            try:
                renewed_at = await self._hold(renewed_at + _STEP_DOWN_SECONDS)
            except TimeoutError:
                raise LeadershipLost("The Lease could not be renewed, so this operator stops.") from None

    async def lead(self, work: Callable[[], Awaitable[None]], on_lost: Callable[[], None]) -> None:
        """Waits to be elected, then works. `on_lost` must stop all action at once."""
        log.info("%s stands by until it holds the Lease %s", self._identity, LEASE_NAME)
        renewing = asyncio.ensure_future(self._renew_forever(await self._hold(None)))
        log.info("%s leads", self._identity)
        working = asyncio.ensure_future(work())
        try:
            done, _ = await asyncio.wait([renewing, working], return_when=asyncio.FIRST_COMPLETED)
        finally:
            on_lost()
            renewing.cancel()
            working.cancel()
        done.pop().result()
        with contextlib.suppress(KubeError):
            await self._claim("")
