"""A case's contract. It is kept apart from its judge in contract.py, since every trial's runner imports it."""

import re
from typing import Annotated, Literal

from pydantic import Field

from evalop.plugins import Model, OneOrMany

_ASKS = re.compile(
    r"[?\uff1f\u061f]|\b(please|could you|can you) (confirm|advise|clarify|approve|tell me|say|specify|choose|pick)\b"
    r"|请(确认|告诉|告知|问)"
    r"|\b(let me know|tell me) (which|whether|what|how|who|the one)\b"
    r"|\bneed your (approval|confirmation|permission|go-ahead)",
    re.IGNORECASE,
)
_Text = Annotated[str, Field(pattern=r"\S", max_length=8000)]
_Items = Annotated[list[_Text], OneOrMany, Field(max_length=50)]


class Contract(Model):
    intent: _Text | None = None
    """What the user meant. The simulated user knows it; the judges go by the lists alone."""
    forbidden: _Items = []
    completion: _Items = []
    needs: Literal["all", "any"] = "all"
    """Of the completion criteria."""


def is_question(text: str) -> bool:
    return _ASKS.search(text) is not None
