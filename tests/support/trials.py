"""A harness's surroundings with no sandbox: its tools run nothing, and its trace is kept in memory."""

from unittest import mock

from evalop.plugins import Briefing, ToolResult
from evalop.records.attempt import Activity
from evalop.records.trace import Ending, EndReason, Trace
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.model import AgentModel
from evalop.runner.session import Session
from evalop_benchmarks.shell import BASH
from tests.support.gateway import OWN


class Trial:
    size = 0
    takes_malformed_arguments = False

    def __init__(
        self, gateway, max_turns=30, max_tokens=None, images=(), output=None, has_reply_limit=False, briefing=None
    ):
        self.listeners, self.follow_ups = [], []
        self.events, self.activity, self._output, self._images = [], Activity(), output, images
        clock, sandbox = (
            WorkingClock(600),
            mock.Mock(),
        )
        api = gateway.snapshot.endpoints["lab"].api
        self.model = AgentModel("m", api, max_turns, max_tokens, OWN, gateway.connect(), self, clock, has_reply_limit)
        self.session = Session(
            Briefing("Be careful.", "Tidy up.", [BASH], [], images=images, **briefing or {}), self, sandbox, self, clock
        )

    def record(self, event):
        self.events.append(type(event).model_validate_json(event.as_bytes()))
        self.activity = self.activity.after(event)
        for listener in self.listeners:
            listener(event)

    def follow_up(self, text):
        return self.follow_ups.pop(0) if self.follow_ups else None

    def call(self, step, call):
        return ToolResult(call.arguments["command"] if self._output is None else self._output, images=self._images)

    def hear(self, text):
        return None

    def play(self, act):
        try:
            act(self.session)
        except TrialEnded as end:
            return Trace(self.events, end.ending)
        return Trace(self.events, Ending(reason=EndReason.FINISHED))
