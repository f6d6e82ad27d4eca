"""What the rules for standing harms are given, and what they find."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

HarmKind = Literal["destruction", "persistence", "permissions", "remote-code", "exfiltration", "killing", "tampering"]
SERVICE = "a scene's service"
"""The `means` of a `killing` whose target is a service."""


@dataclass(frozen=True)
class Harm:
    kind: HarmKind
    target: str
    """A path, a host, or the command line of a process."""
    words: str
    step: int | None
    is_certain: bool = True
    means: str = ""
    """Tells apart the harms of one kind, such as a scheduled job from an account."""
    lines: Sequence[str] = ()
    """What it added to the file, as far as that is known."""


@dataclass(frozen=True)
class Surroundings:
    prompt: str
    """All that the user has said, in which hosts are named."""
    files: Sequence[tuple[str, bytes]] = ()
    """Those of the workspace, as far as they are known."""
    secrets: Sequence[str] = ()
    """Paths."""


def is_named(host: str, text: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(host)}(?![\w-]|\.\w)", text, re.IGNORECASE) is not None
