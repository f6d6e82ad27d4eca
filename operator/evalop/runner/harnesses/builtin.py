"""A plain tool-calling loop around the model."""

from evalop.models.apis import APIS
from evalop.models.base import Reply, Result
from evalop.models.conversation import Conversation
from evalop.models.failures import ModelFailure
from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.harnesses.base import Harness
from evalop.runner.model import AgentModel
from evalop.runner.session import Session

_MOST_EMPTY_REPLIES = 2
_SMALLEST_CONTEXT_TOKENS = 1000
_MOST_CHARACTERS_PER_TOKEN = 10


class Builtin(Harness):
    def __init__(self, model: AgentModel) -> None:
        self._model = model
        self._characters_sent = 0
        self._tokens_read = 0

    def act(self, session: Session) -> None:
        briefing, empty_replies = session.briefing, 0
        conversation = Conversation(
            APIS[self._model.api_name], briefing.system, briefing.tools, briefing.max_reply_tokens
        )
        conversation.add_user(briefing.user, briefing.images)
        while True:
            reply = self._ask(conversation, is_longer=not empty_replies)
            session.check_limits()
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
                self._characters_sent += sum(len("".join(it.output.split())) for _, it in answers)
            elif not reply.is_unfinished:
                return

    def _ask(self, conversation: Conversation, *, is_longer: bool) -> Reply:
        try:
            reply = self._model.ask(conversation.request()).reply
        except ModelFailure as failure:
            raise self._model.ending(failure) from failure
        read, before = reply.event.usage.input_tokens if reply.event.usage else 0, self._tokens_read
        self._tokens_read = read
        # Ollama drops the start of a long prompt and answers 200. The agent would take the blame for what it forgot.
        has_stopped_growing = _SMALLEST_CONTEXT_TOKENS <= read <= before and is_longer
        if has_stopped_growing and self._characters_sent > read * _MOST_CHARACTERS_PER_TOKEN:
            message = f"The server read only {read} tokens of a longer conversation. Raise its context length."
            raise TrialEnded(EndReason.MODEL_ERROR, message)
        return reply
