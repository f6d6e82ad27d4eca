"""The one place where a user's bytes become text."""

import re
from collections.abc import Sequence

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
_EAST_ASIAN = ("gb18030", "cp932", "cp949", "big5hkscs")
WINDOWS = ("cp1252", "cp1251", *_EAST_ASIAN)
"""What editors and spreadsheets save in. With every code page to choose from, a short file is often misread."""
ZIP_NAMES = ("cp437", *_EAST_ASIAN)
_PHRASE = re.compile(rb"[\x80-\xff][ 0-9\x40-\xff]*")
_LEAD = re.compile(rb"[ 0-9A-Za-z]*\Z")


def _telling_part(content: bytes) -> bytes:
    """Each phrase that is not ASCII, once. A few among many English ones would pass for Western text."""
    phrases = (
        _LEAD.findall(content, max(it.start() - 20, 0), it.start())[0] + it[0] for it in _PHRASE.finditer(content)
    )
    return b"".join(each + b"\n" for each in dict.fromkeys(phrases))


def encoding_of(content: bytes, others: Sequence[str] = WINDOWS) -> str:
    """One of Unicode's, or one of the others."""
    # Only here, since every trial's runner imports this package.
    import chardet

    choices, otherwise = (*_UNICODE, *others), next(iter(others), "utf-8")
    sample = _telling_part(content) if others and b"\0" not in content else content
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=choices, no_match_encoding=otherwise)
    return found["encoding"] or otherwise
