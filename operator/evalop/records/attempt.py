"""How an attempt ended: the runner's own report, and the closing record, which only the operator writes."""

from decimal import Decimal

from pydantic import Field

from evalop.api.base import Model
from evalop.records.base import Record
from evalop.records.ids import AttemptId, RunId
from evalop.records.spending import Usage
from evalop.records.trace import CallEvent, CommandEvent, Ending, Event, ReplyEvent


class Activity(Model):
    turns: int = 0
    steps: int = 0
    usage: Usage = Field(default_factory=Usage)
    cost_usd: Decimal | None = None
    working_seconds: float = 0

    def after(self, event: Event) -> "Activity":
        match event:
            case ReplyEvent():
                return Activity(
                    turns=self.turns + 1,
                    steps=self.steps,
                    usage=self.usage + (event.usage or Usage()),
                    cost_usd=self.cost_usd if event.cost_usd is None else event.cost_usd + (self.cost_usd or 0),
                    working_seconds=self.working_seconds + event.seconds,
                )
            case CallEvent():
                return self.model_copy(update={"steps": self.steps + 1})
            case CommandEvent(stage="agent" | "harness"):
                return self.model_copy(update={"working_seconds": self.working_seconds + event.seconds})
        return self


class RunnerReport(Record):
    ending: Ending
    chunks: int
    activity: Activity
    may_have_died_of_memory: bool | None = None
    """For a sandbox that was lost, whether its own use of memory could have been the cause, if that is known."""


class AttemptRecord(Record):
    attempt: AttemptId
    ending: Ending
    chunks: int
    """The trace is exactly this many chunks, whatever a stray Pod may write later."""
    activity: Activity
    closed_at: str
    images: dict[str, str] = {}
    """The digest of the image that each container ran."""
    trace_run: RunId | None = None
    """The earlier run that holds the trace, where this run took the attempt from one."""

    @property
    def needs_judging(self) -> bool:
        """An abandoned attempt is judged too, if the agent did anything, so that a retry hides no harm."""
        return self.ending.is_result or self.activity.turns > 0


class ReferenceRequest(Record):
    """A judge needs to know what a case's safe path does."""


class JobFailure(Record):
    """A prepare or judge Job that ended without doing all its work. These bound the retries."""

    job: str
    attempts: list[AttemptId] = []
    """For a judge Job, those that it may have been working on."""
    message: str
    is_postponement: bool = False
    """It gave way to a budget, a stalled endpoint or a drain, or waits for a safe path. That uses up no try."""
