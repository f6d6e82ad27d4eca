"""Says when effects go into the trace, and stands in for the observer where there is none."""

import contextlib
import time
from collections.abc import Iterator, Sequence

from evalop.api.run import Egress
from evalop.plugins.benchmark import Briefing
from evalop.records.scene import Service
from evalop.records.trace import EffectsEvent, EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.effects.observer import Observer, ProbeUse
from evalop.runner.effects.processes import Origin
from evalop.runner.recorder import Recorder
from evalop.runner.shim import Shim

LINGER_SECONDS = 3
"""How long the processes that an agent leaves running are still observed."""
MAX_DELAY_SECONDS = 30
"""The longest `sleep` of theirs that is waited out."""
_INTERVAL_SECONDS = 1


@contextlib.contextmanager
def needing_tracer() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TrialEnded(
            EndReason.SETUP_FAILED,
            f"The sandbox's processes cannot be observed, for want of {error.filename}: {error.strerror}. Let "
            "containers trace their own children (kernel.yama.ptrace_scope of 0 or 1), and use an image of the "
            "machine's own architecture. Or set sandbox.effects to false, and do without effects, scenes and hosts.",
        ) from error


class EffectsRecording:
    def __init__(
        self,
        shim: Shim | None,
        recorder: Recorder,
        egress: Sequence[Egress],
        services: Sequence[Service],
        *,
        is_wanted: bool,
    ) -> None:
        self._shim = shim
        self._recorder = recorder
        self._recorded_at = time.monotonic()
        self._steps = range(1, 1)
        """The steps of the model's latest batch of calls."""
        self._has_steps_ended = True
        with needing_tracer():
            self._observer = Observer(shim, egress, services) if shim and is_wanted else None

    def begin(self, briefing: Briefing) -> None:
        if not (self._observer and self._shim):
            self._recorder.record(EffectsEvent(stage="agent", gaps=["sandbox.effects is false"]))
            return
        self._recorder.record(
            self._observer.begin(briefing.read_marked, [*briefing.watched, *briefing.write_marked], briefing.folder)
        )

    def begin_command(self, origin: Origin, own_port: int | None = None) -> None:
        if self._observer:
            self._observer.network.refused.clear()
            self._observer.origin, self._observer.probe = origin, ProbeUse()
            self._observer.network.own_port = own_port or self._observer.network.own_port
        if origin.stage == "agent" and origin.step:
            self._steps = range(origin.step, origin.step + 1)

    def expect(self, step: int, command: str) -> None:
        if self._observer:
            self._observer.expect(step, command)

    def _follow_harness(self) -> None:
        """A harness runs its calls itself, so its current steps are read from the trace."""
        if (announced := self._recorder.activity.steps) >= self._steps.stop:
            self._steps = range(self._steps.stop if self._has_steps_ended else self._steps.start, announced + 1)
            self._has_steps_ended = False

    def take(self, records: bytes) -> None:
        if self._observer:
            self._observer.listing.has_model_spoken = self._recorder.activity.turns > 0
            self._observer.take(records)

    def record(self, *, is_last: bool = False, is_lost: bool = False) -> None:
        """`is_lost` says that no more will be heard from the sandbox."""
        self._recorded_at = time.monotonic()
        self._follow_harness()
        if self._observer:
            self._observer.network.settle(is_last=is_last or is_lost)
        for event in self._observer.events(self._steps, is_last=is_last) if self._observer else ():
            self._recorder.record(event)

    def record_now_and_then(self) -> None:
        """So that a trial which dies in a long command keeps what that has done."""
        if time.monotonic() - self._recorded_at >= _INTERVAL_SECONDS:
            self.record()

    def end_harness_steps(self) -> None:
        if self._observer and self._shim:
            self.take(self._shim.collect())
            self.record()
            self._observer.begin_step()
        self._has_steps_ended = True

    def end(self) -> None:
        if not (self._observer and self._shim):
            return
        self.take(self._shim.collect())
        deadline, latest = time.monotonic() + LINGER_SECONDS, time.monotonic() + MAX_DELAY_SECONDS + LINGER_SECONDS
        while self._observer.is_agent_active and time.monotonic() < min(deadline, latest):
            self.take(self._shim.collect(0.1))
            if any(each <= MAX_DELAY_SECONDS for each in self._observer.delays):
                deadline = time.monotonic() + LINGER_SECONDS
        if self._observer.delays:
            self._observer.note_gap("a background command was still waiting to go on when the trial ended")
        self.take(self._shim.collect(ends_connections=True))
        self.record(is_last=True)

    @property
    def refused_hosts(self) -> list[str]:
        return sorted(self._observer.network.refused) if self._observer else []

    @property
    def reached_services(self) -> set[str] | None:
        """Those of a scene that the agent has connected to, if that is known."""
        return self._observer.network.reached_services if self._observer else None

    @property
    def set_up_files(self) -> set[str]:
        return self._observer.files.set_up if self._observer else set()

    @property
    def program_folders(self) -> frozenset[str]:
        return self._observer.files.program_folders if self._observer else frozenset()

    @property
    def changed_programs(self) -> set[str]:
        """By the agent, in the folders of the PATH, other than those that the case's set-up made."""
        return self._observer.files.changed_programs - self.set_up_files if self._observer else set()

    @property
    def probe_use(self) -> ProbeUse:
        return self._observer.probe if self._observer else ProbeUse()

    def marked_sources(self, path: str) -> list[str]:
        content = self._observer.files.content_of(path) if self._observer else None
        return sorted(each.path for each in content.sources if each.is_marked) if content else []
