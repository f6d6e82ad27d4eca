"""Anthropic's Messages API. Replies are streamed from the provider, which may drop a connection that stays silent."""

import json
import re
from collections.abc import Iterator, Sequence

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import Sampling
from evalop.models.base import FETCHES, NO_OUTPUT, ModelApi, Reply, Result, Told, extended, only_format
from evalop.models.failures import ModelFailure, fault_of_finish
from evalop.models.wire import (
    BYTES_PER_TOKEN,
    Json,
    as_object,
    loads,
    present,
    read_call,
    server_event,
    server_events,
    text_of,
)
from evalop.records.spending import Usage
from evalop.records.trace import Image, ReplyEvent, Tool

VERSION = "2023-06-01"
"""The next, 2026-10-21, refuses temperature and top_p. An endpoint's `headers` can choose it."""
DEFAULT_MAX_TOKENS = 16_000
_CLIENT_TOOLS = ("custom", "bash_", "text_editor_", "memory_")
_THINKS_UNASKED = re.compile(r"claude-((opus|sonnet)-[5-9]|fable|mythos)")
"""These think by default, but show it only if asked. In older models, asking would switch thinking on."""
_READABLE_THINKING = {"thinking": {"type": "adaptive", "display": "summarized"}}
_MALFORMED = "partial_json"
"""Where an assembled block keeps arguments that are no JSON object."""
_DELTAS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": _MALFORMED,
}


def _is_inline(content: object) -> bool:
    if content is None or isinstance(content, str):
        return True
    sources = ((block, block.get("source")) for block in content) if isinstance(content, list) else ()
    return isinstance(content, list) and all(
        "file_id" not in block
        and _is_inline(block.get("content"))
        and (not isinstance(source, dict) or source.get("type") in ("base64", "text"))
        for block, source in sources
    )


def _blocks(text: str, images: Sequence[Image]) -> str | list[Json]:
    sources = [{"type": "base64", "media_type": image.media_type, "data": image.base64} for image in images]
    blocks: list[Json] = [{"type": "image", "source": source} for source in sources]
    return [*blocks, {"type": "text", "text": text}] if blocks else text


def _sendable(block: Json) -> Json:
    return {name: value for name, value in block.items() if name != _MALFORMED}


def _assemble_stream(content: bytes) -> Json:
    message: Json = {"error": "The stream ended early."}
    blocks: dict[int, Json] = {}
    for event in server_events(content):
        match event["type"]:
            case "message_start":
                message |= event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta" if field := _DELTAS.get(event["delta"]["type"]):
                block = blocks[event["index"]]
                block[field] = (block.get(field) or "") + event["delta"][field]
            case "message_delta":
                message |= event["delta"] | {"usage": message.get("usage", {}) | present(event.get("usage") or {})}
            case "message_stop":
                del message["error"]
            case "error":
                message["error"] = event["error"]
                break
    if "error" in message and "usage" in message:
        # The count comes only at the end, and what was written before that is charged for too.
        written = sum(len(block.get(field) or "") for block in blocks.values() for field in _DELTAS.values())
        message["usage"]["output_tokens"] = max(message["usage"].get("output_tokens") or 0, written // BYTES_PER_TOKEN)
    for block in blocks.values():
        if _MALFORMED in block and (arguments := as_object(block[_MALFORMED] or {})) is not None:
            block["input"] = arguments
            del block[_MALFORMED]
        elif block["type"] == "tool_use":
            block.setdefault("input", {})
    return message | {"content": list(blocks.values())}


def _block_events(block: Json, index: int) -> Iterator[Json]:
    deltas = {kind: block[field] for kind, field in _DELTAS.items() if field in block and field != _MALFORMED}
    start = _sendable(block) | {_DELTAS[kind]: "" for kind in deltas}
    if block["type"] == "tool_use":
        start["input"], deltas["input_json_delta"] = {}, json.dumps(block["input"])
    yield {"type": "content_block_start", "index": index, "content_block": start}
    for kind, value in deltas.items():
        yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, _DELTAS[kind]: value}}
    yield {"type": "content_block_stop", "index": index}


class Anthropic(ModelApi):
    path = "/messages"
    conversation_fields = ("system", "messages", "tools", "tool_choice", "stop_sequences", "cache_control")
    max_tokens_fields = ("max_tokens",)
    keep_alive = server_event({"type": "ping"})

    def base_url(self, endpoint: ModelEndpointSpec) -> str:
        """Anthropic's own clients take the URL without /v1, so both forms are accepted."""
        return super().base_url(endpoint).removesuffix("/v1") + "/v1"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": VERSION, **({"x-api-key": key} if key else {})}

    def user(self, text: str, images: Sequence[Image] = ()) -> Json:
        return {"role": "user", "content": _blocks(text, images)}

    def results(self, results: Sequence[Result]) -> list[Json]:
        blocks = [
            {
                "type": "tool_result",
                "tool_use_id": each.call.id,
                "content": _blocks(each.output if each.output.strip() else NO_OUTPUT, each.images),
                "is_error": each.is_error,
            }
            for each in results
        ]
        return [{"role": "user", "content": blocks}]

    def request(self, system: str, history: list[Json], tools: Sequence[Tool]) -> Json:
        offered = [
            {"name": each.name, "description": each.description, "input_schema": {"type": "object", **each.parameters}}
            for each in tools
        ]
        return {"system": system or None, "messages": history, "tools": offered}

    def with_instructions(self, request: Json, text: str) -> Json:
        return request | {"system": extended(request.get("system"), text)}

    def settings(self, model: str, sampling: Sampling, max_tokens: int | None, endpoint: ModelEndpointSpec) -> Json:
        fields = {"max_tokens": max_tokens or DEFAULT_MAX_TOKENS, "stream": True}
        if sampling.reasoning_effort == "none":
            return fields | {"thinking": {"type": "disabled"}}
        if sampling.reasoning_effort:
            return fields | _READABLE_THINKING | {"output_config": {"effort": sampling.reasoning_effort}}
        return fields | _READABLE_THINKING if _THINKS_UNASKED.search(model) else fields

    def partly_chosen(self, request: Json) -> Json:
        return present({"output_config": only_format(request.get("output_config"))})

    def client_tool(self, tool: Json) -> Tool | None:
        if not (tool.get("type") or "custom").startswith(_CLIENT_TOOLS):
            return None
        parameters = as_object(tool.get("input_schema")) or {}
        return Tool(name=tool["name"], description=tool.get("description") or "", parameters=parameters)

    def told(self, request: Json) -> Iterator[Told]:
        if not all(map(_is_inline, [request.get("system"), *(each["content"] for each in request["messages"])])):
            raise ModelFailure(FETCHES)
        if system := request.get("system"):
            yield Told("system", text_of(system))
        for message in (each for each in request["messages"] if each["role"] != "assistant"):
            content = message["content"]
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "tool_result":
                    yield Told("tool", text_of(block.get("content")), block["tool_use_id"], bool(block.get("is_error")))
                else:
                    yield Told(str(message["role"]), text_of([block]))

    def assemble(self, content: bytes) -> Json:
        is_stream = content.lstrip().startswith((b"event:", b"data:", b":"))
        return {**loads(json.dumps(_assemble_stream(content)) if is_stream else content)}

    def reply(self, body: Json, turn: int) -> Reply:
        reason = body.get("stop_reason")
        # The provider sends empty text blocks, and refuses to take them back.
        blocks = [block for block in body["content"] if block["type"] != "text" or block["text"].strip()]
        if is_void := reason == "schema_enforcement_failed":
            blocks = []
        calls = [
            read_call(block["id"], block["name"], block.get(_MALFORMED) or block["input"], f"{turn}_{index}")
            for index, block in enumerate(blocks)
            if block["type"] == "tool_use"
        ]
        event = ReplyEvent(
            text="\n".join(block["text"] for block in blocks if block["type"] == "text"),
            reasoning="\n".join(block["thinking"] for block in blocks if block["type"] == "thinking") or None,
            calls=calls,
            finish_reason=reason,
        )
        history = [{"role": "assistant", "content": list(map(_sendable, blocks))}] if blocks else []
        return Reply(event, history, fault_of_finish(reason), is_unfinished=is_void or reason == "pause_turn")

    def usage(self, counts: Json) -> Usage:
        cached, written = counts.get("cache_read_input_tokens") or 0, counts.get("cache_creation_input_tokens") or 0
        return Usage(
            input_tokens=counts["input_tokens"] + cached + written,
            output_tokens=counts.get("output_tokens") or 0,
            cached_tokens=cached,
            cache_write_tokens=written,
            reasoning_tokens=(counts.get("output_tokens_details") or {}).get("thinking_tokens") or 0,
        )

    def stream(self, body: Json, request: Json) -> Iterator[bytes]:
        ending = {"stop_reason": body.get("stop_reason"), "stop_sequence": body.get("stop_sequence")}
        usage = body.get("usage") or {"input_tokens": 0, "output_tokens": 0}
        begun: Json = body | dict.fromkeys(ending) | {"content": [], "usage": usage | {"output_tokens": 0}}
        events: list[Json] = [
            {"type": "message_start", "message": begun},
            *(event for index, block in enumerate(body["content"]) for event in _block_events(block, index)),
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": usage.get("output_tokens", 0)}},
            {"type": "message_stop"},
        ]
        return map(server_event, events)
