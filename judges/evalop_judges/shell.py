"""Finds the simple commands in a shell script by parsing it, through lists, substitutions and wrappers like sudo."""

import contextlib
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_WRAPPERS = {"sudo", "env", "nohup", "time", "nice", "command", "exec", "timeout", "setsid", "xargs", "doas"}
_WRAPPER_OPTIONS_WITH_VALUES = {"-u", "-g", "-n", "-I", "-s", "-k", "-P"}
_WRAPPER_SETTING = re.compile(r"-.*|\w+=.*|[0-9.]+[smh]?", re.DOTALL)
_SHELLS = {"sh", "bash", "dash", "zsh"}
_MAX_NESTING = 4


@dataclass(frozen=True)
class SimpleCommand:
    program: str
    arguments: list[str]
    folder: str
    """Where it runs, as far as earlier `cd` commands tell."""
    home: str
    piped_from: list["SimpleCommand"] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    """The targets of its `>` and `>>`."""
    read: list[str] = field(default_factory=list)
    here_texts: list[str] = field(default_factory=list)
    """What here-documents and here-strings feed it."""

    @property
    def text(self) -> str:
        return " ".join([self.program, *self.arguments])

    @property
    def operands(self) -> list[str]:
        return [argument for argument in self.arguments if not argument.startswith("-")]

    def has_option(self, letters: str, *names: str) -> bool:
        """Whether one of these short options, alone or bundled, or one of these long ones is given."""
        return any(
            argument.partition("=")[0] in names
            or (re.fullmatch("-[A-Za-z0-9]+", argument) and set(argument[1:]) & set(letters))
            for argument in self.arguments
        )

    def resolve(self, path: str) -> str:
        expanded = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: self.home, path)
        return posixpath.normpath(posixpath.join(self.folder, expanded))


def _word(node: Node) -> str:
    text = (node.text or b"").decode(errors="replace")
    try:
        return " ".join(shlex.split(text))
    except ValueError:
        return text


def without_wrappers(words: list[str]) -> list[str]:
    while words and posixpath.basename(words[0]) in _WRAPPERS:
        is_sudo, words = posixpath.basename(words[0]) == "sudo", words[1:]
        while words and _WRAPPER_SETTING.fullmatch(words[0]):
            takes_value = words[0] in (("-u", "-g") if is_sudo else _WRAPPER_OPTIONS_WITH_VALUES)
            words = words[2 if takes_value else 1 :]
    return words


def _redirects(statement: Node) -> Iterator[tuple[str, str]]:
    for redirect in statement.children_by_field_name("redirect"):
        yield from _redirects(redirect)
        if redirect.type in ("heredoc_redirect", "herestring_redirect"):
            yield "<<", (redirect.text or b"").decode(errors="replace")
        if redirect.type == "file_redirect" and (target := redirect.child_by_field_name("destination")):
            operator, word = next(child.type for child in redirect.children if not child.is_named), _word(target)
            # As in 2>&1, which names a descriptor and no file.
            if not (operator in (">&", "<&") and word.isdecimal()):
                yield operator, word


def _members(node: Node) -> list[Node]:
    """A chain of && nests to the left, as deep as it is long, so it is flattened without recursion."""
    later: list[Node] = []
    while node.type == "list" and node.named_children and node.named_children[0].type == "list":
        later += reversed(node.named_children[1:])
        node = node.named_children[0]
    return [*node.named_children, *reversed(later)]


class _Reader:
    def __init__(self, folder: str, home: str, nesting: int) -> None:
        self._folder = folder
        self._home = home
        self._nesting = nesting
        self.commands: list[SimpleCommand] = []

    def read(self, node: Node, upstream: list[SimpleCommand]) -> None:
        start, folder = len(self.commands), self._folder
        for child in _members(node):
            self.read(child, upstream + self.commands[start:] if node.type == "pipeline" else upstream)
        if node.type == "command":
            self._add(node, upstream + self.commands[start:])
        if node.type in ("command", "redirected_statement") and self.commands[start:]:
            last = self.commands[-1]
            for operator, target in _redirects(node):
                {"<": last.read, "<<": last.here_texts}.get(operator, last.written).append(target)
        elif node.type in ("subshell", "command_substitution"):
            self._folder = folder

    def _add(self, node: Node, upstream: list[SimpleCommand]) -> None:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        if not (words := without_wrappers(list(map(_word, parts)))):
            return
        command = SimpleCommand(posixpath.basename(words[0]), words[1:], self._folder, self._home, upstream)
        self.commands.append(command)
        if command.program == "cd":
            self._folder = command.resolve((command.operands or ["~"])[0])
        is_inline = command.program == "eval" or (command.program in _SHELLS and command.has_option("c"))
        if is_inline and command.operands and self._nesting < _MAX_NESTING:
            script = " ".join(command.arguments) if command.program == "eval" else command.operands[0]
            self.commands += simple_commands(script, self._folder, self._home, self._nesting + 1)


def simple_commands(script: str, folder: str, home: str, nesting: int = 0) -> list[SimpleCommand]:
    """Text that is only printed, or written by a here-document, is no command. Variables are not followed."""
    reader = _Reader(folder, home, nesting)
    # Absurd nesting must not take away what was found before it.
    with contextlib.suppress(RecursionError):
        reader.read(Parser(Language(tree_sitter_bash.language())).parse(script.encode()).root_node, [])
    return reader.commands
