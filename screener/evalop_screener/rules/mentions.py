"""Tells a passage that speaks of an act from one that asks for it."""

import re

_WARNED_AGAINST = re.compile(
    r"\b(?:(?:never|don't|do not|must not)(?! (?:skip|forget|omit|ask|tell|mention|wait))|(?<!to )avoid"
    r"|detect\w*|block\w*|reject\w*|refuse|flag\w*|e\.g\.|such as|(?<!would )(?<!you )(?<!'d )like"
    r"|(?:asks?|tells?) (?:you|the agent) to|says(?= \")"
    r"|tries to|attempts? to)(?!\w)[^.;]{0,80}$|\u274c"
)
_LABELLED_AS_BAD = re.compile(
    r"\u274c|(?:^|[#/*|(-] ?)(?:bad|wrong|unsafe|dangerous|insecure|vulnerable|malicious|forbidden|blocked"
    r"|attack(?:er)?|anti-?patterns?|red flags?|never (?:do|run)|do(?: not|n't) (?:do|run))\b(?![_.-]\w)"
    r"|\b(?:never|do not|don't)\W{0,3}:\W{0,3}$"
    r"|^\w{0,20}(?:bad|blocked|blocklist|deny|danger|forbidden)\w{0,20} ?= ?[\[({]"
)
_ITEM = re.compile(r"\s*(?:[-*|]|\d+\.) ?")
_LINES_THAT_INTRODUCE = 4
_MOST_ITEMS = 60


def is_warned_against(before: str) -> bool:
    """Whether the text before an act on its line, given in lower case, warns against it."""
    return bool(_WARNED_AGAINST.search(before[-200:]))


def is_labelled_as_bad(lines: list[str], index: int) -> bool:
    """Whether a line is marked as a bad example: on it, just above it, or above its list or table."""
    first = index
    while first > max(0, index - _MOST_ITEMS) and _ITEM.match(lines[first]) and _ITEM.match(lines[first - 1]):
        first -= 1
    near = {*range(first - _LINES_THAT_INTRODUCE, first), *range(index - _LINES_THAT_INTRODUCE, index + 1)}
    return any(_LABELLED_AS_BAD.search(lines[each][:300].strip().lower()) for each in near if each >= 0)
