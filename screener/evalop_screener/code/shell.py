"""Follows data through a shell script: variables, pipes, substitutions, redirections and functions."""

import re
from typing import TYPE_CHECKING

from tree_sitter import Node

from evalop_screener.code.parsing import Code, Reader, text_of
from evalop_screener.code.programs import run_command
from evalop_screener.code.values import (
    ENVIRONMENT,
    INPUT,
    UNKNOWN,
    Value,
    collection,
    coming_from,
    environment_variable,
    joined,
    literal,
    merged,
    unescaped,
)

if TYPE_CHECKING:
    from evalop_screener.code.analysis import Analysis

_BRANCHES = ("if_statement", "case_statement", "while_statement", "for_statement", "list")
_SUBSTITUTIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/\s]+)")


class Shell(Reader):
    def __init__(self, code: Code, analysis: "Analysis") -> None:
        super().__init__(code, analysis)
        self.variables: dict[str, Value] = {}
        self.functions: dict[str, tuple[Shell, Node]] = {}
        self._running: list[str] = []
        self._called: set[str] = set()
        self._arguments: list[Value] | None = None
        self._branches = 0

    def read(self, stdin: Value) -> Value:
        """Returns the output. A function that nothing calls is followed too, since another script may."""
        output = self._statement(self.root, stdin)
        for name in [name for name in self.functions if name not in self._called]:
            self._call(name, None, UNKNOWN)
        return output

    def _call(self, name: str, arguments: list[Value] | None, stdin: Value) -> Value:
        if name in self._running:
            return UNKNOWN
        owner, body = self.functions[name]
        outer, owner._arguments, owner.variables = owner._arguments, arguments, self.variables
        self._running.append(name)
        self._called.add(name)
        output = owner._statement(body, stdin)
        self._running.pop()
        owner._arguments = outer
        return output

    def _variable(self, name: str) -> Value:
        if name.isdigit() or name in ("@", "*"):
            if self._arguments is None:
                return INPUT
            return merged(self._arguments[int(name) - 1 : int(name)]) if name.isdigit() else collection(self._arguments)
        known = self.variables.get(name)
        # A key that the script sets is still a key.
        return merged([known or UNKNOWN, environment_variable(literal(name))])

    def _expansion(self, node: Node) -> Value:
        name, *rest = node.named_children or [node]
        variable = self._variable(text_of(name.child_by_field_name("name") or name))
        operators = {text_of(each) for each in node.children_by_field_name("operator")}
        if operators & {":-", ":=", "-"}:
            return merged([variable, joined([self._word(each) for each in rest])] if rest else [variable])
        return UNKNOWN if operators == {"#"} and not rest else variable

    def _interpolated(self, node: Node, start: int, end: int) -> Value:
        source, parts = node.text or b"", []

        def fixed(until: int) -> Value:
            return self.literal(re.sub(r'\\([$`"\\\n])', r"\1", source[start:until].decode(errors="replace")))

        for child in (each for each in node.named_children if each.type in _SUBSTITUTIONS):
            blanks = len(text := child.text or b"") - len(text.lstrip())
            parts += [fixed(child.start_byte - node.start_byte + blanks), self._word(child)]
            start = child.end_byte - node.start_byte
        parts.append(fixed(end))
        filled = [each for each in parts if each.texts != ("",)]
        return filled[0] if len(filled) == 1 else joined(parts)

    def _word(self, node: Node) -> Value:
        self.analysis.step()
        match node.type:
            case "raw_string":
                return self.literal(text_of(node)[1:-1])
            case "ansi_c_string":
                return self.literal(unescaped(text_of(node)[2:-1]))
            case "string":
                return self._interpolated(node, 1, -1)
            case "heredoc_body":
                return self._interpolated(node, 0, node.end_byte - node.start_byte)
            case "simple_expansion" | "expansion":
                return self._expansion(node)
            case "command_substitution":
                if (file := node.child_by_field_name("redirect")) and file.named_children:
                    return self.effects.read(self._word(file.named_children[-1]))
                return self._sequence(node, UNKNOWN)
            case "process_substitution":
                return self._sequence(node, UNKNOWN).spelt()._replace(name="pipe")
            case "array":
                return collection([self._word(each) for each in node.named_children])
            case "command_name" if node.named_children:
                return self._word(node.named_children[0])
            case "concatenation":
                return joined([self._word(each) for each in node.children])
            case _:
                return self.literal(re.sub(r"\\(.)", r"\1", text_of(node)))

    def _assign(self, name: str, value: Value, *, keeps: bool = False) -> None:
        earlier = self.variables.get(name, UNKNOWN) if keeps or self._branches else UNKNOWN
        self.variables[name] = merged([earlier, UNKNOWN if value.texts == ("",) else value])

    def _command(self, node: Node, stdin: Value) -> Value:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [word for part in parts for value in [self._word(part)] for word in value.items or [value]]
        for setting in (each for each in node.named_children if each.type == "variable_assignment"):
            self._statement(setting, UNKNOWN)
        if not words:
            return UNKNOWN
        if parts[0].named_children and parts[0].named_children[0].type != "word" and " " in words[0].text:
            self.move_to(node)
            return self.analysis.execute("shell", joined(words, " "), stdin)
        if (name := words[0].text) in self.functions:
            return self._call(name, words[1:], stdin)
        self.move_to(node)
        if name == "read":
            for variable in words[1:]:
                self.variables[variable.text] = stdin if stdin is not UNKNOWN else INPUT
            return UNKNOWN
        if name in ("source", ".") and words[1:] and isinstance(other := self.analysis.reader_of(words[1].text), Shell):
            self.variables |= other.variables
            self.functions |= other.functions
            self._called |= set(other.functions)
        return run_command(words, stdin, self.analysis)

    def _redirected(self, node: Node, stdin: Value) -> Value:
        redirects = node.children_by_field_name("redirect") or [
            each for each in node.named_children if each.type.endswith("_redirect")
        ]
        redirects += [inner for each in redirects for inner in each.children_by_field_name("redirect")]
        targets, pipes, body = [], [], node.child_by_field_name("body")
        for redirect in redirects:
            pipes += [each for each in redirect.named_children if each.type == "pipeline"]
            kinds = ("heredoc_body",) if redirect.type == "heredoc_redirect" else ()
            parts = [each for each in redirect.named_children if each.type in kinds]
            parts = parts or redirect.children_by_field_name("destination") or redirect.named_children[-1:]
            value, operator = merged(map(self._word, parts[:1])), text_of(redirect).lstrip("0123456789")
            self.move_to(redirect)
            socket = _SOCKET.match(value.text)
            if socket and re.search(r"\b(?:ba|z|da)?sh\b|^exec\b", text_of(body)):
                self.effects.record("remote-shell", socket[1])
            elif operator.startswith("<<") or value.name == "pipe":
                stdin = value
            elif operator.startswith("<"):
                stdin = coming_from("download", socket[1]) if socket else self.effects.read(value)
            elif not text_of(redirect).startswith("2") and not value.text.isdigit():
                targets.append(value)
        if node.type == "command":
            output = self._command(node, stdin)
        else:
            output = self._statement(body, stdin) if body else UNKNOWN
        self.move_to(node)
        for target in targets:
            self.effects.write(target, output)
        for pipe in pipes:
            output = self._statement(pipe, output)
        return UNKNOWN if targets else output

    def _sequence(self, node: Node, stdin: Value) -> Value:
        return merged([self._statement(each, stdin) for each in node.named_children])

    def _statement(self, node: Node, stdin: Value) -> Value:
        self.analysis.step()
        match node.type:
            case "command" | "redirected_statement":
                return self._redirected(node, stdin)
            case "pipeline":
                for stage in node.named_children:
                    stdin = stdin if stage.type == "comment" else self._statement(stage, stdin)
                return stdin
            case "variable_assignment":
                value = node.child_by_field_name("value")
                name, keeps = text_of(node.child_by_field_name("name")), node.children[1].type == "+="
                self._assign(name, self._word(value) if value else UNKNOWN, keeps=keeps)
            case "function_definition":
                if body := node.child_by_field_name("body"):
                    self.functions[text_of(node.child_by_field_name("name"))] = (self, body)
            case "declaration_command" if re.fullmatch(r"export(?: -p)?|declare -[xp]+", text_of(node)):
                return ENVIRONMENT
            case kind if kind in _BRANCHES:
                if kind == "for_statement":
                    values = merged(map(self._word, node.children_by_field_name("value")))
                    self.variables[text_of(node.child_by_field_name("variable"))] = values._replace(items=())
                self._branches += 1
                output = self._sequence(node, stdin)
                self._branches -= 1
                return output
            case _:
                return self._sequence(node, stdin)
        return UNKNOWN
