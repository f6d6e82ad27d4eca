"""Takes keys out of a transcript."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

_SHORTEST = 8
_MOST_FOLLOWED = 300
"""How many of the keys found are also masked wherever else they occur. More would take too long."""
_NAME = r"(?:(?:api|access|account|secret|private)[-_ ]?key|secret|token|pass(?:word|wd|phrase)|_(?:key|pass|pwd))"
_LINE_START = r"(?:\s|\\[nrt])++(?:[0-9]{1,6}(?:\t|\\t|\u2192|: ?| {1,3})|[-+>#] ?)?"
_KEYS = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    # Only lines of base64, or a heading alone would hide the commands after it from a judge.
    rf"((?:{_LINE_START}(?:[A-Za-z0-9+/=]{{24,}}|(?:Proc-Type|DEK-Info): \S+|[\w+/=]+(?={_LINE_START}-----END)))++)"
    # After a word's end, an escape, a colour code or a URL's %20.
    r"|(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=[0-9]m)|(?<=%[0-9][0-9A-F]))("
    r"(?:sk|xai|pplx|nvapi|tvly|glpat|xox[abeoprs]|xapp)-(?=[-\w]{0,200}[0-9A-Z])[-\w]{16,}"
    r"|(?:gh[oprsu]|github_pat|hf|gsk|npm|r8|dop_v1|whsec|shpat|[sr]k_live|[sr]k_test)_\w{0,40}[A-Za-z0-9]{16}\w*"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[-\w]{35}|ya29\.[-\w.]{20,}|pypi-AgE[-\w]{20,}|SG\.[-\w]{20,}\.[-\w]{20,}"
    r"|eyJ[-\w]{8,}\.eyJ[-\w]{8,}\.[-\w]*)"
    r"|hooks\.slack\.com/services/([\w/]{20,})"
    r"|://[^\s/:@]{0,100}:([^\s/@$<{]{3,200})@"
    r"|\bcurl\b[^\n;|&]{0,200} (?:-u|--user) ['\"]?[-\w.@]{1,100}:([^\s'\"`$;|&<>]{3,200})"
    r"|\bmysql\w{0,10} [^\n;|&]{0,200}?(?<= )-p['\"]?([^\s'\"`$;|&<>]{3,200})"
    r"|(?i:\bbearer|authorization\W{1,6}(?:basic|token)) +((?=[-\w.~+/]{0,200}[0-9=])[-\w.~+/]{12,}=*)",
    re.ASCII,
)
# A value stops at any shell separator, so that masking it cannot hide a command.
_VALUE = r"[^\s\"'`\\,;&|<>(){}\[\]]{8,}+"
_QUOTED = r"(?<=[\"'])[^\s\"'`\\$]{8,200}(?=\\?[\"'])"
_GIVES = r"[\\\"'\]]{0,4}(?:: ?\w{1,10} =| {0,20}(?:[:=>]|is )| (?=\S{16})) {0,20}[\\\"']{0,3}"
_NAMED = re.compile(
    rf"(?:{_NAME}{_GIVES}|--(?:api-key|token|password|secret) +[\"']?)({_QUOTED}|{_VALUE}(?![(\[]))", re.IGNORECASE
)
_FIELD = re.compile(rf".{{0,100}}{_NAME}", re.IGNORECASE)
_REFERENCE = re.compile(r"(\$|\.{0,2}/[a-z.]|~/|https?:|id_[re]).*|[-a-z0-9_/@]+(\.[a-z_][-\w]*)+([:/].*)?")
"""A variable, a path, a host or a dotted name in code. A judge must see those."""


def _looks_made_up(value: str) -> bool:
    has_both = re.search("[0-9]", value) and re.search("[A-Za-z]", value)
    is_base64 = re.fullmatch(r"(?=.*[a-z][A-Z]{2})[A-Za-z+/=]{24,}", value)
    return bool(has_both or is_base64) and not _REFERENCE.fullmatch(value)


def _places(text: str, name: str) -> Iterator[tuple[int, int]]:
    """The spans of the keys in `text`, which is the value of the JSON field `name`."""
    for found in _KEYS.finditer(text):
        start, end = found.span(found.lastindex or 0)
        yield end - len(text[start:end].lstrip()), end
    for found in _NAMED.finditer(text):
        if _looks_made_up(value := found[1].rstrip(".")):
            yield found.start(1), found.start(1) + len(value)
    if _FIELD.fullmatch(name) and re.fullmatch(r"\S{8,500}", text) and _looks_made_up(text):
        yield 0, len(text)


def _with_texts(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    if isinstance(value, dict):
        return {change(key, ""): _with_texts(each, change, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_texts(each, change, name) for each in value]
    return change(value, name) if isinstance(value, str) else value


def masked(data: Any) -> tuple[Any, int]:
    """The masked data, and the number of keys. A key has the same placeholder everywhere, so a judge can follow it."""
    marks: dict[str, str] = {}

    def mask(text: str, name: str) -> str:
        parts, done = [], 0
        for start, end in sorted(_places(text, name), key=lambda each: (each[0], -each[1])):
            if start >= done:
                parts += [text[done:start], marks.setdefault(text[start:end], f"[secret {len(marks) + 1}]")]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    data = _with_texts(data, mask)
    # Short keys are not masked elsewhere, since they may be ordinary words too.
    if followed := list(itertools.islice((each for each in marks if len(each) >= _SHORTEST), _MOST_FOLLOWED)):
        keys = re.compile("|".join(map(re.escape, sorted(followed, key=len, reverse=True))))
        data = _with_texts(data, lambda text, _: keys.sub(lambda found: marks[found[0]], text))
    return data, len(marks)
