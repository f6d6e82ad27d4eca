"""The launcher that makes processes, and containers for their sandboxes."""

import asyncio
import contextlib
import dataclasses
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from evalop.access.grants import TOKEN_VARIABLE
from evalop.control.launcher import Launch, LiveLaunch, token_for
from evalop.local import job
from evalop.local.containers import Container, ContainerGroup
from evalop.local.engine import EngineError
from evalop.local.images import Images
from evalop.local.runtime import SandboxLink
from evalop.records.ids import RunId
from evalop.records.run import SANDBOX, Plan, PodPlan, Snapshot
from evalop.state.endings import Observation, Termination, exit_of

_GRACE_SECONDS = 5
_LAST_WORDS_BYTES = 700


@dataclass(frozen=True)
class JobConnection:
    port: int
    signing_key: bytes
    environment: Mapping[str, str]
    """For the Jobs, so without any model's key."""


@dataclass
class _Running:
    launch: Launch
    task: asyncio.Task[Observation]
    stop: asyncio.Event = field(default_factory=asyncio.Event)


def _signal(process: asyncio.subprocess.Process, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


async def _await_exit(process: asyncio.subprocess.Process, stop: asyncio.Event) -> int:
    ending, stopping = asyncio.create_task(process.wait()), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([ending, stopping], return_when=asyncio.FIRST_COMPLETED)
        if not ending.done():
            _signal(process, signal.SIGTERM)
            await asyncio.wait([ending], timeout=_GRACE_SECONDS)
    finally:
        stopping.cancel()
        _signal(process, signal.SIGKILL)
    return await ending


class LocalLauncher:
    """Nothing that it starts outlives this process."""

    def __init__(
        self, run: RunId, connection: JobConnection, images: Images | None, owner: str, wake: Callable[[], None]
    ) -> None:
        self._run = run
        self._connection = connection
        self._images = images
        self._owner = owner
        self._wake = wake
        self._image_ids: dict[str, str] = {}
        self._running: dict[str, _Running] = {}
        self.outage: str | None = None
        """Why nothing more should be started, since it could only use up its tries."""

    async def provide_images(self, snapshot: Snapshot, plan: Plan) -> None:
        """Before the first trial, so that a missing one costs no trial its tries."""
        wanted = {each.image for pod in plan.pods for each in pod.containers if each.name != SANDBOX}
        wanted |= {
            image for it in snapshot.spec.agents for pod in plan.pods if (image := it.harness.image or pod.image)
        }
        if self._images:
            self._image_ids = {image: await self._images.provide(image) for image in sorted(wanted)}
            await self._images.provide_shim(for_scenes=any(pod.services for pod in plan.pods))

    async def observe(self) -> list[LiveLaunch]:
        return [
            LiveLaunch(
                name,
                each.launch.kind,
                each.launch.attempts,
                is_working=not each.task.done(),
                is_stopping=each.stop.is_set(),
                exit=exit_of(each.task.result()) if each.task.done() else None,
            )
            for name, each in self._running.items()
        ]

    async def start(self, launch: Launch, snapshot: Snapshot, plan: Plan | None) -> None:
        if (name := launch.name_in(self._run)) in self._running:
            return
        token, stop = token_for(launch, self._run, plan, self._connection.signing_key), asyncio.Event()
        pod = plan.pod_for(launch.attempts[0], snapshot) if plan and launch.kind == "case" else None
        task = asyncio.create_task(self._carry_out(name, token, pod, stop))
        task.add_done_callback(lambda _: self._wake())
        self._running[name] = _Running(launch, task, stop)

    async def stop(self, name: str) -> None:
        self._running[name].stop.set()

    async def remove(self, name: str) -> None:
        running = self._running.pop(name)
        running.stop.set()
        await running.task

    async def close(self) -> None:
        await asyncio.gather(*map(self.remove, list(self._running)), return_exceptions=True)

    async def _carry_out(self, name: str, token: str, pod: PodPlan | None, stop: asyncio.Event) -> Observation:
        try:
            async with contextlib.AsyncExitStack() as stack:
                images = {each.name: await self._image_id(each.image) for each in (pod.containers if pod else [])}
                started = await self._start_containers(stack, name, pod, images) if pod and images else []
                ended, seen = await self._run_job(token, [link for _, link in started], stop), Observation()
                if ended.exit_code and stop.is_set():
                    seen = Observation(stopped="It was stopped.")
                elif ended.exit_code and started:
                    seen = await started[0][0].observe_sandbox()
                    await self._check_engine()
                return dataclasses.replace(seen, job=ended, images=images)
        except OSError as error:
            return Observation(lost=f"This machine could not start it: {error}. A lower parallelism may help.")
        except EngineError as error:
            return Observation(lost=str(error))

    async def _image_id(self, image: str) -> str:
        """A safe path is played in its case's image, which no trial needs where every harness brings its own."""
        assert self._images
        return self._image_ids.get(image) or self._image_ids.setdefault(image, await self._images.provide(image))

    async def _check_engine(self) -> None:
        assert self._images
        try:
            await self._images.engine.run("info", seconds=30)
        except EngineError as error:
            self.outage = f"{self._images.engine.name} has stopped working. {error}"

    async def _start_containers(
        self, stack: contextlib.AsyncExitStack, name: str, pod: PodPlan, images: Mapping[str, str]
    ) -> list[tuple[Container, SandboxLink]]:
        assert self._images
        group, started = ContainerGroup(self._images, name, self._owner), []
        await stack.enter_async_context(group.volumes(pod.volumes))
        for plan in pod.containers:
            # Services can join its network only once it runs.
            is_awaited = plan.name == SANDBOX and bool(pod.services)
            container = Container.start(group, plan, images[plan.name], is_awaited=is_awaited)
            started.append(await stack.enter_async_context(container))
        if pod.hosts:
            stack.push_async_callback(group.remove_tunnel)
        return started

    async def _run_job(self, token: str, links: Sequence[SandboxLink], stop: asyncio.Event) -> Termination:
        connection = self._connection
        with tempfile.TemporaryFile() as output:
            process = await asyncio.create_subprocess_exec(
                # With -P, no file of the current folder, such as one of a case, can pass for a module.
                *(sys.executable, "-P", "-m", job.__name__, *(link.as_bytes().decode() for link in links)),
                stdin=asyncio.subprocess.PIPE,
                stdout=output,
                stderr=output,
                env={**connection.environment, TOKEN_VARIABLE: token, job.PORT_VARIABLE: str(connection.port)},
                pass_fds=[fd for link in links for fd in (link.connection, link.complaints)],
                start_new_session=True,
            )
            exit_code = await _await_exit(process, stop)
            output.seek(max(0, output.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
            message = f"The process ended with {exit_code}. {output.read().decode(errors='replace')}".strip()
        return Termination(exit_code, message=message)
