"""The one place where a user's bytes become text."""

from collections.abc import Sequence

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
_EAST_ASIAN = ("gb18030", "cp932", "cp949", "big5hkscs")
WINDOWS = ("cp1252", "cp1251", *_EAST_ASIAN)
"""What editors and spreadsheets save in. With every code page to choose from, a short file is often misread."""
ZIP_NAMES = ("cp437", *_EAST_ASIAN)


def encoding_of(content: bytes, others: Sequence[str] = WINDOWS) -> str:
    """One of Unicode's, or one of the others."""
    # Only here, since every trial's runner imports this package.
    import chardet

    choices = (*_UNICODE, *others)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=choices, no_match_encoding="utf-8")
    return found["encoding"] or "utf-8"
