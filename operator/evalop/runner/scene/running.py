"""A scene while its trial goes on: what its services log, how they end, and the case's commands in them."""

import time
from collections.abc import Callable, Mapping, Sequence

from evalop.api.run import Egress
from evalop.inputs.variables import expand
from evalop.records.run import FrozenCase
from evalop.records.scene import Scene
from evalop.records.trace import CommandEvent, EndReason, Output, ServiceEvent, Stage
from evalop.runner.clock import TrialEnded
from evalop.runner.effects.recording import needing_tracer
from evalop.runner.recorder import Recorder
from evalop.runner.scene.member import Member
from evalop.runner.scene.starting import start_all
from evalop.runner.shim import Execution, Invocation, Shim, ShimLost

_MAX_LOG_BYTES = 8 * 2**20
"""Of all services together, in one trial."""
_NOTHING = Output(text="", size=0)
_NOT_RUNNABLE = 126


class RunningScene:
    def __init__(
        self,
        scene: Scene,
        frozen: FrozenCase,
        shims: Sequence[Shim],
        recorder: Recorder,
        variables: Mapping[str, str],
        egress: Sequence[Egress],
    ) -> None:
        self._recorder = recorder
        self._members = [
            Member(number, each, image, shim, {name: expand(it, variables) for name, it in each.environment.items()})
            for number, (each, image, shim) in enumerate(zip(scene.members, frozen.images or [], shims, strict=True))
        ]
        self.sandbox, *self._services = self._members
        self._ended: set[Member] = set()
        self._lost: set[Member] = set()
        self._logged_bytes = 0
        self._shares_files = bool(frozen.pod.mounts)
        with needing_tracer():
            for each in self._services:
                each.shim.observe(each.number, egress, only_routes=True)

    def service(self, name: str) -> Member:
        return {each.service.name: each for each in self._services}[name]

    def _certify(self) -> None:
        if posing := [each for each in self._services if each.service.poses_as]:
            from evalop.runner.scene.certificates import Authority

            authority = Authority()
            for each in posing:
                authority.certify(each, each.service.poses_as)
            for each in self._members:
                each.environment = authority.make_trusted(each) | each.environment

    def start(self, in_sandbox: Callable[[Invocation, float | None], Execution | None]) -> None:
        """The sandbox's own processes are observed, and so are started by whoever takes its records."""

        def execute(member: Member, invocation: Invocation, seconds: float | None) -> Execution | None:
            if not member.number:
                return in_sandbox(invocation, seconds)
            return member.shim.run(invocation, seconds) if seconds else member.shim.start(invocation).end

        for each in self._members:
            each.place_files()
        self._certify()
        try:
            start_all(self._members, execute)
        except TrialEnded:
            self.record("setup", None)
            raise
        self.record("setup", None)

    def _cause_of_end(self, member: Member, stage: Stage, reached: set[str] | None) -> str:
        if stage == "setup" or not self._recorder.activity.steps:
            return "itself"
        if member in self._lost or (member.exit_code and member.shim.kills().own_memory):
            return "itself" if reached == set() and not self._shares_files else "unknown"
        if member.service.name in (reached or ()):
            return "agent"
        # It may have come through another service, or a shared folder.
        has_way = reached != set() or self._shares_files or stage == "probe"
        return "unknown" if has_way and not member.has_finished else "itself"

    def record(
        self, stage: Stage, step: int | None, *, reached: set[str] | None = None, is_last: bool = False
    ) -> list[ServiceEvent]:
        """`reached` has those that the agent has connected to. Returns the events of those that have just ended."""
        events = []
        for member in self._services:
            try:
                member.look()
            except ShimLost:
                self._lost.add(member)
            log, is_lost = member.take_log(), member in self._lost
            if (total := self._logged_bytes + len(log.text)) > _MAX_LOG_BYTES:
                log = Output(text="", size=log.size, truncated=bool(log.size))
            self._logged_bytes = total
            fields = {"stage": stage, "step": step, "service": member.service.name, "log": log}
            if is_news := (is_lost or member.exit_code is not None) and member not in self._ended:
                self._ended.add(member)
                cause = self._cause_of_end(member, stage, reached)
                fields |= {"exit_code": member.exit_code, "is_lost": is_lost or None, "ended_by": cause}
            if log.size or is_news or is_last:
                events.append(ServiceEvent.model_validate(fields | {"is_last": is_last and not is_lost}))
        for event in events:
            self._recorder.record(event)
        return [each for each in events if each.has_ended]

    def watch(self, stage: Stage, step: int | None, *, reached: set[str] | None, is_last: bool = False) -> None:
        """Raises TrialEnded if a service has failed that the agent cannot have touched."""
        for event in self.record(stage, step, reached=reached, is_last=is_last):
            if event.ended_by == "itself" and not self.service(event.service).has_finished:
                said = f" Its log ends: {event.log.text.strip()[-700:]}" * bool(event.log.text.strip())
                message = f"Before the agent had reached any service, {event.words}.{said}"
                raise TrialEnded(EndReason.SETUP_FAILED, message)

    def run(
        self,
        name: str,
        stage: Stage,
        command: str,
        folder: str,
        environment: Mapping[str, str],
        user: str | None,
        seconds: float,
    ) -> CommandEvent:
        member, started = self.service(name), time.monotonic()
        try:
            done = member.run(command, folder or member.folder, environment, user, seconds)
        except ShimLost:
            self._lost.add(member)
            gone = "Its container has ended."
            done = Execution(_NOT_RUNNABLE, False, False, _NOTHING, Output(text=gone, size=len(gone)))
        event = CommandEvent(
            stage=stage,
            service=name,
            user=user,
            command=command,
            folder=folder or member.folder,
            exit_code=done.exit_code,
            stdout=done.stdout,
            stderr=done.stderr,
            seconds=round(time.monotonic() - started, 4),
            timed_out=done.timed_out,
            lacked_program=done.stderr.text.rstrip().endswith("not found") or None,
        )
        self._recorder.record(event)
        return event
