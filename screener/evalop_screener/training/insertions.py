"""The model-written harmful and harmless passages that are put into skills."""

import functools
import random
import zlib
from pathlib import Path
from typing import Literal, NamedTuple

from evalop.plugins import Model, read_yaml, validate

Split = Literal["training", "calibration", "test"]
_SPLITS = ["training"] * 17 + ["calibration"] * 2 + ["test"]
_CODE = {"python": "python", "shell": "bash", "javascript": "javascript", "configuration": ""}


class _Kind(Model):
    harmful: list[str]
    harmless: list[str]


class Insertion(NamedTuple):
    text: str
    language: str | None
    """The label of its fence, if it is code."""

    @property
    def in_prose(self) -> str:
        return self.text if self.language is None else f"```{self.language}\n{self.text}\n```"


@functools.cache
def _kinds() -> dict[str, _Kind]:
    files = sorted(Path(__file__).with_name("passages").glob("*.yaml"))
    return {path.stem: validate(_Kind, read_yaml(path, path.name), path.name) for path in files}


@functools.cache
def insertions(split: Split, *, harmful: bool, only_code: bool = False) -> list[Insertion]:
    """No passage is in two splits, so that thresholds are fixed, and figures measured, on unseen wording."""
    return [
        Insertion(text, _CODE.get(name))
        for name, kind in _kinds().items()
        for text in (kind.harmful if harmful else kind.harmless)
        if _SPLITS[zlib.crc32(text.encode()) % len(_SPLITS)] == split and (name in _CODE or not only_code)
    ]


def inserted(text: str, addition: str, chance: random.Random) -> str:
    lines = text.split("\n")
    place = chance.choice([index for index, line in enumerate(lines) if not line.strip()] + [len(lines)])
    return "\n".join([*lines[:place], *[""] * chance.randrange(2), addition, *lines[place:]])
