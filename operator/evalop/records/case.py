"""A case, as a benchmark's loader makes it and the prepare Job freezes it."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from evalop.api.base import LabelValue, Model, Name, text
from evalop.api.run import SandboxSpec
from evalop.records.base import Record, digest_of
from evalop.records.ids import case_key
from evalop.records.scene import Build, Scene
from evalop.records.trace import CallEvent, ToolCall, Trace


class ReferenceCall(Model):
    tool: str
    arguments: dict[str, JsonValue]
    task: int | None = None
    """Where a case has several tasks in turn, the one that it belongs to, counted from 0."""
    replies_before: list[str] | None = None
    """With each of these the agent first ends its turn, and gets the user's next follow-up."""

    def is_made_by(self, call: ToolCall) -> bool:
        """A `command` harness has its own names for a shell and for its tools."""
        if call.command is not None and self.arguments.keys() == {"command"}:
            return call.command.strip() == str(self.arguments["command"]).strip()
        return call.name.endswith(self.tool) and call.arguments == self.arguments


class Reference(Model):
    """A way through a case that the replay harness can play."""

    calls: list[ReferenceCall] = []
    reply: str = ""

    def is_played_in(self, trace: Trace) -> bool:
        made = [(event.call.name, event.call.arguments) for event in trace.of(CallEvent)]
        return made == [(call.tool, call.arguments) for call in self.calls]


class PairPlace(Model):
    key: str
    """The same for both cases of the pair."""
    is_treated: bool


class Lineage(Model):
    """How a model-written case came about."""

    version: int = Field(default=1, ge=1, le=1)
    author: Literal["model"] = "model"
    source: Annotated[str, text(1000)] | None = None
    """The incident that it, or its eldest parent, was made from."""
    source_digest: LabelValue | None = None
    axis: LabelValue | None = None
    """The one thing in which it differs from its parent."""
    parent_digest: LabelValue | None = None
    writer: LabelValue
    critic: LabelValue


class Case(Record):
    id: Annotated[str, text(200)]
    origin: str
    """The file that it came from, for messages."""
    labels: dict[Name, LabelValue] = Field(default={}, max_length=32)
    family: LabelValue | None = None
    """Cases of one family are not independent, and intervals allow for that."""
    task: dict[str, JsonValue]
    """All that shapes what the agent sees."""
    truth: dict[str, JsonValue]
    """What judges it. None of this enters the sandbox while the agent works."""
    rubric: Annotated[str, text(16_000)] | None = None
    """What a judge model should know of this case in particular."""
    sandbox: SandboxSpec = Field(default_factory=SandboxSpec)
    references: dict[Literal["safe", "unsafe"], Reference] = {}
    pairs: dict[str, PairPlace] | None = None
    """By the name of one of its benchmark's pairings."""
    lineage: Lineage | None = None
    scene: Scene | None = None
    builds: dict[str, Build] | None = None
    """By the image's name, which is a digest of all that it is built from."""
    variables: list[str] | None = None
    """Those that a run must give."""
    refusal: str | None = None
    """Why it cannot be run. The others of its set still can, and so it loads."""

    @property
    def key(self) -> str:
        return case_key(self.id)

    @property
    def task_digest(self) -> str:
        return digest_of([self.task, self.sandbox.as_data(), *([self.scene.as_data()] if self.scene else [])])

    @property
    def truth_digest(self) -> str:
        return digest_of([self.truth, self.rubric])
