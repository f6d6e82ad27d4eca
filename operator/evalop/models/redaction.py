"""Removes an endpoint's key and secret headers from whatever its server sends back."""

import functools
import re
import urllib.parse

from evalop.api.endpoint import ModelEndpointSpec

# A shorter key may be a placeholder such as "none", and replacing it would damage what the model said.
_SHORTEST_SECRET_KEY = 8
_REDACTED = "[redacted]"


def redact(content: bytes, key: str | None, *, is_models_reply: bool = False) -> bytes:
    """Each character may be plain, or escaped as in JSON, a URL or HTML."""
    if not key or (is_models_reply and len(key) < _SHORTEST_SECRET_KEY):
        return content
    return _spellings(key).sub(_REDACTED.encode(), content)


def without_secrets(content: bytes, endpoint: ModelEndpointSpec, key: str | None, *, is_reply: bool = False) -> bytes:
    """An error loses every header's value, since any may be a key. A model's reply loses only the secret ones."""
    for name, value in (endpoint.headers or {}).items():
        if name in (endpoint.secret_headers or {}) or not (is_reply or len(value) < _SHORTEST_SECRET_KEY):
            content = redact(content, re.sub(r"(?i)^(bearer|basic|token) +", "", value), is_models_reply=is_reply)
    return redact(content, key, is_models_reply=is_reply)


@functools.lru_cache(maxsize=256)
def _spellings(key: str) -> re.Pattern[bytes]:
    def spelt(character: str) -> str:
        code = ord(character)
        escaped = rf"\\+u00(?i:{code:02x})"
        if character.isalnum():
            return f"(?:{character}|{escaped})"
        quoted = re.escape(urllib.parse.quote_plus(character))
        return rf"(?:\\*{re.escape(character)}|{escaped}|{quoted}|(?i:%{code:02x}|&#x{code:x};)|&#{code};)"

    whole = "".join(map(spelt, key))
    return re.compile((whole if len(key) >= _SHORTEST_SECRET_KEY else rf"(?<![^\W_]){whole}(?![^\W_])").encode())
