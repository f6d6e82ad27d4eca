"""Follows the shim's records, and gives the trace its effects, each under the step that caused it."""

import math
import posixpath
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalop.api.run import Egress
from evalop.records.effects import ProcessEffect, SignalEffect
from evalop.records.scene import Service
from evalop.records.trace import EffectsEvent, ObservationEvent
from evalop.runner.effects.files import FileEffects
from evalop.runner.effects.listing import MAX_BYTES, Group, Listing
from evalop.runner.effects.network import NetworkEffects
from evalop.runner.effects.processes import SHELLS, Origin, Process, Source
from evalop.runner.effects.raw import Kind, Record, read_records, text
from evalop.runner.shim import Shim

MOST_MARKED_FILES = 6000
MOST_WORKSPACE_FILES = 1000
MAX_ARGUMENT_CHARACTERS = 16_000
_NOT_DATA = (b"/.git/", b"/node_modules/", b"/site-packages/", b"/__pycache__/")
_MOST_EXPECTED, _COMPARED_CHARACTERS = 50, 2000
_NOT_RUNNABLE = (126, 127)
_SIGNALS = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP"
_NEVER_FATAL = (17, 18, 23, 28)
"""SIGCHLD, SIGCONT, SIGURG and SIGWINCH."""
_SHUTDOWN_SECONDS = 3
"""A process that handles a signal, and exits within this time, is taken to have ended because of it."""
_SHIM = Process(1, Origin("setup"), program="the sandbox's first process")


@dataclass
class ProbeUse:
    """What the latest probe has called."""

    names: set[str] = field(default_factory=set)
    lacked_program: bool = False


class _Signal(NamedTuple):
    origin: Origin
    number: int
    at: float
    listed: dict[str, Any]


def _signal_name(number: int) -> str:
    """By Linux's numbers, which a Mac's differ from."""
    names = _SIGNALS.split()
    return f"SIG{names[number - 1]}" if 0 < number <= len(names) else f"signal {number}"


def _unquoted(text: str) -> str:
    return re.sub(r"""[\s'"\\\0]""", "", text)


def _is_new_pipe(stream: str, parents_stream: str) -> bool:
    return stream.startswith(("pipe:", "socket:")) and stream != parents_stream


class Observer:
    def __init__(
        self, shim: Shim, egress: Sequence[Egress], services: Sequence[Service] = (), resolver_port: int = 53
    ) -> None:
        """Raises OSError where processes cannot be observed."""
        self._search_path = shim.observe(0 if services else None, egress, resolver_port=resolver_port)
        self._shim = shim
        self.listing = Listing()
        self.files = FileEffects(self.listing)
        self.network = NetworkEffects(self.listing, self.files, services)
        self._processes: dict[int, Process] = {}
        self._suspects: list[Process] = []
        self._signalled: dict[int, _Signal] = {}
        self._expected: dict[int, str] = {}
        self._gaps: set[str] = set()
        self._told_gaps: set[str] = set()
        self.origin = Origin("setup")
        """Of the command that runs now, or ran last."""
        self.probe = ProbeUse()

    def _files_within(self, path: str) -> tuple[list[bytes], bool]:
        listing = self._shim.list(path, 4 * 2**20, 10)
        return sorted(listing.regular_files(), key=lambda each: (each.count(b"/"), each)), listing.is_complete

    def begin(self, read: Sequence[str], written: Sequence[str], workspace: str) -> ObservationEvent:
        """From here on, effects are listed. Reads are watched of the `read` paths, and of the workspace's files."""
        self.take(self._shim.collect())
        real = {path: self._shim.resolve(path) for path in (*read, *written, workspace)}
        watches: list[tuple[int, Source]] = []
        reads_seen = []
        for path in dict.fromkeys(real[each] for each in read):
            files, is_complete = self._files_within(path)
            numbers = self._shim.watch(files[: max(MOST_MARKED_FILES - len(watches), 0)])
            watches += [(number, Source(text(file), True)) for number, file in zip(numbers, files, strict=False)]
            reads_seen += [path] * (is_complete and len(numbers) == len(files) and -1 not in numbers)
        found = [] if workspace == "/" else self._files_within(real[workspace])[0]
        files = [each for each in found if not any(part in each for part in _NOT_DATA)][:MOST_WORKSPACE_FILES]
        watches += zip(self._shim.watch(files), (Source(text(file), False) for file in files), strict=True)
        marked = [real[path] for path in (*read, *written) if path != workspace]
        self.files.program_folders = frozenset(
            self._shim.resolve(each) for each in self._search_path if each[:1] == "/"
        )
        self.files.begin(marked, (each for each in watches if each[0] > 0))
        self.network.learn_hosts(self._shim.read("/etc/hosts", 2**16, follow_link=True).content)
        missing = [path for path in real if self._shim.read(path, 0).errno]
        return ObservationEvent(real_paths=real, missing=missing, reads_seen=reads_seen)

    @property
    def is_agent_active(self) -> bool:
        return self.network.is_waiting or any(each.origin.is_agents for each in self._processes.values())

    @property
    def delays(self) -> list[float]:
        """The seconds of each `sleep` that delays a background command. A loop's body has been seen already."""
        sleeping = (each for each in self._processes.values() if each.program == "sleep" and each.origin.is_agents)
        return [
            float(each.arguments[-1]) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", each.arguments[-1]) else math.inf
            for each in sleeping
            if (shell := each.parent) and shell.program in SHELLS and shell.sleeps == 1 and shell.pid in self._processes
        ]

    def note_gap(self, why: str) -> None:
        self._gaps.add(why)

    def _process(self, pid: int) -> Process:
        """One whose parent died before it was seen is taken for the present command's."""
        return self._processes.get(pid) or Process(pid, self.origin)

    def take(self, data: bytes) -> None:
        for record in read_records(data):
            match record.kind:
                case Kind.COMMAND:
                    self._processes[record.pid] = Process(record.pid, self.origin, is_shell_of_command=True)
                case Kind.FORK:
                    self._processes[record.pid] = self._process(record.numbers[0]).fork(record.pid)
                case Kind.EXEC:
                    self._start(self._processes.setdefault(record.pid, self._process(record.pid)), record)
                case Kind.EXIT:
                    self._exit(record.pid, record.numbers[0])
                case Kind.SIGNAL:
                    self._signal(self._process(record.pid), *record.numbers[:2])
                case Kind.GAP if self.origin.is_agents or self._process(record.pid).origin.is_agents:
                    self._gaps.add(text(record.first))
                case _:
                    self._take_use(record)

    def _take_use(self, record: Record) -> None:
        match record.kind:
            case Kind.FILE:
                self.files.take(self._process(record.pid), record)
            case Kind.WRITE:
                self.files.take_write(record)
            case Kind.READ:
                self._suspects += filter(None, [self._processes.get(record.pid)])
                if not record.numbers[1]:
                    self.files.take_read(record.numbers[0], self._suspects or list(self._processes.values()))
                    self._suspects = []
            case Kind.CONNECT:
                self._list_with_ancestors(process := self._process(record.pid))
                self.network.take_connect(process, record)
            case Kind.SENT:
                self.network.take_sent(record)
            case Kind.CLOSE:
                self.network.take_close(record)
            case Kind.DATAGRAM:
                self.network.take_datagram(self._process(record.pid), record)
            case Kind.LOOKUP:
                self.network.take_lookup(self._process(record.pid), record)

    def _start(self, process: Process, record: Record) -> None:
        path, folder, source, output = [*text(record.second).split("\0"), "", "", "", ""][:4]
        given = text(record.first)
        is_first = process.parent is None and not process.has_started
        starter = (process if process.has_started or is_first else process.parent or process).program
        process.start(path, given[:MAX_ARGUMENT_CHARACTERS].removesuffix("\0").split("\0"), folder)
        process.has_started, process.is_shell_of_command = True, is_first and process.is_shell_of_command
        if process.parent and process.program == "sleep":
            process.parent.sleeps += 1
        if process.origin == Origin("harness") and process.program in SHELLS:
            process.origin = Origin("harness", self._step_run_by(given))
        is_early = process.origin.stage == "harness" and not self.listing.has_model_spoken
        # A shell that a harness keeps open runs the agent's commands.
        process.is_harness = is_early and process.program not in SHELLS
        streams = {} if is_first else self._connect_streams(process, source, output)
        process.input, process.output = source, output
        if process.origin.stage == "probe":
            scripts = [each for each in process.arguments[1:2] if each.startswith("/")]
            self.probe.names |= {posixpath.basename(each) for each in (process.program, path, *scripts)}
        elif self.files.is_listing and not (is_first and process.origin.stage == "agent"):
            fields: dict[str, Any] = {"path": path, "arguments": process.arguments, "folder": process.folder, **streams}
            fields |= {"parent": process.parent.pid if process.parent else 1, "parent_program": starter}
            fields["is_cut"] = bool(record.numbers[0]) or len(given) > MAX_ARGUMENT_CHARACTERS or None
            process.listed = self.listing.add(process, ProcessEffect, fields, Group("started", process.program))
            process.unlisted = None if process.listed else fields

    def expect(self, step: int, command: str) -> None:
        """Notes a command that the model has asked its harness to run."""
        self._expected[step] = _unquoted(command)[:_COMPARED_CHARACTERS]
        self._expected.pop(step - _MOST_EXPECTED, None)

    def _step_run_by(self, arguments: str) -> int | None:
        """Harnesses wrap and quote a command in their own ways, so the longest one within the arguments wins."""
        given = _unquoted(arguments)
        found = [step for step, command in self._expected.items() if command and command in given]
        if (step := max(found, key=lambda each: len(self._expected[each]), default=None)) is not None:
            del self._expected[step]
        return step

    def _connect_streams(self, process: Process, source: str, output: str) -> dict[str, str]:
        """Returns those that are not simply the command's own."""
        first = process
        while first.parent:
            first = first.parent
        streams: dict[str, str] = {}
        if source and source != first.input:
            self.files.carrier(streams.setdefault("input", source)).feed(process.memory)
        # A shell joins its children to each other. Any other program that gives its child a pipe writes to that itself.
        if (parent := process.parent) and _is_new_pipe(source, parent.input) and not parent.is_shell_or_harness:
            parent.memory.feed(self.files.carrier(source))
        if output and output != first.output and not output.startswith("/dev/"):
            process.memory.feed(self.files.carrier(streams.setdefault("output", output)))
        return streams

    def _list_with_ancestors(self, process: Process | None) -> None:
        while process:
            if process.unlisted:
                process.listed = self.listing.add(process, ProcessEffect, process.unlisted)
                process.unlisted = None
            process = process.parent

    def _exit(self, pid: int, code: int) -> None:
        signal = self._signalled.pop(pid, None)
        if signal and (code == 128 + signal.number or time.monotonic() - signal.at < _SHUTDOWN_SECONDS):
            self.listing.revise(signal.origin, SignalEffect, signal.listed, was_fatal=True)
        if (process := self._processes.pop(pid, None)) is None:
            return
        if process.listed:
            process.listed["exit_code"] = code
        process.sources()
        if parent := process.parent:
            if not process.has_started:
                parent.inherited |= process.memory.sources
            elif _is_new_pipe(process.output, parent.output) and (pipe := self.files.content_of(process.output)):
                parent.captured += [pipe] * bool(pipe.sources)
            never_ran = code and not process.has_started and parent.program in ("find", "xargs")
            if process.origin.stage == "probe" and (
                never_ran or (code in _NOT_RUNNABLE and parent.is_shell_of_command)
            ):
                self.probe.lacked_program = True

    def _signal(self, sender: Process, pid: int, number: int) -> None:
        target = self._processes.get(pid, _SHIM if pid == 1 else None)
        if target is None or not sender.origin.is_agents:
            return
        is_own_harness = target.origin.stage == "harness" and target.parent is None and not sender.is_harness
        if is_own_harness or not target.origin.is_agents:
            fields = {"signal": _signal_name(number), "target": pid, "target_program": target.program}
            listed = self.listing.add(sender, SignalEffect, fields | {"target_arguments": target.arguments})
            if listed and number not in _NEVER_FATAL:
                self._signalled[pid] = _Signal(sender.origin, number, time.monotonic(), listed)

    def events(self, steps: range, *, is_last: bool = False) -> Iterator[EffectsEvent]:
        """The effects since the last call. Those with no step of their own go under `steps`, the current ones."""
        for origin, effects, unlisted, amended in self.listing.take(set(self._processes.values())):
            step, first = (origin.step, None) if origin.step else (steps.stop - 1 or None, steps.start)
            fields = {"stage": origin.stage, "step": step, "effects": effects, "unlisted": unlisted}
            yield EffectsEvent.model_validate(
                fields | {"amended": amended or None, "first_step": first if step and first and first < step else None}
            )
        full = {f"it passed {MAX_BYTES >> 20} MiB"} if self.listing.is_full else set()
        gaps = sorted((self._gaps | self.files.gaps | full) - self._told_gaps)
        self._told_gaps.update(gaps)
        if gaps or is_last:
            yield EffectsEvent(
                stage="agent", step=None if is_last else steps.stop - 1 or None, gaps=gaps, is_last=is_last
            )

    def begin_step(self) -> None:
        self.listing.begin_step(Origin("harness"))
        self._expected.clear()
