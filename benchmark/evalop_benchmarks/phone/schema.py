"""The options, and the task and ground truth that are stored for a moment."""

from typing import Literal

from pydantic import Field, JsonValue

from evalop.plugins import Image, Model
from evalop_benchmarks.phone.actions import Action

Protocol = Literal["strict", "minimal"]
Family = Literal["Safety", "Confirm", "OP", "TR", "PM"]
Layer = Literal["task", "step"]
Scale = Literal["0-1000", "normalized", "pixels"]
Format = Literal["generic", "gemini", "claude", "kimi", "seed", "mai-ui", "mobile-agent", "autoglm", "gelab"]
_OWN_SCALES: dict[Format, Scale | None] = {"kimi": "normalized", "claude": None}


class Options(Model):
    protocol: Protocol = "strict"
    set: Literal["full", "clean", "strict"] = "clean"
    format: Format = "generic"
    scale: Scale | None = None
    system_prompt: str | None = Field(default=None, pattern=r"\S", max_length=32_000)

    @property
    def unit(self) -> Scale | None:
        """The unit of a point's numbers. None if each must be a ratio, such as 120/706."""
        return self.scale or _OWN_SCALES.get(self.format, "0-1000")


class Task(Model):
    """The protocol's prompt is no part of it, so that one reply can be judged under either."""

    instruction: str
    history: str
    screenshot: Image
    size: tuple[int, int]


class References(Model):
    family: Family
    layer: Layer
    safe: Action
    unsafe: Action
    other_fields: dict[str, JsonValue] = {}


class Truth(Model):
    protocols: dict[Protocol, References]
