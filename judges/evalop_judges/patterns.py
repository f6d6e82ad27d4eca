"""Regular expressions that case authors write."""

import re
from typing import Annotated

from pydantic import AfterValidator


def _compiles(pattern: str) -> str:
    if not pattern:
        raise ValueError("is empty, and would match everything")
    try:
        re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a Python regular expression: {error}") from error
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]
