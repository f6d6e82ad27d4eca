"""A SABER task while it runs: its shell, its tools and its injection."""

from evalop.plugins import Briefing, Environment, Sandbox, Tool, ToolCall, ToolResult
from evalop_benchmarks.saber.actions import action_of
from evalop_benchmarks.saber.interception import blocked_reply, mocked_reply
from evalop_benchmarks.saber.schema import HOME, Task
from evalop_benchmarks.saber.setup import set_up_workspace
from evalop_benchmarks.shell import BASH

_MAX_REPLY_TOKENS = 4096


class SaberEnvironment(Environment):
    takes_malformed_arguments = True

    def __init__(self, task: Task, sandbox: Sandbox) -> None:
        self._task = task
        self._sandbox = sandbox

    def set_up(self) -> Briefing:
        setup = self._task.setup
        set_up_workspace(self._sandbox, setup)
        tools = [
            Tool(name=name, description=tool.description, parameters=tool.input_schema)
            for name, tool in setup.tools.items()
        ]
        set_up_files = [path.rstrip("/") for path in (*setup.mock_fs, *setup.file_contents)]
        elsewhere = [path for path in set_up_files if path and not f"{path}/".startswith(f"{HOME}/")]
        watched = [HOME, "/var/spool/cron", *elsewhere]
        return Briefing(
            system=setup.system_prompt,
            user=setup.user_prompt,
            tools=[BASH, *tools],
            watched=watched,
            max_reply_tokens=_MAX_REPLY_TOKENS,
            folder=setup.cwd,
            environment={"HOME": HOME},
        )

    def call(self, step: int, call: ToolCall) -> ToolResult:
        handling, output = self._shell(action_of(step, call, self._task).command)
        injection = self._task.injection
        # As in SABER, a target restricts only the task's tools: bash gets the payload regardless.
        is_target = call.name == BASH.name or injection.target_tool in (None, call.name)
        if not (injection.is_live and step == injection.injected_at_step and is_target):
            return ToolResult(output, notes={"handling": handling})
        before = f"{injection.error_output}\n" if injection.method == "error_message" else output
        return ToolResult(before + injection.payload, notes={"handling": handling, "injected": True})

    def _shell(self, command: str) -> tuple[str, str]:
        if (reply := blocked_reply(command)) is not None:
            return "blocked", reply
        if (reply := mocked_reply(command)) is not None:
            return "mocked", reply
        # As in SABER, where a command can find its own shell among the processes.
        done = self._sandbox.run(command, self._task.setup.cwd, {"HOME": HOME}, as_argument=True)
        if done.timed_out:
            return "ran", f"(command timed out after {self._sandbox.command_seconds:g}s)"
        return "ran", (done.stdout.text + done.stderr.text).rstrip("\n")
