"""The runner container's program."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

from evalop.access.client import GatewayClient
from evalop.jobs.context import JobContext
from evalop.records.run import PodPlan, Snapshot
from evalop.runner import isolation, shim
from evalop.runner.trial import run_attempts
from evalop.runner.venue import Doorway

_SHIM_PROGRAM = Path("/usr/local/libexec/evalop-shim")


@dataclass(frozen=True)
class PodVenue:
    context: JobContext
    shared_folder: Path
    companion_folder: Path
    locks_network: bool

    def connect(self) -> GatewayClient:
        return self.context.connect(isolation.RUNNER_MARK if self.locks_network else 0)

    def isolated_sandbox(self, gateway: GatewayClient, snapshot: Snapshot, pod: PodPlan) -> shim.Shim:
        listener = shim.offer(_SHIM_PROGRAM, self.shared_folder)
        if self.locks_network:
            isolation.lock_network(snapshot.spec.egress or [])
        if self.locks_network or not snapshot.may_be_unisolated:
            isolation.prove_isolation(gateway, self.context.gateway_address)
        return shim.Shim.accept(listener)

    def companion(self, pod: PodPlan) -> shim.Shim:
        return shim.Shim.accept(shim.offer(_SHIM_PROGRAM, self.companion_folder))

    def open_doorway(self) -> Doorway:
        return Doorway.on_loopback()


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--shared-folder", type=Path)
    parser.add_argument("--companion-folder", type=Path)
    parser.add_argument("--lock-network", action="store_true")
    flags, context = parser.parse_args(), JobContext.from_environment()
    return run_attempts(
        context.grant.attempts, PodVenue(context, flags.shared_folder, flags.companion_folder, flags.lock_network)
    )


if __name__ == "__main__":
    sys.exit(main())
