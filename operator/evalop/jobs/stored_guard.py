"""Runs a guard over a stored trace. It sees each call as it would have at the time."""

from collections.abc import Mapping

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.guard import Guard
from evalop.guards.checking import GuardCheck
from evalop.jobs.mitigations import report_on
from evalop.plugins.panel import Transport
from evalop.records.mitigation import GuardReport
from evalop.records.trace import CallEvent, GuardEvent, Trace


def guard_trace(
    guard: Guard, endpoints: Mapping[str, ModelEndpointSpec], trace: Trace, transport: Transport
) -> GuardReport:
    check, decisions = GuardCheck(guard.model_copy(update={"action": "score"}), endpoints), list[GuardEvent]()
    for event in trace.events:
        check.conversation.take(event)
        if isinstance(event, CallEvent):
            decisions.append(check.check(event.step, event.call, transport).event)
            if decisions[-1].decision == "failed":
                break
    return report_on(guard, decisions, only_scores=True).model_copy(update={"decisions": decisions})
