"""The runner container's program."""

import argparse
import contextlib
import signal
import sys
import time
import uuid
from pathlib import Path

from evalop import __version__
from evalop.api.units import seconds
from evalop.jobs.context import JobContext
from evalop.plugins.registry import find_benchmark
from evalop.records.base import timestamp
from evalop.records.run import FrozenCase, Snapshot
from evalop.records.trace import EndReason, StartEvent
from evalop.runner import isolation, shim
from evalop.runner.attempt import Attempt
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.harnesses.choice import harness_for
from evalop.runner.recorder import Recorder
from evalop.store import layout

_SHIM_PROGRAM = Path("/usr/local/libexec/evalop-shim")


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise TrialEnded(EndReason.INTERRUPTED, "The Pod was told to stop.")


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--shared-folder", type=Path, required=True)
    parser.add_argument("--lock-network", action="store_true")
    flags = parser.parse_args()

    context = JobContext.from_environment()
    mark = isolation.RUNNER_MARK if flags.lock_network else 0
    gateway = context.connect(mark)
    (attempt,) = context.grant.attempts
    snapshot = gateway.read(layout.SNAPSHOT, Snapshot)
    frozen = gateway.read(layout.case(attempt.case), FrozenCase)
    benchmark = find_benchmark(snapshot.spec.benchmark.name, snapshot.spec.benchmark.options)

    recorder = Recorder(context.connect(mark), attempt)
    recorder.start(
        StartEvent(
            attempt=attempt,
            case_id=frozen.case.id,
            started_at=timestamp(time.time()),
            evalop_version=__version__,
            execution=uuid.uuid4().hex,
        )
    )
    # The sandbox exits when its connection closes, which must not happen before the report is stored.
    with contextlib.ExitStack() as until_reported:

        def isolated_sandbox() -> shim.Shim:
            signal.signal(signal.SIGTERM, _interrupt)
            listener = shim.offer(_SHIM_PROGRAM, flags.shared_folder)
            if flags.lock_network:
                isolation.lock_network(snapshot.spec.egress or [])
            if flags.lock_network or not snapshot.may_be_unisolated:
                isolation.prove_isolation(gateway, context.gateway_address)
            return until_reported.enter_context(contextlib.closing(shim.Shim.accept(listener)))

        clock = WorkingClock(seconds(frozen.pod.trial_timeout))
        harness = harness_for(snapshot, attempt, frozen.case, gateway, recorder, clock)
        ending = Attempt(benchmark, frozen, harness, recorder, clock).run(isolated_sandbox)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        recorder.finish(ending)
    print(f"{attempt}: {ending.reason} {ending.message}")
    # A failure has the operator wait for the Pod's own account, which may show an eviction or an OOM kill.
    return 0 if ending.is_result and ending.reason is not EndReason.SANDBOX_LOST else 1


if __name__ == "__main__":
    sys.exit(main())
