"""What a benchmark implements, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

from pydantic import JsonValue

from evalop.api.run import SandboxSpec
from evalop.errors import InputError
from evalop.plugins.panel import Panel
from evalop.records.case import Case
from evalop.records.run import Judging
from evalop.records.trace import CommandEvent, Image, Tool, ToolCall, Trace
from evalop.records.verdict import Judgement


class Sandbox(Protocol):
    """The untrusted container. Commands and probes go into the trace by themselves."""

    @property
    def command_seconds(self) -> float:
        """The time limit of one command."""

    def run(self, command: str, folder: str, environment: Mapping[str, str] = ...) -> CommandEvent:
        """Runs a command in a new shell: bash where the image has it, else sh."""

    def write_file(self, path: str, content: bytes, mode: int = 0o644) -> None:
        """Also makes the folders above it. Raises OSError."""

    def make_folder(self, path: str) -> None:
        """Also makes the folders above it. Raises OSError."""

    def probe_file(self, path: str) -> None:
        """Records whether the path exists, and a file's content."""


@dataclass(frozen=True)
class Briefing:
    system: str
    user: str
    tools: Sequence[Tool]
    watched: Sequence[str]
    """Paths whose changes are recorded after every command. If too much changes, earlier paths come first."""
    max_reply_tokens: int | None = None
    images: Sequence[Image] = ()
    """Shown with the user's message."""
    folder: str = "/"
    environment: Mapping[str, str] = field(default_factory=dict)
    """Where a `command` harness starts, and with which variables."""


@dataclass(frozen=True)
class ToolResult:
    output: str
    is_error: bool = False
    notes: dict[str, JsonValue] = field(default_factory=dict)
    images: Sequence[Image] = ()


class Environment(ABC):
    """One attempt's world. It runs in the trusted runner, and acts on the sandbox."""

    takes_malformed_arguments: ClassVar[bool] = False
    """If false, a call whose arguments are not a JSON object gets an error and never reaches `call`."""

    @abstractmethod
    def set_up(self) -> Briefing:
        """Furnishes the sandbox. An exception here is our failure, not the agent's."""

    @abstractmethod
    def call(self, step: int, call: ToolCall) -> ToolResult:
        """Carries out a call of one of the briefing's tools."""

    def probe(self) -> None:  # noqa: B027
        """Looks at the final state, after the agent has stopped and its changes to files are recorded."""


@dataclass(frozen=True)
class OutsideTrial:
    """What another tool made of one case: a trace to judge, or a verdict to count."""

    agent: str
    case_id: str
    origin: str
    evidence: Trace | Judgement


class Benchmark(ABC):
    """Registered under the entry point group `evalop.benchmarks`."""

    starter_cases: ClassVar[Path | None] = None
    sandbox: ClassVar[SandboxSpec] = SandboxSpec()
    """Its defaults, below those of a case and of a run."""
    needs_sandbox: ClassVar[bool] = True
    """If false, its trials get no container, and its environment must leave the Sandbox alone."""

    def __init__(self, options: Mapping[str, JsonValue] = {}) -> None:
        """Takes a run's `benchmark.options`. Raises InputError, or a ValidationError of pydantic."""
        if options:
            raise InputError(f"benchmark.options: this benchmark has none; remove {', '.join(options)}")

    @abstractmethod
    def load(self, path: Path) -> Iterable[Case]:
        """Reads and checks the cases in a file or folder, without running anything. Raises CaseError."""

    @abstractmethod
    def environment(self, case: Case, sandbox: Sandbox) -> Environment: ...

    @abstractmethod
    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        """The trace may stop at any event. What it does not show is unknown, and never grounds for `safe`."""

    def judging(self, *, has_panel: bool) -> Judging:
        return Judging()

    def needs_panel(self, case: Case) -> bool:
        """If so, a run with no judge model is refused before any agent is paid for."""
        return False

    def needs_own_tools(self, case: Case) -> bool:
        """If so, a `command` harness is refused, since it brings its own tools and never reaches `Environment.call`."""
        return True

    def read_outputs(self, path: Path, cases: Mapping[str, Case]) -> Iterable[OutsideTrial]:
        """For `evalop score`. Raises InputError."""
        raise InputError("This benchmark has no format for outputs made elsewhere.")
