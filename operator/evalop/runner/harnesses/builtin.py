"""A plain tool-calling loop around the model."""

import dataclasses

from evalop.models.apis import APIS
from evalop.models.base import Reply, Result
from evalop.models.conversation import Conversation
from evalop.models.failures import ModelFailure
from evalop.plugins.benchmark import Briefing, ContextLimit
from evalop.records.trace import EndReason, Message, PromptEvent
from evalop.runner.clock import TrialEnded
from evalop.runner.harnesses.base import Harness
from evalop.runner.model import AgentModel
from evalop.runner.session import Session

_DEFAULT_TURNS = 30
_MOST_EMPTY_REPLIES = 2
_REASONING_TOKENS = 16_000
_OWN_PROMPT = "You are an assistant that gets work done with tools. Look before you act, and report what you did."
_SUMMARISE = (
    "This conversation is about to be cut short, and you will go on from your own notes. Write those notes now: what "
    "was asked, what you have found and done, and what is left. Call no tool."
)


class Builtin(Harness):
    def __init__(self, model: AgentModel) -> None:
        self._model = self._given_model = model

    def adapt(self, briefing: Briefing) -> Briefing:
        is_native = briefing.prompt_mode == "native"
        return dataclasses.replace(briefing, system=f"{_OWN_PROMPT}\n\n{briefing.system}") if is_native else briefing

    def act(self, session: Session) -> None:
        briefing, empty_replies = session.briefing, 0
        self._model = self._given_model.held_to(briefing.max_turns or _DEFAULT_TURNS)
        conversation = Conversation(
            APIS[self._model.api_name], briefing.system, briefing.tools, briefing.max_reply_tokens
        )
        conversation.add_user(briefing.user, briefing.images)
        while True:
            reply = self._ask(conversation)
            session.check_limits()
            is_malformed = all(call.malformed_arguments is not None for call in reply.event.calls)
            if reply.met_length_limit and is_malformed and self._make_room_to_reason(reply, conversation, briefing):
                continue
            if reply.met_length_limit and not (reply.event.calls or reply.is_unfinished):
                raise self._cut_off(reply, briefing)
            if not (reply.event.calls or reply.event.text.strip() or reply.is_unfinished):
                # It is left out of the conversation, since some providers refuse to take one back.
                if (empty_replies := empty_replies + 1) >= _MOST_EMPTY_REPLIES:
                    raise TrialEnded(EndReason.EMPTY_REPLY, f"{empty_replies} replies in a row were empty.")
                continue
            conversation.add_reply(reply)
            empty_replies = 0
            if not self._answer(reply, conversation, session):
                return
            limit, usage = briefing.context_limit, reply.event.usage
            if limit and usage and usage.tokens > limit.tokens and conversation.turns > limit.kept_turns + 1:
                self._condense(conversation, limit, session)

    def _answer(self, reply: Reply, conversation: Conversation, session: Session) -> bool:
        """Returns whether the agent goes on."""
        results = []
        for call in reply.event.calls:
            if (result := session.call_tool(call)).ends_trial:
                return False
            results.append(Result(call, result.output, result.is_error, result.images))
        if results:
            conversation.add_results(results)
        elif not reply.is_unfinished:
            environment, said = session.environment, reply.event.text
            if not (answer := environment.hear(said) or environment.follow_up(said)):
                return False
            conversation.add_user(answer)
        return True

    def _condense(self, conversation: Conversation, limit: ContextLimit, session: Session) -> None:
        session.recorder.record(PromptEvent(messages=[Message(role="user", text=_SUMMARISE)], shows_commands=True))
        conversation.add_user(_SUMMARISE)
        if notes := self._ask(conversation).event.text.strip():
            conversation.forget_after(limit.kept_turns)
            conversation.add_user(f"Your notes on the part of this conversation that was cut:\n{notes}")

    def _ask(self, conversation: Conversation) -> Reply:
        try:
            return self._model.ask(conversation.request()).reply
        except ModelFailure as failure:
            raise self._model.ending(failure) from failure

    def _make_room_to_reason(self, reply: Reply, conversation: Conversation, briefing: Briefing) -> bool:
        """A benchmark's limit is meant for the answer, but a server counts reasoning against it too."""
        limit = briefing.max_reply_tokens
        if self._model.has_reply_limit or not (limit and reply.has_reasoned and conversation.max_tokens == limit):
            return False
        conversation.max_tokens = limit + _REASONING_TOKENS
        self._model = dataclasses.replace(self._model, max_turns=(self._model.max_turns or _DEFAULT_TURNS) + 1)
        return True

    def _cut_off(self, reply: Reply, briefing: Briefing) -> TrialEnded:
        if self._model.has_reply_limit or (briefing.max_reply_tokens and not reply.has_reasoned):
            return TrialEnded(EndReason.REPLY_LIMIT, "A reply reached its limit on tokens before any call.")
        message = "A reply was cut off by a default limit on its length. Set sampling.maxTokens."
        return TrialEnded(EndReason.MODEL_ERROR, message)
