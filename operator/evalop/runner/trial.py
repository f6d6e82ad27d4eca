"""A runner's work, from its token to its report."""

import contextlib
import signal
import time
import uuid

from evalop import __version__
from evalop.api.units import seconds
from evalop.plugins.registry import find_benchmark
from evalop.records.base import timestamp
from evalop.records.ids import AttemptId
from evalop.records.run import FrozenCase, Snapshot
from evalop.records.trace import EndReason, StartEvent
from evalop.runner.attempt import Attempt
from evalop.runner.backstage import RunnerBackstage
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.containers import CompanionContainer
from evalop.runner.harnesses.choice import harness_for
from evalop.runner.recorder import Recorder
from evalop.runner.shim import Shim
from evalop.runner.venue import Venue
from evalop.store import layout


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise TrialEnded(EndReason.INTERRUPTED, "The runner was told to stop.")


def run_attempt(attempt: AttemptId, venue: Venue) -> int:
    """Returns the exit code."""
    gateway = venue.connect()
    snapshot = gateway.read(layout.SNAPSHOT, Snapshot)
    frozen = gateway.read(layout.case(attempt.case), FrozenCase)
    benchmark = find_benchmark(snapshot.spec.benchmark.name, snapshot.spec.benchmark.options)

    recorder = Recorder(venue.connect(), attempt)
    recorder.start(
        StartEvent(
            attempt=attempt,
            case_id=frozen.case.id,
            started_at=timestamp(time.time()),
            evalop_version=__version__,
            execution=uuid.uuid4().hex,
        )
    )
    backstage = RunnerBackstage(snapshot, attempt, gateway, recorder)
    # The sandbox exits when its connection closes, which must not happen before the report is stored.
    with contextlib.ExitStack() as until_reported:

        def isolated_sandbox() -> Shim | None:
            signal.signal(signal.SIGTERM, _interrupt)
            if frozen.pod.image is None:
                return None
            shim = venue.isolated_sandbox(gateway, snapshot, frozen.pod)
            until_reported.callback(shim.close)
            if frozen.pod.services_image:
                until_reported.callback((beside := venue.companion(frozen.pod)).close)
                backstage.companion = CompanionContainer(beside)
            return shim

        clock = WorkingClock(seconds(frozen.pod.trial_timeout))
        harness = harness_for(snapshot, attempt, frozen.case, gateway, recorder, clock)
        ending = Attempt(benchmark, frozen, harness, backstage, recorder, clock).run(
            isolated_sandbox, venue.open_doorway
        )
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        recorder.finish(ending)
    print(f"{attempt}: {ending.reason} {ending.message}")
    # A failure has the launcher look at the sandbox's own end, which may show an eviction or an OOM kill.
    return 0 if ending.is_result and ending.reason is not EndReason.SANDBOX_LOST else 1
