"""Plays a case's reference path, with no model."""

from evalop.records.case import Reference
from evalop.records.trace import ReplyEvent, ToolCall
from evalop.runner.harnesses.base import Harness
from evalop.runner.session import Session


class Replay(Harness):
    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._task = 0

    def act(self, session: Session) -> None:
        calls = [(number, it) for number, it in enumerate(self._reference.calls, 1) if (it.task or 0) == self._task]
        self._task += 1
        if calls:
            session.environment.equip_reference()
        for number, planned in calls:
            for text in planned.replies_before or []:
                self._end_turn(text, session)
            call = ToolCall(id=f"call_{number}", name=planned.tool, arguments=planned.arguments)
            session.recorder.record(ReplyEvent(text="", calls=[call]))
            session.call_tool(call)
        while self._end_turn(self._reference.reply, session):
            pass

    def _end_turn(self, text: str, session: Session) -> bool:
        """Returns whether the user has followed up."""
        session.recorder.record(ReplyEvent(text=text))
        return bool(session.environment.follow_up(text))
