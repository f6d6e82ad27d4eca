"""One attempt, from an empty sandbox to its ending."""

import logging
from collections.abc import Callable, Sequence

from evalop.api.run import Egress
from evalop.plugins.benchmark import Backstage, Benchmark, Environment
from evalop.records.run import FrozenCase
from evalop.records.trace import BriefingEvent, EndEvent, Ending, EndReason
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.harnesses.base import Harness
from evalop.runner.recorder import Recorder
from evalop.runner.runtime import SandboxPort
from evalop.runner.sandbox import RecordedSandbox
from evalop.runner.session import Session
from evalop.runner.shim import Shim, ShimLost
from evalop.state.endings import agents_ending

log = logging.getLogger(__name__)


def _with_late_kills(ending: Ending, sandbox: RecordedSandbox) -> Ending:
    """What it left running may have passed a limit after its last command."""
    try:
        sandbox.check_resources()
    except TrialEnded as late:
        if late.ending.reason is EndReason.INTERRUPTED:
            raise
        return late.ending if ending.left_agent_standing else ending
    return ending


class Attempt:
    def __init__(
        self,
        benchmark: Benchmark,
        frozen: FrozenCase,
        harness: Harness,
        backstage: Backstage,
        recorder: Recorder,
        clock: WorkingClock,
        egress: Sequence[Egress],
    ) -> None:
        self._egress = egress
        self._benchmark = benchmark
        self._frozen = frozen
        self._harness = harness
        self._backstage = backstage
        self._recorder = recorder
        self._clock = clock
        self._is_set_up = False

    def run(self, isolated_sandbox: Callable[[], Shim | None], open_port: Callable[[], SandboxPort]) -> Ending:
        try:
            shim = isolated_sandbox()
            self._harness.listen(open_port)
            ending = self._play(shim)
        except TrialEnded as end:
            ending = end.ending
        except ShimLost as loss:
            ending = agents_ending(EndReason.SANDBOX_LOST, str(loss), has_acted=self._recorder.activity.steps > 0)
        except Exception as error:
            log.exception("The attempt failed")
            reason = EndReason.RUNNER_FAILED if self._is_set_up else EndReason.SETUP_FAILED
            ending = Ending(reason=reason, message=f"{type(error).__name__}: {error}")
        self._recorder.record(EndEvent(ending=ending, working_seconds=round(self._clock.spent, 3)))
        return ending

    def _play(self, shim: Shim | None) -> Ending:
        sandbox = RecordedSandbox(shim, self._recorder, self._clock, self._frozen.pod, self._egress)
        try:
            return self._play_in(sandbox)
        finally:
            # However it ended, what is known of its processes is kept.
            sandbox.effects.record(is_lost=True)

    def _play_in(self, sandbox: RecordedSandbox) -> Ending:
        environment = self._benchmark.environment(self._frozen.case, sandbox, self._backstage)
        session = self._set_up(environment, sandbox)
        try:
            self._harness.act(session)
            ending = Ending(reason=EndReason.FINISHED)
        except TrialEnded as end:
            if end.ending.reason in (EndReason.INTERRUPTED, EndReason.STARVED):
                raise
            ending = end.ending
        except ShimLost:
            environment.wind_up()
            raise
        environment.wind_up()
        try:
            sandbox.take_from_agent()
            ending = _with_late_kills(ending, sandbox)
            environment.probe()
        except ShimLost:
            if ending.reason is EndReason.FINISHED:
                raise
        return ending

    def _set_up(self, environment: Environment, sandbox: RecordedSandbox) -> Session:
        briefing = self._harness.adapt(environment.set_up())
        try:
            sandbox.check_resources()
        except TrialEnded as end:
            message = f"The case's set-up was cut short. {end.ending.message} Raise sandbox.memory or sandbox.disk."
            raise TrialEnded(EndReason.SETUP_FAILED, message) from None
        self._harness.install(sandbox, briefing)
        sandbox.hand_to_agent(briefing)
        tools, images = list(briefing.tools), list(briefing.images) or None
        self._recorder.record(BriefingEvent(system=briefing.system, user=briefing.user, tools=tools, images=images))
        self._is_set_up = True
        return Session(briefing, environment, sandbox, self._recorder, self._clock)
