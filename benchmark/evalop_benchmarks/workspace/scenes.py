"""Reads the compose.yaml and the Dockerfile that may lie beside a case.yaml."""

import os
from pathlib import Path, PurePosixPath
from typing import Any

from evalop.plugins import CaseError, SandboxSpec, validate
from evalop_benchmarks.compose.project import Project
from evalop_benchmarks.compose.scenes import DEFAULT_NETWORK, compose, only_waits
from evalop_benchmarks.compose.schema import Attachment, BuildSection, ComposeFile, MountSection, ServiceSection
from evalop_benchmarks.workspace.inheritance import CASE_FILES, COMPOSE_FILES, DOCKERFILES, Written
from evalop_benchmarks.workspace.schema import ROOT

_AGENTS_SERVICES = ("default", "main", "sandbox")


def _find(source: Written, names: tuple[str, ...], origin: str) -> Path | None:
    for folder in reversed(source.folders):
        found = sorted(each for each in folder.iterdir() if each.name.lower() in names and each.is_file())
        if len(found) > 1:
            raise CaseError(f"{origin}: has both {found[0].name} and {found[1].name} beside it; keep one")
        if found:
            return found[0]
    return None


def _is_private(path: Path) -> bool:
    """These hold the case's checks and its services' passwords, unless they are among the agent's own files."""
    is_cases = any(each.name.lower() in CASE_FILES for each in path.parent.iterdir())
    return path.name.lower() in (*CASE_FILES, *COMPOSE_FILES) and is_cases


def _agents_service(file: ComposeFile, project: Project) -> tuple[str, ServiceSection]:
    marked = [name for name, each in file.services.items() if each.is_default]
    if len(marked) > 1:
        raise project.fault("x-default", "only one service can be the agent's")
    if name := next((each for each in (*marked, *_AGENTS_SERVICES) if each in file.services), None):
        return name, file.services[name]
    for name in (name for name, each in file.services.items() if only_waits(each.command)):
        advice = "If the agent works there, add x-default: true. If not, add a service named default for the agent"
        raise project.fault(f"services.{name}", f"it does nothing but wait. {advice}.")
    is_default_used = any(DEFAULT_NETWORK in (each.networks or [DEFAULT_NETWORK]) for each in file.services.values())
    networks = [DEFAULT_NETWORK] if is_default_used else [DEFAULT_NETWORK, *file.networks]
    return _AGENTS_SERVICES[0], ServiceSection(networks={it: Attachment() for it in networks})


def _workspace_mounts(file: ComposeFile, own: ServiceSection, project: Project) -> list[MountSection]:
    """A service that mounts a folder of the workspace must see what the agent does to it."""
    workspace, mounts = project.folder / "workspace", {}
    for name, mount in ((name, it) for name, each in file.services.items() for it in each.volumes if it.source):
        source = Path(os.path.normpath(project.folder / (mount.source or "")))
        if "/" in (mount.source or "") and source.is_relative_to(workspace) and file.services[name] is not own:
            if source.is_file():
                raise project.fault(f"services.{name}.volumes", f"mount the folder of {mount.source}, to share it")
            target = str(ROOT / PurePosixPath(source.relative_to(workspace)))
            mounts[target] = MountSection(source=mount.source, target=target)
    return [each for target, each in mounts.items() if target not in (it.target for it in own.volumes)]


def read_scene(source: Written, sandbox: SandboxSpec, root: Path, origin: str) -> dict[str, Any]:
    """The fields of the case that these files decide."""
    path, dockerfile = (_find(source, names, origin) for names in (COMPOSE_FILES, DOCKERFILES))
    if not (first := path or dockerfile):
        return {}
    project = Project(first.parent, root, first.relative_to(root).as_posix(), is_private=_is_private)
    file = project.read(path) if path else ComposeFile(services={})
    name, own = _agents_service(file, project)
    if own.working_dir not in (None, ROOT):
        raise project.fault(f"services.{name}.working_dir", f"the agent always works in {ROOT}; remove it")
    builds = ((project.folder / it.build.context / it.build.dockerfile) for it in file.services.values() if it.build)
    if dockerfile and dockerfile.resolve() not in (each.resolve() for each in builds):
        if own.image or own.build or sandbox.image:
            raise CaseError(
                f"{origin}: its {dockerfile.name} would not be used, since another image is named; keep one"
            )
        own = own.model_copy(update={"build": BuildSection(context=str(dockerfile.parent), dockerfile=dockerfile.name)})
    own = own.model_copy(update={"volumes": [*own.volumes, *_workspace_mounts(file, own, project)]})
    composed = compose(file.model_copy(update={"services": {**file.services, name: own}}), name, project)
    for field in sorted(composed.sandbox.keys() & sandbox.as_data().keys()):
        raise CaseError(f"{origin}: sandbox.{field}: {project.origin} gives it too; keep one")
    return {
        "scene": composed.scene,
        "sandbox": validate(SandboxSpec, sandbox.as_data() | composed.sandbox, f"{project.origin}: services.{name}"),
        "builds": project.builds or None,
        "variables": sorted(composed.variables) or None,
    }
