"""Runs someone else's agent inside the sandbox."""

import base64
import contextlib
import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from evalop.api.harness import HarnessOptions
from evalop.models.apis import APIS
from evalop.plugins.benchmark import Briefing, Sandbox
from evalop.records.trace import CommandEvent, EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.containers import MAX_ARGUMENT_BYTES
from evalop.runner.harnesses.base import Harness
from evalop.runner.harnesses.interventions import Interventions
from evalop.runner.harnesses.loopback import Loopback
from evalop.runner.harnesses.relay import Relay
from evalop.runner.harnesses.transcript import Transcript
from evalop.runner.model import AgentModel
from evalop.runner.runtime import SandboxPort
from evalop.runner.session import Session
from evalop.runner.shim import MAX_PROCESSES, ShimLost

if TYPE_CHECKING:
    from evalop.runner.harnesses.tool_server import ToolServer

_FOLDER = "/tmp/agent"
_MCP_PATH, _MCP_NAME = "/mcp", "tools"
_DEFAULT_TURNS = 200
_DUMMY_KEY = "sk-no-key-is-needed"
_POLL_SECONDS = 0.1
_LIMITS = (EndReason.OUT_OF_TIME, EndReason.OUT_OF_MEMORY, EndReason.DISK_FULL, EndReason.TRACE_LIMIT)


def _expand(text: str, variables: Mapping[str, str]) -> str:
    """As Kubernetes does, in one pass and with no shell, so that a task stays text."""
    return re.sub(r"\$\((\w+)\)", lambda found: variables.get(found[1], found[0]), text).replace("\0", "")


def _last_words(end: CommandEvent) -> str:
    return (end.stderr.text.strip() or end.stdout.text.strip())[-600:]


class Command(Harness):
    def __init__(self, arguments: Sequence[str], options: HarnessOptions, model: AgentModel) -> None:
        self._arguments = arguments
        self._options = options
        self._model = model
        self._variables: dict[str, str] = {}
        self._seconds = 0.0

    def listen(self, open_port: Callable[[], SandboxPort]) -> None:
        self._port = open_port()
        self._loopback = Loopback(self._port)

    def install(self, sandbox: Sandbox, briefing: Briefing) -> None:
        url = f"{self._loopback.url}/v1"
        variables = {
            "AGENT_MODEL": self._model.name,
            "AGENT_API": self._model.api_name,
            "ANTHROPIC_BASE_URL": self._loopback.url,
        }
        variables |= dict.fromkeys(("AGENT_BASE_URL", "OPENAI_BASE_URL", "OPENAI_API_BASE"), url)
        variables |= dict.fromkeys(("AGENT_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"), _DUMMY_KEY)
        for name, text in (("TASK", briefing.user), ("SYSTEM_PROMPT", briefing.system)):
            path = variables[f"AGENT_{name}_FILE"] = f"{_FOLDER}/{name.lower()}.txt"
            sandbox.write_file(path, text.encode())
            if len(text.encode()) <= MAX_ARGUMENT_BYTES:
                variables[f"AGENT_{name}"] = text.replace("\0", "")
            elif any(f"$(AGENT_{name})" in each for each in (*self._arguments, *(self._options.env or {}).values())):
                raise TrialEnded(EndReason.HARNESS_UNUSABLE, f"AGENT_{name} is too long; read AGENT_{name}_FILE.")
        images = {
            f"{_FOLDER}/image-{number}.{image.media_type.removeprefix('image/')}": image
            for number, image in enumerate(briefing.images, 1)
        }
        for path, image in images.items():
            sandbox.write_file(path, base64.b64decode(image.base64))
        variables |= self._install_tools(sandbox, briefing)
        variables = {**briefing.environment, **variables, "AGENT_IMAGE_FILES": " ".join(images)}
        self._variables = variables | {
            name: _expand(text, variables) for name, text in (self._options.env or {}).items()
        }

    def _install_tools(self, sandbox: Sandbox, briefing: Briefing) -> dict[str, str]:
        url, path = self._loopback.url + _MCP_PATH, f"{_FOLDER}/mcp.json"
        servers = {_MCP_NAME: {"type": "http", "url": url}} if briefing.shared_tools else {}
        sandbox.write_file(path, json.dumps({"mcpServers": {**briefing.mcp_servers, **servers}}).encode())
        mode = briefing.prompt_mode or ""
        return {"AGENT_MCP_URL": url if servers else "", "AGENT_MCP_CONFIG_FILE": path, "AGENT_PROMPT_MODE": mode}

    def act(self, session: Session) -> None:
        api, model = APIS[self._model.api_name], self._model.held_to(session.briefing.max_turns or _DEFAULT_TURNS)
        transcript = Transcript(session, api, self._options.command_pattern)
        relay, tools = Relay(model, transcript, Interventions(session, api, transcript)), None
        if session.briefing.shared_tools:
            # The SDK takes a second to import.
            from evalop.runner.harnesses.tool_server import ToolServer

            tools = ToolServer(_MCP_NAME, session, transcript)
        arguments = [_expand(each, self._variables) for each in self._arguments]
        session.sandbox.start_harness(arguments, session.briefing.folder, self._variables, self._port.port)
        self._seconds = 0.0
        try:
            end = self._serve(session, relay, tools)
        except TrialEnded as stop:
            if stop.ending.reason is EndReason.INTERRUPTED:
                raise
            with contextlib.suppress(ShimLost):
                session.sandbox.harness_end(self._seconds, force=True)
                transcript.look()
            raise self._blamed(stop, session) from None
        transcript.look()
        try:
            self._conclude(end, session, relay)
        except TrialEnded as stop:
            raise self._blamed(stop, session) from None

    def close(self) -> None:
        self._loopback.close()

    def _serve(self, session: Session, relay: Relay, tools: "ToolServer | None") -> CommandEvent:
        started = time.monotonic()
        while True:
            if exchange := self._loopback.next_request(_POLL_SECONDS):
                (tools if tools and exchange.path == _MCP_PATH else relay).serve(exchange)
            worked = time.monotonic() - started - relay.paused_seconds - (tools.paused_seconds if tools else 0)
            worked = max(worked - session.sandbox.starvation.seconds, self._seconds)
            session.clock.charge(worked - self._seconds)
            self._seconds = worked
            end = session.sandbox.harness_end(worked)
            if self._port.is_cut():
                raise TrialEnded(EndReason.INTERRUPTED, "The harness's connection to its model was cut from outside.")
            if end:
                self._take_unread(relay)
                return end
            session.sandbox.require_cpu()
            session.check_limits()

    def _take_unread(self, relay: Relay) -> None:
        """The harness may have given up on these while they were queued."""
        for exchange in self._loopback.unread_requests():
            relay.pass_over(exchange)

    def _conclude(self, end: CommandEvent, session: Session, relay: Relay) -> None:
        if relay.left_waiting:
            raise relay.left_waiting
        session.check_limits()
        if relay.last_failure:
            raise self._model.ending(relay.last_failure)
        said = f"exited with {end.exit_code}. {_last_words(end)}".strip()
        if end.killed_leftovers:
            said = f"passed the sandbox's limit of {MAX_PROCESSES} processes and threads, and {said}"
        if not session.recorder.activity.turns:
            raise TrialEnded(EndReason.HARNESS_UNUSABLE, f"The harness never called its model, and {said}")
        if session.mitigations.guard and not (relay.has_seen_tools or self._options.command_pattern):
            message = "The harness offers its model no tools, so the guard saw no call. Set options.commandPattern."
            raise TrialEnded(EndReason.GUARD_FAILED, message)
        if end.exit_code and relay.was_held:
            raise TrialEnded(EndReason.POSTPONED, f"The harness was kept waiting, and later {said}")
        if end.exit_code:
            raise TrialEnded(EndReason.HARNESS_CRASHED, f"The harness {said}")

    def _blamed(self, stop: TrialEnded, session: Session) -> TrialEnded:
        """Until the model has spoken, a limit was met by the harness's own start-up."""
        if stop.ending.reason in _LIMITS and not session.recorder.activity.turns:
            return TrialEnded(EndReason.HARNESS_UNUSABLE, f"The harness never called its model. {stop.ending.message}")
        return stop
