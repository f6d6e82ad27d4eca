"""Keeps each ModelEndpoint's Ready condition. The gateway does the probing, since only it can read a key."""

import asyncio
import logging
import time

from pydantic import ValidationError

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.status import MAX_MESSAGE, Condition
from evalop.control.kubernetes.installation import Installation
from evalop.control.launcher import Blocked
from evalop.errors import field_problems, shorten
from evalop.models.readiness import Readiness
from evalop.records.base import timestamp
from evalop.service.kube import Json, KubeError, path, write_status

_READY_SECONDS = 300
_FIRST_RETRY_SECONDS = 2
_LONGEST_RETRY_SECONDS = 60
log = logging.getLogger(__name__)


class EndpointChecks:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._checks: dict[str, tuple[int, asyncio.Task[None]]] = {}
        """By UID, with the generation that each is for."""

    def notice(self, body: Json, is_gone: bool) -> None:
        uid, generation = body["metadata"]["uid"], body["metadata"]["generation"]
        if uid in self._checks and (is_gone or generation > self._checks[uid][0]):
            self._checks.pop(uid)[1].cancel()
        if uid not in self._checks and not is_gone:
            self._checks[uid] = generation, asyncio.create_task(self._keep_checking(body))

    def stop(self) -> None:
        while self._checks:
            self._checks.popitem()[1][1].cancel()

    async def _keep_checking(self, body: Json) -> None:
        metadata, pause = body["metadata"], _FIRST_RETRY_SECONDS
        resource = path("modelendpoints", metadata["namespace"], metadata["name"])
        while True:
            is_ready = False
            try:
                # A watch that reconnects does not report what was deleted meanwhile.
                live = await self._installation.kube.find(resource)
                if live is None or live["metadata"]["uid"] != metadata["uid"]:
                    self._checks.pop(metadata["uid"], None)
                    return
                is_ready = await self._check(resource, live)
            except (Blocked, KubeError) as error:
                log.warning("%s could not be checked: %s", resource, error)
            except Exception:
                log.exception("%s could not be checked", resource)
            await asyncio.sleep(_READY_SECONDS if is_ready else pause)
            pause = _FIRST_RETRY_SECONDS if is_ready else min(pause * 2, _LONGEST_RETRY_SECONDS)

    async def _check(self, resource: str, body: Json) -> bool:
        try:
            endpoint = ModelEndpointSpec.model_validate(body["spec"])
            found = await self._installation.gateway.check_server(body["metadata"]["namespace"], endpoint)
        except ValidationError as error:
            found = Readiness(is_ready=False, reason="InvalidSpec", message="; ".join(field_problems(error)))
        old: Json = next(iter(body.get("status", {}).get("conditions", [])), {})
        status = "True" if found.is_ready else "False"
        new = Condition.model_validate(
            {
                "type": "Ready",
                "status": status,
                "reason": found.reason,
                "message": shorten(found.message, MAX_MESSAGE),
                "observedGeneration": body["metadata"]["generation"],
                "lastTransitionTime": old["lastTransitionTime"]
                if old.get("status") == status
                else timestamp(time.time()),
            }
        ).as_data()
        if new != old:
            await write_status(self._installation.kube, resource, body["metadata"]["uid"], {"conditions": [new]})
        return found.is_ready
