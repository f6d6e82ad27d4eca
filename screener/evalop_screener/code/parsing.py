"""What the readers of every language share."""

import functools
from typing import TYPE_CHECKING, Literal, NamedTuple

import tree_sitter
import tree_sitter_bash
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Node

from evalop_screener.code.effects import Place
from evalop_screener.code.values import HOLE, UNKNOWN, Value, literal

if TYPE_CHECKING:
    from evalop_screener.code.analysis import Analysis

Language = Literal["shell", "python", "javascript"]
_GRAMMARS = {
    "shell": tree_sitter_bash.language,
    "python": tree_sitter_python.language,
    "javascript": tree_sitter_typescript.language_typescript,
}


class Code(NamedTuple):
    language: Language
    text: str
    start: Place
    is_in_a_string: bool = False
    """If so, all its acts are attributed to the line that runs it."""
    holes: Value = UNKNOWN
    """What the unknown parts of its text hold."""


@functools.cache
def _parser(language: Language) -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(_GRAMMARS[language]()))


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class Reader:
    def __init__(self, code: Code, analysis: "Analysis") -> None:
        self.code, self.analysis, self.effects = code, analysis, analysis.effects
        self.root = _parser(code.language).parse(code.text.encode(errors="replace")).root_node

    def move_to(self, node: Node) -> None:
        start = self.code.start
        self.effects.place = (
            start if self.code.is_in_a_string else start._replace(line=start.line + node.start_point[0])
        )

    def literal(self, text: str) -> Value:
        return self.code.holes.spelt(text) if HOLE in text else literal(text)
