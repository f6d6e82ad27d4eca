"""podman or Docker, by its command line."""

import asyncio
import contextlib
import os
import resource
import shutil
import signal
from dataclasses import dataclass
from typing import Self

from evalop.errors import Unfinished

ENGINES = ("podman", "docker")
_HOW_TO_GET_ONE = (
    "Install podman (apt install podman, dnf install podman, or on a Mac brew install podman && podman machine init "
    "&& podman machine start), or install and start Docker."
)
_REMOTE = "--format={{.Host.ServiceIsRemote}}"
_UNLIKELY_KEYS = ",".join(f"ctrl-{key}" for key in "^x_q^z]w")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY")
_MOST_OPEN_FILES = 2**20
_MOST_PROCESSES = 2**15


class EngineError(Unfinished):
    pass


def _within_hard_limit(name: str, kind: int, wanted: int) -> str:
    hard = resource.getrlimit(kind)[1]
    limit = wanted if hard == resource.RLIM_INFINITY else min(hard, wanted)
    return f"--ulimit={name}={limit}:{limit}"


@dataclass(frozen=True)
class Engine:
    name: str
    flags: tuple[str, ...] = ()
    is_remote: bool = False
    """podman in a virtual machine, as on a Mac, whose limits are not this machine's."""

    @classmethod
    async def find(cls, wanted: str | None) -> Self:
        faults = []
        for name in [wanted] if wanted else ENGINES:
            if not shutil.which(name):
                faults.append(f"{name} is not installed.")
                continue
            try:
                facts = await cls(name).run("info", *[_REMOTE] * (name == "podman"), seconds=30)
            except EngineError as error:
                faults.append(f"{name} does not work: {str(error).splitlines()[-1]}")
            else:
                return cls(name, is_remote=facts == "true")
        raise EngineError(
            "\n".join(["This benchmark's agents run commands, and only ever in a container.", *faults, _HOW_TO_GET_ONE])
        )

    @property
    def is_podman(self) -> bool:
        return self.name == "podman"

    async def runs_crun_here(self) -> bool:
        return not self.is_remote and await self.run("info", "--format={{.Host.OCIRuntime.Name}}") == "crun"

    def command(self, *words: str) -> list[str]:
        return [self.name, *self.flags, *words]

    def run_options(self, network: str = "none") -> list[str]:
        """For every container. Both engines would otherwise hand it this machine's proxies, passwords included."""
        common = [f"--network={network}", "--log-driver=none", "--pull=never"]
        if not self.is_podman:
            return [*common, *(f"--env={each}=" for name in _PROXY_VARIABLES for each in (name, name.lower()))]
        common += ["--http-proxy=false", "--image-volume=ignore"]
        if self.is_remote:
            return common
        # podman asks for more than some machines allow, and then starts nothing.
        open_files = _within_hard_limit("nofile", resource.RLIMIT_NOFILE, _MOST_OPEN_FILES)
        processes = _within_hard_limit("nproc", resource.RLIMIT_NPROC, _MOST_PROCESSES)
        return [*common, open_files, processes]

    def attach_options(self) -> list[str]:
        """podman looks for its detach keys even in binary input. Its remote client takes no empty list of them."""
        keys = _UNLIKELY_KEYS if self.is_remote else ""
        return ["--interactive", *[f"--detach-keys={keys}"] * self.is_podman]

    async def run(self, *words: str, seconds: float | None = 120) -> str:
        process = await asyncio.create_subprocess_exec(
            *self.command(*words),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        try:
            out, err = await asyncio.wait_for(process.communicate(), seconds)
        except TimeoutError:
            raise EngineError(f"`{self.name} {words[0]}` did not answer within {seconds} s.") from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        if process.returncode:
            said = (out[-1500:] if words[0] == "build" else b"") + err[-1500:]
            raise EngineError(f"`{self.name} {words[0]}` failed:\n{said.decode(errors='replace').strip()}")
        return out.decode(errors="replace").strip()
