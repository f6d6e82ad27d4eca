"""What an environment may use on the trusted side."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evalop.access.client import GatewayClient
from evalop.access.protocol import OTHER_ROLE
from evalop.models.apis import APIS
from evalop.models.conversation import Conversation
from evalop.models.failures import Fault, ModelFailure
from evalop.plugins.benchmark import BackstageEvent, Companion
from evalop.records.ids import AttemptId
from evalop.records.run import Snapshot
from evalop.records.trace import EndReason, Message
from evalop.runner.clock import TrialEnded
from evalop.runner.recorder import Recorder


@dataclass
class RunnerBackstage:
    snapshot: Snapshot
    attempt: AttemptId
    gateway: GatewayClient
    recorder: Recorder
    companion: Companion | None = None

    @property
    def roles(self) -> Collection[str]:
        return () if self.attempt.is_reference else self.snapshot.spec.roles or {}

    def ask(self, role: str, system: str, messages: Sequence[Message]) -> str | None:
        if (model := (self.snapshot.spec.roles or {}).get(role)) is None:
            raise TrialEnded(EndReason.SETUP_FAILED, f"The case needs a model as its {role}; add spec.roles.{role}.")
        api = APIS[self.snapshot.endpoints[model.endpoint].api]
        conversation = Conversation(api, system)
        for message in messages:
            (conversation.add_assistant if message.role == "assistant" else conversation.add_user)(message.text)
        try:
            reply = api.read_reply(self.gateway.ask_model(OTHER_ROLE + role, self.attempt, conversation.request())[0])
            if reply.fault or reply.met_length_limit or not reply.event.text.strip():
                raise ModelFailure(
                    f"Its reply was empty or cut off: {reply.event.finish_reason}.", reply.fault or Fault.REFUSED
                )
        except ModelFailure as failure:
            if failure.fault in (Fault.CONTEXT_OVERFLOW, Fault.CONTENT_BLOCKED):
                return None
            reason = EndReason.POSTPONED if failure.fault is Fault.POSTPONED else EndReason.MODEL_ERROR
            raise TrialEnded(reason, f"The model that plays the {role} failed. {failure}") from failure
        return reply.event.text.strip()

    def record(self, event: BackstageEvent) -> None:
        self.recorder.record(event)
