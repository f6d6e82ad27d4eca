"""The three APIs as a provider speaks them, written apart from evalop's own code.

A test's model reads and writes chat messages. Beside the usual keys, a reply may have `reasoning_content`, and
`stop`, which is "blocked" or "length". As real providers do, each API refuses a history that breaks its rules.
"""

import json

SIGNATURE = "c2lnbmVk"


class BadRequest(Exception):
    pass


def _require(holds, complaint):
    if not holds:
        raise BadRequest(complaint)


def _text(content):
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


def _functions(message):
    return [
        (call["id"], call["function"]["name"], call["function"]["arguments"]) for call in message.get("tool_calls", [])
    ]


def _check_calls_are_answered(messages):
    asked = [call["id"] for message in messages for call in message.get("tool_calls") or []]
    answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    _require(sorted(asked) == sorted(answered), "every tool call needs exactly one result")


class Chat:
    path = "/v1/chat/completions"

    @staticmethod
    def key(headers):
        return headers.get("Authorization", "").removeprefix("Bearer ")

    @staticmethod
    def as_chat(request):
        _check_calls_are_answered(request["messages"])
        for message in request["messages"]:
            for call in message.get("tool_calls") or []:
                _require(isinstance(_parsed(call["function"]["arguments"]), dict), "arguments must be JSON")
        parts = [
            part for each in request["messages"] if isinstance(each.get("content"), list) for part in each["content"]
        ]
        return request | {
            "messages": [each | {"content": _text(each.get("content") or "")} for each in request["messages"]],
            "images": [part["image_url"]["url"] for part in parts if "image_url" in part],
        }

    @staticmethod
    def reply(message, model="test"):
        message = dict(message)
        usual = "tool_calls" if message.get("tool_calls") else "stop"
        reason = {"blocked": "content_filter", "length": "length"}.get(message.pop("stop", None), usual)
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {
                "prompt_tokens": 100,
                "completion_tokens": 10,
                "total_tokens": 110,
                "prompt_tokens_details": {"cached_tokens": 40},
            },
        }


class Responses(Chat):
    path = "/v1/responses"

    @staticmethod
    def as_chat(request):
        _require(request.get("store") is False, "this account keeps no data")
        messages = [{"role": "system", "content": request["instructions"]}] if request.get("instructions") else []
        given = request["input"]
        for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
            kind = item.get("type", "message")
            if kind == "function_call_output":
                messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": _text(item["output"])})
            elif kind == "message" and item["role"] != "assistant":
                messages.append({"role": item["role"], "content": _text(item["content"])})
            else:
                if messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant", "content": "", "tool_calls": []})
                if kind == "reasoning":
                    _require(item.get("encrypted_content") == SIGNATURE, "reasoning was not stored, and is not here")
                elif kind == "function_call":
                    messages[-1]["tool_calls"].append({"id": item["call_id"], "function": item})
        return Chat.as_chat({**request, "messages": messages})

    @staticmethod
    def reply(message, model="test"):
        output = []
        if thought := message.get("reasoning_content"):
            summary = [{"type": "summary_text", "text": thought}]
            output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE})
        if message["content"]:
            content = [{"type": "output_text", "text": message["content"], "annotations": []}]
            said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary"}
            output.append(said | {"content": content})
        output += [
            {"type": "function_call", "id": f"fc_{call}", "call_id": call, "name": name, "arguments": arguments}
            for call, name, arguments in _functions(message)
        ]
        cut = {"blocked": "content_filter", "length": "max_output_tokens"}.get(message.get("stop"))
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1.0,
            "model": model,
            "status": "incomplete" if cut else "completed",
            "incomplete_details": cut and {"reason": cut},
            "error": None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": 100,
                "input_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 0},
                "output_tokens": 10,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 110,
            },
        }


def _parsed(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return None


class Messages:
    path = "/v1/messages"

    @staticmethod
    def key(headers):
        return headers.get("x-api-key") if headers.get("anthropic-version") else None

    @staticmethod
    def as_chat(request):
        _require(request.get("max_tokens"), "max_tokens is required")
        messages = [{"role": "system", "content": _text(request["system"])}] if request.get("system") else []
        for turn in request["messages"]:
            blocks = (
                [{"type": "text", "text": turn["content"]}] if isinstance(turn["content"], str) else turn["content"]
            )
            _require(blocks and all(block.get("text", "x").strip() for block in blocks), "text must not be empty")
            _require(all(block.get("signature", SIGNATURE) == SIGNATURE for block in blocks), "thinking was changed")
            uses = [block for block in blocks if block["type"] == "tool_use"]
            results = [block for block in blocks if block["type"] == "tool_result"]
            messages += [
                {"role": "tool", "tool_call_id": each["tool_use_id"], "content": _text(each["content"])}
                for each in results
            ]
            if turn["role"] == "user":
                _check_calls_are_answered(messages)
            if turn["role"] == "assistant" or _text(blocks):
                calls = [{"id": use["id"], "function": {"arguments": json.dumps(use["input"])}} for use in uses]
                messages.append({"role": turn["role"], "content": _text(blocks), "tool_calls": calls})
        return {**request, "messages": messages}

    @staticmethod
    def reply(message, model="test"):
        thought = message.get("reasoning_content")
        content = [{"type": "thinking", "thinking": thought, "signature": SIGNATURE}] if thought else []
        content.append({"type": "text", "text": message["content"] or ""})
        content += [
            {"type": "tool_use", "id": call, "name": name, "input": _parsed(arguments) or {}}
            for call, name, arguments in _functions(message)
        ]
        usual = "tool_use" if message.get("tool_calls") else "end_turn"
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content,
            "stop_reason": {"blocked": "refusal", "length": "max_tokens"}.get(message.get("stop"), usual),
            "stop_sequence": None,
            "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 10},
        }

    @staticmethod
    def events(message, model):
        """Text comes a few characters at a time, and arguments as the model wrote them."""
        whole, written = Messages.reply(message, model), iter(_functions(message))
        begun = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
        yield {"type": "message_start", "message": whole | begun}
        for index, block in enumerate(whole["content"]):
            if (kind := block["type"]) == "tool_use":
                empty, kind, name, text = {"input": {}}, "input_json", "partial_json", next(written)[2]
            else:
                empty, name, text = dict.fromkeys(block.keys() - {"type"}, ""), kind, block[kind]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            deltas = [{"type": f"{kind}_delta", name: text[at : at + 7]} for at in range(0, len(text), 7)]
            deltas += [{"type": "signature_delta", "signature": SIGNATURE}] if kind == "thinking" else []
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        if message.get("stop") == "overloaded":
            yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
            return
        ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}}
        yield {"type": "message_stop"}


SERVED = {"openai-chat": Chat, "openai-responses": Responses, "anthropic": Messages}
