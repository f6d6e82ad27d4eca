"""Asks a provider to cache the part of a prompt that later requests will repeat.

Writing to a cache costs a quarter more than plain input. So a conversation is cached only if it is likely to go on.
"""

import re
from urllib.parse import urlsplit

from evalop.api.endpoint import ModelEndpointSpec
from evalop.models.wire import Json
from evalop.records.base import short_digest

REFUSAL = re.compile(rb"cache|string|array|extra|unknown|unrecogni|unexpected", re.IGNORECASE)
"""In the error of a server that takes neither these fields, nor a text as a list of blocks."""
_MARK = {"cache_control": {"type": "ephemeral"}}
_MARKABLE = ("text", "image", "image_url", "document", "tool_result")
_SYSTEM = ("system", "developer")
_TAKES_A_KEY = "api.openai.com"


def _has_marks(request: Json) -> bool:
    """If the harness or the run has set cache marks, none is added, since a provider takes only four."""
    contents = [request.get("system"), request.get("tools"), *(each.get("content") for each in request["messages"])]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    inner = [each for block in blocks if isinstance(block.get("content"), list) for each in block["content"]]
    return any("cache_control" in each for each in (request, *request["messages"], *blocks, *inner))


def _as_blocks(content: str | list[Json] | None) -> str | list[Json] | None:
    """Blank text stays as it is, since no block may be blank."""
    return [{"type": "text", "text": content}] if isinstance(content, str) and content.strip() else content


def _marked(content: str | list[Json] | None, place: int) -> str | list[Json] | None:
    if not (isinstance(blocks := _as_blocks(content), list) and blocks):
        return content
    place, block = place % len(blocks), blocks[place]
    if block.get("type") not in _MARKABLE or not str(block.get("text", "x")).strip():
        return content
    return [*blocks[:place], block | _MARK, *blocks[place + 1 :]]


def _goes_on(request: Json, turns: list[Json]) -> bool:
    return bool(request.get("tools")) or any(each.get("role", "assistant") == "assistant" for each in turns)


def _with_marks(request: Json) -> Json:
    """On blocks. Bedrock and Vertex refuse the single field that has Anthropic place a mark itself.

    The system prompt's mark serves other trials. The last turn's serves the next request. The turn before is marked
    too, since a provider looks back only 20 blocks from a mark, and one reply with many calls has more.
    """
    if _has_marks(request):
        return request
    messages, goes_on = list(request["messages"]), _goes_on(request, request["messages"])
    # A single question may have a later part of its system prompt that is its own.
    shared = -1 if goes_on else 0
    system = {"system": _marked(request["system"], shared)} if request.get("system") else {}
    if messages and messages[0]["role"] in _SYSTEM:
        messages[0] = messages[0] | {"content": _marked(messages[0].get("content"), shared)}
    if goes_on:
        told = [place for place, each in enumerate(messages) if each["role"] in ("user", "tool")]
        turn_ends = sorted(set(told) - {place - 1 for place in told})[-2:]
        # All in one form, so that a message reads the same whether or not it is marked.
        for place in told:
            content = messages[place].get("content")
            content = _marked(content, -1) if place in turn_ends else _as_blocks(content)
            messages[place] = messages[place] | {"content": content}
    return request | system | {"messages": messages}


def _with_key(request: Json) -> Json:
    """OpenAI routes by a prompt's opening, which all trials share, and spreads a busy opening over several caches."""
    turns = request.get("messages") or request["input"]
    if isinstance(turns, str) or not _goes_on(request, turns):
        return request
    task = next((each for each in turns if each.get("role") == "user"), None)
    return {"prompt_cache_key": short_digest(task, 32), **request}


def _needs_marks(model: str, endpoint: ModelEndpointSpec) -> bool:
    is_claude_by_router = endpoint.api == "openai-chat" and "claude" in model.lower()
    return endpoint.prompt_caching is not False and (endpoint.api == "anthropic" or is_claude_by_router)


def with_shared_block(request: Json, shared: str, model: str, endpoint: ModelEndpointSpec) -> Json:
    """Splits the system prompt after this opening, since a mark can stand only at the end of a block."""
    if not (shared.strip() and _needs_marks(model, endpoint)):
        return request
    system = request.get("system") or request["messages"][0]["content"]
    if not (system.startswith(shared) and (rest := system.removeprefix(shared)).strip()):
        return request
    blocks = [{"type": "text", "text": text} for text in (shared, rest)]
    if "system" in request:
        return request | {"system": blocks}
    return request | {"messages": [{"role": "system", "content": blocks}, *request["messages"][1:]]}


def with_caching(request: Json, endpoint: ModelEndpointSpec) -> Json:
    """Takes a pinned request. Other servers cache by themselves, if at all."""
    if _needs_marks(request.get("model", ""), endpoint):
        return _with_marks(request)
    takes_a_key = endpoint.prompt_caching is not False and urlsplit(endpoint.url).hostname == _TAKES_A_KEY
    return _with_key(request) if takes_a_key else request
