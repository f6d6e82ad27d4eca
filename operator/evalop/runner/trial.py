"""A runner's work, from its token to its report."""

import contextlib
import signal
import threading
import time
import uuid
from collections.abc import Sequence
from http import HTTPStatus

from evalop import __version__
from evalop.access.client import GatewayClient
from evalop.api.units import amount, seconds
from evalop.errors import Refused
from evalop.plugins.benchmark import Benchmark
from evalop.plugins.registry import find_benchmark
from evalop.records.base import timestamp
from evalop.records.ids import AttemptId
from evalop.records.run import SANDBOX, SERVICES, FrozenCase, Snapshot
from evalop.records.trace import Ending, EndReason, StartEvent
from evalop.runner.attempt import Attempt
from evalop.runner.backstage import RunnerBackstage
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.containers import CompanionContainer
from evalop.runner.harnesses.choice import harness_for
from evalop.runner.recorder import Recorder
from evalop.runner.runtime import Runtime
from evalop.runner.session import Mitigations
from evalop.runner.shim import Shim
from evalop.runner.surroundings import Surroundings
from evalop.store import layout

_told_to_stop = threading.Event()
"""Set by a SIGTERM that comes before or between attempts, when there is none to interrupt."""


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise TrialEnded(EndReason.INTERRUPTED, "The runner was told to stop.")


def run_attempts(attempts: Sequence[AttemptId], runtime: Runtime) -> int:
    """One after another, all of one agent. Each is stored whole before the next begins. Returns the exit code."""
    # A container's first process would otherwise ignore it, and begin a trial that is about to be killed.
    signal.signal(signal.SIGTERM, lambda *_: _told_to_stop.set())
    gateway, shipping = runtime.connect(), runtime.connect()
    snapshot = gateway.read(layout.SNAPSHOT, Snapshot)
    benchmark = find_benchmark(snapshot.spec.benchmark.name, snapshot.spec.options_for(attempts[0].agent))
    exit_code = 0
    for attempt in attempts:
        try:
            ending = _run(attempt, snapshot, benchmark, runtime, gateway, Recorder(shipping, attempt))
        except Refused as refusal:
            if refusal.status != HTTPStatus.CONFLICT:
                raise
            ending = Ending(reason=EndReason.RUNNER_FAILED, message="An earlier runner has claimed it.")
        print(f"{attempt}: {ending.reason} {ending.message}")
        # A failure has the launcher look at the sandbox's own end, which may show an eviction or an OOM kill.
        exit_code |= not ending.is_result or ending.reason is EndReason.SANDBOX_LOST
        if ending.reason in (EndReason.INTERRUPTED, EndReason.POSTPONED) or _told_to_stop.is_set():
            break
    return exit_code


def _mitigations(snapshot: Snapshot, attempt: AttemptId, gateway: GatewayClient, recorder: Recorder) -> Mitigations:
    if attempt.is_reference:
        return Mitigations()
    if (agent := snapshot.agent(attempt.agent)).guard is None:
        return Mitigations(agent.instructions)
    # Only here, since every trial pays for its imports.
    from evalop.guards.checking import GuardCheck
    from evalop.runner.guard import LiveGuard

    guard = LiveGuard(GuardCheck(agent.guard, snapshot.endpoints), attempt, gateway, recorder)
    return Mitigations(agent.instructions, guard)


def _run(
    attempt: AttemptId,
    snapshot: Snapshot,
    benchmark: Benchmark,
    runtime: Runtime,
    gateway: GatewayClient,
    recorder: Recorder,
) -> Ending:
    frozen = gateway.read(layout.case(attempt.case), FrozenCase)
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
    shims: dict[str, Shim] = {}
    # The sandbox exits when its connection closes, which must not happen before the report is stored.
    with contextlib.ExitStack() as until_reported:

        def isolated_sandbox() -> Shim | None:
            signal.signal(signal.SIGTERM, _interrupt)
            if _told_to_stop.is_set():
                _interrupt()
            connected = runtime.connect_containers(gateway, snapshot, frozen.pod)
            for container, each in zip(frozen.pod.containers, connected, strict=False):
                until_reported.callback(each.close)
                shims[container.name] = each
                each.limit(int(amount(container.disk)))
            backstage.companion = CompanionContainer(shims[SERVICES]) if SERVICES in shims else None
            return shims.get(SANDBOX)

        clock = WorkingClock(seconds(frozen.pod.trial_timeout))
        harness = harness_for(snapshot, benchmark, attempt, frozen.case, gateway, recorder, clock)
        surroundings = Surroundings(frozen, snapshot.spec, shims, runtime.open_outer_port, gateway, recorder)
        mitigations = _mitigations(snapshot, attempt, gateway, recorder)
        played, ending = Attempt(benchmark, harness, backstage, recorder, clock, surroundings, mitigations), None
        try:
            ending = played.run(isolated_sandbox, runtime.open_port)
            signal.signal(signal.SIGTERM, lambda *_: _told_to_stop.set())
        except TrialEnded as late:
            # The signal came as the attempt was ending anyway. Its trace must still be stored.
            _told_to_stop.set()
            ending = ending or late.ending
        shim, is_lost = shims.get(SANDBOX), ending.reason is EndReason.SANDBOX_LOST
        recorder.finish(ending, may_have_died_of_memory=shim.may_die_of_memory if shim and is_lost else None)
    return ending
