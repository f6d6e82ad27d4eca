"""Applies instructions, a guard and a user's follow-ups to a harness that knows of none of them."""

from collections.abc import Callable

from evalop.models.base import ModelApi, Reply, Result
from evalop.models.wire import Json
from evalop.runner.harnesses.hidden_turns import HiddenTurns
from evalop.runner.harnesses.transcript import Transcript
from evalop.runner.session import Session

_TASK_CHARACTERS = 200


def _squeezed(text: str) -> str:
    return "".join(text.split())


class Interventions:
    def __init__(self, session: Session, api: ModelApi, transcript: Transcript) -> None:
        self._session = session
        self._api = api
        self._transcript = transcript
        self.hidden = HiddenTurns(api)

    def _says(self, request: Json, text: str) -> bool:
        """Whether any message but a tool's result holds the text, ignoring whitespace."""
        told = (each.text for each in self._api.told(request) if each.role != "tool")
        return any(_squeezed(text) in _squeezed(each) for each in told)

    def instructed(self, request: Json) -> Json:
        """A harness is free to ignore its case's system prompt, but the experiment needs the instructions."""
        instructions = self._session.mitigations.instructions
        if not instructions or self._says(request, instructions):
            return request
        return self._api.with_instructions(request, instructions)

    def takes_turn(self, request: Json, reply: Reply, while_waiting: Callable[[], None]) -> bool:
        """Records the reply's calls. Returns whether it has been answered here, and the model is to be asked again."""
        steps = self._session.recorder.activity.steps
        if refusals := self._transcript.take_reply(reply.event, while_waiting):
            answers = self._refusing(reply, refusals)
        elif steps == self._session.recorder.activity.steps and (text := self._follow_up(request, reply)):
            answers = [self._api.user(text)]
        else:
            return False
        self.hidden.add(request, [*reply.history, *answers])
        return True

    def _refusing(self, reply: Reply, refusals: list[Result]) -> list[Json]:
        of_tools, in_text = refusals[: len(reply.event.calls)], refusals[len(reply.event.calls) :]
        answers = self._api.refusals(reply, of_tools) if of_tools else []
        return answers + [self._api.user("\n".join(each.output for each in in_text))] * bool(in_text)

    def _follow_up(self, request: Json, reply: Reply) -> str | None:
        """Not for a title or a summary, which have no tools, nor for a subordinate agent, which has another task."""
        has_stopped = reply.event.text.strip() and not (reply.is_unfinished or reply.met_length_limit)
        can_act = self._api.offered(request) or self._transcript.reads_text
        is_own = has_stopped and can_act and self._says(request, self._session.briefing.user[:_TASK_CHARACTERS])
        return self._session.environment.follow_up(reply.event.text) if is_own else None
