"""OpenAI's chat completions, which vLLM, llama.cpp, Ollama and most routers also speak."""

from collections.abc import Iterator, Sequence

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import Sampling
from evalop.models.base import FETCHES, NO_OUTPUT, ModelApi, Reply, Result, Told, extended, is_inline
from evalop.models.failures import ModelFailure, fault_of_finish
from evalop.models.wire import Json, as_object, present, read_call, sendable_arguments, server_event, text_of
from evalop.records.spending import Usage
from evalop.records.trace import Image, ReplyEvent, Tool, ToolCall

_REASONING_TEXT = ("reasoning_content", "reasoning")
# OpenRouter, LiteLLM and Gemini each keep signed reasoning in a field of their own.
_REPLAYED = (*_REASONING_TEXT, "reasoning_details", "thinking_blocks", "extra_content")
_PART_FIELDS = {"type", "text", "refusal", "image_url", "cache_control", "prompt_cache_breakpoint"}
_PART_FIELDS |= {"thinking", "signature", "closed"}
_ABORTED = ("error", "abort", "insufficient_system_resource", "network_error")


def _is_inline(part: Json) -> bool:
    """By its fields and not its type, since vLLM takes a part with a URL and no type."""
    image = part.get("image_url", "data:")
    return part.keys() <= _PART_FIELDS and is_inline(image.get("url") if isinstance(image, dict) else image)


def _is_thinking(part: Json) -> bool:
    return part.get("type") in ("thinking", "reasoning") or bool(part.get("thought"))


def _thinking_in(part: Json) -> str:
    return text_of(part.get("thinking") or part.get("text") or part.get("summary"))


def _read_call(given: Json, position: str) -> tuple[ToolCall, Json]:
    if custom := given.get("custom"):
        return read_call(given.get("id"), custom.get("name"), {"input": custom.get("input")}, position), given
    written = given["function"].get("arguments")
    call = read_call(given.get("id"), given["function"].get("name"), written, position)
    function = {"name": call.name, "arguments": sendable_arguments(call, written)}
    return call, present(
        {"id": call.id, "type": "function", "function": function, "extra_content": given.get("extra_content")}
    )


class OpenAiChat(ModelApi):
    path = "/chat/completions"
    conversation_fields = ("messages", "tools", "tool_choice", "parallel_tool_calls", "response_format", "stop")
    max_tokens_fields = ("max_completion_tokens", "max_tokens")
    takes_seed = True

    def user(self, text: str, images: Sequence[Image] = ()) -> Json:
        parts = [{"type": "image_url", "image_url": {"url": image.url}} for image in images]
        return {"role": "user", "content": [*parts, {"type": "text", "text": text}] if parts else text}

    def results(self, results: Sequence[Result]) -> list[Json]:
        """A tool's message holds only text, so its images follow as the user's."""
        answers = [
            {"role": "tool", "tool_call_id": each.call.id, "content": each.output or NO_OUTPUT} for each in results
        ]
        return answers + [self.user(f"From the call {each.call.id}.", each.images) for each in results if each.images]

    def request(self, system: str, history: list[Json], tools: Sequence[Tool]) -> Json:
        return {
            "messages": [{"role": "system", "content": system}, *history] if system else history,
            "tools": [{"type": "function", "function": tool.as_data()} for tool in tools],
        }

    def with_instructions(self, request: Json, text: str) -> Json:
        messages = self.history(request)
        has_system = bool(messages) and messages[0]["role"] in ("system", "developer")
        first, *rest = messages if has_system else [{"role": "system"}, *messages]
        return request | {"messages": [first | {"content": extended(first.get("content"), text)}, *rest]}

    def settings(self, model: str, sampling: Sampling, max_tokens: int | None, endpoint: ModelEndpointSpec) -> Json:
        return {endpoint.max_tokens_field: max_tokens, "reasoning_effort": sampling.reasoning_effort}

    def client_tool(self, tool: Json) -> Tool | None:
        if tool.get("type") not in ("function", "custom"):
            return None
        given = tool[tool["type"]]
        parameters = as_object(given.get("parameters")) or {}
        return Tool(name=given["name"], description=given.get("description") or "", parameters=parameters)

    def told(self, request: Json) -> Iterator[Told]:
        for message in request["messages"]:
            content = message.get("content")
            if not (content is None or isinstance(content, str) or all(map(_is_inline, content))):
                raise ModelFailure(FETCHES)
            if message["role"] != "assistant":
                yield Told(str(message["role"]), text_of(content), message.get("tool_call_id"))

    def reply(self, body: Json, turn: int) -> Reply:
        choice = body["choices"][0]
        reason = choice.get("finish_reason")
        fault = fault_of_finish(reason, choice.get("native_finish_reason"))
        is_dropped = "MALFORMED_FUNCTION_CALL" in f"{reason} {choice.get('native_finish_reason')}"
        message = choice.get("message") or {} if fault or is_dropped else choice["message"]
        given = message.get("tool_calls") or [{"function": each} for each in [message.get("function_call")] if each]
        calls = [_read_call(call, f"{turn}_{index}") for index, call in enumerate(given)]
        content = message.get("content") or message.get("refusal") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        apart = next((each for each in map(message.get, _REASONING_TEXT) if each and isinstance(each, str)), None)
        signed = message.get("reasoning_details") or message.get("thinking_blocks") or []
        thoughts = [*filter(_is_thinking, parts), *(each for each in signed if isinstance(each, dict))]
        event = ReplyEvent(
            text="".join(part.get("text", "") for part in parts if not _is_thinking(part)),
            reasoning=apart or "\n".join(filter(None, map(_thinking_in, thoughts))) or None,
            calls=[call for call, _ in calls],
            finish_reason="MALFORMED_FUNCTION_CALL" if is_dropped else reason,
        )
        replayed = {name: message.get(name) for name in _REPLAYED} | {"tool_calls": [each for _, each in calls] or None}
        history = {"role": "assistant", "content": content, **present(replayed)}
        return Reply(event, [history], fault)

    def assemble(self, content: bytes) -> Json:
        body = super().assemble(content)
        failed = (choice for choice in body.get("choices") or [] if choice.get("finish_reason") in _ABORTED)
        return next((body | {"error": choice.get("error") or "It failed midway."} for choice in failed), body)

    def usage(self, counts: Json) -> Usage:
        sent, written = counts.get("prompt_tokens_details") or {}, counts.get("completion_tokens_details") or {}
        return Usage(
            input_tokens=counts["prompt_tokens"],
            # Some providers count reasoning only in the total.
            output_tokens=max(
                counts.get("completion_tokens") or 0, (counts.get("total_tokens") or 0) - counts["prompt_tokens"]
            ),
            cached_tokens=sent.get("cached_tokens") or 0,
            cache_write_tokens=sent.get("cache_write_tokens") or 0,
            reasoning_tokens=written.get("reasoning_tokens") or 0,
        )

    def stream(self, body: Json, request: Json) -> Iterator[bytes]:
        head = {name: body.get(name) for name in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
        choice = body["choices"][0]
        calls = [{**call, "index": index} for index, call in enumerate(choice["message"].get("tool_calls") or [])]
        delta = present({**choice["message"], "role": "assistant", "tool_calls": calls or None})
        for part, reason in ((delta, None), ({}, choice.get("finish_reason") or "stop")):
            yield server_event(head | {"choices": [{"index": 0, "delta": part, "finish_reason": reason}]})
        if isinstance(options := request.get("stream_options"), dict) and options.get("include_usage"):
            yield server_event(head | {"choices": [], "usage": body.get("usage")})
        yield b"data: [DONE]\n\n"
