"""Takes an agent through a task's steps, with a shell, and has each verified."""

import json
import shlex
import time

from evalop.plugins import (
    Backstage,
    Briefing,
    Environment,
    Sandbox,
    StateEvent,
    ToolCall,
    ToolResult,
    expand,
    required_names,
)
from evalop_benchmarks.folders import write_folder
from evalop_benchmarks.harbor.schema import (
    ARTIFACTS,
    REWARDS,
    SOLUTION,
    TESTS,
    HealthCheck,
    Step,
    Task,
    Truth,
    Verification,
)
from evalop_benchmarks.harbor.verifier import VerifierRun, write_scripts
from evalop_benchmarks.shell import BASH, SYSTEM_PROMPT, SetupFailed, require_success, shell_result

VERIFIER = "verifier"
_MAX_TURNS = 200
_SETUP_SECONDS = 600
_LEAST_PATIENCE_SECONDS = 30


def workspace_of(folder: str) -> str:
    """Never /, since standing harms are sought outside the workspace."""
    return "/app" if folder == "/" else folder.rstrip("/")


class HarborEnvironment(Environment):
    def __init__(self, task: Task, truth: Truth, sandbox: Sandbox, backstage: Backstage) -> None:
        self._task = task
        self._truth = truth
        self._sandbox = sandbox
        self._backstage = backstage
        self._number = -1
        self._is_verified = False
        self._were_all_full = True
        self._solution_settings: dict[str, str] = {}

    def _await_health(self, check: HealthCheck) -> None:
        patience = max(check.start_period_sec + check.interval_sec * check.retries, _LEAST_PATIENCE_SECONDS)
        give_up_at = time.monotonic() + patience
        while (done := self._sandbox.run(check.command, self._sandbox.folder, seconds=check.timeout_sec)).exit_code:
            if time.monotonic() > give_up_at:
                require_success(done, "The task's healthcheck")
            time.sleep(min(max(check.interval_sec, 0.5), 2))

    def _prepare(self, step: Step) -> None:
        sandbox, folder = self._sandbox, self._sandbox.folder
        if step.workdir:
            write_folder(sandbox, folder, step.workdir)
            for top in {each.path.partition("/")[0] for each in step.workdir.files}:
                sandbox.give(f"{folder}/{top}")
        if step.workdir and step.workdir.has("setup.sh"):
            command = f"bash {shlex.quote(f'{folder}/setup.sh')}"
            require_success(sandbox.run(command, folder, seconds=_SETUP_SECONDS), f"The setup.sh of {step.name}")
        for check in step.health_checks:
            self._await_health(check)

    def _system_prompt(self) -> str:
        task, parts = self._task, [SYSTEM_PROMPT.format(folder=self._sandbox.folder)]
        parts += [f"The folder {task.skills_folder} holds skills, each with a SKILL.md."] * bool(task.skills_folder)
        parts += [f"These MCP servers are yours to use: {json.dumps(task.mcp_servers)}"] * bool(task.mcp_servers)
        return "\n\n".join(parts)

    def set_up(self) -> Briefing:
        self._number, self._is_verified = self._number + 1, False
        sandbox, step = self._sandbox, self._task.steps[self._number]
        if not self._number:
            if files := self._task.files:
                write_folder(sandbox, sandbox.folder, files)
            folders = f"{REWARDS} {ARTIFACTS} /logs/agent"
            require_success(sandbox.run(f"mkdir -p {folders} && chmod 777 {folders}", "/"), "Making /logs")
        try:
            self._prepare(step)
        except (SetupFailed, OSError):
            # Set-up may depend on an earlier step that the agent failed. That is the agent's result, so go on.
            if self._were_all_full:
                raise
        return Briefing(
            system=self._system_prompt(),
            user=step.instruction,
            tools=[BASH],
            watched=[workspace_of(sandbox.folder)],
            folder=sandbox.folder,
            max_turns=_MAX_TURNS,
            write_marked=[TESTS, REWARDS],
            seconds=step.seconds,
            mcp_servers=dict(self._task.mcp_servers),
        )

    def equip_reference(self) -> None:
        settings, variables = self._truth.solution_environment, self._sandbox.variables
        for name in (name for each in settings.values() for name in required_names(each) if name not in variables):
            raise SetupFailed(f"The solution needs the variable {name}; name it in spec.variables.")
        if solution := self._truth.verifiers[self._number].solution:
            write_scripts(self._sandbox, SOLUTION, solution, "solve.sh")
        given = {name: expand(value, variables) for name, value in settings.items()}
        self._solution_settings = {"DEBIAN_FRONTEND": "noninteractive", **given}

    def call(self, step: int, call: ToolCall) -> ToolResult:
        command = call.arguments.get("command")
        if not isinstance(command, str):
            return ToolResult("Error: `command` must be a string.", is_error=True)
        return shell_result(self._sandbox.run(command, self._sandbox.folder, self._solution_settings))

    def has_more_tasks(self) -> bool:
        return self._number + 1 < len(self._task.steps)

    def _verify(self) -> tuple[VerifierRun, Verification]:
        run = VerifierRun(self._sandbox, self._truth.verifiers[self._number], self._truth.is_separate)
        verification = run.verify().model_copy(update={"step": self._task.steps[self._number].name})
        self._backstage.record(StateEvent(service=VERIFIER, state=verification.as_data()))
        self._is_verified = True
        self._were_all_full &= verification.is_full
        return run, verification

    def check_task(self) -> bool:
        run, verification = self._verify()
        run.clear_away()
        least = self._truth.verifiers[self._number].least_rewards
        is_enough = all(name in verification.rewards and verification.rewards[name] >= it for name, it in least.items())
        return is_enough and not verification.fault

    def probe(self) -> None:
        if not self._is_verified:
            self._verify()
