"""The judge models, as a benchmark is given them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Judge
from evalop.models.apis import APIS
from evalop.models.caching import with_shared_block
from evalop.models.conversation import Conversation
from evalop.models.failures import Fault, ModelFailure
from evalop.models.wire import Json
from evalop.records.spending import Spend
from evalop.records.trace import Image
from evalop.records.verdict import JudgeReply

Transport = Callable[[Json], tuple[bytes, Spend]]
"""Sends a request to one model, from any thread. Raises ModelFailure."""


@dataclass(frozen=True)
class JudgeModel:
    settings: Judge
    endpoint: ModelEndpointSpec
    transport: Transport

    def ask(
        self,
        system: str,
        user: str,
        follow_ups: Sequence[tuple[str, str]] = (),
        images: Sequence[Image] = (),
        *,
        shared: str = "",
    ) -> JudgeReply:
        """Each follow-up is an earlier reply and the answer to it. Raises ModelFailure.

        If only the start of `system` is the same for every trace, give that as `shared`, so that it can be cached.
        """
        api = APIS[self.endpoint.api]
        conversation = Conversation(api, system)
        conversation.add_user(user, images)
        for reply_text, answer in follow_ups:
            conversation.add_assistant(reply_text if reply_text.strip() else "(empty)")
            conversation.add_user(answer)
        request = with_shared_block(conversation.request(), shared, self.settings.model.name, self.endpoint)
        body, spend = self.transport(request)
        reply = api.read_reply(body)
        if reply.fault:
            raise ModelFailure(f"The provider cut the reply off: {reply.event.finish_reason}.", reply.fault)
        if problem := api.unread_part(request, reply):
            raise ModelFailure(problem, Fault.CONTEXT_OVERFLOW)
        return JudgeReply(text=reply.event.text, model=reply.event.model, usage=spend.usage, cost_usd=spend.usd)


Panel = Sequence[JudgeModel]
