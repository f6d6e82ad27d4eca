"""Turns volumes into files that are copied in, and into volumes that containers share."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from evalop.plugins import Mount, PlacedFile, walk
from evalop_benchmarks.compose.project import Project
from evalop_benchmarks.compose.schema import ComposeFile, MountSection
from evalop_benchmarks.folders import MAX_BYTES, MAX_FILES, packed_file

MAX_SHARED = 8


@dataclass
class Storage:
    mounts: list[Mount] = field(default_factory=list)
    files: list[PlacedFile] = field(default_factory=list)


def _copy(source: Path, target: str, project: Project, place: str) -> Iterator[PlacedFile]:
    entries = [source, *walk(source, within=project.root)] if source.is_dir() else [source]
    if len(entries) > MAX_FILES or sum(each.stat().st_size for each in entries) > MAX_BYTES:
        raise project.fault(
            place, f"{source.name} is over {MAX_BYTES >> 20} MiB or {MAX_FILES} files; put it in an image"
        )
    for entry in (each for each in entries if not project.is_private(each)):
        path = f"{target}/{entry.relative_to(source).as_posix()}".removesuffix("/.")
        if entry.is_dir():
            yield PlacedFile(path=path)
        else:
            packed = packed_file(entry, path, project.root)
            yield PlacedFile(path=path, base64=packed.base64, is_executable=packed.is_executable)


def _source(mount: MountSection, file: ComposeFile, project: Project, place: str) -> Path | str | None:
    """A path among the cases, or a volume's name."""
    if mount.source and (mount.type == "bind" or mount.source.startswith((".", "/", "~")) or "/" in mount.source):
        return project.find(mount.source, place)
    if mount.source and mount.type != "tmpfs" and mount.source not in (*file.volumes, *project.known.values()):
        advice = f"declare it under the file's own volumes, or for a file write ./{mount.source}"
        raise project.fault(place, f"there is no volume {mount.source!r}; {advice}")
    return None if mount.type == "tmpfs" else mount.source


def storage_of(file: ComposeFile, project: Project) -> dict[str, Storage]:
    """A folder that several containers mount and one can write is shared. Anything else is copied in."""
    storage = {name: Storage() for name in file.services}
    uses: dict[Path | str | None, list[tuple[str, MountSection]]] = defaultdict(list)
    for name, service in file.services.items():
        storage[name].files += [PlacedFile(path=each.partition(":")[0], is_temporary=True) for each in service.tmpfs]
        for mount in service.volumes:
            uses[_source(mount, file, project, f"services.{name}.volumes")].append((name, mount))
    shared = 0
    for source, users in uses.items():
        writers = [each for each in users if not each[1].read_only]
        is_shared = source is not None and len(users) > 1 and bool(writers)
        if is_shared and not (isinstance(source, Path) and source.is_file()):
            if (shared := shared + 1) > MAX_SHARED:
                raise project.fault("volumes", f"at most {MAX_SHARED} can be shared")
            for name, mount in users:
                storage[name].mounts.append(
                    Mount(volume=f"volume{shared}", path=mount.target, is_read_only=mount.read_only)
                )
            users = writers[:1]
        for name, mount in users:
            place = f"services.{name}.volumes"
            storage[name].files += (
                _copy(source, mount.target, project, place)
                if isinstance(source, Path)
                else [PlacedFile(path=mount.target, is_temporary=mount.type == "tmpfs" or None)]
            )
    return storage
