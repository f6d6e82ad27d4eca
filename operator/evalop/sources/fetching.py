"""Brings any source but a dataset into a folder."""

import os
import re
import shutil
from pathlib import Path

from evalop.access.protocol import SOURCE_FOLDER
from evalop.api.source import Source
from evalop.errors import suggestion
from evalop.inputs.archives import unpacked
from evalop.sources.faults import BadSource
from evalop.sources.git import fetch_git


def location_of(source: Source) -> str:
    mounted = source.config_map or source.volume_claim
    return mounted.name if mounted else (source.address or "").partition("?")[0]


def _drop_stray_links(folder: Path, cases: Path) -> None:
    """Those among the cases are refused later. A loader may also look beside its file, and must not be led out."""
    for link in [each for each in folder.rglob("*") if each.is_symlink()]:
        is_among_cases = link.is_relative_to(cases) or cases.is_relative_to(link)
        if not (is_among_cases or Path(os.path.realpath(link)).is_relative_to(folder.resolve())):
            link.unlink()


def fetch(source: Source, key: str | None, scratch: Path) -> tuple[Path, str | None]:
    """Returns the folder, and the commit or checksum where it has one."""
    if source.volume_claim:
        return Path(SOURCE_FOLDER), None
    # A folder that is itself one case gives the case its name.
    name = re.sub(r"\.git$|^\.+", "", location_of(source).rstrip("/").rpartition("/")[2])[-100:]
    (folder := scratch / (name or "cases")).mkdir(parents=True)
    if source.git:
        commit = fetch_git(source.git, key, folder)
        _drop_stray_links(folder, folder / (source.path or ""))
        return folder, commit
    if source.hugging_face:
        from evalop.sources.hub import fetch_from_hub

        return folder, fetch_from_hub(source.hugging_face, source.path or ".", key, folder)
    if source.url and source.sha256:
        from evalop.sources.download import download

        download(source.url, source.sha256, key, folder)
        return folder, source.sha256.lower()
    # The kubelet keeps its own bookkeeping under names that start with two dots.
    for file in (each for each in Path(SOURCE_FOLDER).iterdir() if not each.name.startswith("..")):
        shutil.copyfile(file, folder / file.name)
    if not any(folder.iterdir()):
        raise BadSource(f"The ConfigMap {location_of(source)} is empty or does not exist. Create it before the run.")
    return folder, None


def within(folder: Path, path: str | None, scratch: Path) -> Path:
    """A path leads into an archive, with or without the name of the folder that wraps its files."""
    if not path or (folder / path).exists():
        tops = [folder]
    else:
        inside = unpacked(folder, scratch)
        tops = [inside, *[inside.parent] * (inside != folder)]
    for top in (each for each in tops if (each / (path or "")).exists()):
        if not (top / (path or "")).resolve().is_relative_to(top.resolve()):
            raise BadSource(f"benchmark.source.path: {path} is a link to something outside the source.")
        return top / (path or "")
    names = (each.name for each in tops[0].iterdir())
    raise BadSource(f"benchmark.source.path: the source has no {path!r}; {suggestion(path or '', names)}")
