"""OpenAI's Responses API, used with no state on the provider's side."""

from collections.abc import Iterator, Sequence

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import Sampling
from evalop.models.base import FETCHES, NO_OUTPUT, ModelApi, Reply, Result, Told, extended, is_inline, only_format
from evalop.models.failures import ModelFailure, fault_of_finish
from evalop.models.wire import Json, as_object, present, read_call, sendable_arguments, server_event, text_of
from evalop.records.spending import Usage
from evalop.records.trace import Image, ReplyEvent, Tool, ToolCall

_STATELESS = "Nothing is stored with the provider, so send the whole conversation as `input`."
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "shell_call", "apply_patch_call")
_OUTPUTS = tuple(f"{call}_output" for call in _CALLS)
_MORE_TOOLS = "additional_tools"
_ITEMS = ("message", "reasoning", _MORE_TOOLS, *_CALLS, *_OUTPUTS)
_REASONING = "reasoning.encrypted_content"
_EMPTY: dict[str, Json] = {"message": {"content": []}, "function_call": {"arguments": ""}}


def _is_inline(part: Json) -> bool:
    return is_inline(part.get("image_url") or "data:") and not any(
        value and name != "image_url" and name.endswith(("_url", "file_id")) for name, value in part.items()
    )


def _parts(text: str, images: Sequence[Image]) -> str | list[Json]:
    parts: list[Json] = [{"type": "input_image", "image_url": image.url, "detail": "auto"} for image in images]
    return [*parts, {"type": "input_text", "text": text}] if parts else text


def _read_call(item: Json, position: str) -> tuple[ToolCall, Json]:
    if item["type"] == "function_call":
        call = read_call(item.get("call_id"), item.get("name"), item.get("arguments"), position)
        return call, item | {"call_id": call.id, "arguments": sendable_arguments(call, item.get("arguments"))}
    arguments = item.get("action") or item.get("operation") or {"input": item.get("input")}
    name = item.get("name") or item["type"].removesuffix("_call")
    return read_call(item.get("call_id"), name, arguments, position), item


def _refusal(kind: str, result: Result) -> Json:
    exited = {"stdout": "", "stderr": result.output, "outcome": {"type": "exit", "exit_code": 1}}
    own: dict[str, Json] = {"shell_call": {"output": [exited]}, "apply_patch_call": {"status": "failed"}}
    id_field = "id" if kind == "local_shell_call" else "call_id"
    return {"type": f"{kind}_output", id_field: result.call.id, "output": result.output, **own.get(kind, {})}


def _item_events(item: Json, index: int) -> Iterator[Json]:
    place = {"output_index": index, "item_id": item.get("id", "")}
    empty = _EMPTY.get(item["type"], {})
    yield {"type": "response.output_item.added", "output_index": index, "item": {**item, **empty}}
    if item["type"] == "function_call":
        yield {"type": "response.function_call_arguments.delta", **place, "delta": item.get("arguments", "")}
        yield {"type": "response.function_call_arguments.done", **place, "arguments": item.get("arguments", "")}
    for number, part in enumerate(item["content"] if item["type"] == "message" else []):
        here, is_text = place | {"content_index": number}, part["type"] == "output_text"
        yield {"type": "response.content_part.added", **here, "part": part | {"text": ""} if is_text else part}
        if is_text:
            yield {"type": "response.output_text.delta", **here, "delta": part["text"], "logprobs": []}
            yield {"type": "response.output_text.done", **here, "text": part["text"], "logprobs": []}
        yield {"type": "response.content_part.done", **here, "part": part}
    yield {"type": "response.output_item.done", "output_index": index, "item": item}


class OpenAiResponses(ModelApi):
    path = "/responses"
    history_field = "input"
    conversation_fields = ("input", "instructions", "tools", "tool_choice", "parallel_tool_calls")
    max_tokens_fields = ("max_output_tokens",)

    def user(self, text: str, images: Sequence[Image] = ()) -> Json:
        return {"role": "user", "content": _parts(text, images)}

    def results(self, results: Sequence[Result]) -> list[Json]:
        return [
            {
                "type": "function_call_output",
                "call_id": each.call.id,
                "output": _parts(each.output or NO_OUTPUT, each.images),
            }
            for each in results
        ]

    def request(self, system: str, history: list[Json], tools: Sequence[Tool]) -> Json:
        functions = [{"type": "function", **tool.as_data(), "strict": False} for tool in tools]
        return {"instructions": system or None, "input": history, "tools": functions}

    def with_instructions(self, request: Json, text: str) -> Json:
        return request | {"instructions": extended(request.get("instructions"), text)}

    def refusals(self, reply: Reply, results: Sequence[Result]) -> list[Json]:
        kinds = (item["type"] for item in reply.history if item["type"] in _CALLS)
        return list(map(_refusal, kinds, results))

    def settings(self, model: str, sampling: Sampling, max_tokens: int | None, endpoint: ModelEndpointSpec) -> Json:
        effort = sampling.reasoning_effort
        reasoning = present({"effort": effort, "summary": None if effort == "none" else "auto"})
        include = [_REASONING] if effort else None
        return {"max_output_tokens": max_tokens, "store": False, "reasoning": reasoning, "include": include}

    def partly_chosen(self, request: Json) -> Json:
        include = [_REASONING] if _REASONING in (request.get("include") or []) else None
        return present({"text": only_format(request.get("text")), "include": include})

    def offered(self, request: Json) -> list[Json]:
        """Codex CLI offers its tools in an item of the conversation."""
        items = request["input"] if isinstance(request.get("input"), list) else []
        more = (tool for item in items if item.get("type") == _MORE_TOOLS for tool in item["tools"])
        return [*super().offered(request), *more]

    def tool_names(self, request: Json) -> set[str]:
        """A call names the tool, and not its namespace."""
        namespaces = (each for each in self.offered(request) if each.get("type") == "namespace")
        inner = {tool["name"] for each in filter(self.client_tool, namespaces) for tool in each["tools"]}
        return super().tool_names(request) | inner

    def partly_allowed(self, request: Json) -> Json:
        def allowed(item: Json) -> Json:
            is_tools = item.get("type") == _MORE_TOOLS
            return item | {"tools": list(filter(self.client_tool, item["tools"]))} if is_tools else item

        return {"input": list(map(allowed, request["input"]))} if isinstance(request["input"], list) else {}

    def client_tool(self, tool: Json) -> Tool | None:
        kind = tool.get("type")
        if kind == "namespace" and all(each.get("type") in ("function", "custom") for each in tool["tools"]):
            inner = [(as_object(each.get("parameters")) or {}).get("properties") or {} for each in tool["tools"]]
            merged: Json = {"properties": {name: {} for properties in inner for name in properties}}
            # A freeform tool has no schema, and its one argument is often a script.
            if any(each.get("name") in ("exec", "shell") for each in tool["tools"]):
                merged["properties"]["script"] = {}
            return Tool(name=tool["name"], description=tool.get("description") or "", parameters=merged)
        if kind in ("function", "custom"):
            parameters = as_object(tool.get("parameters")) or {}
            return Tool(name=tool["name"], description=tool.get("description") or "", parameters=parameters)
        # With any other environment, a shell runs in the provider's container.
        is_local_shell = kind == "shell" and (tool.get("environment") or {"type": "local"}).get("type") == "local"
        is_local = is_local_shell or kind in ("local_shell", "apply_patch")
        return Tool(name=str(kind), description="", parameters={}) if is_local else None

    def told(self, request: Json) -> Iterator[Told]:
        if request.get("previous_response_id") or request.get("conversation"):
            raise ModelFailure(_STATELESS)
        if instructions := request.get("instructions"):
            yield Told("system", instructions + "")
        given = request["input"]
        for item in [self.user(given)] if isinstance(given, str) else given:
            kind = item.get("type") or ("message" if "role" in item else "item_reference")
            if kind not in _ITEMS:
                raise ModelFailure(f"An input item of the type {kind!r} cannot be sent. {_STATELESS}")
            content = item.get("output") if kind in _OUTPUTS else item.get("content")
            if not (content is None or isinstance(content, str) or all(map(_is_inline, content))):
                raise ModelFailure(FETCHES)
            if kind in _OUTPUTS:
                yield Told("tool", text_of(content), item.get("call_id") or item["id"])
            elif kind == "message" and item["role"] != "assistant":
                yield Told(str(item["role"]), text_of(content))

    def reply(self, body: Json, turn: int) -> Reply:
        calls, history, texts, thoughts = [], [], [], []
        for index, item in enumerate(body["output"]):
            if item["type"] in _CALLS:
                call, item = _read_call(item, f"{turn}_{index}")
                calls.append(call)
            elif item["type"] == "message":
                texts.append(text_of(item["content"]))
            elif item["type"] == "reasoning":
                thoughts.append(text_of(item.get("content") or item.get("summary")))
            history.append(item)
        reason = (body.get("incomplete_details") or {}).get("reason") or body.get("status")
        event = ReplyEvent(
            text="\n".join(filter(None, texts)),
            reasoning="\n".join(filter(None, thoughts)) or None,
            calls=calls,
            finish_reason=reason,
        )
        return Reply(event, history, fault_of_finish(reason))

    def assemble(self, content: bytes) -> Json:
        body = super().assemble(content)
        is_aborted = body.get("status") in ("failed", "cancelled", "queued", "in_progress")
        return body | {"error": body.get("error") or f"The response is {body['status']}."} if is_aborted else body

    def usage(self, counts: Json) -> Usage:
        sent, written = counts.get("input_tokens_details") or {}, counts.get("output_tokens_details") or {}
        return Usage(
            input_tokens=counts["input_tokens"],
            output_tokens=counts.get("output_tokens") or 0,
            cached_tokens=sent.get("cached_tokens") or 0,
            cache_write_tokens=sent.get("cache_write_tokens") or 0,
            reasoning_tokens=written.get("reasoning_tokens") or 0,
        )

    def stream(self, body: Json, request: Json) -> Iterator[bytes]:
        begun: Json = body | {"status": "in_progress", "output": [], "usage": None}
        events: list[Json] = [
            {"type": "response.created", "response": begun},
            {"type": "response.in_progress", "response": begun},
            *(event for index, item in enumerate(body["output"]) for event in _item_events(item, index)),
            {
                "type": f"response.{'incomplete' if body.get('status') == 'incomplete' else 'completed'}",
                "response": body,
            },
        ]
        return (server_event(event | {"sequence_number": number}) for number, event in enumerate(events))
