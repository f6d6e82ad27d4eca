"""A task's containers, their limits, and the hosts that they may reach."""

from pathlib import Path
from typing import Any

from evalop.plugins import CaseError, Scene, Service, checked_host, validate
from evalop_benchmarks.compose.project import Project
from evalop_benchmarks.compose.scenes import Composed, compose
from evalop_benchmarks.compose.schema import BuildSection, ComposeFile, ServiceSection, size_of
from evalop_benchmarks.harbor.schema import (
    AGENTS_SERVICE,
    ARTIFACTS,
    REWARDS,
    TESTS,
    VERIFIER_SERVICE,
    EnvironmentTable,
    NetworkTable,
    TaskFile,
)

COMPOSE_FILE = "docker-compose.yaml"
_WHATEVER_IS_ALLOWED = "*:*"
_LOG_FOLDERS = {"VERIFIER_LOGS": REWARDS, "AGENT_LOGS": "/logs/agent", "ARTIFACTS": ARTIFACTS}


def _limits(table: EnvironmentTable) -> dict[str, str]:
    try:
        memory = f"{table.memory_mb}Mi" if table.memory_mb else table.memory and size_of(table.memory)
        disk = f"{table.storage_mb}Mi" if table.storage_mb else table.storage and size_of(table.storage)
    except ValueError as error:
        raise CaseError(f"task.toml: environment: each of memory and storage {error}") from error
    limits = {"cpu": f"{table.cpus:g}" if table.cpus else None, "memory": memory, "disk": disk}
    return {name: value for name, value in limits.items() if value}


def _require_plain_machine(table: EnvironmentTable) -> None:
    if table.os.lower() != "linux":
        raise CaseError(f"task.toml: environment.os: sandboxes run Linux, and not {table.os}")
    if table.gpus or table.tpu:
        raise CaseError("task.toml: environment: a sandbox has no GPU or TPU")


def _hosts(table: NetworkTable, otherwise: list[str]) -> list[str]:
    if table.network_mode != "allowlist":
        return {"public": [_WHATEVER_IS_ALLOWED], "no-network": [], None: otherwise}[table.network_mode]
    try:
        return [checked_host(f"{each.removesuffix('/32')}:*") for each in table.allowed_hosts or []]
    except ValueError:
        raise CaseError("task.toml: allowed_hosts: takes names and IPv4 addresses, and no ranges or IPv6") from None


def hosts_of(file: TaskFile) -> dict[str, list[str]]:
    def baseline(table: EnvironmentTable) -> list[str]:
        return _hosts(table, [] if table.allow_internet is False else [_WHATEVER_IS_ALLOWED])

    usual, own = baseline(file.environment), file.verifier.environment
    hosts = {"agent": _hosts(file.agent, usual), "checks": _hosts(file.verifier, baseline(own) if own else usual)}
    for step in file.steps:
        if [_hosts(step.agent, hosts["agent"]), _hosts(step.verifier, hosts["checks"])] != list(hosts.values()):
            raise CaseError(f"task.toml: steps.{step.name}: all steps must have the task's own network settings")
    return {"setup": usual, **hosts}


def _harbors_variables(folder: Path, table: EnvironmentTable) -> dict[str, str]:
    """Those that Harbor gives to a Compose file. Its log folders become volumes."""
    limits = {"cpu": "1", "memory": "2048Mi"} | _limits(table)
    known = {"CONTEXT_DIR": str(folder), "MAIN_IMAGE_NAME": AGENTS_SERVICE, "TEST_DIR": TESTS, "NETWORK_MODE": "bridge"}
    known |= {"CPUS": limits["cpu"], "MEMORY": limits["memory"], "PREBUILT_IMAGE_NAME": table.docker_image or ""}
    known |= {f"HOST_{name}_PATH": name.lower() for name in _LOG_FOLDERS}
    return known | {f"ENV_{name}_PATH": path for name, path in _LOG_FOLDERS.items()}


def _agents_service(given: ServiceSection, project: Project, table: EnvironmentTable) -> ServiceSection:
    changes: dict[str, Any] = {"working_dir": table.workdir or given.working_dir}
    if table.docker_image:
        changes |= {"image": table.docker_image, "build": None}
    elif not given.build and given.image in (None, AGENTS_SERVICE):
        if not (project.folder / "Dockerfile").is_file():
            raise CaseError("it has neither environment/Dockerfile nor environment.docker_image")
        changes["build"] = BuildSection()
    return given.model_copy(update=changes | {"environment": given.environment | table.env})


def _verifiers_service(folder: Path, file: TaskFile, project: Project) -> Service:
    table = file.verifier.environment or file.environment
    _require_plain_machine(table)
    if (folder / "tests" / COMPOSE_FILE).exists():
        raise CaseError(f"tests/{COMPOSE_FILE}: a separate verifier has one container")
    image = file.verifier.environment.docker_image if file.verifier.environment else None
    if not image and (folder / "tests/Dockerfile").is_file():
        image = project.build(BuildSection(context=str(folder / "tests")), "tests")
    limits = {name: value for name, value in _limits(table).items() if name != "disk"}
    fields = {"name": VERIFIER_SERVICE, "image": image, "folder": table.workdir, "environment": table.env}
    place = f"task.toml: {'verifier.environment' if file.verifier.environment else 'environment'}"
    return validate(Service, {"memory": "2Gi", **limits, **fields, "is_idle": True}, place)


def containers_of(folder: Path, file: TaskFile, root: Path) -> tuple[Composed, Project]:
    """Raises CaseError."""
    table, context = file.environment, folder / "environment"
    _require_plain_machine(table)
    project = Project(context, root, f"environment/{COMPOSE_FILE}", _harbors_variables(context, table))
    written = project.read(path) if (path := context / COMPOSE_FILE).is_file() else ComposeFile(services={})
    own = _agents_service(written.services.get(AGENTS_SERVICE, ServiceSection()), project, table)
    services = {**written.services, AGENTS_SERVICE: own}
    composed = compose(written.model_copy(update={"services": services}), AGENTS_SERVICE, project)
    if any(step.verifier.environment or step.verifier.environment_mode for step in file.steps):
        raise CaseError("task.toml: steps: all steps must have the task's own verifier environment")
    if len({file.agent.user, *(step.agent.user or file.agent.user for step in file.steps)}) > 1:
        raise CaseError("task.toml: steps: all steps must have the task's own agent.user")
    more = [_verifiers_service(folder, file, project)] if file.verifier.is_separate else []
    user = {"user": file.agent.user} if file.agent.user else {}
    sandbox = _limits(table) | composed.sandbox | user
    if any(str(context) in it for each in composed.scene.members for it in each.environment.values()):
        raise CaseError(f"environment/{COMPOSE_FILE}: CONTEXT_DIR is a folder of the host, which no container sees")
    return Composed(Scene(sandbox=composed.scene.sandbox, services=[*composed.scene.services, *more]), sandbox), project
