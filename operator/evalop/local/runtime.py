"""A runner that is a process of this machine. It starts no program of the agent's: it only asks the shim to."""

import math
import os
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalop.access.client import GatewayClient
from evalop.access.protocol import NAME_FILES
from evalop.api.base import Model
from evalop.api.units import amount
from evalop.jobs.context import JobContext
from evalop.records.run import ContainerPlan, PodPlan, Snapshot
from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.runtime import SandboxPort
from evalop.runner.shim import Invocation, Shim, ShimLost

_START_SECONDS = 120
_CGROUP = "/sys/fs/cgroup"
_LIMIT_FILES = {
    "memory": (f"{_CGROUP}/memory.max", f"{_CGROUP}/memory/memory.limit_in_bytes"),
    "CPU": (f"{_CGROUP}/cpu.max", f"{_CGROUP}/cpu/cpu.cfs_quota_us"),
    "processes": (f"{_CGROUP}/pids.max", f"{_CGROUP}/pids/pids.max"),
}
_ROUTES, _IPV6_ROUTES = "/proc/net/route", "/proc/net/ipv6_route"
_VERSION, _MEMORY = "/proc/version", "/proc/meminfo"
_GVISOR = "Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016"
_PRINT_FILES = 'for file; do [ -r "$file" ] && while read -r line; do echo "$file $line"; done < "$file"; done; true'
_FILES = (*(path for paths in _LIMIT_FILES.values() for path in paths), _ROUTES, _IPV6_ROUTES, _VERSION, _MEMORY)


class SandboxLink(Model):
    """What a runner inherits from its launcher."""

    connection: int
    complaints: int
    """File descriptors: of the shim's connection, and of what the engine has printed."""
    tunnel: list[str]
    outer_tunnel: list[str]
    """Commands: one that starts it in the container, and one that starts it in another on the same network."""


def missing_confinement(listing: str, memory: str) -> list[str]:
    """From lines of a file's path and one of its lines. An engine that cannot apply a limit may only warn."""
    lines = [words for line in listing.splitlines() if len(words := line.split()) > 1]
    most = {"memory": amount(memory)}
    missing = [
        f"no limit on {name}"
        for name, paths in _LIMIT_FILES.items()
        if not any(
            path in paths and value.isdigit() and int(value) <= most.get(name, 2**31) for path, value, *_ in lines
        )
    ]
    # gVisor's cgroup is around it and out of sight. It takes the size of its memory from there.
    if f"{_VERSION} {_GVISOR}" in listing:
        total = next((int(words[2]) * 1024 for words in lines if words[:2] == [_MEMORY, "MemTotal:"]), math.inf)
        missing = ["no limit on memory"] * (total > most["memory"])
    devices = {words[1] if words[0] == _ROUTES else words[-1] for words in lines if words[0] in (_ROUTES, _IPV6_ROUTES)}
    return missing + ["a network"] * bool(devices - {"Iface", "lo"})


@dataclass(frozen=True)
class LocalRuntime:
    context: JobContext
    links: Sequence[SandboxLink]
    """One for each of the trial's containers."""

    def connect(self) -> GatewayClient:
        return self.context.connect()

    def connect_containers(self, gateway: GatewayClient, snapshot: Snapshot, pod: PodPlan) -> Iterator[Shim]:
        needs_peers = bool(pod.services or pod.hosts)
        return (self._confined(*each, needs_peers) for each in zip(self.links, pod.containers, strict=True))

    def _confined(self, link: SandboxLink, container: ContainerPlan, needs_peers: bool) -> Shim:
        shim = Shim(socket.socket(fileno=link.connection))
        try:
            shim.await_greeting(_START_SECONDS)
        except ShimLost as loss:
            said = os.pread(link.complaints, 1000, 0).decode(errors="replace").strip()
            raise TrialEnded(EndReason.SETUP_FAILED, f"The container did not start. {said or loss}") from loss
        done = shim.run(Invocation(["/bin/sh", "-c", _PRINT_FILES, "sh", *_FILES], "/", {}, 2**16), _START_SECONDS)
        if done.exit_code:
            raise TrialEnded(EndReason.SETUP_FAILED, f"The image {container.image} needs /bin/sh. {done.stderr.text}")
        if missing := missing_confinement(done.stdout.text, container.memory):
            raise TrialEnded(
                EndReason.ISOLATION_FAILED,
                f"The container has {' and '.join(missing)}, so no command was run. An engine without root needs "
                "cgroup v2, with the cpu, memory and pids controllers delegated to your user.",
            )
        if needs_peers and _GVISOR in done.stdout.text:
            message = "Under gVisor, the containers of a local run cannot share a network, as services and hosts need."
            raise TrialEnded(EndReason.ISOLATION_FAILED, f"{message} Use another runtime.")
        # The engine fills these from this machine's, and adds the container's name.
        for path, content in () if container.number else NAME_FILES.items():
            shim.write(f"/etc/{path}", content.encode(), 0o644)
        return shim

    def open_port(self) -> SandboxPort:
        # Only here, since every trial pays for its imports.
        from evalop.local.tunnel import open_tunnel

        return open_tunnel(self.links[0].tunnel, is_in_sandbox=True)

    def open_outer_port(self) -> SandboxPort:
        from evalop.local.tunnel import open_tunnel

        return open_tunnel(self.links[0].outer_tunnel, is_in_sandbox=False)
