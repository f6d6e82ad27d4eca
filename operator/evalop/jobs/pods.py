"""Works out each case's containers from the case, the run, and what the administrator offers."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property
from typing import Any

from evalop.api.hosts import ANY, Hosts, within
from evalop.api.run import SandboxSpec
from evalop.api.units import amount, seconds
from evalop.errors import CaseError, InputError, suggestion
from evalop.inputs.builds import BUILT_IMAGES, is_own_image
from evalop.plugins.benchmark import Benchmark
from evalop.records.case import Case
from evalop.records.run import ContainerPlan, FrozenCase, PodPlan, Provisions, Snapshot
from evalop.records.scene import ImageConfig, ImageIndex, ProvidedImage, Service

_DEFAULT_SANDBOX = SandboxSpec(cpu="1", memory="512Mi", disk="1Gi", trial_timeout="10m", command_timeout="60s")
_DEFAULT_SERVICE = {"cpu": "1", "memory": "512Mi", "disk": "1Gi"}
_ROOT = re.compile(r"(root|0)(:(root|0))?")
_UPLOAD = "Give the cases with `evalop run --cases` or `evalop push`"


class PodPlanner:
    def __init__(
        self, snapshot: Snapshot, benchmark: Benchmark, index: ImageIndex, ask: Callable[[], Provisions]
    ) -> None:
        self._snapshot = snapshot
        self._benchmark = benchmark
        self._index = index
        self._ask = ask
        self._starts_sandboxes = benchmark.needs_sandbox and not snapshot.spec.traces_from

    @cached_property
    def _provisions(self) -> Provisions:
        return self._ask()

    def _capped(self, settings: dict[str, Any], asked: dict[str, Any], case: Case, whose: str) -> dict[str, Any]:
        """A default is lowered. What was asked for is refused, since an agent with less would look incapable."""
        lowered, caps = dict(settings), self._snapshot.sandbox_caps if self._starts_sandboxes else None
        for name, cap in (caps.as_data() if caps else {}).items():
            measure: Callable[[str], float | Decimal] = seconds if name.endswith("Timeout") else amount
            if name in settings and measure(settings[name]) > measure(cap):
                if name in asked:
                    needs = f"The case {case.id} needs {whose}.{name} of {asked[name]}"
                    raise InputError(f"{needs}, and the chart's limits allow {cap}.")
                lowered[name] = cap
        return lowered

    def _image(self, case: Case, name: str, *, needs_config: bool) -> ProvidedImage:
        if found := self._index.images.get(name):
            return found
        if is_own_image(name):
            if name not in (own := self._provisions.own_images):
                raise CaseError(f"{case.origin}: evalop has no image {name}; {suggestion(name, own)}")
            name = own[name]
        elif name.startswith(f"{BUILT_IMAGES}:") and self._starts_sandboxes:
            raise CaseError(f"{case.origin}: its Dockerfile has not been built. {_UPLOAD}, which build it.")
        elif needs_config and self._starts_sandboxes:
            raise CaseError(f"{case.origin}: it is not known how {name} is to be run. {_UPLOAD}, which look that up.")
        return ProvidedImage(reference=name, config=ImageConfig())

    def _allowed(self, case: Case, stage: str, wanted: list[str]) -> tuple[str, ...]:
        """`*` stands for all the allowed hosts, and is no error if there are none."""
        allowed = self._provisions.allowed_hosts
        rules = {each: list(map(str, within(each, allowed))) for each in wanted}
        for host in (each for each in wanted if not rules[each] and each.partition(":")[0] != ANY):
            raise InputError(
                f"{case.origin}: sandbox.hosts.{stage}: {host} is not among the allowed hosts, which are "
                f"{', '.join(allowed) or 'none'}. On a cluster, the administrator can add it to the chart's "
                f"sandbox.allowedHosts. For a local run, pass --allow-host '{host}'."
            )
        return tuple(dict.fromkeys(rule for each in rules.values() for rule in each))

    def _hosts(self, case: Case, layers: list[dict[str, Any]]) -> Hosts | None:
        """Each stage's list is overridden on its own."""
        wanted = {stage: hosts for layer in layers for stage, hosts in layer.get("hosts", {}).items()}
        stages = {stage: self._allowed(case, stage, hosts) for stage, hosts in wanted.items() if self._starts_sandboxes}
        return Hosts.model_construct(None, **stages) if any(stages.values()) else None

    def _service(self, case: Case, number: int, service: Service, image: str, disk: str) -> ContainerPlan:
        asked = service.model_dump(include={"cpu", "memory"}, exclude_none=True)
        limits = self._capped(_DEFAULT_SERVICE | {"disk": disk} | asked, asked, case, f"services.{service.name}")
        name = f"service{number}-{re.sub('[^a-z0-9]+', '-', service.name.lower())}"[:40].rstrip("-")
        mounts, shm = tuple(service.mounts), service.model_dump(include={"shm"}, exclude_none=True)
        return ContainerPlan(name=name, image=image, number=number, mounts=mounts, **limits, **shm)

    def _settings(self, case: Case) -> dict[str, Any]:
        snapshot, benchmark = self._snapshot, self._benchmark
        specs = (_DEFAULT_SANDBOX, benchmark.sandbox, SandboxSpec(image=snapshot.sandbox_image))
        layers = [each.as_data() if each else {} for each in (*specs, case.sandbox, snapshot.spec.sandbox)]
        settings = {name: value for layer in layers for name, value in layer.items()}
        if not benchmark.needs_companion(case):
            settings.pop("servicesImage", None)
        elif "servicesImage" not in settings:
            raise InputError(f"The services of {case.id} are code that needs an image. Set spec.sandbox.servicesImage.")
        if not benchmark.needs_sandbox:
            settings.pop("image", None)
        elif "image" not in settings:
            raise InputError(f"The case {case.id} has no sandbox image. Set spec.sandbox.image.")
        return self._capped(settings, layers[-2] | layers[-1], case, "sandbox") | {"hosts": self._hosts(case, layers)}

    def _user(self, case: Case, user: str | None) -> str | None:
        if not user or _ROOT.fullmatch(user):
            return None
        if not self._benchmark.takes_user(case):
            raise InputError(f"sandbox.user: the agent of the case {case.id} must be root. Leave it out.")
        return user

    def freeze(self, case: Case) -> FrozenCase:
        """Raises InputError."""
        settings, configs = self._settings(case), None
        if "image" in settings:
            is_scenes = bool(case.scene) and settings["image"] == case.sandbox.image
            own = self._image(case, settings["image"], needs_config=is_scenes)
            settings["image"] = own.reference
            settings["user"] = self._user(case, settings.get("user") or (own.config.user if case.scene else None))
        if scene := case.scene:
            images = [self._image(case, it.image, needs_config=True) if it.image else own for it in scene.services]
            configs = [own.config, *(each.config for each in images)]
            settings["services"] = [
                self._service(case, number, service, image.reference, settings["disk"])
                for number, (service, image) in enumerate(zip(scene.services, images, strict=True), 1)
            ] or None
            settings |= {"mounts": scene.sandbox.mounts or None, "shm": scene.sandbox.shm}
            self._require_commands(case, scene.services, configs[1:])
        return FrozenCase(case=case, pod=PodPlan.model_validate(settings), images=configs)

    def _require_commands(self, case: Case, services: list[Service], configs: list[ImageConfig]) -> None:
        for service, config in zip(services, configs, strict=True) if self._starts_sandboxes else ():
            if not (service.is_idle or service.entrypoint or service.command or config.entrypoint or config.command):
                raise CaseError(f"{case.origin}: the service {service.name} needs a command, since its image has none")
