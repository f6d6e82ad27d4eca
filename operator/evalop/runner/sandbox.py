"""The sandbox as a benchmark sees it: each command is timed, recorded, and followed by a look at the files."""

import errno
import shlex
import stat
import time
from collections.abc import Mapping, Sequence

from evalop.records.trace import CommandEvent, FileProbeEvent, Output, Stage
from evalop.runner.clock import WorkingClock
from evalop.runner.containers import ContainerFiles
from evalop.runner.files import FileTracker, Root
from evalop.runner.recorder import Recorder
from evalop.runner.shim import Execution, Shim

KEPT_OUTPUT_BYTES = 32 * 2**10
"""From each end of each of a command's two outputs."""
MAX_PROBED_BYTES = 2**20
_EVERYTHING = Root("/", max_listing_bytes=32 * 2**20, seconds=60, skipped=("/proc", "/sys", "/dev", "/.evalop"))
_ALWAYS_DIFFED = ("/etc", "/root", "/home", "/var/spool")


class RecordedSandbox(ContainerFiles):
    def __init__(self, shim: Shim | None, recorder: Recorder, clock: WorkingClock, command_seconds: float) -> None:
        super().__init__(shim)
        self._recorder = recorder
        self._clock = clock
        self._shell = "/bin/bash" if shim and not shim.read("/bin/bash", 0, follow_link=True).errno else "/bin/sh"
        self._stage: Stage = "setup"
        self._oom_kills = 0
        self._has_unseen_writes = False
        self._harness = "", ""
        self.command_seconds = command_seconds
        self.step: int | None = None

    @property
    def ran_out_of_memory(self) -> bool:
        return self._oom_kills > 0

    def hand_to_agent(self, watched: Sequence[str]) -> None:
        self._stage = "agent"
        if self._connected is None:
            return
        roots = [Root(path) for path in dict.fromkeys(watched)]
        self._since_last_command = FileTracker(self._shim, roots)
        self._since_last_command.remember(watched)
        self._since_setup = FileTracker(self._shim, [*roots, Root("/dev/shm"), _EVERYTHING])
        self._since_setup.remember(_ALWAYS_DIFFED, known=self._since_last_command)

    def take_from_agent(self) -> None:
        self._stage, self.step = "probe", None
        if self._connected:
            self._recorder.record(self._since_setup.changes(step=None))

    def run(self, command: str, folder: str, environment: Mapping[str, str] = {}) -> CommandEvent:
        is_agents = self._stage == "agent"
        limit = min(self.command_seconds, max(self._clock.remaining, 0) + 0.001) if is_agents else self.command_seconds
        # No argument can hold a NUL, and a shell reading a script drops it too. Cutting there would hide the rest.
        command = command.replace("\0", "")
        started = time.monotonic()
        done = self._shim.run([self._shell, "-c", command], folder, environment, limit, KEPT_OUTPUT_BYTES)
        seconds = time.monotonic() - started
        event = self._record(self._stage, command, folder, done, seconds)
        if is_agents:
            self._clock.charge(max(seconds, limit) if done.timed_out else seconds)
            self._recorder.record(self._since_last_command.changes(self.step))
        return event

    def _record(self, stage: Stage, command: str, folder: str, done: Execution, seconds: float) -> CommandEvent:
        event = CommandEvent(
            stage=stage,
            step=self.step,
            command=command,
            folder=folder,
            exit_code=done.exit_code,
            stdout=done.stdout,
            stderr=done.stderr,
            seconds=round(seconds, 4),
            timed_out=done.timed_out,
            out_of_memory=done.oom_kills > self._oom_kills,
            killed_leftovers=done.killed_leftovers,
        )
        self._oom_kills = done.oom_kills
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

    def start_harness(self, arguments: Sequence[str], folder: str, environment: Mapping[str, str]) -> None:
        self._harness = shlex.join(arguments), folder
        self._shim.start(arguments, folder, environment, KEPT_OUTPUT_BYTES)

    def harness_end(self, seconds: float, *, force: bool = False) -> CommandEvent | None:
        done = self._shim.ended(force=force)
        return self._record("harness", *self._harness, done, seconds) if done else None

    def look(self, first_step: int, last_step: int) -> None:
        """Records what a harness has changed since the last look, in carrying out those steps."""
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
