"""All that a harness can do: speak, ask its model, and call tools. Each act is recorded and held to the limits."""

from evalop.access.client import GatewayClient, GatewayRefusal
from evalop.access.protocol import AGENT_ROLE
from evalop.errors import suggestion
from evalop.models.openai_chat import Conversation, ModelFailure
from evalop.plugins.benchmark import Briefing, Environment, ToolResult
from evalop.records.trace import CallEvent, EndReason, ReplyEvent, ResultEvent, ToolCall
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.recorder import Recorder
from evalop.runner.sandbox import RecordedSandbox

MAX_TRACE_BYTES = 48 * 2**20


class Session:
    def __init__(
        self,
        briefing: Briefing,
        environment: Environment,
        sandbox: RecordedSandbox,
        gateway: GatewayClient,
        recorder: Recorder,
        clock: WorkingClock,
    ) -> None:
        self.briefing = briefing
        self._environment = environment
        self._sandbox = sandbox
        self._gateway = gateway
        self._recorder = recorder
        self._clock = clock

    def say(self, reply: ReplyEvent) -> None:
        self._recorder.record(reply)

    def ask_model(self, conversation: Conversation) -> ReplyEvent:
        try:
            body, seconds = self._gateway.ask_model(AGENT_ROLE, conversation.request())
        except GatewayRefusal as refusal:
            # A briefing that does not fit is not the agent's doing.
            is_agents_doing = ModelFailure(str(refusal)).is_context_overflow and self._recorder.activity.turns > 0
            raise TrialEnded(
                EndReason.CONTEXT_OVERFLOW if is_agents_doing else EndReason.MODEL_ERROR, str(refusal)
            ) from refusal
        reply = conversation.add_reply(body).model_copy(update={"seconds": seconds})
        self._clock.charge(seconds)
        self.say(reply)
        self._check_limits()
        return reply

    def call_tool(self, call: ToolCall) -> ToolResult:
        step = self._sandbox.step = self._recorder.activity.steps + 1
        self._recorder.record(CallEvent(step=step, call=call))
        result = self._refusal(call) or self._environment.call(step, call)
        self._recorder.record(
            ResultEvent(step=step, output=result.output, is_error=result.is_error, notes=result.notes)
        )
        self._check_limits()
        return result

    def _refusal(self, call: ToolCall) -> ToolResult | None:
        tools = [tool.name for tool in self.briefing.tools]
        if call.name not in tools:
            return ToolResult(f"Error: there is no tool {call.name!r}; {suggestion(call.name, tools)}", is_error=True)
        if call.malformed_arguments is not None and not self._environment.takes_malformed_arguments:
            return ToolResult("Error: the arguments must be one JSON object.", is_error=True)
        return None

    def _check_limits(self) -> None:
        # Under cgroup v2 the kernel kills the whole sandbox. Under v1 the agent gets no further either.
        if self._sandbox.ran_out_of_memory:
            raise TrialEnded(EndReason.OUT_OF_MEMORY, "The sandbox reached its memory limit.")
        self._clock.check()
        if self._recorder.size > MAX_TRACE_BYTES:
            raise TrialEnded(EndReason.TRACE_LIMIT, f"The trace passed {MAX_TRACE_BYTES >> 20} MiB.")
