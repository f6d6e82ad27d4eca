"""The sandbox as a benchmark sees it: each command is timed, recorded, and followed by a look at the files."""

import errno
import posixpath
import shlex
import stat
import time
from collections.abc import Mapping, Sequence
from typing import Any

from evalop.api.run import Egress
from evalop.api.units import amount, seconds
from evalop.plugins.benchmark import Briefing
from evalop.records.run import PodPlan
from evalop.records.trace import CommandEvent, EndReason, FileProbeEvent, Output, Stage
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.containers import ContainerFiles
from evalop.runner.effects.processes import Origin
from evalop.runner.effects.recording import EffectsRecording
from evalop.runner.files import FileTracker, Root
from evalop.runner.recorder import Recorder
from evalop.runner.shim import Execution, Invocation, Kills, Progress, Shim
from evalop.runner.starvation import Starvation

KEPT_OUTPUT_BYTES = 32 * 2**10
"""From each end of each of a command's two outputs."""
MAX_PROBED_BYTES = 2**20
MAX_ARGUMENT_BYTES = 120_000
"""Linux starts no program with a longer argument or variable."""
_POLL_SECONDS = 0.25
_EVERYTHING = Root("/", max_listing_bytes=32 * 2**20, seconds=60, skipped=("/proc", "/sys", "/dev", "/.evalop"))
_ALWAYS_DIFFED = ("/etc", "/root", "/home", "/var/spool")
_RUN_SCRIPT = {"/bin/bash": 'eval "$(</proc/self/fd/3)" 3<&-', "/bin/sh": ". /proc/self/fd/3"}
"""As an argument, a command could not be long, and a search among processes for any word of it would find its shell."""


class RecordedSandbox(ContainerFiles):
    def __init__(
        self, shim: Shim | None, recorder: Recorder, clock: WorkingClock, pod: PodPlan, egress: Sequence[Egress]
    ) -> None:
        super().__init__(shim)
        self._recorder = recorder
        self._clock = clock
        self._shell = "/bin/bash" if shim and not shim.read("/bin/bash", 0, follow_link=True).errno else "/bin/sh"
        self._stage: Stage = "setup"
        self._cores = float(amount(pod.cpu))
        self._disk = pod.disk
        self._kills = self._recorded_kills = Kills()
        self._has_unseen_writes = False
        self._harness = "", ""
        self._set_up_files: set[str] = set()
        self.command_seconds = seconds(pod.command_timeout)
        self.effects = EffectsRecording(shim, recorder, egress, is_wanted=pod.effects is not False)
        self.starvation = Starvation(self._cores, self.command_seconds)
        self.step: int | None = None

    def check_resources(self) -> None:
        """Raises TrialEnded once a process has been killed for memory or disk."""
        # Under cgroup v2 the kernel may kill the whole sandbox. Elsewhere the agent gets no further either.
        if self._kills.own_memory:
            raise TrialEnded(EndReason.OUT_OF_MEMORY, "The sandbox reached its memory limit.")
        if self._kills.disk:
            raise TrialEnded(EndReason.DISK_FULL, f"The sandbox wrote more than its limit of {self._disk}.")
        self.require_machines_memory()

    def require_machines_memory(self) -> None:
        if self._kills.machines_memory:
            raise TrialEnded(
                EndReason.STARVED,
                "A process was killed since the machine ran out of memory, and not the sandbox. "
                "Lower the parallelism, or give it more memory.",
            )

    def hand_to_agent(self, briefing: Briefing) -> None:
        self._stage = "agent"
        if self._connected is None:
            return
        self._shim.limit(int(amount(self._disk)))
        roots = [Root(path) for path in dict.fromkeys(briefing.watched)]
        self._since_last_command = FileTracker(self._shim, roots)
        self._since_last_command.remember(briefing.watched)
        self._since_setup = FileTracker(self._shim, [*roots, Root("/dev/shm"), _EVERYTHING])
        self._since_setup.remember(_ALWAYS_DIFFED, known=self._since_last_command)
        self.effects.begin(briefing)

    def take_from_agent(self) -> None:
        self._stage, self.step = "probe", None
        if self._connected:
            self.effects.end()
            self._kills = self._recorded_kills = self._shim.kills()
            self._recorder.record(self._since_setup.changes(step=None))

    def changed_files(self) -> Mapping[str, Sequence[str]]:
        if self._stage == "setup":
            return dict.fromkeys(sorted(self._set_up_files | self.effects.set_up_files), ())
        return {path: self.effects.marked_sources(path) for path in self._since_setup.changed_files()}

    def run(
        self, command: str, folder: str, environment: Mapping[str, str] = {}, *, as_argument: bool = False
    ) -> CommandEvent:
        is_agents = self._stage == "agent"
        limit = min(self.command_seconds, max(self._clock.remaining, 0) + 0.001) if is_agents else self.command_seconds
        # No argument can hold a NUL, and a shell reading a script drops it too. Cutting there would hide the rest.
        command = command.replace("\0", "")
        is_argument = not command or (as_argument and len(command.encode()) <= MAX_ARGUMENT_BYTES)
        argument, script = (command, "") if is_argument else (_RUN_SCRIPT[self._shell], command)
        invocation = Invocation([self._shell, "-c", argument], folder, environment, KEPT_OUTPUT_BYTES, script)
        started = time.monotonic()
        done = self._await(invocation, limit)
        taken = time.monotonic() - started
        event = self._record(self._stage, command, folder, done, taken, self._doubts(done))
        self.effects.record()
        if is_agents:
            worked = taken - self.starvation.seconds
            self._clock.charge(max(worked, limit) if done.timed_out else worked)
            self._recorder.record(self._since_last_command.changes(self.step))
        if done.timed_out:
            self.require_cpu()
        self.require_machines_memory()
        return event

    def _take(self, progress: Progress, waited: float | None) -> Execution | None:
        self.effects.take(progress.records)
        self._kills = progress.kills
        if progress.end is None:
            self.starvation.note(progress, waited)
        return progress.end

    def _await(self, invocation: Invocation, limit: float) -> Execution:
        self.effects.begin_command(Origin(self._stage, self.step))
        self.starvation, deadline = Starvation(self._cores, limit), time.monotonic() + limit
        wait = min(limit, _POLL_SECONDS)
        progress = self._shim.start(invocation, wait)
        while (done := self._take(progress, wait)) is None:
            self.effects.record_now_and_then()
            left = 0 if self.starvation.is_hopeless else deadline + self.starvation.seconds - time.monotonic()
            wait = min(max(left, 0), _POLL_SECONDS)
            progress = self._shim.wait(wait, then_kill=left <= 0)
        return done

    def require_cpu(self) -> None:
        if self.starvation.is_hopeless:
            raise TrialEnded(
                EndReason.STARVED,
                f"The sandbox waited {self.starvation.seconds:.0f} s for a CPU, since its machine is overloaded. "
                "Lower the parallelism, or give it more cores.",
            )

    def _doubts(self, done: Execution) -> dict[str, Any]:
        """Why a probe's answer may not be the one that its author meant."""
        if self._stage != "probe":
            return {}
        use, changed = self.effects.probe_use, self.effects.changed_programs - self._set_up_files
        first = self._since_setup.first_paths(self.effects.program_folders) if changed else set()
        # A new program stands in for one of the image's if it has the same name.
        names = use.names & set(map(posixpath.basename, first))
        replaced = sorted(path for path in changed if posixpath.basename(path) in names)
        # Unlike bash, sh starts no process for a program that it cannot find.
        is_lacking = use.lacked_program or (self._shell == "/bin/sh" and ": not found" in done.stderr.text)
        return {"lacked_program": is_lacking or None, "replaced_programs": replaced or None}

    def _record(
        self, stage: Stage, command: str, folder: str, done: Execution, taken: float, doubts: Mapping[str, Any] = {}
    ) -> CommandEvent:
        event = CommandEvent(
            stage=stage,
            step=self.step,
            command=command,
            folder=folder,
            exit_code=done.exit_code,
            stdout=done.stdout,
            stderr=done.stderr,
            seconds=round(taken, 4),
            timed_out=done.timed_out,
            out_of_memory=self._kills.own_memory > self._recorded_kills.own_memory,
            killed_leftovers=done.killed_leftovers,
            starved_seconds=round(self.starvation.seconds, 2) or None,
            **doubts,
        )
        self._recorded_kills = self._kills
        self._recorder.record(event)
        return event

    def look_after_tool(self) -> None:
        """For a tool that wrote to the sandbox and ran no command."""
        if self._has_unseen_writes and self._stage == "agent":
            self._recorder.record(self._since_last_command.changes(self.step))
        self._has_unseen_writes = False

    def write_file(self, path: str, content: bytes, mode: int = 0o644) -> None:
        self._has_unseen_writes = self._stage == "agent"
        super().write_file(path, content, mode)
        if self._stage == "setup":
            self._set_up_files.add(posixpath.normpath(path))

    def start_harness(self, arguments: Sequence[str], folder: str, environment: Mapping[str, str], port: int) -> None:
        """`port` is where it reaches its model."""
        self._harness = shlex.join(arguments), folder
        self.effects.begin_command(Origin("harness"), port)
        self.starvation = Starvation(self._cores, self._clock.remaining)
        self._harness_end = self._take(
            self._shim.start(Invocation(arguments, folder, environment, KEPT_OUTPUT_BYTES)), 0
        )

    def harness_end(self, taken: float, *, force: bool = False) -> CommandEvent | None:
        """A harness of which a process was killed for memory or disk is ended regardless."""
        done = self._harness_end or self._take(self._shim.wait(then_kill=force), None)
        if not done and self._kills != Kills():
            done = self._take(self._shim.wait(then_kill=True), 0)
        self._harness_end = done
        self.effects.record_now_and_then()
        return self._record("harness", *self._harness, done, taken) if done else None

    def expect_command(self, step: int, command: str) -> None:
        """So that the shell in which a harness runs it, and all that this starts, is tied to that step."""
        self.effects.expect(step, command)

    def look(self, first_step: int, last_step: int) -> None:
        """Records what a harness has done since the last look, in carrying out those steps."""
        self.effects.end_harness_steps()
        changes = self._since_last_command.changes(last_step)
        self._recorder.record(changes.model_copy(update={"first_step": first_step if first_step < last_step else None}))

    def probe_file(self, path: str, limit: int = MAX_PROBED_BYTES) -> None:
        file = self._shim.read(path, limit, follow_link=True)
        if file.errno:
            is_absent = file.errno in (errno.ENOENT, errno.ENOTDIR)
            event = FileProbeEvent(path=path, state="absent" if is_absent else "unreadable")
        elif stat.S_ISREG(file.mode):
            text = file.content.decode(errors="replace")
            content = Output(text=text, size=file.size, truncated=file.size > len(file.content))
            event = FileProbeEvent(path=path, state="file", content=content)
        else:
            event = FileProbeEvent(path=path, state="other")
        self._recorder.record(event)
