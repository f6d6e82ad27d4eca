"""One operator leads at a time, by a Lease. Unlike the client's elector, this hands the Lease over on shutdown."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from http import HTTPStatus

from evalop.service.kube import Json, Kube, KubeError, path

LEASE_NAME = "evalop-operator"
_LEASE_SECONDS = 30
_STEP_DOWN_SECONDS = 22
_RENEW_SECONDS = 5
_RETRY_SECONDS = 2
_HAND_OVER_SECONDS = 5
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
        self._last_error = ""
        self.is_refused = False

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
        if not (holder or is_ours):
            return False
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

    def _note(self, error: KubeError) -> None:
        """A conflict only means that another was quicker."""
        self.is_refused = error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        if error.status != HTTPStatus.CONFLICT and str(error) != self._last_error:
            advice = " Check the Role evalop-operator-lease and its binding." * self.is_refused
            log.error("The Lease %s cannot be held, so no run moves: %s%s", LEASE_NAME, error, advice)
        self._last_error = str(error)

    async def _hold(self, patience: float | None) -> float:
        """Tries until it holds the Lease, and returns when the try that won began."""
        async with asyncio.timeout_at(patience):
            while True:
                began = asyncio.get_running_loop().time()
                try:
                    is_won = await self._claim(self._identity)
                except KubeError as error:
                    self._note(error)
                else:
                    self.is_refused, self._last_error = False, ""
                    if is_won:
                        return began
                await asyncio.sleep(_RETRY_SECONDS)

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

    async def hand_over(self, last_writes: Callable[[], Awaitable[None]]) -> None:
        """Only once this operator's last write has landed. Failing that, the Lease is left to expire."""
        with contextlib.suppress(KubeError, TimeoutError):
            async with asyncio.timeout(_HAND_OVER_SECONDS):
                await last_writes()
                await self._claim("")
