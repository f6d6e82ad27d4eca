"""How a run's Pods are cut off: by NetworkPolicy always, and by their own lock where the namespace allows it."""

import time

from evalop.api.run import RunSpec
from evalop.control.kubernetes import manifests
from evalop.control.kubernetes.installation import Installation
from evalop.records.ids import RunId
from evalop.service.kube import APPLY, KubeError, path

_LEVEL_LABEL = "pod-security.kubernetes.io/enforce"
_LEVEL_SECONDS = 20


class RunNetwork:
    def __init__(self, run: RunId, installation: Installation) -> None:
        self._run = run
        self._settings = installation.settings
        self._kube = installation.kube
        self._has_policies = False
        self._level: tuple[str, float] | None = None

    async def can_lock(self) -> bool:
        """`baseline` forbids NET_ADMIN. `restricted` refuses a sandbox either way."""
        if self._level is None or time.monotonic() - self._level[1] > _LEVEL_SECONDS:
            namespace = await self._kube.request("GET", path("namespaces", name=self._run.namespace))
            self._level = namespace["metadata"].get("labels", {}).get(_LEVEL_LABEL, ""), time.monotonic()
        return self._settings.network_lock and self._level[0] != "baseline"

    async def ensure_policies(self, spec: RunSpec) -> None:
        if self._has_policies:
            return
        namespace = self._run.namespace
        standing = manifests.network_policy(namespace, self._settings)
        resource = path("networkpolicies", namespace, standing["metadata"]["name"])
        await self._kube.request("PATCH", resource, standing, {"fieldManager": "evalop", "force": "true"}, APPLY)
        openings = [manifests.egress_policy(self._run, spec.egress)] if spec.egress else []
        openings += (
            [manifests.fetch_policy(self._run)] if spec.benchmark.source and spec.benchmark.source.address else []
        )
        for policy in openings:
            try:
                await self._kube.request("POST", path("networkpolicies", namespace), policy)
            except KubeError as error:
                if error.reason != "AlreadyExists":
                    raise
        self._has_policies = True
