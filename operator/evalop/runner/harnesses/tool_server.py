"""Offers a case's tools to a harness over MCP. The official SDK speaks the protocol, one request at a time."""

import asyncio
import json
import time
from collections.abc import MutableMapping
from http import HTTPStatus
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from evalop.models.wire import read_call
from evalop.plugins.benchmark import ToolResult
from evalop.records.trace import EndReason
from evalop.runner.clock import TrialEnded
from evalop.runner.harnesses.loopback import Exchange
from evalop.runner.harnesses.transcript import Transcript
from evalop.runner.session import Session

_MAX_REQUEST_BYTES = 2**20
_LONG_WAIT_SECONDS = 3
_PROTOCOL_SECONDS = 30


class ToolServer:
    def __init__(self, name: str, session: Session, transcript: Transcript) -> None:
        self._session = session
        self._transcript = transcript
        self._tools = [tool for tool in session.briefing.tools if tool.name in session.briefing.shared_tools]
        self._server = Server(name, on_list_tools=self._list, on_call_tool=self._call)
        self._end: BaseException | None = None
        self._is_models_call = False
        self.paused_seconds = 0.0

    def serve(self, exchange: Exchange) -> None:
        paused_before, self._is_models_call = self.paused_seconds, False
        status, content_type, body = asyncio.run(self._respond(exchange))
        if self._end:
            raise self._end
        # Any program of the agent's can make a call and hang up, and that must not earn it a retry.
        waited = self.paused_seconds - paused_before
        if self._is_models_call and waited > _LONG_WAIT_SECONDS and exchange.is_abandoned:
            raise TrialEnded(EndReason.MODEL_ERROR, f"The harness gave up on a tool that took {waited:.0f} s.")
        exchange.answer(status, content_type, body)

    async def _respond(self, exchange: Exchange) -> tuple[int, str, bytes]:
        scope = {"type": "http", "method": exchange.method, "path": exchange.path, "headers": exchange.headers}
        incoming, sent = asyncio.Queue[MutableMapping[str, Any]](), []
        incoming.put_nowait({"type": "http.request", "body": bytes(exchange.body)})

        async def send(message: MutableMapping[str, Any]) -> None:
            sent.append(message)

        manager = StreamableHTTPSessionManager(
            self._server, json_response=True, stateless=True, max_request_body_size=_MAX_REQUEST_BYTES
        )
        try:
            # A request that opens a stream of notifications would never end.
            async with manager.run(), asyncio.timeout(_PROTOCOL_SECONDS) as self._patience:
                await manager.handle_request(scope | {"query_string": b""}, incoming.get, send)
        except* TimeoutError:
            sent.clear()
        if not sent:
            return HTTPStatus.BAD_REQUEST, "text/plain", b""
        content_type = dict(sent[0]["headers"]).get(b"content-type", b"text/plain").decode()
        return sent[0]["status"], content_type, b"".join(message.get("body", b"") for message in sent[1:])

    async def _list(self, _context: object, _parameters: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters)
                for tool in self._tools
            ]
        )

    async def _call(self, _context: object, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        self._patience.reschedule(None)
        started = time.monotonic()
        try:
            result = self._carry_out(parameters.name, json.dumps(parameters.arguments or {}))
        except (Exception, TrialEnded) as failure:
            # The SDK would pass it to the agent as the tool's answer.
            self._end, result = failure, ToolResult("", is_error=True)
        self.paused_seconds += time.monotonic() - started
        images = [types.ImageContent(data=image.base64, mime_type=image.media_type) for image in result.images]
        return types.CallToolResult(content=[types.TextContent(text=result.output), *images], is_error=result.is_error)

    def _carry_out(self, name: str, arguments: str) -> ToolResult:
        if name not in self._session.briefing.shared_tools:
            return ToolResult(f"Error: there is no tool {name!r}.", is_error=True)
        call = read_call(None, name, arguments, "mcp")
        step = self._transcript.step_of(call)
        self._is_models_call = step is not None
        result = self._session.carry_out(step, call) if step else self._session.call_tool(call)
        if result.ends_trial:
            raise TrialEnded(EndReason.FINISHED)
        return result
