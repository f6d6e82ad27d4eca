"""One sandbox container, seen from outside as a kubelet would see it."""

import asyncio
import contextlib
import json
import os
import socket
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from evalop.access.protocol import SHARED_VOLUME_BYTES
from evalop.api.base import GROUP
from evalop.api.units import amount
from evalop.local.engine import Engine, EngineError
from evalop.local.images import SHIM, SHIM_FOLDER, Images
from evalop.local.runtime import SandboxLink
from evalop.records.run import SANDBOX, ContainerPlan
from evalop.runner.shim import MAX_PROCESSES
from evalop.state.endings import KILLED_EXIT_CODE, Observation, Termination

_OWNER_LABEL = f"{GROUP}/owner"
_CAPABILITIES = (
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT"
)
"""Those of a sandbox on a cluster."""
_LEAVING_SECONDS = 3
_START_SECONDS = 120
_TUNNEL = "tunnel"


def _confinement(plan: ContainerPlan) -> list[str]:
    memory = int(amount(plan.memory))
    return [
        f"--cpus={min(amount(plan.cpu), os.cpu_count() or 1)}",
        f"--memory={memory}",
        f"--memory-swap={memory}",
        # The shim acts first, as it does on a cluster. gVisor needs several host tasks for each process.
        f"--pids-limit={8 * MAX_PROCESSES}",
        f"--shm-size={int(amount(plan.shm))}",
        "--cap-drop=ALL",
        *(f"--cap-add={name}" for name in _CAPABILITIES.split()),
        "--user=0:0",
        "--init=false",
        "--stop-signal=SIGTERM",
        "--no-healthcheck",
    ]


async def remove_containers(engine: Engine, owner: str) -> None:
    """Those that a killed run left behind."""
    if left := (await engine.run("ps", "--all", "--quiet", f"--filter=label={_OWNER_LABEL}={owner}")).split():
        # Those that joined a sandbox's network must go before it.
        await _remove(engine, *["--depend"] * engine.is_podman, *left)
    if left := (await engine.run("volume", "ls", "--quiet", f"--filter=label={_OWNER_LABEL}={owner}")).split():
        await engine.run("volume", "rm", *left)


async def _remove(engine: Engine, *containers: str) -> None:
    await engine.run("rm", "--force", "--volumes", *["--time=0"] * engine.is_podman, *containers)


@dataclass(frozen=True)
class ContainerGroup:
    """The containers of one trial, which stand in for its Pod."""

    images: Images
    name: str
    owner: str

    def named(self, part: str) -> str:
        return f"evalop-{self.name}-{part}"

    def options(self, part: str, *, joins_sandbox: bool) -> list[str]:
        engine = self.images.engine
        options = engine.run_options(f"container:{self.named(SANDBOX)}" if joins_sandbox else "none")
        # Docker gives those that share a network one name. podman would add their own names to the sandbox's hosts.
        options += ["--hostname=workstation"] * (engine.is_podman or not joins_sandbox)
        options += ["--no-hosts"] * (engine.is_podman and joins_sandbox)
        options += [*engine.attach_options(), "--sig-proxy=false", f"--entrypoint={SHIM}"]
        return [*options, f"--name={self.named(part)}", f"--label={_OWNER_LABEL}={self.owner}"]

    def mounts(self, plan: ContainerPlan) -> list[str]:
        mounts = [f"{self.images.shim_volume}:{SHIM_FOLDER}:ro"]
        mounts += [f"{self.named(it.volume)}:{it.path}:nocopy{',ro' * it.is_read_only}" for it in plan.mounts]
        if plan.number:
            names = self.images.names_folder
            mounts += [f"{names}/hosts:/etc/hosts:ro", f"{names}/resolv.conf.{plan.number}:/etc/resolv.conf:ro"]
        return [f"--volume={each}" for each in mounts]

    @property
    def outer_tunnel(self) -> list[str]:
        options = [*self.options(_TUNNEL, joins_sandbox=True), "--cap-drop=ALL", "--read-only"]
        return self.images.engine.command("run", *options, self.images.shim_image, "--tunnel")

    async def remove_tunnel(self) -> None:
        with contextlib.suppress(EngineError):
            await _remove(self.images.engine, self.named(_TUNNEL))

    @contextlib.asynccontextmanager
    async def volumes(self, volumes: Sequence[str]) -> AsyncIterator[None]:
        """In memory, as on a cluster, so that their size is bounded."""
        # podman 4.3 takes `size` for a disk quota, so it is given in pages.
        engine, kind = self.images.engine, ["type=tmpfs", "device=tmpfs", f"o=nr_blocks={SHARED_VOLUME_BYTES // 4096}"]
        options = [f"--label={_OWNER_LABEL}={self.owner}", *(f"--opt={each}" for each in kind)]
        try:
            for each in volumes:
                await engine.run("volume", "create", *options, self.named(each))
            yield
        finally:
            with contextlib.suppress(EngineError):
                if volumes:
                    await engine.run("volume", "rm", *map(self.named, volumes))


async def _until_readable(connection: socket.socket) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection, readable.set)
    try:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(readable.wait(), _START_SECONDS)
    finally:
        loop.remove_reader(connection)


class Container:
    def __init__(self, engine: Engine, name: str, client: asyncio.subprocess.Process) -> None:
        self._engine = engine
        self._name = name
        self._client = client

    @classmethod
    @contextlib.asynccontextmanager
    async def start(
        cls, group: ContainerGroup, plan: ContainerPlan, image_id: str, *, is_awaited: bool
    ) -> AsyncIterator[tuple[Self, SandboxLink]]:
        """The shim is its PID 1, and speaks over its standard streams. It is removed at the end."""
        engine, name = group.images.engine, group.named(plan.name)
        options = [*group.options(plan.name, joins_sandbox=bool(plan.number)), *_confinement(plan), *group.mounts(plan)]
        ours, theirs = socket.socketpair()
        with ours, tempfile.TemporaryFile() as complaints:
            with theirs:
                client = await asyncio.create_subprocess_exec(
                    *engine.command("run", *options, image_id, "--stdio"),
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=complaints,
                    start_new_session=True,
                )
            container = cls(engine, name, client)
            tunnel = engine.command("exec", *engine.attach_options(), name, SHIM, "--tunnel")
            try:
                if is_awaited:
                    await _until_readable(ours)
                descriptors = {"connection": ours.fileno(), "complaints": complaints.fileno()}
                yield container, SandboxLink(**descriptors, tunnel=tunnel, outer_tunnel=group.outer_tunnel)
            finally:
                with contextlib.suppress(OSError):
                    ours.shutdown(socket.SHUT_RDWR)
                await container._dispose()

    async def _inspect(self, field: str) -> Any:
        inspect = ("container", "inspect", f"--format={{{{json .{field}}}}}", self._name)
        try:
            return json.loads(await self._engine.run(*inspect))
        except ValueError as error:
            raise EngineError(f"{self._engine.name} gave no {field} of {self._name}.") from error

    async def observe_sandbox(self) -> Observation:
        """Whether it ended before its runner did, and how."""
        was_attached = not await self._has_client_left(1)
        try:
            state = await self._inspect("State")
        except EngineError as error:
            return Observation(lost=f"The container is gone. {error}")
        exit_code, lost = state.get("ExitCode", 0), None
        if state.get("Paused"):
            with contextlib.suppress(EngineError):
                await self._engine.run("unpause", self._name)
            lost = "The container was paused."
        elif was_attached and not state.get("OOMKilled"):
            return Observation()
        # The shim exits with 0 only when its input is closed or the engine stops it, and the agent can do neither.
        elif state.get("Running") or not exit_code or self._client.returncode != exit_code:
            lost = f"{self._engine.name} stopped the container, or lost its connection to it."
        elif exit_code == KILLED_EXIT_CODE and await self._was_killed_through_engine():
            lost = f"The container was killed through {self._engine.name}."
        return Observation(containers={SANDBOX: Termination(exit_code, bool(state.get("OOMKilled")))}, lost=lost)

    async def _was_killed_through_engine(self) -> bool:
        """By the engine's log, if it keeps one."""
        filters = (f"--filter=container={self._name}", "--filter=event=kill", "--since=5m")
        so_far = "--stream=false" if self._engine.is_podman else "--until=0s"
        with contextlib.suppress(EngineError):
            return bool(await self._engine.run("events", *filters, so_far, seconds=20))
        return False

    async def _has_client_left(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._client.wait(), seconds)
        return self._client.returncode is not None

    async def _dispose(self) -> None:
        if not await self._has_client_left(_LEAVING_SECONDS):
            self._client.kill()
            await self._client.wait()
        # One that cannot be removed now has its owner's label, and goes when that run is next started.
        with contextlib.suppress(EngineError):
            await _remove(self._engine, self._name)
