"""A runner's runtime on a cluster."""

import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalop.access.client import GatewayClient
from evalop.jobs.context import JobContext
from evalop.records.run import PodPlan, Snapshot
from evalop.runner import isolation, shim
from evalop.runner.handover import SHIM_PROGRAM, offer
from evalop.runner.runtime import SandboxPort


@dataclass(frozen=True)
class PodRuntime:
    context: JobContext
    listener: socket.socket | None
    """To which the sandbox's shim connects, if there is a sandbox."""
    companion_folders: Sequence[Path]
    """Those that the runner shares with each of the other containers."""
    locks_network: bool

    def connect(self) -> GatewayClient:
        return self.context.connect(isolation.RUNNER_MARK if self.locks_network else 0)

    def connect_containers(self, gateway: GatewayClient, snapshot: Snapshot, pod: PodPlan) -> Iterator[shim.Shim]:
        assert self.listener
        if self.locks_network:
            isolation.lock_network(snapshot.spec.egress or [])
        if self.locks_network or not snapshot.may_be_unisolated:
            isolation.prove_isolation(gateway, self.context.gateway_address)
        listeners = [self.listener, *(offer(SHIM_PROGRAM, folder) for folder in self.companion_folders)]
        yield from map(shim.Shim.accept, listeners)

    def open_port(self) -> SandboxPort:
        return SandboxPort.on_loopback()

    open_outer_port = open_port
