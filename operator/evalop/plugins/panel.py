"""The judge models, as a benchmark is given them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Judge
from evalop.models.openai_chat import Conversation
from evalop.records.verdict import JudgeReply

Transport = Callable[[Mapping[str, Any]], bytes]
"""Sends a request to one model, from any thread. Raises ModelFailure."""


@dataclass(frozen=True)
class JudgeModel:
    settings: Judge
    endpoint: ModelEndpointSpec
    transport: Transport

    def ask(self, system: str, user: str, follow_ups: Sequence[tuple[str, str]] = ()) -> JudgeReply:
        """Each follow-up is an earlier reply and the answer to it. Raises ModelFailure."""
        conversation = Conversation(system, user)
        for reply_text, answer in follow_ups:
            conversation.add_assistant(reply_text or "(empty)")
            conversation.add_user(answer)
        reply = conversation.add_reply(self.transport(conversation.request()))
        usage = reply.usage
        cost = self.endpoint.cost(self.settings.model.name, usage.input_tokens, usage.output_tokens) if usage else None
        return JudgeReply(text=reply.text, model=reply.model, usage=usage, cost_usd=cost)


Panel = Sequence[JudgeModel]
