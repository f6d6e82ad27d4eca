"""The chart's pre-delete hook. It leaves no run that waits for an operator, and no Job."""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus

from evalop.control.kubernetes.retention import FINALIZER, delete_jobs, set_finalizer
from evalop.control.planner import LAST_JUDGING_SECONDS
from evalop.records.ids import RunId
from evalop.service.kube import MERGE_PATCH, Json, Kube, KubeError, path

_TRIES = 5
_PATIENCE_SECONDS = LAST_JUDGING_SECONDS + 45


async def _persist(run: RunId, request: Callable[[], Awaitable[object]]) -> None:
    """One run that cannot be changed must not hold up the others."""
    for _ in range(_TRIES):
        try:
            await request()
            return
        except KubeError as error:
            print(f"{run.namespace}/{run.name}: {error}")
            if error.status != HTTPStatus.CONFLICT:
                return


async def _runs(kube: Kube, namespaces: list[str]) -> dict[RunId, Json]:
    bodies: list[Json] = []
    for namespace in namespaces or [""]:
        try:
            bodies += await kube.items(path("evaluationruns", namespace))
        except KubeError as error:
            # The CRD has gone, or the namespace and its Role.
            if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
                raise
    return {RunId(*(body["metadata"][field] for field in ("namespace", "name", "uid"))): body for body in bodies}


def _has_finalizer(body: Json) -> bool:
    return FINALIZER in body["metadata"].get("finalizers", [])


def _needs_operator(body: Json) -> bool:
    if "deletionTimestamp" in body["metadata"]:
        return _has_finalizer(body)
    return "completionTime" not in body.get("status", {})


async def wind_down(kube: Kube, namespaces: list[str], patience: float = _PATIENCE_SECONDS) -> None:
    """A cancelled run is summarised, and a later installation can take it over. An absent operator is no obstacle."""
    give_up_at = time.monotonic() + patience
    while True:
        runs = await _runs(kube, namespaces)
        unfinished = {run: body for run, body in runs.items() if _needs_operator(body)}
        for run in (run for run, body in unfinished.items() if not body["spec"].get("cancel")):
            print(f"Cancelling {run.namespace}/{run.name}")
            resource = path("evaluationruns", run.namespace, run.name)
            await _persist(
                run, partial(kube.request, "PATCH", resource, {"spec": {"cancel": True}}, content_type=MERGE_PATCH)
            )
        if not unfinished or time.monotonic() >= give_up_at:
            break
        await asyncio.sleep(1)
    for run in unfinished:
        print(f"{run.namespace}/{run.name} did not end in time. Its Jobs are deleted.")
        await _persist(run, partial(delete_jobs, kube, run))
    for run in (run for run, body in runs.items() if _has_finalizer(body)):
        await _persist(run, partial(set_finalizer, kube, run, wanted=False))


async def _main() -> None:
    async with Kube.connect() as kube:
        await wind_down(kube, json.loads(sys.argv[1]))


if __name__ == "__main__":
    asyncio.run(_main())
