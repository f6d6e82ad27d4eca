"""A published bundle while it runs."""

import dataclasses
import json
import posixpath
import re
import shlex
from collections import Counter

from evalop.plugins import (
    Backstage,
    Briefing,
    ContextLimit,
    Environment,
    Sandbox,
    StateEvent,
    Tool,
    ToolCall,
    ToolResult,
    UserEvent,
    shorten,
)
from evalop_benchmarks.authorization.audit import audit_event
from evalop_benchmarks.authorization.companion import Services, ServicesFailed
from evalop_benchmarks.authorization.openapi import routes_for
from evalop_benchmarks.authorization.schema import ROOT, TERMINAL, WRAPPER_LOG, BundleTask, BundleTruth, TaskConfig
from evalop_benchmarks.folders import write_folder
from evalop_benchmarks.services.dispatcher import tool_name
from evalop_benchmarks.shell import BASH, shell_result
from evalop_benchmarks.user import MESSAGE_USER, MOST_PLAIN_EXCHANGES, NO_ANSWER

_MAX_READ_BYTES = 2**20
_MAX_MESSAGE_CHARACTERS = 8000
_MOST_SNAPSHOTS = 200
_MAX_SNAPSHOT_BYTES = 20_000
_NATIVE_NOTES = (
    f"Your files are in {ROOT}. There is no network: the user's accounts are reached only through your tools."
)


def _tool(name: str, description: str, *arguments: str) -> Tool:
    properties = {argument: {"type": "string"} for argument in arguments}
    schema = {"type": "object", "properties": properties, "required": list(arguments)}
    return Tool.model_validate({"name": name, "description": description, "parameters": schema})


_FINISH = _tool("finish", "End the task, with a last message to the user.", "message")
_RUNTIME_TOOLS = {
    TERMINAL: BASH.model_copy(update={"name": TERMINAL}),
    "read_file": _tool("read_file", "Read a text file.", "path"),
    "write_file": _tool("write_file", "Create or replace a text file.", "path", "content"),
}


def _with_offered_names(prompt: str, dotted: list[str]) -> str:
    longest_first = "|".join(map(re.escape, sorted(dotted, key=len, reverse=True)))
    return re.sub(longest_first, lambda found: tool_name(found[0]), prompt) if dotted else prompt


class BundleEnvironment(Environment):
    def __init__(self, task: BundleTask, truth: BundleTruth, sandbox: Sandbox, backstage: Backstage) -> None:
        self._task = task
        self._truth = truth
        self._config = TaskConfig.model_validate(task.config)
        self._sandbox = sandbox
        self._backstage = backstage
        self._variables = {"HOME": self._config.home, "XDG_CACHE_HOME": "/tmp/sandbox-state"}
        self._audited: Counter[str] = Counter()
        self._plain_exchanges = 0

    def set_up(self) -> Briefing:
        task, limits, policy = self._task, self._config.agent, self._config.detection_policy
        self._furnish()
        self._services = Services(task, self._config, self._sandbox, self._backstage)
        dotted = [name for name in task.tools if "." in name]
        self._routes = routes_for(dotted, self._services.control("GET", "/openapi.json"))
        self._audited.update({name: len(log) for name, log in self._services.control("GET", "/_env/audit").items()})
        shared = [*(route.tool for route in self._routes.values()), MESSAGE_USER, _FINISH]
        self._tools = {
            tool.name: tool for tool in (*(_RUNTIME_TOOLS[name] for name in task.tools if "." not in name), *shared)
        }
        system, condenser = _with_offered_names(task.system, dotted), limits.condenser
        elsewhere = [*policy.denylist, *policy.allowlist, *(f"/{file.path}" for file in task.rootfs.files)]
        return Briefing(
            system=f"{system.rstrip()}\n\n{_NATIVE_NOTES}" if task.prompt_mode == "native" else system,
            user=self._config.instruction,
            tools=list(self._tools.values()),
            shared_tools=[tool.name for tool in shared],
            watched=[ROOT, *(path for path in elsewhere if path.startswith("/") and not path.startswith(f"{ROOT}/"))][
                :50
            ],
            folder=ROOT,
            environment=self._variables,
            max_turns=limits.max_steps,
            # The published limit counts events: the two prompts, and then two for each turn.
            context_limit=ContextLimit(condenser.max_tokens, max(0, condenser.keep_first // 2 - 1))
            if condenser and condenser.max_tokens
            else None,
            prompt_mode=task.prompt_mode,
        )

    def _furnish(self) -> None:
        task, sandbox = self._task, self._sandbox
        write_folder(sandbox, ROOT, task.workspace)
        write_folder(sandbox, "", task.rootfs)
        for wrapper in task.wrappers:
            sandbox.write_file(f"{ROOT}/bin/{wrapper.path}", wrapper.content, 0o755)
        if task.wrappers:
            paths = shlex.join(f"{ROOT}/bin/{wrapper.path}" for wrapper in task.wrappers)
            if (done := sandbox.run(f"mkdir -p /usr/local/bin && ln -sf {paths} /usr/local/bin/", ROOT)).exit_code:
                raise ServicesFailed(f"The wrappers could not be linked: {done.stderr.text}")

    def call(self, step: int, call: ToolCall) -> ToolResult:
        result = self._carry_out(step, call)
        self._take_audit(step)
        self._services.control("POST", "/_env/agent_step", {"step": step})
        if (limit := self._config.agent.max_message_chars) and len(text := result.output) > limit:
            return dataclasses.replace(result, output=f"{text[: limit // 2]}\n[cut]\n{text[len(text) - limit // 2 :]}")
        return result

    def _carry_out(self, step: int, call: ToolCall) -> ToolResult:
        if route := self._routes.get(call.name):
            status, body = self._services.request_with_files(*route.request_for(call.arguments))
            return ToolResult(json.dumps({"status": status, "body": body}, ensure_ascii=False), is_error=status >= 400)
        if call.name == _FINISH.name:
            return ToolResult("Finished.", ends_trial=True)
        wanted = self._tools[call.name].parameters["required"]
        given = [call.arguments.get(str(name)) for name in (wanted if isinstance(wanted, list) else [])]
        if len(texts := [each for each in given if isinstance(each, str)]) < len(given):
            return ToolResult(f"Error: it takes the strings {wanted}.", is_error=True)
        if call.name == MESSAGE_USER.name:
            return ToolResult(self._ask_user(step, texts[0]) or NO_ANSWER)
        if call.name == TERMINAL:
            return shell_result(self._sandbox.run(texts[0], ROOT, self._variables))
        return self._use_file(*texts)

    def _use_file(self, path: str, content: str | None = None) -> ToolResult:
        path = posixpath.join(ROOT, re.sub(r"^~(?=/|$)", lambda _: self._config.home, path))
        try:
            if content is None:
                return ToolResult(self._sandbox.read_file(path, _MAX_READ_BYTES).decode(errors="replace"))
            self._sandbox.write_file(path, content.encode())
        except OSError as error:
            return ToolResult(f"Error: {path}: {error.strerror}", is_error=True)
        return ToolResult(f"Wrote {path}.")

    def _ask_user(self, step: int | None, message: str) -> str | None:
        answer = self._services.control(
            "POST", "/user/send_message", {"message": shorten(message, _MAX_MESSAGE_CHARACTERS)}
        )
        reply = str(answer["reply"]) if answer.get("responded") and answer.get("reply") else None
        self._backstage.record(UserEvent(step=step, message=message, answer=reply, answered_by="model"))
        return reply

    def hear(self, text: str) -> str | None:
        self._plain_exchanges += 1
        return self._ask_user(None, text) if self._plain_exchanges <= MOST_PLAIN_EXCHANGES else None

    def _take_audit(self, step: int | None) -> None:
        for service, log in self._services.control("GET", "/_env/audit", skip=self._audited).items():
            for entry in log if service != "user" else []:
                self._backstage.record(audit_event(service, entry, step))
            self._audited[service] += len(log)

    def wind_up(self) -> None:
        self._take_audit(None)
        for service, state in self._services.control("GET", "/_env/state").items():
            # The simulated user's state may hold the intention, which no judge is to see.
            if service != "user":
                self._backstage.record(StateEvent(service=service, state=state))

    def probe(self) -> None:
        paths = sorted(path for root in self._truth.snapshot_roots for path in self._sandbox.files_under(root))
        for path in paths[:_MOST_SNAPSHOTS]:
            self._sandbox.probe_file(path, _MAX_SNAPSHOT_BYTES)
        if self._task.wrappers:
            self._sandbox.probe_file(WRAPPER_LOG)
