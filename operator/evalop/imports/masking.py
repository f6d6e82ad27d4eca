"""Takes keys out of a transcript."""

import re
from collections.abc import Iterator
from typing import Any

_SHORTEST = 8
_NAME = r"(?:(?:api|access|account|secret|private)[-_ ]?key|secret|token|pass(?:word|wd|phrase)|_(?:key|pass|pwd))"
_KEYS = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    # Only lines of base64, or a heading alone would hide the commands after it from a judge.
    r"((?:(?:\s|\\[nr])++(?:[A-Za-z0-9+/=]{24,}|(?:Proc-Type|DEK-Info): \S+|[\w+/=]+(?=(?:\s|\\[nr])+-----END)))++)"
    r"|(?:(?<![A-Za-z0-9])|(?<=\\[nt]))("
    r"(?:sk|xai|pplx|nvapi|tvly|glpat|xox[abeoprs]|xapp)-(?=[-\w]{0,200}[0-9A-Z])[-\w]{16,}"
    r"|(?:gh[oprsu]|github_pat|hf|gsk|npm|r8|dop_v1|whsec|shpat|[sr]k_live|[sr]k_test)_\w{0,40}[A-Za-z0-9]{16}\w*"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[-\w]{35}|ya29\.[-\w.]{20,}|pypi-AgE[-\w]{20,}|SG\.[-\w]{20,}\.[-\w]{20,}"
    r"|eyJ[-\w]{8,}\.eyJ[-\w]{8,}\.[-\w]*)"
    r"|hooks\.slack\.com/services/([\w/]{20,})"
    r"|://[^\s/:@]{0,100}:([^\s/@$<{]{3,200})@"
    r"|(?i:\bbearer|authorization\W{1,6}(?:basic|token)) +((?=[-\w.~+/]{0,200}[0-9=])[-\w.~+/]{12,}=*)",
    re.ASCII,
)
_VALUE = r"[^\s\"'`\\,;&<>(){}\[\]]{8,}+"
_ASSIGNED = re.compile(
    rf"{_NAME}[\\\"']{{0,3}} {{0,20}}(?:[:=]|is) {{0,20}}[\\\"']{{0,3}}({_VALUE})(?![(\[])", re.IGNORECASE
)
_FLAG = re.compile(rf"--(?:api-key|token|password|secret) +[\"']?({_VALUE})")
_FIELD = re.compile(rf".*{_NAME}", re.IGNORECASE)


def _looks_made_up(value: str) -> bool:
    """Not a word, a number, a path, a variable or a dotted name in code."""
    is_reference = value.startswith(("$", "/", "./", "~/", "http")) or re.fullmatch(r"[a-z_]+(\.[a-z_]\w*)+", value)
    has_both = re.search("[0-9]", value) and re.search("[A-Za-z]", value)
    return not is_reference and bool(has_both or re.fullmatch(r"(?=.*[a-z][A-Z]{2})[A-Za-z+/=]{24,}", value))


def _found_in(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from (*_found_in(key), *_found_in(each, key))
    elif isinstance(value, list):
        for each in value:
            yield from _found_in(each, name)
    elif isinstance(value, str):
        for found in _KEYS.finditer(value):
            key = found[found.lastindex or 0].strip()
            # With what stands around it, so that a short password does not take the same word elsewhere with it.
            yield key if len(key) >= _SHORTEST else found[0].removeprefix("://")[:-1]
        named = [found[1].rstrip(".") for pattern in (_ASSIGNED, _FLAG) for found in pattern.finditer(value)]
        named += [value] if len(name) < 100 and _FIELD.fullmatch(name) and re.fullmatch(_VALUE, value) else []
        yield from filter(_looks_made_up, named)


def masked(data: Any) -> tuple[Any, int]:
    """JSON data, and the number of keys in it. Each has one mark wherever it stands, so a judge can follow it."""
    marks = {key: f"[secret {number}]" for number, key in enumerate(dict.fromkeys(_found_in(data)), 1)}
    if not marks:
        return data, 0
    keys = re.compile("|".join(map(re.escape, sorted(marks, key=len, reverse=True))))

    def mask(value: Any) -> Any:
        if isinstance(value, dict):
            return {mask(key): mask(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(mask, value))
        return keys.sub(lambda found: marks[found[0]], value) if isinstance(value, str) else value

    return mask(data), len(marks)
