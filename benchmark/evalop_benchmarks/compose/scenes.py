"""Makes a scene of a Compose file's services."""

import graphlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalop.plugins import MAX_SERVICES, HealthCheck, Scene, Service, required_names, suggestion, validate
from evalop_benchmarks.compose.project import Project
from evalop_benchmarks.compose.schema import ComposeFile, HealthSection, ServiceSection
from evalop_benchmarks.compose.volumes import Storage, storage_of

DEFAULT_NETWORK = "default"
_CONDITIONS = {
    "service_started": "started",
    "service_healthy": "healthy",
    "service_completed_successfully": "completed",
}
_ONLY_WAITS = re.compile(r"((/bin/)?(ba)?sh( -c |$))?(sleep (infinity|inf|[0-9]{4,})|tail -f /dev/null)?")


@dataclass(frozen=True)
class Composed:
    scene: Scene
    sandbox: dict[str, Any]
    """What the agent's service says of the fields of `sandbox`."""

    @property
    def variables(self) -> set[str]:
        templates = (value for each in self.scene.members for value in each.environment.values())
        return {name for each in templates for name in required_names(each)}


def only_waits(command: list[str] | None) -> bool:
    return bool(command) and _ONLY_WAITS.fullmatch(" ".join(command or [])) is not None


def _health_check(section: HealthSection | None) -> HealthCheck | None:
    if section is None or not (section.test or section.disable):
        return None
    kind, *words = ["NONE"] if section.disable else section.test
    arguments = {"NONE": [], "CMD-SHELL": ["/bin/sh", "-c", " ".join(words)]}.get(kind, words)
    times = section.model_dump(include={"interval", "start_period", "retries"})
    return HealthCheck(arguments=arguments, timeout=section.timeout or 30, **times)


def _networks(name: str, section: ServiceSection, file: ComposeFile, project: Project) -> dict[str, Any]:
    attached = {network: each.aliases for network, each in section.networks.items()} or {DEFAULT_NETWORK: []}
    for unknown in sorted(attached.keys() - file.networks.keys() - {DEFAULT_NETWORK}):
        raise project.fault(
            f"services.{name}.networks", f"there is no {unknown!r}; {suggestion(unknown, file.networks)}"
        )
    attached = {} if section.network_mode == "none" else attached
    own = filter(None, (name, section.hostname, section.container_name))
    names = list(dict.fromkeys(each.lower() for each in own))
    return {
        "names": {network: [*names, *(each.lower() for each in aliases)] for network, aliases in attached.items()},
        "is_internal": all(each in file.networks and file.networks[each].internal for each in attached),
    }


def _service(name: str, section: ServiceSection, file: ComposeFile, storage: Storage, project: Project) -> Service:
    place, limits = f"services.{name}", section.deploy.resources.limits
    wanted = (each.path for each in section.env_file if each.required or (project.folder / each.path).exists())
    files = [project.settings_in(project.find(each, f"{place}.env_file")) for each in wanted]
    environment = project.environment({key: it for each in files for key, it in each.items()}, section.environment)
    if len(environment) > 150:
        raise project.fault(f"{place}.environment", "has over 150 variables")
    fields = {
        "name": name,
        "image": project.build(section.build, f"{place}.build") if section.build else section.image,
        "environment": environment,
        "folder": section.working_dir,
        "ports": sorted({*section.expose, *section.ports}),
        "health_check": _health_check(section.healthcheck),
        "depends_on": {other: _CONDITIONS[each.condition] for other, each in section.depends_on.items()},
        "restarts": section.restart not in ("no", "false"),
        "cpu": limits.cpus or section.cpus,
        "memory": limits.memory or section.mem_limit,
        "shm": section.shm_size,
    }
    fields |= section.model_dump(include={"entrypoint", "command", "user", "poses_as"}) | vars(storage)
    return validate(Service, fields | _networks(name, section, file, project), f"{project.origin}: {place}")


def _check_order(services: Mapping[str, Service], project: Project) -> None:
    for name, service in services.items():
        for unknown in sorted(service.depends_on.keys() - services.keys()):
            problem = f"there is no service {unknown!r}; {suggestion(unknown, services)}"
            raise project.fault(f"services.{name}.depends_on", problem)
    try:
        graphlib.TopologicalSorter({name: each.depends_on for name, each in services.items()}).prepare()
    except graphlib.CycleError as error:
        raise project.fault("depends_on", f"these wait for each other: {', '.join(error.args[1][1:])}") from None


def compose(file: ComposeFile, agent: str, project: Project) -> Composed:
    """`agent` names the service that is the sandbox. Raises CaseError."""
    if len(file.services) > MAX_SERVICES + 1:
        raise project.fault("services", f"there may be {MAX_SERVICES} beside the agent's")
    if len({name.lower() for name in file.services}) < len(file.services):
        raise project.fault("services", "two names differ only in case, which a host's name does not have")
    storage = storage_of(file, project)
    services = {name: _service(name, each, file, storage[name], project) for name, each in file.services.items()}
    _check_order(services, project)
    posed = [host for each in services.values() for host in each.poses_as]
    if (own := services.pop(agent)).poses_as or len(set(posed)) < len(posed):
        raise project.fault("x-poses-as", "each host needs one service, and that cannot be the agent's")
    moved = {"image", "user", "cpu", "memory"}
    changes = dict.fromkeys(moved) | {name: None for name in ["command"] if only_waits(own.command)}
    changes |= {"entrypoint": []} if only_waits(own.entrypoint) else {}
    scene = Scene(sandbox=own.model_copy(update=changes), services=list(services.values()))
    return Composed(scene, own.model_dump(include=moved, exclude_none=True))
