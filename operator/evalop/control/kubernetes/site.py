"""Finds what a run names in the cluster. What is missing only blocks the run, so the order of applying is free."""

from collections.abc import Mapping

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Egress, Variable
from evalop.api.source import Source
from evalop.control.kubernetes.installation import Installation
from evalop.control.launcher import Blocked, Rejected
from evalop.errors import InputError, suggestion
from evalop.records.ids import RunId
from evalop.records.run import DatasetVersion
from evalop.service.kube import path
from evalop.store.datasets import Datasets


class ClusterSite:
    def __init__(self, installation: Installation, run: RunId) -> None:
        self._installation = installation
        self._run = run
        self.store = installation.store
        self.image = installation.settings.image
        self.benchmark_images: Mapping[str, str] = installation.settings.benchmark_images
        self.sandbox_images: Mapping[str, str] = installation.settings.sandbox_images
        self.sandbox_caps = installation.settings.sandbox_caps
        self.may_be_unisolated = run.namespace in installation.settings.unisolated_namespaces

    def check_source(self, source: Source) -> None:
        if source.kind not in (allowed := self._installation.settings.allowed_sources):
            message = f"benchmark.source.{source.kind} is not allowed. The chart's sources.allowed has"
            raise Rejected("SourceNotAllowed", f"{message} {', '.join(allowed) or 'nothing'}.")

    def check_egress(self, wanted: Egress) -> None:
        if not wanted.is_within(allowed := self._installation.settings.allowed_egress):
            limits = "; ".join(f"{each.cidr} ports {each.ports}" for each in allowed) or "nothing"
            message = f"egress: {wanted.cidr} ports {wanted.ports} is not allowed"
            raise Rejected("EgressNotAllowed", f"{message}. The chart's sandbox.allowedEgress allows {limits}.")

    def check_variable(self, variable: Variable) -> None:
        if variable.value is None and variable.secret_ref is None:
            message = f"variables: {variable.name} needs a value or a secretRef. Only a local run has your environment."
            raise Rejected("InvalidRun", message)

    async def endpoint(self, name: str) -> tuple[str, ModelEndpointSpec]:
        """The run's own comes before a shared one of the same name."""
        kube, home = self._installation.kube, self._run.namespace
        own = await kube.items(path("modelendpoints", home))
        shared = [
            each
            for each in await kube.items(path("modelendpoints", self._installation.settings.namespace))
            if home in each["spec"].get("sharedWith", [])
        ]
        usable = {each["metadata"]["name"]: each for each in (*shared, *own)}
        if name not in usable:
            message = f"There is no ModelEndpoint {name!r} in or shared with the namespace {home}"
            raise Blocked("EndpointNotFound", f"{message} ({suggestion(name, usable)}). The run starts once there is.")
        namespace = usable[name]["metadata"]["namespace"]
        # A tenant's results should not name the other tenants.
        endpoint = ModelEndpointSpec.model_validate({**usable[name]["spec"], "sharedWith": None})
        await self._installation.gateway.check_key(namespace, name, endpoint)
        return namespace, endpoint

    async def dataset(self, reference: str) -> DatasetVersion:
        try:
            return await Datasets(self.store, self._run.namespace).resolve(reference)
        except InputError as error:
            raise Blocked("DatasetNotFound", str(error)) from error

    async def ended_run(self, reference: str) -> str:
        """One that was deleted midway gives what it had finished."""
        name, _, uid = reference.partition("@")
        live = await self._installation.kube.find(path("evaluationruns", self._run.namespace, name))
        if not (live and live["metadata"]["uid"].startswith(uid) and live["metadata"]["uid"] != self._run.uid):
            return reference
        status = live.get("status", {})
        if not status.get("completionTime") and "deletionTimestamp" not in live["metadata"]:
            raise Blocked("WaitingForRun", f"The run {name} has not finished. This one starts when it has.")
        if not status.get("trials"):
            advice = "For an earlier run of that name, delete it, or write NAME@UID."
            raise Rejected("BadOrigin", f"The run {name} ended before it ran any trial. {advice}")
        return f"{name}@{live['metadata']['uid']}"
