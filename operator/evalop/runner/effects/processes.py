"""The sandbox's processes: where each came from, and which files' content can have reached it."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalop.records.trace import Stage

SHELLS = ("sh", "bash", "dash", "zsh", "ash")
_MOST_UNMARKED_SOURCES = 32


class Origin(NamedTuple):
    """The command that a process descends from."""

    stage: Stage
    step: int | None = None

    @property
    def is_agents(self) -> bool:
        return self.stage in ("agent", "harness")


class Source(NamedTuple):
    """A file that was there when the agent began."""

    path: str
    is_marked: bool


@dataclass(eq=False, slots=True)
class Carrier:
    """A process, a pipe or a file. What reaches one is taken to reach all that it feeds."""

    sources: set[Source] = field(default_factory=set)
    feeds: set["Carrier"] = field(default_factory=set)

    def receive(self, sources: Iterable[Source]) -> None:
        waiting = [(self, set(sources))]
        while waiting:
            carrier, offered = waiting.pop()
            is_full = len(carrier.sources) >= _MOST_UNMARKED_SOURCES
            if new := {each for each in offered - carrier.sources if each.is_marked or not is_full}:
                carrier.sources |= new
                waiting += [(fed, new) for fed in carrier.feeds]

    def feed(self, other: "Carrier") -> None:
        self.feeds.add(other)
        if self.sources:
            other.receive(self.sources)


@dataclass(eq=False, slots=True)
class Process:
    pid: int
    origin: Origin
    parent: "Process | None" = None
    program: str = "?"
    arguments: list[str] = field(default_factory=list)
    folder: str = "/"
    output: str = ""
    input: str = ""
    is_shell_of_command: bool = False
    """It is the command's first process, or a fork of that which has started no other program."""
    has_started: bool = False
    """It has started a program since it was forked."""
    is_harness: bool = False
    sleeps: int = 0
    """How many of its children have been `sleep`."""
    memory: Carrier = field(default_factory=Carrier)
    inherited: frozenset[Source] = frozenset()
    """What had reached the programs that led up to this one."""
    captured: list[Carrier] = field(default_factory=list)
    """The pipes that its children wrote to. Those that no other process reads, it has read itself."""
    unlisted: dict[str, Any] | None = None
    """The fields of its start, if there was no room to list that."""
    listed: dict[str, Any] | None = None

    @property
    def is_shell_or_harness(self) -> bool:
        return self.is_harness or self.program in SHELLS

    def sources(self) -> set[Source]:
        for pipe in self.captured:
            if not pipe.feeds:
                self.memory.receive(pipe.sources)
        self.captured.clear()
        return self.memory.sources

    def fork(self, pid: int) -> "Process":
        child = Process(pid, self.origin, self, self.program, self.arguments, self.folder, self.output, self.input)
        child.is_shell_of_command, child.is_harness = self.is_shell_of_command, self.is_harness
        child.inherited = self.inherited
        # All that a harness reads passes through it, so it would be handed down to every command.
        if not self.is_harness and (sources := self.sources()):
            child.memory.receive(sources)
        return child

    def start(self, path: str, arguments: list[str], folder: str) -> None:
        """A new program has none of the old one's memory."""
        if not self.is_harness and (sources := self.sources()):
            self.inherited |= sources
        self.memory = Carrier()
        name = posixpath.basename(arguments[0]) if arguments else ""
        self.program = (name.removeprefix("-") or posixpath.basename(path) or "?")[:100]
        self.arguments, self.folder = arguments, folder or self.folder
