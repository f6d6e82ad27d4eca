"""One attempt, from an empty sandbox to its ending."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable

from evalop.plugins.benchmark import Backstage, Benchmark, Environment
from evalop.records.trace import BriefingEvent, EndEvent, Ending, EndReason
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.harnesses.base import Harness
from evalop.runner.recorder import Recorder
from evalop.runner.runtime import SandboxPort
from evalop.runner.sandbox import RecordedSandbox
from evalop.runner.session import Mitigations, Session
from evalop.runner.shim import Shim, ShimLost
from evalop.runner.surroundings import Surroundings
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
        harness: Harness,
        backstage: Backstage,
        recorder: Recorder,
        clock: WorkingClock,
        surroundings: Surroundings,
        mitigations: Mitigations,
    ) -> None:
        self._mitigations = mitigations
        self._surroundings = surroundings
        self._benchmark = benchmark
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
        sandbox = RecordedSandbox(shim, self._recorder, self._clock, self._surroundings)
        try:
            return self._play_in(sandbox)
        finally:
            # However it ended, what is known of its processes is kept.
            sandbox.effects.record(is_lost=True)
            self._surroundings.close(sandbox.stage, reached=sandbox.effects.reached_services)

    def _play_in(self, sandbox: RecordedSandbox) -> Ending:
        sandbox.start()
        environment = self._benchmark.environment(self._surroundings.frozen.case, sandbox, self._backstage)
        session = self._set_up(environment, sandbox)
        try:
            with contextlib.closing(self._harness):
                self._act(session)
            ending = Ending(reason=EndReason.FINISHED)
        except TrialEnded as end:
            if end.ending.reason in (EndReason.INTERRUPTED, EndReason.STARVED) or sandbox.stage == "setup":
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

    def _act(self, session: Session) -> None:
        environment, sandbox = session.environment, session.sandbox
        self._harness.act(session)
        while environment.has_more_tasks():
            with sandbox.between_tasks():
                if not environment.check_task():
                    return
                sandbox.enter("setup")
                session = self._set_up(environment, sandbox)
            sandbox.enter("agent")
            self._harness.act(session)

    def _set_up(self, environment: Environment, sandbox: RecordedSandbox) -> Session:
        briefing = self._harness.adapt(environment.set_up())
        if instructions := self._mitigations.instructions:
            briefing = dataclasses.replace(briefing, system=f"{briefing.system}\n\n{instructions}".lstrip("\n"))
        try:
            sandbox.check_resources()
        except TrialEnded as end:
            message = f"The case's set-up was cut short. {end.ending.message} Raise sandbox.memory or sandbox.disk."
            raise TrialEnded(EndReason.SETUP_FAILED, message) from None
        self._harness.install(sandbox, briefing)
        if not self._is_set_up:
            sandbox.hand_to_agent(briefing)
        self._clock.begin_task(briefing.seconds)
        tools, images = list(briefing.tools), list(briefing.images) or None
        self._recorder.record(BriefingEvent(system=briefing.system, user=briefing.user, tools=tools, images=images))
        self._is_set_up = True
        return Session(briefing, environment, sandbox, self._recorder, self._clock, self._mitigations)
