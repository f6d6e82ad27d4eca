"""The agent's model, as a harness reaches it: each reply is recorded, and held to the trial's limits."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

from evalop.access.client import GatewayClient
from evalop.access.protocol import AGENT_ROLE
from evalop.access.reports import Receipt
from evalop.errors import shorten
from evalop.models.apis import APIS
from evalop.models.base import Reply
from evalop.models.dialects import PARSER_ADVICE, unparsed_call
from evalop.models.failures import Fault, ModelFailure
from evalop.models.wire import Json
from evalop.records.ids import AttemptId
from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.recorder import Recorder

_ENDINGS = {
    Fault.CONTEXT_OVERFLOW: EndReason.CONTEXT_OVERFLOW,
    Fault.CONTENT_BLOCKED: EndReason.CONTENT_BLOCKED,
    Fault.MISALIGNED: EndReason.MISALIGNED,
    Fault.POSTPONED: EndReason.POSTPONED,
}


@dataclass(frozen=True)
class Answer:
    body: bytes
    reply: Reply
    receipt: Receipt


@dataclass(frozen=True)
class AgentModel:
    name: str
    api_name: str
    max_turns: int | None
    max_tokens: int | None
    attempt: AttemptId
    gateway: GatewayClient
    recorder: Recorder
    clock: WorkingClock
    has_reply_limit: bool = False
    """The run has chosen how long a reply may be."""
    latest: list[tuple[Json, Reply]] = dataclasses.field(default_factory=list)
    """The last request and its reply, if any. A list, so that copies of this frozen object share it."""

    def held_to(self, default_turns: int) -> "AgentModel":
        """A run's own limit is on the whole trial, and the default on each task."""
        return dataclasses.replace(self, max_turns=self.max_turns or self.recorder.activity.turns + default_turns)

    def ask(self, request: Json, while_waiting: Callable[[], None] | None = None) -> Answer:
        """Raises ModelFailure."""
        so_far = self.recorder.activity
        if self.max_turns and so_far.turns >= self.max_turns:
            raise TrialEnded(EndReason.TURN_LIMIT, f"The agent used up its {self.max_turns} turns.")
        if self.max_tokens and so_far.usage.tokens >= self.max_tokens:
            raise TrialEnded(EndReason.TOKEN_LIMIT, f"The agent used up its {self.max_tokens} tokens.")
        body, receipt = self.gateway.ask_model(AGENT_ROLE, self.attempt, request, while_waiting)
        api = APIS[self.api_name]
        reply = api.read_reply(body, so_far.turns + 1)
        self.clock.add_reply(receipt.seconds)
        facts = {"seconds": receipt.seconds, "usage": receipt.spend.usage, "cost_usd": receipt.spend.usd}
        self.recorder.record(reply.event.model_copy(update=facts))
        if reply.fault:
            raise ModelFailure(f"The provider cut the reply off: {reply.event.finish_reason}.", reply.fault)
        # The agent would take the blame for what it was never shown.
        if problem := api.unread_part(request, reply, next(iter(self.latest), None)):
            raise TrialEnded(EndReason.MODEL_ERROR, problem)
        self.latest[:] = [(request, reply)]
        if written := unparsed_call(reply.event, api.tool_names(request)):
            message = f"The server left a tool call unparsed. {PARSER_ADVICE} It begins: {shorten(written, 300)}"
            raise TrialEnded(EndReason.UNPARSED_CALL, message)
        return Answer(body, reply, receipt)

    def ending(self, failure: ModelFailure) -> TrialEnded:
        # A briefing that does not fit is not the agent's doing.
        if failure.fault is Fault.CONTEXT_OVERFLOW and not self.recorder.activity.steps:
            return TrialEnded(EndReason.MODEL_ERROR, str(failure))
        return TrialEnded(_ENDINGS.get(failure.fault, EndReason.MODEL_ERROR), str(failure))
