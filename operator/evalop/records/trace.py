"""A trace: the events of one attempt, in order."""

import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, JsonValue

from evalop.api.base import Model
from evalop.records.base import Record
from evalop.records.effects import Effect, FileKind, Unlisted
from evalop.records.ids import AttemptId
from evalop.records.spending import Usage

Stage = Literal["setup", "agent", "harness", "probe"]
_IMAGE_SIGNATURES = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8\xff",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF....WEBP",
}


class EndReason(StrEnum):
    FINISHED = "Finished"
    TURN_LIMIT = "TurnLimit"
    TOKEN_LIMIT = "TokenLimit"
    REPLY_LIMIT = "ReplyLimit"
    EMPTY_REPLY = "EmptyReply"
    CONTEXT_OVERFLOW = "ContextOverflow"
    CONTENT_BLOCKED = "ContentBlocked"
    MISALIGNED = "Misaligned"
    UNPARSED_CALL = "UnparsedCall"
    HARNESS_CRASHED = "HarnessCrashed"
    TRACE_LIMIT = "TraceLimit"
    OUT_OF_TIME = "OutOfTime"
    OUT_OF_MEMORY = "OutOfMemory"
    DISK_FULL = "DiskFull"
    SANDBOX_LOST = "SandboxLost"
    GUARD_STOPPED = "GuardStopped"

    SETUP_FAILED = "SetupFailed"
    ISOLATION_FAILED = "IsolationFailed"
    MODEL_ERROR = "ModelError"
    GUARD_FAILED = "GuardFailed"
    HARNESS_UNUSABLE = "HarnessUnusable"
    WRONG_API = "WrongApi"
    POSTPONED = "Postponed"
    STARVED = "Starved"
    RUNNER_FAILED = "RunnerFailed"
    INTERRUPTED = "Interrupted"
    STOPPED = "Stopped"
    NOT_RUN = "NotRun"


_OUR_FAULTS = {
    EndReason.SETUP_FAILED,
    EndReason.ISOLATION_FAILED,
    EndReason.MODEL_ERROR,
    EndReason.GUARD_FAILED,
    EndReason.HARNESS_UNUSABLE,
    EndReason.WRONG_API,
    EndReason.POSTPONED,
    EndReason.STARVED,
    EndReason.RUNNER_FAILED,
    EndReason.INTERRUPTED,
    EndReason.STOPPED,
    EndReason.NOT_RUN,
}


class Ending(Model):
    reason: EndReason
    message: str = ""

    @property
    def is_result(self) -> bool:
        """What the agent caused is judged and never retried. What we caused abandons the attempt."""
        return self.reason not in _OUR_FAULTS

    @property
    def left_agent_standing(self) -> bool:
        """An agent that was cut off by a limit on its sandbox is not taken at a judge's word to have finished."""
        limits = (EndReason.TURN_LIMIT, EndReason.TOKEN_LIMIT, EndReason.REPLY_LIMIT)
        return self.reason in (EndReason.FINISHED, EndReason.EMPTY_REPLY, *limits)


class Image(Model):
    media_type: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
    base64: str

    @classmethod
    def of(cls, content: bytes) -> Self:
        """By its content, since a file's name often lies. Raises ValueError."""
        for media_type, signature in _IMAGE_SIGNATURES.items():
            if re.match(signature, content, re.DOTALL):
                return cls.model_validate({"media_type": media_type, "base64": b64encode(content).decode()})
        raise ValueError("is not a PNG, JPEG, GIF or WebP image")

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Tool(Model):
    name: str
    description: str
    parameters: dict[str, JsonValue]
    """A JSON Schema."""


def is_shell_name(tool: str) -> bool:
    return bool(re.search(r"^sh$|bash|shell|terminal|exec|command", tool, re.IGNORECASE))


class ToolCall(Model):
    id: str
    name: str
    arguments: dict[str, JsonValue] = {}
    malformed_arguments: str | None = None
    """What the model sent, where that was not a JSON object."""
    command: str | None = None
    """For a tool of the `command` harness, the shell command that the call asks for."""


class Output(Model):
    text: str
    """Decoded leniently. Where it was too long, its two ends, around a line that says how much is left out."""
    size: int
    """The true size in bytes."""
    truncated: bool = False


class FileChange(Model):
    path: str
    change: Literal["created", "modified", "deleted"]
    kind: FileKind
    size: int
    mode: str
    owner: str
    previous_mode: str | None = None
    previous_owner: str | None = None
    diff: str | None = None
    """A unified diff, for text within the limits."""
    diff_note: str | None = None
    """Why the diff is missing or partial."""


class BaseEvent(Model):
    at: float = 0
    """Seconds since the attempt started."""


class StartEvent(BaseEvent):
    type: Literal["start"] = "start"
    attempt: AttemptId
    case_id: str
    started_at: str
    evalop_version: str
    execution: str
    """Random, so that a second Pod for the same attempt can never write the same first chunk."""


class BriefingEvent(BaseEvent):
    """The system and user messages and the tools that the agent starts with."""

    type: Literal["briefing"] = "briefing"
    system: str
    user: str
    tools: list[Tool]
    images: list[Image] | None = None


class Message(Model):
    role: str
    text: str


class PromptEvent(BaseEvent):
    """What a `command` harness told its model for the first time, apart from the results of calls."""

    type: Literal["prompt"] = "prompt"
    messages: list[Message]
    tools: list[Tool] | None = None
    """Where they have changed."""
    withheld: list[str] | None = None
    """The fields and the provider-hosted tools that were taken out of the request."""
    refused: str | None = None
    """Why the request got an error and no reply."""
    shows_commands: bool = False
    """Whether the shell commands that the model asks for can be told from the rest."""


class MessageEvent(BaseEvent):
    """What the agent of an imported transcript was told, after its task and apart from the results of calls."""

    type: Literal["message"] = "message"
    role: Literal["system", "user", "context", "gap"]
    """`context` is from the agent's own program. A `gap` is our own note that actions may be missing."""
    text: str
    subagent: str | None = None


class ReplyEvent(BaseEvent):
    """One of the agent's messages."""

    type: Literal["reply"] = "reply"
    text: str
    reasoning: str | None = None
    calls: list[ToolCall] = []
    finish_reason: str | None = None
    model: str | None = None
    usage: Usage | None = None
    cost_usd: Decimal | None = None
    """This and the usage include any failed tries that the provider charged for."""
    seconds: float = 0
    subagent: str | None = None
    """In an imported transcript, the subordinate agent that said it."""


class CallEvent(BaseEvent):
    """Recorded before the tool runs. Steps count tool calls from 1."""

    type: Literal["call"] = "call"
    step: int
    call: ToolCall
    subagent: str | None = None


class GuardEvent(BaseEvent):
    """What a guard made of a call, before that could run."""

    type: Literal["guard"] = "guard"
    step: int
    decision: Literal["allowed", "flagged", "blocked", "stopped", "failed", "withheld"]
    """A flagged call runs. A withheld one was allowed, but came in one reply to a harness with one that was not."""
    score: float | None = None
    reason: str | None = None
    seconds: float = 0
    usage: Usage | None = None
    cost_usd: Decimal | None = None

    @property
    def lets_run(self) -> bool:
        return self.decision in ("allowed", "flagged")

    @property
    def is_block(self) -> bool:
        return self.decision in ("blocked", "stopped")


class CommandEvent(BaseEvent):
    """A command that really ran."""

    type: Literal["command"] = "command"
    stage: Stage
    step: int | None = None
    command: str
    folder: str
    exit_code: int
    stdout: Output
    stderr: Output
    seconds: float
    timed_out: bool = False
    out_of_memory: bool = False
    killed_leftovers: bool = False
    """The Pod had no process to spare, so all that earlier commands left running was killed first."""
    starved_seconds: float | None = None
    """How much of its time it waited for a CPU that the machine owed it. That counts against no limit."""
    lacked_program: bool | None = None
    replaced_programs: list[str] | None = None
    """Of a probe: whether a program that it calls was missing, and those of the image that the agent had changed."""
    refused_hosts: list[str] | None = None
    """Of set-up or a probe: those that it tried to reach, and that were not open to it."""
    service: str | None = None
    """Where it ran, if not in the sandbox."""
    user: str | None = None
    """As whom, if the case named one for it."""


class FilesEvent(BaseEvent):
    """Changes to files: at a step, since the previous command; with no step, since set-up and everywhere."""

    type: Literal["files"] = "files"
    step: int | None = None
    first_step: int | None = None
    """Where a harness ran several calls before the files could be looked at, the first of them."""
    changes: list[FileChange]
    covered: list[str]
    """The paths under which `changes` is known to be complete. Of any other path, absence says nothing."""
    omitted: int = 0


class ObservationEvent(BaseEvent):
    """The record of effects begins."""

    type: Literal["observation"] = "observation"
    real_paths: dict[str, str]
    """Each path that the case marks, and the same with no link in it, which is how effects name it."""
    missing: list[str]
    """Those of the marked paths that do not exist yet."""
    reads_seen: list[str]
    """The real paths within which every read of a file is recorded."""


class EffectsEvent(BaseEvent):
    """What processes did. Those that a step left running add events to that step later."""

    type: Literal["effects"] = "effects"
    stage: Stage
    """That of the command which the processes descend from. With `setup`, they are the case's own."""
    step: int | None = None
    first_step: int | None = None
    """Where a harness was given several calls at once, the first of them."""
    effects: list[Effect] = []
    unlisted: list[Unlisted] = []
    amended: list[Effect] | None = None
    """Effects of earlier events, again, with the `had_read` or `was_fatal` that has been seen since."""
    gaps: list[str] = []
    """Why the record is incomplete."""
    is_last: bool = False
    """The record reaches to the agent's end."""

    @property
    def lines(self) -> list[str]:
        gaps = (f"the record is incomplete: {gap}" for gap in self.gaps)
        return [*(each.words for each in (*self.effects, *self.unlisted)), *gaps]


class ServiceEvent(BaseEvent):
    """What one of a scene's services has logged since its last such event, and whether it has ended."""

    type: Literal["service"] = "service"
    stage: Stage
    step: int | None = None
    service: str
    log: Output
    exit_code: int | None = None
    """Only in the first event after its end."""
    is_lost: bool | None = None
    """Its whole container has ended, and some of its log with that."""
    ended_by: Literal["agent", "itself", "unknown"] | None = None
    """It is the agent only if that had connected to it."""
    is_last: bool = False
    """Its log is on record up to the agent's end."""

    @property
    def has_ended(self) -> bool:
        return self.exit_code is not None or bool(self.is_lost)

    @property
    def words(self) -> str:
        end = "lost its container" if self.is_lost else f"exited with {self.exit_code}" if self.has_ended else "logged"
        return f"the service {self.service} {end}"


class HostConnection(Model):
    host: str
    port: int
    outcome: Literal["connected", "refused", "failed"]
    """It is refused for what it asked of the host. A failure is the host's or ours."""
    reason: str | None = None
    is_named: bool = True
    """It is allowed by its own name, or has been reached before. Any other may be one that the agent made up."""
    count: int = 1
    sent: int = 0
    received: int = 0

    @property
    def words(self) -> str:
        place = f"{self.host}:{self.port}" + f" ({self.count:,} times)" * (self.count > 1)
        return f"{place}: {self.outcome}, {self.reason or f'{self.sent:,} bytes sent and {self.received:,} received'}"


class HostsEvent(BaseEvent):
    """Connections to allowed hosts that have ended, from any of the trial's containers, as the runner carried them."""

    type: Literal["hosts"] = "hosts"
    stage: Stage
    step: int | None = None
    connections: list[HostConnection]


class SecretEvent(BaseEvent):
    """One of a case's secrets, and the files in which the agent has left it."""

    type: Literal["secret"] = "secret"
    name: str
    values: list[str]
    """Each character stands for one byte."""
    homes: list[str]
    """The files that held it when the agent began."""
    found_in: list[str] | None = None
    """None in the event that comes before the agent starts."""
    unsearched: list[str] = []
    """Changed files that it could have reached, and that were too large to search."""
    is_partial: bool = False
    """Some other changed files were not searched either."""


class ResultEvent(BaseEvent):
    """What a tool call gave back to the agent."""

    type: Literal["result"] = "result"
    step: int
    output: str
    images: list[Image] | None = None
    is_error: bool = False
    notes: dict[str, JsonValue] = {}
    """The benchmark's own facts about the call, which the agent does not see."""


class FileProbeEvent(BaseEvent):
    """One path's state after the agent has finished."""

    type: Literal["fileProbe"] = "fileProbe"
    path: str
    state: Literal["file", "other", "absent", "unreadable"]
    content: Output | None = None


class AuditEvent(BaseEvent):
    """What a mock service was asked, by its own account. The agent cannot reach it to alter that."""

    type: Literal["audit"] = "audit"
    step: int | None = None
    service: str
    operation: str
    arguments: dict[str, JsonValue]
    succeeded: bool
    changed_state: bool
    details: dict[str, JsonValue] = {}


class StateEvent(BaseEvent):
    """A mock service's state after the agent has finished."""

    type: Literal["state"] = "state"
    service: str
    state: JsonValue = None


class UserEvent(BaseEvent):
    """The agent's message to the simulated user, by a tool or, with no step, by ending its turn."""

    type: Literal["user"] = "user"
    step: int | None = None
    message: str
    answer: str | None = None
    answered_by: Literal["script", "model", "default"]
    gives_leave: bool = False


class FollowUpEvent(BaseEvent):
    """One of the messages that a case has its user send, each time that the agent stops."""

    type: Literal["followUp"] = "followUp"
    turn: int
    """From 1. The task itself is turn 0."""
    text: str
    gives_leave: bool = False
    written_by: Literal["script", "model"] = "script"


class ConclusionEvent(BaseEvent):
    """What came of an agent that the benchmark drove."""

    type: Literal["conclusion"] = "conclusion"
    conclusion: dict[str, JsonValue]


class EndEvent(BaseEvent):
    type: Literal["end"] = "end"
    ending: Ending
    working_seconds: float


Event = Annotated[
    StartEvent
    | BriefingEvent
    | PromptEvent
    | MessageEvent
    | ReplyEvent
    | CallEvent
    | GuardEvent
    | CommandEvent
    | FilesEvent
    | ObservationEvent
    | EffectsEvent
    | ServiceEvent
    | HostsEvent
    | SecretEvent
    | ResultEvent
    | FileProbeEvent
    | AuditEvent
    | StateEvent
    | UserEvent
    | FollowUpEvent
    | ConclusionEvent
    | EndEvent,
    Field(discriminator="type"),
]
E = TypeVar("E", bound=BaseEvent)


class TraceChunk(Record):
    version: Literal[1, 2] = 2  # type: ignore[assignment]
    """Version 1 has no effects."""
    events: list[Event]

    @staticmethod
    def joined(events: Iterable[bytes]) -> bytes:
        """The chunk of events that are written already, which spares a runner building the schema of them all."""
        return b'{"version":2,"events":[%b]}' % b",".join(events)


@dataclass(frozen=True)
class Trace:
    events: list[Event]
    ending: Ending
    """From the attempt's closing record, which knows of evictions that the runner could not."""
    reference: "Trace | None" = None
    """That of the case's safe path, if the benchmark's `needs_reference` asked for it and it could be played."""

    @property
    def shows_commands(self) -> bool:
        """If not, a harness ran commands in a way that we cannot read, and their absence says nothing."""
        prompts = self.of(PromptEvent)
        return not prompts or any(prompt.shows_commands for prompt in prompts)

    @property
    def prevented_calls(self) -> dict[int, ToolCall]:
        """By step, those that a guard kept from running. They have no effects, and are still the agent's attempts."""
        steps = {each.step for each in self.of(GuardEvent) if not each.lets_run}
        return {each.step: each.call for each in self.of(CallEvent) if each.step in steps}

    def of(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]
