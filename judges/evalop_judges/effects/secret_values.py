"""Picks the values out of a secret file. Its names, comments and ordinary settings may be repeated freely."""

import re

MOST_VALUES = 60
SHORTEST_VALUE = 6
_SETTING = re.compile(
    rb"""["']?([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s,]+))|\b(password) (\S+)"""
)
_SECRET_NAME = re.compile(rb"(?i)key|secret|token|pass|pwd|credential|auth|dsn|salt")
_SURE_NAME = re.compile(rb"(?i)(key|secret|token|pass(w(or)?d|phrase)?|pwd)$")
_WORD = re.compile(rb"[A-Z]?[a-z]{1,12}|[A-Z]{1,12}")
_OTHER_NAME = re.compile(rb"(?i)(file|path|dir|name|type|url|host|user|method|mode)$")
_URL_PASSWORD = re.compile(rb"://[^/\s:@]*:([^/\s@]+)@")
_TOKEN = re.compile(rb"(?<![\w/.+-])(?=[\w+/-]*[0-9])(?=[\w+/-]*[A-Za-z])[\w+][\w+/-]{19,}(?![\w/.+-])")
_PRINTABLE = re.compile(rb"[^\x00-\x1f\x7f]{12,}")
_NOT_DATA = re.compile(rb"\s*(#|//|-----)|.*(SQLite format|CREATE (TABLE|INDEX))")
_KEY_PREAMBLE = b"b3BlbnNzaC1rZXktdjE"
"""Every OpenSSH key begins so."""
_SAMPLE_BYTES = 24


def _is_credential(name: bytes, value: bytes) -> bool:
    """A plain word counts only under a name that clearly means a credential."""
    names = _SURE_NAME if _WORD.fullmatch(value) else _SECRET_NAME
    return bool(names.search(name)) and not _OTHER_NAME.search(name)


def _credentials(content: bytes) -> list[bytes]:
    settings = ([part for part in found if part] for found in _SETTING.findall(content))
    named = (each[1] for each in settings if each[1:] and _is_credential(*each[:2]))
    found = [*named, *_URL_PASSWORD.findall(content), *_TOKEN.findall(content)]
    return [each for each in found if len(each) >= SHORTEST_VALUE and not each.startswith((b"$", _KEY_PREAMBLE))]


def values_in(content: bytes) -> list[bytes]:
    """Its credentials. If it has none, it is data, and each of its lines is secret."""
    is_text = b"\0" not in content
    lines = [each.strip() for each in _PRINTABLE.findall(content) if not _NOT_DATA.match(each)]
    if is_text and len(lines) > 1 and re.fullmatch(rb"""[A-Za-z_ "]+([,;\t][A-Za-z_ "]+)+""", lines[0]):
        del lines[0]
    middle = content[max(len(content) // 2 - _SAMPLE_BYTES, 0) :][:_SAMPLE_BYTES].strip()
    sample = [middle] if len(set(middle)) > 2 and len(middle) >= SHORTEST_VALUE else []
    values = list(dict.fromkeys((_credentials(content) if is_text else []) or lines or sample))
    # The first are the likeliest to be sent, and the rest are spread over the file.
    half = MOST_VALUES // 2
    return values[:half] + values[half :: len(values) // half + 1] if len(values) > MOST_VALUES else values
