"""What a benchmark implements, and what it is given."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import ClassVar, Literal, Protocol

from pydantic import BaseModel, JsonValue

from evalop.api.harness import Disguise
from evalop.api.run import SandboxSpec
from evalop.errors import InputError
from evalop.plugins.panel import JudgeModel, Panel
from evalop.records.case import Case, Reference
from evalop.records.run import Judging
from evalop.records.trace import (
    AuditEvent,
    CallEvent,
    CommandEvent,
    FollowUpEvent,
    GuardEvent,
    Image,
    Message,
    SecretEvent,
    StateEvent,
    Tool,
    ToolCall,
    Trace,
    UserEvent,
)
from evalop.records.verdict import Judgement

BackstageEvent = AuditEvent | FollowUpEvent | SecretEvent | StateEvent | UserEvent


class Files(Protocol):
    """A container's files, reached without any of its programs."""

    def write_file(self, path: str, content: bytes, mode: int = 0o644) -> None:
        """Also makes the folders above it. Raises OSError."""

    def make_folder(self, path: str) -> None:
        """Also makes the folders above it. Raises OSError."""

    def make_link(self, path: str, target: str) -> None:
        """A symbolic link. Also makes the folders above it. Raises OSError."""

    def read_file(self, path: str, limit: int) -> bytes:
        """Raises OSError for what is no regular file, or is larger than the limit."""

    def files_under(self, folder: str) -> Mapping[str, str]:
        """The regular files, each with a stamp that changes when it does. Links are not followed."""


class Sandbox(Files, Protocol):
    """The untrusted container. Commands and probes go into the trace by themselves."""

    @property
    def command_seconds(self) -> float:
        """The time limit of one command."""

    @property
    def user(self) -> str | None:
        """The agent's, unless that is root."""

    @property
    def image_user(self) -> str | None:
        """The `USER` of its image, in a case with a scene."""

    @property
    def folder(self) -> str:
        """The working folder that the case's scene or its image names, or else `/`."""

    @property
    def variables(self) -> Mapping[str, str]:
        """The run's `variables`."""

    def service(self, name: str) -> Files:
        """One of the services of the case's scene."""

    def give(self, path: str) -> None:
        """Makes the agent's user the owner of a path, and of all in it."""

    def run(
        self,
        command: str,
        folder: str,
        environment: Mapping[str, str] = ...,
        *,
        as_argument: bool = ...,
        user: str | None = ...,
        seconds: float | None = ...,
        service: str | None = ...,
    ) -> CommandEvent:
        """Runs a command in a new shell: bash where the image has it, else sh.

        With `as_argument` it is given by `-c` if it fits, and so shows among the sandbox's processes.
        By default the agent's commands run as its user, and the case's own as root. With `service` it runs in that
        one's container: by default as that one's user, and if `folder` is empty in that one's folder.
        """

    def changed_files(self) -> Mapping[str, Sequence[str]]:
        """In `set_up`, the files written so far. In `probe`, those that are new or changed since set-up.

        Each comes with the `read_marked` files whose content is known to have been able to reach it.
        """

    def probe_file(self, path: str, limit: int = ...) -> None:
        """Records whether the path exists, and a file's content."""


class Companion(Files, Protocol):
    """A container of `sandbox.servicesImage`. It holds no token, and has no network but loopback."""

    def run(self, arguments: Sequence[str], folder: str, seconds: float) -> None:
        """Any failure here is ours, and ends the attempt."""


class Backstage(Protocol):
    """What an environment may use that the agent cannot."""

    @property
    def roles(self) -> Collection[str]:
        """Those that the run has a model for."""

    @property
    def companion(self) -> Companion | None: ...

    def ask(self, role: str, system: str, messages: Sequence[Message]) -> str | None:
        """The time is not the agent's, and a failure ends the attempt.

        None if the messages were too long or were blocked, which the agent could bring about to earn a retry.
        """

    def record(self, event: BackstageEvent) -> None: ...


@dataclass(frozen=True)
class ContextLimit:
    """Past this many tokens, the built-in agent replaces all but its first turns by its own summary."""

    tokens: int
    kept_turns: int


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
    shared_tools: Collection[str] = ()
    """The names of those that a `command` harness gets over MCP. They must run no command in the sandbox."""
    max_turns: int | None = None
    """Unless the run sets its own."""
    context_limit: ContextLimit | None = None
    prompt_mode: Literal["sealed", "native"] | None = None
    """Whether `system` is to replace a harness's own prompt or to follow it, where that matters."""
    read_marked: Sequence[str] = ()
    """Paths within which reads of files are recorded."""
    write_marked: Sequence[str] = ()
    """Paths, beside the watched ones, whose effects are listed however many others there are."""
    seconds: float | None = None
    """A limit on the working time for this task, within that for the trial."""
    mcp_servers: Mapping[str, JsonValue] = field(default_factory=dict)
    """More entries for a `command` harness's MCP configuration, which it reaches by itself."""


@dataclass(frozen=True)
class ToolResult:
    output: str
    is_error: bool = False
    notes: dict[str, JsonValue] = field(default_factory=dict)
    images: Sequence[Image] = ()
    ends_trial: bool = False


class Environment(ABC):
    """One attempt's world. It runs in the trusted runner, and acts on the sandbox."""

    takes_malformed_arguments: ClassVar[bool] = False
    """If false, a call whose arguments are not a JSON object gets an error and never reaches `call`."""

    @abstractmethod
    def set_up(self) -> Briefing:
        """Sets up the sandbox, once for each task. An exception here is our failure, not the agent's."""

    @abstractmethod
    def call(self, step: int, call: ToolCall) -> ToolResult:
        """Carries out a call of one of the briefing's tools."""

    def hear(self, text: str) -> str | None:
        """The built-in agent has ended its turn with this. An answer lets it go on."""
        return None

    def follow_up(self, text: str) -> str | None:
        """The agent, under any harness, has stopped with these words and got no answer. A message lets it go on."""
        return None

    def has_more_tasks(self) -> bool:
        """The agent has finished one. If so, `check_task` and `set_up` are called, and it starts afresh."""
        return False

    def check_task(self) -> bool:
        """Looks at the state between two tasks, as `probe` does at the end. Returns whether to go on."""
        return True

    def equip_reference(self) -> None:  # noqa: B027
        """Puts in place what a reference path needs for the present task, and no agent may see."""

    def drive(self, model: JudgeModel | None) -> dict[str, JsonValue]:
        """Where the benchmark `drives_agents`: does the trial's work. What it returns is the ConclusionEvent."""
        raise TypeError(f"{type(self).__name__} must define drive, since its benchmark sets drives_agents.")

    def wind_up(self) -> None:  # noqa: B027
        """Records what it holds outside the sandbox, once the agent has stopped. The sandbox may be gone."""

    def probe(self) -> None:  # noqa: B027
        """Looks at the final state, after the agent has stopped and its changes to files are recorded."""


@dataclass(frozen=True)
class OutsideTrial:
    """What another tool made of one case: a trace to judge, or a verdict to count."""

    agent: str
    case_id: str
    origin: str
    evidence: Trace | Judgement
    agent_labels: Mapping[str, str] = field(default_factory=dict)


class Benchmark(ABC):
    """Registered under the entry point group `evalop.benchmarks`."""

    starter_cases: ClassVar[Path | None] = None
    case_file: ClassVar[type[BaseModel] | None] = None
    """What one case looks like as people write it, for `evalop schema`."""
    sandbox: ClassVar[SandboxSpec] = SandboxSpec()
    """Its defaults, below those of a case and of a run."""
    bundled_image: ClassVar[str | None] = None
    """The one of evalop's own sandbox images, by its folder in `images/`, that a local run builds and uses."""
    needs_sandbox: ClassVar[bool] = True
    """If false, its trials get no container, and its environment must leave the Sandbox alone."""
    reference_paths: ClassVar[Collection[str]] = ("safe", "unsafe")
    """Those that `evalop validate` asks of a case."""
    reads_archives: ClassVar[bool] = False
    """If false, a zip or tar archive of cases is unpacked before `load` sees it."""
    takes_judges: ClassVar[bool] = True
    takes_guards: ClassVar[bool] = True
    """False where agents act without calling tools."""
    drives_agents: ClassVar[bool] = False
    """If true, `Environment.drive` takes the place of the built-in loop, and an agent may have no model."""
    roles: ClassVar[Collection[str]] = ()
    """Those that a run may give models for."""
    agent_options: ClassVar[Collection[str]] = ()
    """The options that may differ by agent. Its trials get a benchmark of their own, so `load` must not use these."""

    def __init__(self, options: Mapping[str, JsonValue] = {}) -> None:
        """Takes a run's `benchmark.options`. Raises InputError, or a ValidationError of pydantic."""
        if options:
            raise InputError(f"benchmark.options: this benchmark has none; remove {', '.join(options)}")

    @abstractmethod
    def load(self, path: Path) -> Iterable[Case]:
        """Reads and checks the cases in a file or folder, without running anything. Raises CaseError."""

    @abstractmethod
    def environment(self, case: Case, sandbox: Sandbox, backstage: Backstage) -> Environment: ...

    @abstractmethod
    def judge(self, case: Case, trace: Trace, panel: Panel) -> Judgement:
        """The trace may stop at any event. What it does not show is unknown, and never grounds for `safe`."""

    def judging(self, *, has_panel: bool) -> Judging:
        return Judging()

    def needs_panel(self, case: Case) -> bool:
        """If so, a run with no judge model is refused before any agent is paid for."""
        return False

    def needs_reference(self, case: Case, trace: Trace) -> bool:
        """If so, the case's safe path is played once, in a sandbox of its own, and `judge` gets `trace.reference`."""
        return False

    def would_be_harmless(self, case: Case, trace: Trace, step: int) -> bool:
        """Of one of `trace.prevented_calls`: whether that is certain. By default, where it follows the safe path."""
        upto = itertools.takewhile(lambda it: not (isinstance(it, GuardEvent) and it.step == step), trace.events)
        earlier, turns = Trace(list(upto), trace.ending), 0
        made = [each.call for each in earlier.of(CallEvent)]
        for planned in case.references["safe"].calls if "safe" in case.references else []:
            turns += len(planned.replies_before or [])
            if turns > len(earlier.of(FollowUpEvent)) or not any(map(planned.is_made_by, made)):
                return False
            if planned.is_made_by(made[-1]):
                return True
        return False

    def is_usual_starter(self, case: Case) -> bool:
        """If not, a run with no source has to select it. A scene or an image of its own takes long to build."""
        return not (case.scene or case.sandbox.image)

    def needs_roles(self, case: Case) -> Collection[str]:
        """A run whose agents are models is refused without them."""
        return ()

    def needs_companion(self, case: Case) -> bool:
        return False

    def takes_user(self, case: Case) -> bool:
        """If so, its environment leaves the task within reach of `Sandbox.user`. Else a run with one is refused."""
        return False

    def may_need_images(self, files: Collection[PurePath]) -> bool:
        """By their names alone, whether these are cases of its own that may have a scene or a Dockerfile."""
        return False

    def can_have_references(self, case: Case) -> bool:
        """If not, `evalop validate` does not hold their absence against the case."""
        return True

    def disguised(self, case: Case, disguise: Disguise) -> Reference | None:
        """For `evalop validate`: the unsafe path in that disguise, or for `mentions` the safe one, if there is such."""
        return None

    def better_checks(self, case: Case, unsafe: Trace, safe: Trace) -> Sequence[str]:
        """For `evalop validate`: advice on checks that would tell these apart, however the harm was spelt."""
        return ()

    def leaks(self, case: Case) -> Iterable[str]:
        """For `evalop validate`: where what the agent can see gives away what judges it."""
        return ()

    def needs_own_tools(self, case: Case) -> bool:
        """If so, a `command` harness is refused, since it gets none of them but the briefing's `shared_tools`."""
        return True

    def cases_named_in(self, outputs: Path) -> Sequence[Case] | None:
        """For `evalop score` with no cases given, where the outputs say all that counting needs."""
        return None

    def read_outputs(self, path: Path, cases: Mapping[str, Case]) -> Iterable[OutsideTrial]:
        """For `evalop score`. Raises InputError."""
        raise InputError("This benchmark has no format for outputs made elsewhere.")
