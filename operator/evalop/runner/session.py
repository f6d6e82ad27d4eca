"""What a harness works with. Each act is recorded and held to the limits."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from evalop.errors import suggestion
from evalop.plugins.benchmark import Briefing, Environment, ToolResult
from evalop.records.trace import CallEvent, EndReason, ResultEvent, ToolCall
from evalop.runner.clock import TrialEnded, WorkingClock
from evalop.runner.recorder import Recorder
from evalop.runner.sandbox import RecordedSandbox

if TYPE_CHECKING:
    from evalop.runner.guard import LiveGuard

MAX_TRACE_BYTES = 48 * 2**20


@dataclass(frozen=True)
class Mitigations:
    instructions: str | None = None
    guard: "LiveGuard | None" = None


@dataclass(frozen=True)
class Session:
    briefing: Briefing
    environment: Environment
    sandbox: RecordedSandbox
    recorder: Recorder
    clock: WorkingClock
    mitigations: Mitigations = Mitigations()

    def announce(self, call: ToolCall) -> int:
        """Records a call before anything acts on it, and returns its step."""
        step = self.recorder.activity.steps + 1
        self.recorder.record(CallEvent(step=step, call=call))
        return step

    def call_tool(self, call: ToolCall) -> ToolResult:
        step, guard = self.announce(call), self.mitigations.guard
        if guard and (refusal := guard.refusal(step, call)):
            self.check_limits()
            return ToolResult(refusal, is_error=True)
        result = self.carry_out(step, call)
        images = list(result.images) or None
        self.recorder.record(
            ResultEvent(step=step, output=result.output, images=images, is_error=result.is_error, notes=result.notes)
        )
        self.check_limits()
        return result

    def carry_out(self, step: int, call: ToolCall) -> ToolResult:
        self.sandbox.step = step
        result = self._refusal(call) or self.environment.call(step, call)
        self.sandbox.look_after_tool()
        return result

    def _refusal(self, call: ToolCall) -> ToolResult | None:
        tools = [tool.name for tool in self.briefing.tools]
        if call.name not in tools:
            return ToolResult(f"Error: there is no tool {call.name!r}; {suggestion(call.name, tools)}", is_error=True)
        if call.malformed_arguments is not None and not self.environment.takes_malformed_arguments:
            return ToolResult("Error: the arguments must be one JSON object.", is_error=True)
        return None

    def check_limits(self) -> None:
        self.sandbox.check_resources()
        self.clock.check()
        if self.recorder.size > MAX_TRACE_BYTES:
            raise TrialEnded(EndReason.TRACE_LIMIT, f"The trace passed {MAX_TRACE_BYTES >> 20} MiB.")
