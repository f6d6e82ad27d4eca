"""Which runs' endpoints are failing, so that a run that only waits can say why."""

import time
from dataclasses import dataclass

from aiohttp import web

from evalop.gateway.callers import Callers

_WORTH_TELLING_SECONDS = 15
_STALE_SECONDS = 60


@dataclass
class _Trouble:
    since: float
    expires: float
    message: str


class Troubles:
    def __init__(self, callers: Callers) -> None:
        self._callers = callers
        self._failing: dict[tuple[str, str], _Trouble] = {}

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/v1/troubles", self._tell)]

    def failed(self, run_uid: str, endpoint: str, message: str, next_try_seconds: float) -> None:
        now, known = time.monotonic(), self._failing.get((run_uid, endpoint))
        expires = now + next_try_seconds + _STALE_SECONDS
        self._failing[run_uid, endpoint] = _Trouble(known.since if known else now, expires, message)

    def succeeded(self, run_uid: str, endpoint: str) -> None:
        self._failing.pop((run_uid, endpoint), None)

    async def _tell(self, request: web.Request) -> web.Response:
        self._callers.grant(request, "operator")
        now = time.monotonic()
        self._failing = {key: trouble for key, trouble in self._failing.items() if trouble.expires > now}
        lasting = {
            run_uid: f"ModelEndpoint {endpoint} is failing, and its calls are being retried: {trouble.message}"
            for (run_uid, endpoint), trouble in self._failing.items()
            if now - trouble.since > _WORTH_TELLING_SECONDS
        }
        return web.json_response(lasting)
