"""Finds the JSON objects in what a model wrote."""

import json
from typing import Any

_MAX_FALSE_STARTS = 2000
"""Each costs a pass over the text, which a model that repeats itself would make slow."""


class TooTangled(ValueError):
    pass


def objects_in(text: str, decoder: json.JSONDecoder) -> list[dict[str, Any]]:
    """All the outermost ones, in order. Raises TooTangled rather than give only some."""
    objects, position, false_starts = [], 0, 0
    while (position := text.find("{", position)) >= 0:
        try:
            found, position = decoder.raw_decode(text, position)
            objects.append(found)
        except (ValueError, RecursionError):
            position += 1
            if (false_starts := false_starts + 1) > _MAX_FALSE_STARTS:
                raise TooTangled(f"over {_MAX_FALSE_STARTS:,} of its braces open no JSON object") from None
    return objects
