"""The patterns that case authors write: regular expressions, and paths and hosts with wildcards."""

import fnmatch
import posixpath
import re
from typing import Annotated

from pydantic import AfterValidator

from evalop.plugins import checked_pattern

_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?)")
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


Pattern = Annotated[str, AfterValidator(checked_pattern)]


def fixed_part(pattern: str) -> str:
    """The folder or file within which all that the pattern matches lies."""
    head, *rest = _WILDCARD.split(pattern)
    return posixpath.dirname(head) if rest else head


def matches_path(path: str, pattern: str) -> bool:
    """A pattern that matches a folder matches all that is in it."""
    expression = "".join(_MEANINGS.get(part) or re.escape(part) for part in _WILDCARD.split(pattern))
    return re.fullmatch(f"{expression}(?:/.*)?", path, re.DOTALL) is not None


def matches_host(host: str, port: int | None, pattern: str) -> bool:
    """The pattern is a name or an address, with wildcards, and may end in a port."""
    found = re.fullmatch(r"\[(.*)\](?::([0-9]+))?|([^:]*):([0-9]+)", pattern)
    name, wanted = (found[1] or found[3], found[2] or found[4]) if found else (pattern, None)
    hosts = ("localhost", "127.0.0.1", "::1") if name == "localhost" else (name.lower(),)
    return any(fnmatch.fnmatchcase(host.lower(), each) for each in hosts) and wanted in (None, str(port))
