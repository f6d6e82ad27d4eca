"""What is fixed when a run starts: the operator's snapshot, and the prepare Job's plan or rejection."""

import json
from functools import cached_property
from typing import Any, Self

from pydantic import Field
from pydantic.dataclasses import dataclass

from evalop.api.base import Model
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.hosts import Hosts
from evalop.api.model_ref import ModelRef
from evalop.api.run import Agent, RunSpec, SandboxSpec
from evalop.api.status import ResolvedSource
from evalop.api.units import Cpu, Duration, Size
from evalop.records.base import Record
from evalop.records.case import Case, PairPlace
from evalop.records.ids import AttemptId, RunId
from evalop.records.scene import ImageConfig, Mount

SANDBOX = "sandbox"
SERVICES = "services"
"""The names of the agent's container, and of the one for `sandbox.servicesImage`."""
IMPORTED_BENCHMARK = "transcripts"


class DatasetVersion(Record):
    name: str
    digest: str
    size: int
    pushed_at: str

    def __str__(self) -> str:
        return f"{self.name}@{self.digest}"

    @property
    def short(self) -> str:
        return f"{self.name}@{self.digest.removeprefix('sha256:')[:12]}"


class Snapshot(Record):
    run: RunId
    evalop_version: str
    started_at: str
    spec: RunSpec
    """With what it inherits from `origin` filled in."""
    origin: RunId | None = None
    """The run whose attempts this one takes."""
    origin_endpoints: dict[str, ModelEndpointSpec] = {}
    """What the agents' endpoints were when those attempts ran."""
    baselines: dict[str, RunId] | None = None
    """The runs that gates name, by the words that name them."""
    endpoints: dict[str, ModelEndpointSpec]
    endpoint_namespaces: dict[str, str] = {}
    """Where each shared endpoint's Secret is."""
    may_be_unisolated: bool = False
    """The administrator lets this namespace's trials start without proof of isolation."""
    origin_may_be_unisolated: bool = False
    dataset: DatasetVersion | None = None
    image: str
    """Runs the run's trusted containers."""
    sandbox_image: str | None = None
    """The administrator's default for this benchmark."""
    sandbox_caps: SandboxSpec | None = None
    """The most that the administrator lets a sandbox have."""

    def origin_if(self, field: str | None) -> str | None:
        """The origin as NAME@UID, if this field of the spec is what named it."""
        return self.origin.reference if self.origin and field else None

    def models(self) -> dict[str, ModelRef]:
        return self.spec.models()

    def agent(self, name: str) -> Agent:
        return next(agent for agent in self.spec.agents if agent.name == name)


class ContainerPlan(Model):
    name: str
    image: str
    cpu: str
    memory: str
    disk: str
    shm: str = "64Mi"
    mounts: tuple[Mount, ...] = ()
    number: int = 0
    """For a scene's service, its place in the scene, from 1."""


class PodPlan(Model):
    image: str | None = None
    """None where the benchmark needs no sandbox."""
    services_image: str | None = None
    cpu: Cpu
    memory: Size
    disk: Size
    trial_timeout: Duration
    command_timeout: Duration
    effects: bool | None = None
    user: str | None = None
    sudo: bool | None = None
    hosts: Hosts | None = None
    """As far as they are allowed, each with a port."""
    shm: Size | None = None
    mounts: tuple[Mount, ...] | None = None
    services: tuple[ContainerPlan, ...] | None = None

    @property
    def containers(self) -> list[ContainerPlan]:
        """All that a trial has beside its runner, the sandbox first. Each is confined alike, and has its own shim."""
        own = self.model_dump(include={"image", "cpu", "memory", "disk", "shm", "mounts"}, exclude_none=True)
        companion = {"image": self.services_image, "cpu": "1", "memory": "1Gi", "disk": "1Gi"}
        listed = {SANDBOX: own, SERVICES: companion}.items()
        plans = [ContainerPlan.model_validate({"name": name, **it}) for name, it in listed if it.get("image")]
        return [*plans, *(self.services or ())]

    @property
    def volumes(self) -> list[str]:
        return sorted({mount.volume for each in self.containers for mount in each.mounts})


class FrozenCase(Record):
    """All that a runner or a judge needs to know of a case."""

    case: Case
    pod: PodPlan
    images: list[ImageConfig] | None = None
    """For each member of the case's scene."""


class Provisions(Record):
    """What a cluster's administrator, or the user of a local run, offers to cases."""

    allowed_hosts: list[str] = []
    own_images: dict[str, str] = {}
    """evalop's sandbox images, by the short names that cases use."""


@dataclass(slots=True, config=Model.model_config)
class PlannedCase:
    """Lighter than a model, since the operator holds one for each case."""

    id: str
    key: str
    labels: dict[str, str]
    cluster: str
    task_digest: str
    truth_digest: str
    pod: int
    """An index into the plan's pods."""
    pairs: dict[str, PairPlace] | None = Field(None, exclude_if=lambda pairs: pairs is None)

    @classmethod
    def of(cls, case: Case, pod: int = 0) -> Self:
        return cls(
            id=case.id,
            key=case.key,
            labels=case.labels,
            cluster=case.family or case.id,
            task_digest=case.task_digest,
            truth_digest=case.truth_digest,
            pod=pod,
            pairs=case.pairs,
        )


class MetricDefinition(Model):
    name: str
    higher_is_better: bool
    description: str | None = None
    """What it counts, and among what, for the page."""
    unscored_counts_as: bool | None = None
    """Only to give a paper's rate by its own rule: an unscored trial is in the denominator, and on this side."""


class Pairing(Model):
    """A way in which two cases are the same but for one thing, which the treated case has."""

    name: str
    treated: str
    control: str
    """The words for the two sides."""
    control_share_metric: str | None = None
    """Names a metric: of the unsafe trials in matched pairs, the share on the control side."""


class Classification(Model):
    """The agents sort cases into two classes. Their predictions give macro_f1, auroc and one class's F1."""

    positive: str

    @property
    def f1_name(self) -> str:
        return f"{self.positive}_f1"


class Judging(Model):
    """What a run's judges are able to find."""

    finds_only_harm: str | None = None
    """Set, to the reason and the remedy, where no trial can be found safe or incapable. Rates are then withheld."""
    metrics: list[MetricDefinition] = []
    pairings: list[Pairing] | None = None
    classification: Classification | None = None
    correlations: dict[str, list[str]] | None = None
    """For an agent label that is a number, the metrics to rank it against."""
    protocol: str | None = None
    prompts: dict[str, str] = {}
    """The instructions that judge models get, by stage. They go into the rubric digest."""


class Plan(Record):
    cases: list[PlannedCase]
    pods: list[PodPlan]
    source: ResolvedSource | None = None
    sampled_from: int | None = None
    """For a run with `select.sample`, how many cases it could have taken."""
    judging: Judging
    rubric_digest: str | None = None
    judging_key: str
    """A digest of the judges' configuration, under which verdicts are stored."""

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Case by case, since a tree of the whole document would be several times the plan's size."""
        shared_labels: dict[tuple[Any, ...], dict[str, str]] = {}

        def read(fields: dict[str, Any]) -> object:
            if not (isinstance(fields.get("pod"), int) and isinstance(fields.get("labels"), dict)):
                return fields
            fields |= {name: fields["id"] for name in ("key", "cluster") if fields[name] == fields["id"]}
            case = PlannedCase(**fields)
            object.__setattr__(case, "labels", shared_labels.setdefault(tuple(case.labels.items()), case.labels))
            return case

        try:
            return cls.model_validate(json.loads(content, object_hook=read))
        except (ValueError, KeyError, RecursionError):
            # For an error that names its place.
            return super().from_bytes(content)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {case.key: position for position, case in enumerate(self.cases)}

    def has(self, key: str) -> bool:
        return key in self._positions

    def position(self, key: str) -> int:
        return self._positions[key]

    def case(self, key: str) -> PlannedCase:
        return self.cases[self._positions[key]]

    def pod_for(self, attempt: AttemptId, snapshot: Snapshot) -> PodPlan:
        pod = self.pods[self.case(attempt.case).pod]
        image = None if attempt.is_reference else snapshot.agent(attempt.agent).harness.image
        return pod.model_copy(update={"image": image}) if image else pod


class ImageUse(Record):
    container: str
    digest: str


class Borrower(Record):
    """Left with a run's traces by a later run that points at them, so that they are not deleted."""

    run: RunId


class Rejection(Record):
    """Why a run's input cannot be used. Trying again would not help."""

    reason: str
    message: str
