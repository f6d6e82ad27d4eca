"""Builds and inspects the images of cases with the user's engine, and packs a dataset with their index."""

import asyncio
import json
import re
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from evalop.api.run import RunSpec, Selection
from evalop.errors import CaseError, InputError
from evalop.inputs.archives import is_archive, unpacked
from evalop.inputs.builds import BUILT_IMAGES, is_own_image
from evalop.inputs.packing import names_in, unpack, with_index
from evalop.jobs.selection import select
from evalop.local.engine import EngineError
from evalop.local.images import Images, certificate_options, own_images
from evalop.plugins.benchmark import Benchmark
from evalop.plugins.registry import find_benchmark, installed_benchmarks, load_cases
from evalop.records.base import short_digest
from evalop.records.case import Case
from evalop.records.scene import Build, HealthCheck, ImageConfig, ImageIndex, ProvidedImage
from evalop.sources.fetching import within

_REGISTRY = re.compile(r"[-\w.]+(:[0-9]+)?(/[a-z0-9]+([-_.]+[a-z0-9]+)*)*", re.ASCII)
_ON_THIS_MACHINE = re.compile(r"(localhost|127\.[0-9.]+)[:/]")
_NANOSECONDS = 1e9


@dataclass(frozen=True)
class Destination:
    """Where a cluster's nodes are to pull from, and what they run."""

    registry: str | None
    platform: Callable[[], str]

    def repository(self, case: Case) -> str:
        if not self.registry:
            raise InputError(
                f"{case.origin}: has a Dockerfile, whose image the cluster must be able to pull. Name a registry that "
                "you have logged in to, with --registry or EVALOP_REGISTRY."
            )
        if not _REGISTRY.fullmatch(registry := self.registry.rstrip("/")):
            raise InputError(f"--registry: write it with no scheme, like registry.lab.example/evals, not {registry!r}.")
        return f"{registry}/{BUILT_IMAGES.rpartition('/')[2]}"


def _health_check(check: dict[str, Any]) -> HealthCheck:
    kind, *words = check.get("Test") or ["NONE"]
    times = {"interval": "Interval", "timeout": "Timeout", "start_period": "StartPeriod"}
    fields = {name: check[key] / _NANOSECONDS for name, key in times.items() if check.get(key)}
    arguments = {"NONE": [], "CMD-SHELL": ["/bin/sh", "-c", *words]}.get(kind, words)
    return HealthCheck(arguments=arguments, retries=check.get("Retries") or 3, **fields)


def config_of(inspected: dict[str, Any]) -> ImageConfig:
    config = inspected.get("Config") or {}
    check = config.get("Healthcheck") or inspected.get("Healthcheck")
    return ImageConfig(
        entrypoint=config.get("Entrypoint") or [],
        command=config.get("Cmd") or [],
        user=config.get("User") or None,
        folder=config.get("WorkingDir") or None,
        ports=sorted(
            int(found[1]) for it in config.get("ExposedPorts") or {} if (found := re.fullmatch(r"(\d+)(/tcp)?", it))
        ),
        health_check=_health_check(check) if check else None,
    )


def _wanted(cases: Sequence[Case], spec: RunSpec | None) -> Iterator[tuple[str, Case]]:
    is_replaced = bool(spec and spec.sandbox and spec.sandbox.image)
    for case in (each for each in cases if each.scene and not each.refusal):
        names = [each.image for each in case.scene.services] if case.scene else []
        names += [] if is_replaced else [case.sandbox.image]
        yield from ((name, case) for name in names if name and not is_own_image(name))


class CaseImages:
    def __init__(self, find_images: Callable[[], Awaitable[Images]], destination: Destination | None) -> None:
        """The engine is looked for only if there is work for it. With no destination, the images stay in it."""
        self._find_images = find_images
        self._destination = destination

    async def indexed(self, archive: bytes, name: str, spec: RunSpec | None) -> bytes:
        """The packed dataset, with the images of the cases that the run selects, or with no run of all."""
        names = await asyncio.to_thread(names_in, archive)
        if (spec and spec.traces_from) or not (
            (len(names) == 1 and is_archive(names[0])) or _benchmark_of(names, spec)
        ):
            return archive
        index = await self._index_for(archive, name, spec)
        return await asyncio.to_thread(with_index, archive, index) if index else archive

    async def _index_for(self, archive: bytes, name: str, spec: RunSpec | None) -> ImageIndex | None:
        """It builds from just what the prepare Job will load."""
        with tempfile.TemporaryDirectory() as scratch:
            root, cases = await asyncio.to_thread(_selected, archive, name, spec, Path(scratch))
            wanted = dict(sorted(_wanted(cases, spec), key=lambda each: each[0]))
            return await self._provide_all(wanted, root) if wanted else None

    async def _provide_all(self, wanted: dict[str, Case], root: Path) -> ImageIndex:
        destination, builds = self._destination, {name: (case.builds or {}).get(name) for name, case in wanted.items()}
        repositories = {name: destination.repository(wanted[name]) for name in wanted if destination and builds[name]}
        images, provided, problems = await self._find_images(), {}, []
        for name, case in wanted.items():
            try:
                local = await self._build(images, name, build, root) if (build := builds[name]) else name
                await images.provide(local)
                (inspected,) = json.loads(await images.engine.run("image", "inspect", "--", local))
            except EngineError as error:
                problems.append(f"{case.origin}: its image cannot be {'built' if builds[name] else 'had'}. {error}")
                continue
            reference = await _push(images, local, repositories[name]) if name in repositories else local
            provided[name] = ProvidedImage(reference=reference, config=config_of(inspected))
        if problems:
            raise CaseError(*problems, "To go on without a case, name it in benchmark.select.exclude.")
        return ImageIndex(images=provided)

    async def _build(self, images: Images, name: str, build: Build, root: Path) -> str:
        """Returns its tag, which also depends on the platform and on any of evalop's images that it is built on."""
        text = (root / build.dockerfile).read_text(errors="replace")
        bases = {short: await images.provide(full) for short, full in own_images().items() if short in text}
        platform = await self._foreign_platform(images)
        tag = f"{name}-{short_digest([bases, platform], digits=8)}" if bases or platform else name
        if await images.find(tag):
            return tag
        images.tell(f"Building {build.dockerfile}. This is needed once for each change.")
        for path in build.left_out:
            (root / path).unlink(missing_ok=True)
        for short, image_id in bases.items():
            await images.engine.run("tag", image_id, short)
        options = [f"--tag={tag}", f"--file={root / build.dockerfile}", *[f"--platform={platform}"] * bool(platform)]
        options += [f"--build-arg={key}={value}" for key, value in build.arguments.items()]
        options += [f"--target={build.target}"] * bool(build.target)
        # podman's own format drops SHELL and HEALTHCHECK.
        options += ["--format=docker", "--force-rm"] * images.engine.is_podman
        options += certificate_options() if "ca-bundle" in text else []
        await images.engine.run("build", *options, str(root / build.context), seconds=None)
        return tag

    async def _foreign_platform(self, images: Images) -> str | None:
        if self._destination is None:
            return None
        query = ("info", "--format={{.Host.Arch}}") if images.engine.is_podman else ("version", "-f={{.Server.Arch}}")
        wanted = self._destination.platform()
        return None if wanted == f"linux/{await images.engine.run(*query)}" else wanted


def _selected(archive: bytes, name: str, spec: RunSpec | None, scratch: Path) -> tuple[Path, list[Case]]:
    """With the folder that their builds' paths start from."""
    (folder := scratch / "dataset" / name).mkdir(parents=True)
    unpack(archive, folder)
    source = spec.benchmark.source if spec else None
    path = unpacked(within(folder, source.path if source else None, scratch / "opened"), scratch / "unpacked").resolve()
    root = path if path.is_dir() else path.parent
    if not (benchmark := _benchmark_of([each.relative_to(root) for each in root.rglob("*")], spec)):
        return root, []
    return root, select(load_cases(benchmark, path), (spec and spec.benchmark.select) or Selection())


def _benchmark_of(files: Sequence[PurePath], spec: RunSpec | None) -> Benchmark | None:
    candidates = [find_benchmark(spec.benchmark.name, spec.benchmark.options)] if spec else installed_benchmarks()
    return next((each for each in candidates if each.may_need_images(files)), None)


async def _push(images: Images, local: str, repository: str) -> str:
    """Returns its name by digest. As Docker does, it takes a registry on this machine to have no TLS."""
    engine, remote = images.engine, f"{repository}:{local.rpartition(':')[2]}"
    images.tell(f"Pushing {remote}.")
    try:
        if not engine.is_podman:
            await engine.run("tag", local, remote)
            said = await engine.run("push", remote, seconds=None)
            return f"{repository}@{re.findall('digest: (sha256:[0-9a-f]{64})', said)[-1]}"
        with tempfile.NamedTemporaryFile("r") as digest:
            options = [f"--digestfile={digest.name}", *["--tls-verify=false"] * bool(_ON_THIS_MACHINE.match(remote))]
            await engine.run("push", "--quiet", *options, local, f"docker://{remote}", seconds=None)
            return f"{repository}@{digest.read().strip()}"
    except EngineError as error:
        host = repository.partition("/")[0]
        raise EngineError(f"{error}\nCheck the registry's name, and run: {engine.name} login {host}") from error
