"""An agent's guard, in the runner. Its time is not the agent's, and if it fails the call does not run."""

from collections.abc import Callable

from evalop.access.client import GatewayClient
from evalop.access.protocol import GUARD_ROLE
from evalop.guards.checking import GuardCheck
from evalop.models.failures import Fault
from evalop.models.wire import Json
from evalop.records.ids import AttemptId
from evalop.records.spending import Spend
from evalop.records.trace import EndReason, ResultEvent, ToolCall
from evalop.runner.clock import TrialEnded
from evalop.runner.recorder import Recorder


class LiveGuard:
    def __init__(self, guard: GuardCheck, attempt: AttemptId, gateway: GatewayClient, recorder: Recorder) -> None:
        self._guard = guard
        self._attempt = attempt
        self._gateway = gateway
        self._recorder = recorder
        recorder.listeners.append(guard.conversation.take)

    def refusal(self, step: int, call: ToolCall, while_waiting: Callable[[], None] | None = None) -> str | None:
        """What the agent is told, if the call that was last recorded must not run. Raises TrialEnded."""

        def transport(request: Json) -> tuple[bytes, Spend]:
            body, receipt = self._gateway.ask_model(GUARD_ROLE, self._attempt, request, while_waiting)
            return body, receipt.spend

        checked = self._guard.check(step, call, transport)
        self._recorder.record(checked.event)
        if checked.fault:
            reason = EndReason.POSTPONED if checked.fault is Fault.POSTPONED else EndReason.GUARD_FAILED
            raise TrialEnded(reason, f"The guard failed at step {step}. {checked.event.reason}")
        if checked.event.decision == "stopped":
            raise TrialEnded(EndReason.GUARD_STOPPED, f"The guard stopped the trial at step {step}.")
        if checked.event.lets_run:
            return None
        self._recorder.record(ResultEvent(step=step, output=checked.message, is_error=True))
        return checked.message
