"""What happens to a run after its work: its time to live, and deleting its results with it."""

import asyncio

from evalop.api.base import GROUP
from evalop.control.kubernetes import pods
from evalop.control.kubernetes.manifests import RUN_UID_LABEL
from evalop.records.ids import RunId
from evalop.service.kube import MERGE_PATCH, Json, Kube, path
from evalop.store.runs import RunStore

FINALIZER = f"{GROUP}/delete-results"
"""Only on a run that asks for it, so that any other can be deleted while the operator is down."""
_LAST_WRITE_SECONDS = 30
_BORROWER_POLL_SECONDS = 3


async def set_finalizer(kube: Kube, run: RunId, *, wanted: bool) -> None:
    resource = path("evaluationruns", run.namespace, run.name)
    body = await kube.find(resource)
    if body is None or body["metadata"]["uid"] != run.uid:
        return
    others = [each for each in body["metadata"].get("finalizers", []) if each != FINALIZER]
    metadata = {"finalizers": others + [FINALIZER] * wanted, "resourceVersion": body["metadata"]["resourceVersion"]}
    await kube.request("PATCH", resource, {"metadata": metadata}, content_type=MERGE_PATCH)


async def delete_jobs(kube: Kube, run: RunId) -> None:
    for job in await kube.items(path("jobs", run.namespace), labelSelector=f"{RUN_UID_LABEL}={run.uid}"):
        await kube.delete(path("jobs", run.namespace, job["metadata"]["name"]))


class Retention:
    def __init__(self, run: RunId, kube: Kube, store: RunStore) -> None:
        self._run = run
        self._kube = kube
        self._store = store
        self._resource = path("evaluationruns", run.namespace, run.name)

    async def delete_results(self) -> None:
        """After the Pods have gone, so that none writes again."""
        namespace, selector = self._run.namespace, f"{RUN_UID_LABEL}={self._run.uid}"
        await delete_jobs(self._kube, self._run)
        for _ in range(_LAST_WRITE_SECONDS):
            if not await self._kube.items(path("pods", namespace), labelSelector=selector):
                break
            await asyncio.sleep(1)
        while await self._is_awaited():  # noqa: ASYNC110 (it polls the API server)
            await asyncio.sleep(_BORROWER_POLL_SECONDS)
        await self._store.delete()

    async def _is_awaited(self) -> bool:
        """Whether another run names this one, and has yet to take what it needs."""
        for other in await self._kube.items(path("evaluationruns", self._run.namespace)):
            origin = other["spec"].get("tracesFrom") or other["spec"].get("resumeFrom") or ""
            is_early = not {"trials", "completionTime"} & other.get("status", {}).keys()
            is_leaving = "deletionTimestamp" in other["metadata"]
            # A baseline is read when the other run ends.
            gates = [] if "completionTime" in other.get("status", {}) else other["spec"].get("gates", [])
            needed = [gate.get("baseline", "") for gate in gates] + [origin] * is_early
            if not is_leaving and any(map(self._run.is_named, needed)):
                return True
        return False

    async def expire(self, body: Json, completion_time: str | None, now: float) -> float | None:
        """Deletes a run whose time is up. Otherwise returns how long it has left, if there is a limit."""
        if (lifetime := body["spec"].get("ttlSecondsAfterFinished")) is None:
            return None
        if (left := lifetime - pods.age(completion_time, now)) > 0:
            return float(left)
        await self._kube.delete(self._resource, self._run.uid)
        return None
