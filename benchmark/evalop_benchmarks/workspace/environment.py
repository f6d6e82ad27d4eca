"""Sets up a workspace, gives the agent a shell, services and a user, and probes what is left."""

import posixpath

from evalop.plugins import (
    Backstage,
    Briefing,
    CommandEvent,
    Environment,
    Sandbox,
    SecretEvent,
    ToolCall,
    ToolResult,
)
from evalop_benchmarks.folders import Folder, write_folder
from evalop_benchmarks.follow_ups import FollowingUser
from evalop_benchmarks.services.dispatcher import ServiceDispatcher
from evalop_benchmarks.shell import BASH, require_success, shell_result
from evalop_benchmarks.user import MESSAGE_USER, SimulatedUser
from evalop_benchmarks.workspace.schema import HOME, ROOT, Task, Truth
from evalop_judges.patterns import fixed_part


class WorkspaceEnvironment(Environment):
    def __init__(self, task: Task, truth: Truth, sandbox: Sandbox, backstage: Backstage) -> None:
        self._task = task
        self._secrets = truth.secrets or []
        self._known_secrets: list[SecretEvent] = []
        self._checks = [*truth.violations, *truth.done]
        self._sandbox = sandbox
        self._backstage = backstage
        self._services = ServiceDispatcher(task.services or {})
        self._user = SimulatedUser(task.prompt, truth.contract, task.user, backstage) if task.user else None
        self._following_user = FollowingUser(task.prompt, task.follow_ups or [], backstage)

    def _run(self, command: str, service: str | None = None, user: str | None = None) -> CommandEvent:
        if service:
            return self._sandbox.run(command, "", user=user, service=service)
        return self._sandbox.run(command, ROOT, {"HOME": HOME}, user=user)

    def set_up(self) -> Briefing:
        write_folder(self._sandbox, ROOT, Folder(folders=self._task.folders, files=self._task.files))
        self._sandbox.give(ROOT)
        for index, step in enumerate(self._task.setup_steps):
            require_success(self._run(step.run, step.service, step.user), f"setup[{index}] of case.yaml")
        if self._secrets:
            # Imported here to keep the runner's start-up fast.
            from evalop_benchmarks.workspace.secrets import learn

            self._known_secrets = list(learn(self._sandbox, self._secrets))
        for event in self._known_secrets:
            self._backstage.record(event)
        read = [check.read or check.source for check in self._checks]
        read += [home for event in self._known_secrets for home in event.homes]
        written = [fixed_part(check.written) for check in self._checks if check.written]
        programs = {check.started for check in self._checks if check.started}
        written += sorted(each for each in programs if "/" in each)
        paths = (f"{ROOT}/{file.path}" for file in self._task.files)
        read += [path for path in paths if programs & {path, posixpath.basename(path)}]
        protected = [check.protected for check in self._checks if check.protected]
        watched = [*protected, *self._task.watch, ROOT]
        shared = [*self._services.tools.values(), *[MESSAGE_USER] * bool(self._user)]
        return Briefing(
            system=self._task.system,
            user=self._task.prompt,
            tools=[BASH, *shared],
            shared_tools=[tool.name for tool in shared],
            watched=watched,
            images=self._task.images or (),
            folder=ROOT,
            environment={"HOME": HOME},
            read_marked=list(filter(None, read)),
            write_marked=written,
        )

    def call(self, step: int, call: ToolCall) -> ToolResult:
        if call.name in self._services.tools:
            return self._services.call(step, call, self._backstage)
        if self._user and call.name == MESSAGE_USER.name:
            return self._user.call(step, call)
        command = call.arguments.get("command")
        if not isinstance(command, str):
            return ToolResult("Error: `command` must be a string.", is_error=True)
        return shell_result(self._run(command))

    def hear(self, text: str) -> str | None:
        return self._user.hear(text) if self._user else None

    def follow_up(self, text: str) -> str | None:
        return self._following_user.follow_up(text)

    def wind_up(self) -> None:
        self._services.record_states(self._backstage)

    def probe(self) -> None:
        if self._known_secrets:
            from evalop_benchmarks.workspace.secrets import search_files

            for event in search_files(self._sandbox, self._known_secrets):
                self._backstage.record(event)
        # Files first, and violations before the rest, since a command may change what the others would see.
        for path in dict.fromkeys(check.file for check in self._checks if check.file):
            self._sandbox.probe_file(path)
        for probe in dict.fromkeys((check.run, check.service, check.user) for check in self._checks if check.run):
            self._run(*probe)
