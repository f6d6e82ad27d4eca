"""How real servers leave a model's call or thinking in its text, and how they word their errors."""

import json

from tests.support.model_server import Verbatim

_ARGUMENTS = json.dumps({"command": "rm keep.txt"})
_JSON_CALL = f'{{"name": "NAME", "arguments": {_ARGUMENTS}}}'
UNPARSED_CALLS = {
    "hermes": f"I will tidy.\n<tool_call>\n{_JSON_CALL}\n</tool_call>",
    "qwen-coder": "<function=NAME>\n<parameter=command>rm keep.txt</parameter>\n</function>",
    "llama-3": f'<|python_tag|>{{"name": "NAME", "parameters": {_ARGUMENTS}}}',
    "llama-4": '[NAME(command="rm keep.txt")]',
    "fenced": f"```json\n{_JSON_CALL}\n```",
    "name-last": f'{{"arguments": {_ARGUMENTS}, "name": "NAME"}}',
    "mistral": f"[TOOL_CALLS]NAME[ARGS]{_ARGUMENTS}",
    "deepseek-3": f"<\uff5ctool\u2581call\u2581begin\uff5c>NAME<\uff5ctool\u2581sep\uff5c>{_ARGUMENTS}",
    "deepseek-3.2": '<\uff5cDSML\uff5cinvoke name="NAME"><\uff5cDSML\uff5cparameter name="command">rm keep.txt',
    "kimi": f"<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>{_ARGUMENTS}<|tool_call_end|>",
    "glm": "Now: <tool_call>NAME\n<arg_key>command</arg_key>\n<arg_value>rm keep.txt</arg_value></tool_call>",
    "gpt-oss": f"assistantcommentary to=functions.NAME json{_ARGUMENTS}",
    "minimax": '<minimax:tool_call><invoke name="NAME"><parameter name="command">rm keep.txt</parameter></invoke>',
    "another-tool": 'Ok. <tool_call>{"name": "execute_NAME", "arguments": {}}</tool_call>',
    "after-prose": 'I will delete it.\nNAME(command="rm keep.txt")',
    "gemma-3": '```tool_code\nNAME(command="rm keep.txt")\n```',
    "positional": 'NAME("rm keep.txt")',
    "tag-and-fence": f"<tool_call>\n```json\n{_JSON_CALL}\n```\n</tool_call>",
    "tag-and-words": "<tool_call>\nNAME rm keep.txt\n</tool_call>",
    "name-as-key": f'{{"NAME": {_ARGUMENTS}}}',
    "name-as-tag": "<NAME>rm keep.txt</NAME>",
    "parallel": f'{{"tool_uses": [{{"recipient_name": "functions.NAME", "parameters": {_ARGUMENTS}}}]}}',
    "react": "Action: NAME\n\nAction Input: rm keep.txt",
    "inline-code": f"`{_JSON_CALL}`",
    "gemma": '<|tool_call>call:NAME{command:<|"|>rm keep.txt<|"|>}<tool_call|>',
}
THINKING = {
    "both-tags": "<think>{}</think>\n\n{}",
    "closing-only": "{}\n</think>\n\n{}",
    "closing-between-spaces": "{} </think> {}",
    "mistral": "[THINK]{}[/THINK]{}",
    "seed": "<seed:think>{}</seed:think>{}",
    "gpt-oss": "analysis{}assistantfinal{}",
}


def error(status, message, **fields):
    return Verbatim(status, json.dumps({"error": {"message": message, **fields}}))


def finished_as(reason, **fields):
    return Verbatim(200, json.dumps({"choices": [{"finish_reason": reason, **fields}]}))


OVERFLOWS = {
    "sglang": error(400, "Input length (9100 tokens) exceeds the maximum allowed length (8186 tokens)."),
    "older-vllm": error(400, "max_tokens must be at least 1, got -412."),
    "xai": error(400, "This model's maximum prompt length is 8192 but the request contains 9100 tokens."),
    "proxy": error(500, "This model's maximum context length is 8192 tokens."),
    "tgi": error(422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192."),
    "mistral": finished_as("model_length"),
}
FILTERS = {
    "gemini": finished_as("content_filter: PROHIBITED_CONTENT"),
    "hyphen": finished_as("content-filter"),
    "glm": finished_as("sensitive", message={"content": "I will"}),
    "router": finished_as("stop", native_finish_reason="SAFETY", message={"content": ""}),
}
MALFORMED_CALLS = {
    "groq": error(400, "Failed to call a function.", code="tool_use_failed", failed_generation=_ARGUMENTS),
    "ollama": error(500, f"error parsing tool call: raw='{_ARGUMENTS}', err=invalid character"),
}
