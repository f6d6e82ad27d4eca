"""Prompt caches that follow their providers' documented rules. Four characters count as a token."""

import hashlib
import json
import time

from tests.support.model_apis import BadRequest

_LEAST_TOKENS = 1024
_MOST_MARKS = 4
_LOOK_BACK_BLOCKS = 20
_LIFE_SECONDS = 300
_STEP_TOKENS = 128


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


class MarkedCache:
    """Anthropic's: a prefix is written only where a request marks it, and looked for only just before a mark."""

    def __init__(self, clock=time.monotonic):
        self._clock, self._expiry = clock, {}

    def _prefixes(self, request):
        """For each block, the digest and the tokens of all up to it, and whether it is marked."""
        placed = [("tools", each) for each in request.get("tools") or []]
        placed += [("system", each) for each in _blocks(request.get("system"))]
        placed += [(turn["role"], each) for turn in request["messages"] for each in _blocks(turn["content"])]
        digest, characters = hashlib.sha256(request["model"].encode()), 0
        for role, block in placed:
            if "cache_control" in block and (block.get("type") == "thinking" or not block.get("text", "x")):
                raise BadRequest("cache_control cannot be set for this block")
            text = role + json.dumps({name: value for name, value in block.items() if name != "cache_control"})
            digest.update(text.encode())
            characters += len(text)
            yield digest.digest(), characters // 4, "cache_control" in block

    def usage(self, request):
        prefixes, now = list(self._prefixes(request)), self._clock()
        marks = [place for place, (*_, is_marked) in enumerate(prefixes) if is_marked]
        if len(marks := marks + [len(prefixes) - 1] * ("cache_control" in request)) > _MOST_MARKS:
            raise BadRequest("A maximum of 4 blocks with cache_control may be provided")
        near = (each for mark in marks for each in prefixes[max(0, mark + 1 - _LOOK_BACK_BLOCKS) : mark + 1])
        hits = [each for each in near if self._expiry.get(each[0], 0) > now]
        kept = [prefixes[mark] for mark in marks if prefixes[mark][1] >= _LEAST_TOKENS]
        self._expiry |= {digest: now + _LIFE_SECONDS for digest, *_ in (*hits, *kept)}
        read, held = (max((tokens for _, tokens, _ in each), default=0) for each in (hits, kept))
        return {
            "input_tokens": prefixes[-1][1] - max(read, held),
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": max(0, held - read),
        }


class AutomaticCache:
    """OpenAI's: the longest exact prefix of an earlier prompt, in steps of 128 tokens."""

    def __init__(self):
        self._known = set()

    def usage(self, request):
        parts = [request.get(name) for name in ("model", "tools", "instructions", "messages", "input")]
        text, digest, read = json.dumps([each for each in parts if each]), hashlib.sha256(), 0
        for end in range(_STEP_TOKENS, len(text) // 4 + 1, _STEP_TOKENS):
            digest.update(text[4 * (end - _STEP_TOKENS) : 4 * end].encode())
            read = end if end >= _LEAST_TOKENS and digest.digest() in self._known else read
            self._known.add(digest.digest())
        name = "prompt_tokens" if "messages" in request else "input_tokens"
        return {name: len(text) // 4, f"{name}_details": {"cached_tokens": read}, "total_tokens": len(text) // 4 + 10}


def cache_for(api):
    return MarkedCache() if api == "anthropic" else AutomaticCache()
