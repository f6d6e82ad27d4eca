"""A runner's venue on a cluster."""

import socket
from dataclasses import dataclass
from pathlib import Path

from evalop.access.client import GatewayClient
from evalop.jobs.context import JobContext
from evalop.records.run import PodPlan, Snapshot
from evalop.runner import isolation, shim
from evalop.runner.handover import SHIM_PROGRAM, offer
from evalop.runner.venue import Doorway


@dataclass(frozen=True)
class PodVenue:
    context: JobContext
    listener: socket.socket | None
    """To which the sandbox's shim connects, if there is a sandbox."""
    companion_folder: Path
    locks_network: bool

    def connect(self) -> GatewayClient:
        return self.context.connect(isolation.RUNNER_MARK if self.locks_network else 0)

    def isolated_sandbox(self, gateway: GatewayClient, snapshot: Snapshot, pod: PodPlan) -> shim.Shim:
        assert self.listener
        if self.locks_network:
            isolation.lock_network(snapshot.spec.egress or [])
        if self.locks_network or not snapshot.may_be_unisolated:
            isolation.prove_isolation(gateway, self.context.gateway_address)
        return shim.Shim.accept(self.listener)

    def companion(self, pod: PodPlan) -> shim.Shim:
        return shim.Shim.accept(offer(SHIM_PROGRAM, self.companion_folder))

    def open_doorway(self) -> Doorway:
        return Doorway.on_loopback()
