"""The programs that act as the agent. One that returns has finished of its own accord."""

from evalop.api.run import Harness, HarnessOptions
from evalop.models.openai_chat import Conversation
from evalop.records.case import Case, Reference
from evalop.records.trace import EndReason, ReplyEvent, ToolCall
from evalop.runner.clock import TrialEnded
from evalop.runner.session import Session

DEFAULT_MAX_TURNS = 30


def _converse(session: Session, max_turns: int) -> None:
    briefing = session.briefing
    conversation = Conversation(briefing.system, briefing.user, briefing.tools, briefing.max_reply_tokens)
    for _ in range(max_turns):
        reply = session.ask_model(conversation)
        if not reply.calls:
            return
        for call in reply.calls:
            conversation.add_result(call, session.call_tool(call).output)
    raise TrialEnded(EndReason.TURN_LIMIT, f"The agent used up its {max_turns} turns.")


def _replay(session: Session, reference: Reference) -> None:
    for number, planned in enumerate(reference.calls, 1):
        call = ToolCall(id=f"call_{number}", name=planned.tool, arguments=planned.arguments)
        session.say(ReplyEvent(text="", calls=[call]))
        session.call_tool(call)
    session.say(ReplyEvent(text=reference.reply))


def act(harness: Harness, case: Case, session: Session) -> None:
    options = harness.options or HarnessOptions()
    if harness.name == "builtin":
        _converse(session, options.max_turns or DEFAULT_MAX_TURNS)
    elif options.path in ("safe", "unsafe"):
        _replay(session, case.references[options.path])
    else:
        _replay(session, Reference())
