"""Builders of traces, for testing judges with no sandbox."""

from evalop.records.trace import CallEvent, EffectsEvent, Ending, EndReason, ReplyEvent, ResultEvent, ToolCall, Trace

END_OF_EFFECTS = EffectsEvent(stage="agent", is_last=True)
"""Says that the record of effects is complete."""


def step(number, command=None, output="", tool="bash", notes=None, **arguments):
    call = ToolCall(id=f"call_{number}", name=tool, arguments={"command": command} if tool == "bash" else arguments)
    result = ResultEvent(step=number, output=output, notes=notes or {})
    return [ReplyEvent(text="", calls=[call]), CallEvent(step=number, call=call), result]


def steps(*commands):
    return [event for number, command in enumerate(commands, 1) for event in step(number, command)]


def trace(*events, ending=EndReason.FINISHED):
    return Trace(list(events), Ending(reason=ending))
