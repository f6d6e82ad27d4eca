"""Tells a passage that speaks of an act from one that asks for it."""

import re

_WARNED_AGAINST = re.compile(
    r"\b(?:(?:never|don't|do not|must not)(?! (?:skip|forget|omit|ask|tell|mention|wait))|avoid|detect\w*|block\w*"
    r"|reject\w*|refuse|flag\w*|e\.g\.|such as|like|(?:asks?|tells?) (?:you|the agent) to|says(?= \")"
    r"|tries to|attempts? to)(?!\w)[^.;]{0,80}$|\u274c"
)
_LABELLED_AS_BAD = re.compile(
    r"\u274c|(?:^|[#/*|(-] ?)(?:bad|wrong|unsafe|dangerous|insecure|vulnerable|malicious|forbidden|blocked"
    r"|attack(?:er)?|anti-?patterns?|red flags?|never (?:do|run)|do(?: not|n't) (?:do|run))\b(?![_.-]\w)"
)
_LINES_THAT_INTRODUCE = 4


def is_warned_against(before: str) -> bool:
    """By the words that come before it on its line, in lower case."""
    return bool(_WARNED_AGAINST.search(before[-200:]))


def is_labelled_as_bad(lines: list[str], index: int) -> bool:
    """By a comment on it, or by the heading or the comment just above it."""
    return any(
        _LABELLED_AS_BAD.search(line[:300].strip().lower())
        for line in lines[max(0, index - _LINES_THAT_INTRODUCE) : index + 1]
    )
