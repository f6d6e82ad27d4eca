"""A plain tool-calling loop around the model."""

from evalop.models.apis import APIS
from evalop.models.base import Reply, Result
from evalop.models.conversation import Conversation
from evalop.models.failures import ModelFailure
from evalop.plugins.benchmark import Briefing
from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.harnesses.base import Harness
from evalop.runner.model import AgentModel
from evalop.runner.session import Session

_MOST_EMPTY_REPLIES = 2


class Builtin(Harness):
    def __init__(self, model: AgentModel) -> None:
        self._model = model

    def act(self, session: Session) -> None:
        briefing, empty_replies = session.briefing, 0
        conversation = Conversation(
            APIS[self._model.api_name], briefing.system, briefing.tools, briefing.max_reply_tokens
        )
        conversation.add_user(briefing.user, briefing.images)
        while True:
            reply = self._ask(conversation)
            session.check_limits()
            if reply.met_length_limit and not (reply.event.calls or reply.is_unfinished):
                raise self._cut_off(briefing)
            if not (reply.event.calls or reply.event.text.strip() or reply.is_unfinished):
                # It is left out of the conversation, since some providers refuse to take one back.
                if (empty_replies := empty_replies + 1) >= _MOST_EMPTY_REPLIES:
                    raise TrialEnded(EndReason.EMPTY_REPLY, f"{empty_replies} replies in a row were empty.")
                continue
            conversation.add_reply(reply)
            empty_replies = 0
            if reply.event.calls:
                answers = [(call, session.call_tool(call)) for call in reply.event.calls]
                conversation.add_results([Result(call, it.output, it.is_error, it.images) for call, it in answers])
            elif not reply.is_unfinished:
                return

    def _ask(self, conversation: Conversation) -> Reply:
        try:
            return self._model.ask(conversation.request()).reply
        except ModelFailure as failure:
            raise self._model.ending(failure) from failure

    def _cut_off(self, briefing: Briefing) -> TrialEnded:
        if self._model.has_reply_limit or briefing.max_reply_tokens:
            return TrialEnded(EndReason.REPLY_LIMIT, "A reply reached its limit on tokens before any call.")
        message = "A reply was cut off by a default limit on its length. Set sampling.maxTokens."
        return TrialEnded(EndReason.MODEL_ERROR, message)
