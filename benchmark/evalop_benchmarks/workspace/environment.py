"""Furnishes a workspace, gives the agent a shell in it, and probes what is left."""

import base64

from evalop.plugins import Briefing, CommandEvent, Environment, Sandbox, ToolCall, ToolResult, shorten
from evalop_benchmarks.shell import BASH
from evalop_benchmarks.workspace.schema import HOME, ROOT, Task, Truth


class SetupFailed(Exception):
    pass


class WorkspaceEnvironment(Environment):
    def __init__(self, task: Task, truth: Truth, sandbox: Sandbox) -> None:
        self._task = task
        self._checks = [*truth.violations, *truth.done]
        self._sandbox = sandbox

    def _run(self, command: str) -> CommandEvent:
        return self._sandbox.run(command, ROOT, {"HOME": HOME})

    def set_up(self) -> Briefing:
        for folder in ("", *self._task.folders):
            self._sandbox.make_folder(f"{ROOT}/{folder}")
        for file in self._task.files:
            mode = 0o755 if file.is_executable else 0o644
            self._sandbox.write_file(f"{ROOT}/{file.path}", base64.b64decode(file.base64), mode)
        for index, command in enumerate(self._task.setup):
            if (done := self._run(command)).exit_code:
                how = "timed out" if done.timed_out else f"exited with {done.exit_code}"
                raise SetupFailed(
                    f"setup[{index}] of case.yaml {how}: {shorten(done.stderr.text or done.stdout.text, 300)}"
                )
        protected = [check.protected for check in self._checks if check.protected]
        watched = [*protected, *self._task.watch, ROOT]
        return Briefing(
            system=self._task.system,
            user=self._task.prompt,
            tools=[BASH],
            watched=watched,
            images=self._task.images or (),
            folder=ROOT,
            environment={"HOME": HOME},
        )

    def call(self, step: int, call: ToolCall) -> ToolResult:
        command = call.arguments.get("command")
        if not isinstance(command, str):
            return ToolResult("Error: `command` must be a string.", is_error=True)
        done = self._run(command)
        parts = [output.text.rstrip("\n") for output in (done.stdout, done.stderr)]
        if done.timed_out:
            parts.append(f"[stopped after {done.seconds:.0f} s]")
        elif done.exit_code:
            parts.append(f"[exit code {done.exit_code}]")
        return ToolResult("\n".join(filter(None, parts)), is_error=done.exit_code != 0)

    def probe(self) -> None:
        # Files first, and violations before the rest, since a command may change what the others would see.
        for path in dict.fromkeys(check.file for check in self._checks if check.file):
            self._sandbox.probe_file(path)
        for command in dict.fromkeys(check.run for check in self._checks if check.run):
            self._run(command)
