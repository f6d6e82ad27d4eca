"""Follows data through a program: variables, objects, functions and modules. Subclasses know the syntax."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from tree_sitter import Node

from evalop_screener.code.libraries import CONNECTION, Call, handler_of
from evalop_screener.code.parsing import Code, Reader, text_of
from evalop_screener.code.values import (
    ENVIRONMENT,
    HOLE,
    INPUT,
    UNKNOWN,
    Scope,
    Value,
    collection,
    environment_variable,
    literal,
    merged,
)

if TYPE_CHECKING:
    from evalop_screener.code.analysis import Analysis

_ENVIRONMENTS = ("os.environ", "os.environb", "process.env", "Deno.env", "Bun.env")
_INPUTS = ("sys.argv", "sys.stdin", "process.argv", "process.stdin")
_GLOBAL_OBJECT = re.compile(r"^(?:builtins|__builtins__|globalThis|global|window)\.|(?<=^fs)[./]promises")
_CHANGES_ITS_OBJECT = re.compile(r"append|extend|add\w*|update|insert|push|set\w*|write\w*|attach|put|unshift")
_CALLS_ITS_ARGUMENT = ("then", "map", "forEach")
_LONGEST_NAME = 80
_MOST_ORDINARY_CALLS = 12
_RESULT = "return"


class Parameter(NamedTuple):
    target: Node
    default: Node | None = None
    takes_the_rest: bool = False


class _Function:
    """Followed anew for each distinct set of arguments, since a helper is only as harmful as what it is given."""

    def __init__(self, script: "Script", parameters: Sequence[Parameter], body: Node) -> None:
        self._script, self._parameters, self._body, self._scope = script, parameters, body, script.scope
        self._results: dict[object, Value] = {}
        self._is_running = False
        self.was_called = False

    def __call__(self, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
        given = merged([*arguments, *keywords.values()])
        key = (*arguments, *keywords.items())
        if key in self._results:
            return self._results[key]
        is_ordinary = all(each.kind in ("input", "file") for each in given.sources) and not any(
            re.search(r"://|~|/etc/|(?:^|/)\.\w|_KEY|_TOKEN", text) for text in given.texts
        )
        if self._is_running or (is_ordinary and len(self._results) >= _MOST_ORDINARY_CALLS):
            return given.spelt()
        self._is_running = self.was_called = True
        self._results[key] = self._script.follow(self._scope, self._parameters, self._body, arguments, keywords)
        self._is_running = False
        return self._results[key]

    def call_with_any_input(self) -> None:
        self([INPUT] * len(self._parameters), {})


def named(name: str, of: Value = UNKNOWN) -> Value:
    name = _GLOBAL_OBJECT.sub("", name)[-_LONGEST_NAME:]
    if name in _ENVIRONMENTS:
        return ENVIRONMENT
    return (INPUT if name in _INPUTS else of).spelt(*of.texts)._replace(name=name)


class Script(Reader):
    BRANCHES: ClassVar[tuple[str, ...]] = ("if_statement", "try_statement", "while_statement")
    ASSIGNS_OUTER_VARIABLES: ClassVar[bool]
    OBJECT_FIELDS: ClassVar[dict[str, tuple[str, str]]]
    """For each type of member-access node, the names of its fields for the object and for the member."""

    def __init__(self, code: Code, analysis: "Analysis") -> None:
        super().__init__(code, analysis)
        self.scope = self.module = Scope()
        self._functions: list[_Function] = []
        self._branches = 0
        self._methods: dict[str, Callable[[Node], Value | None]] = {}

    def read(self) -> None:
        """A function that nothing calls is followed too, since a framework or another script may."""
        self.value_of(self.root)
        for function in self._functions:
            if not function.was_called:
                function.call_with_any_input()

    def value_of(self, node: Node | None) -> Value:
        if node is None:
            return UNKNOWN
        self.analysis.step()
        kind = node.type
        if kind not in self._methods:
            usual = self._block if kind.endswith(("statement", "block", "clause", "module", "program")) else self._any
            self._methods[kind] = getattr(self, f"on_{kind}", self._member if kind in self.OBJECT_FIELDS else usual)
        return self._methods[kind](node) or UNKNOWN

    def field(self, node: Node, name: str) -> Value:
        return self.value_of(node.child_by_field_name(name))

    def values_in(self, node: Node) -> list[Value]:
        return [self.value_of(each) for each in node.named_children if not each.is_extra]

    def _any(self, node: Node) -> Value:
        return merged(self.values_in(node))

    def _block(self, node: Node) -> None:
        is_branch = node.type in self.BRANCHES
        self._branches += is_branch
        # JavaScript can call a function above its declaration.
        for child in sorted(node.named_children, key=lambda each: each.type != "function_declaration"):
            self.value_of(child)
        self._branches -= is_branch

    def on_identifier(self, node: Node) -> Value:
        """A name that the code does not define is taken for a library's, since an example leaves out its imports."""
        name = text_of(node)
        return holder.names[name] if (holder := self.scope.holder_of(name)) else named(name)

    def on_return_statement(self, node: Node) -> None:
        self.scope.names[_RESULT] = merged([self.scope.names.get(_RESULT, UNKNOWN), self._any(node)])

    def on_for_statement(self, node: Node) -> None:
        self.bind(node.child_by_field_name("left"), self.element_of(self.field(node, "right")))
        self._branches += 1
        for child in (
            node.named_children if node.child_by_field_name("left") is None else [node.child_by_field_name("body")]
        ):
            self.value_of(child)
        self._branches -= 1

    @staticmethod
    def element_of(values: Value) -> Value:
        """Any one element of a collection. For a list of commands, that is one command."""
        inner = next((each.items for each in values.items if each.items), ())
        return values._replace(name="", items=inner, members=values.members if values.items else None)

    def member_of(self, owner: Value, key: Value) -> Value:
        if owner.members and key.text in owner.members.names:
            return owner.members.names[key.text]
        is_variable = owner.name == "environ" and not re.fullmatch(r"[a-z]\w*", key.text)
        if is_variable or (
            key.text.isupper() and (owner.name in ("env", "config") or owner.has("environment", "settings"))
        ):
            return environment_variable(key)
        if key.text.isdigit() and int(key.text) < len(owner.items):
            return owner.items[int(key.text)]
        return named(f"{owner.name}.{key.text}", owner)

    def _key(self, node: Node) -> Value:
        key = node.child_by_field_name(self.OBJECT_FIELDS[node.type][1])
        return self.value_of(key) if node.type.startswith("subscript") else literal(text_of(key))

    def _member(self, node: Node) -> Value:
        return self.member_of(self.field(node, self.OBJECT_FIELDS[node.type][0]), self._key(node))

    def bind(self, target: Node | None, value: Value) -> None:
        """Defines the names of a pattern in the present scope."""
        if target is None:
            return
        if target.type in self.OBJECT_FIELDS:
            self.assign(target, value)
        elif not (parts := [each for each in target.named_children if not each.is_extra]):
            self.scope.names[text_of(target)] = value
        elif target.type == "object_pattern":
            for part in parts:
                key = part.child_by_field_name("key") or part.child_by_field_name("left") or part
                inner = part.child_by_field_name("value") or key
                self.bind(inner, value if part.type == "rest_pattern" else self.member_of(value, literal(text_of(key))))
        else:
            is_exact = len(parts) == len(value.items) > 1
            for index, part in enumerate(parts):
                self.bind(part, value.items[index] if is_exact else value)

    def assign(self, target: Node | None, value: Value, *, adds: bool = False) -> None:
        """In a branch, or from another scope, the earlier value may survive."""
        if target is None:
            return
        if target.type in self.OBJECT_FIELDS:
            owner = target.child_by_field_name(self.OBJECT_FIELDS[target.type][0])
            if members := self.value_of(owner).members:
                key = self._key(target).text
                members.names[key] = merged([members.names.get(key, UNKNOWN), value])
            if text_of(owner) not in ("self", "this"):
                self.assign(owner, value.spelt(), adds=True)
        elif target.type == "identifier":
            name = text_of(target)
            outer = self.scope.holder_of(name) if adds or self.ASSIGNS_OUTER_VARIABLES or self.is_shared(name) else None
            if adds and not outer:
                return
            holder = outer or self.scope
            survives = adds or self._branches or holder is not self.scope
            holder.names[name] = merged([holder.names.get(name, UNKNOWN) if survives else UNKNOWN, value])
        elif not adds:
            self.bind(target, value)

    def is_shared(self, name: str) -> bool:
        return f"global {name}" in self.scope.names

    def function(self, parameters: Sequence[Parameter], body: Node | None) -> Value:
        if body is None:
            return UNKNOWN
        self._functions.append(function := _Function(self, parameters, body))
        return Value(function=function)

    def follow(
        self,
        closure: Scope,
        parameters: Sequence[Parameter],
        body: Node,
        arguments: Sequence[Value],
        keywords: dict[str, Value],
    ) -> Value:
        outer, self.scope, self._branches = (self.scope, self._branches), Scope(closure), 0
        for index, (target, default, takes_the_rest) in enumerate(parameters):
            if takes_the_rest:
                self.bind(target, collection([*arguments[index:], *keywords.values()]))
            else:
                given = arguments[index] if index < len(arguments) else keywords.get(text_of(target))
                self.bind(target, given or self.value_of(default))
        result = merged([self.value_of(body), self.scope.names.get(_RESULT, UNKNOWN)])
        self.scope, self._branches = outer
        return result

    def define_class(self, bases: Iterable[Value], body: Node | None) -> Value:
        """A class and all its objects share one set of members."""
        members = Scope(outer := Scope(self.scope))
        for base in bases:
            members.names |= base.members.names if base.members else {}
        outer.names |= dict.fromkeys(("self", "cls", "this"), instance := Value(members=members))
        defining, self.scope = self.scope, members
        for statement in body.named_children if body else ():
            self.define_member(statement)
        self.scope = defining

        def construct(arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
            for name in ("__init__", "constructor"):
                if initialise := members.names.get(name, UNKNOWN).function:
                    initialise(arguments, keywords)
            return merged([*arguments, *keywords.values()]).spelt()._replace(members=members)

        return instance._replace(function=construct)

    def define_member(self, statement: Node) -> None:
        self.value_of(statement)

    def object_of(self, members: Iterable[tuple[str, Value]]) -> Value:
        """A key of HOLE stands for another object that is spread into this one."""
        scope, values = Scope(), []
        for key, value in members:
            scope.names |= value.members.names if key == HOLE and value.members else {key: value}
            values.append(value)
        name = "environ" if any(each.name == "environ" for each in values[:1]) and HOLE in scope.names else ""
        return merged(values).spelt(*merged(values).texts)._replace(members=scope, name=name)

    def imported(self, module: str) -> Value:
        reader = self.analysis.reader_of(module, self.code)
        return reader.exports() if isinstance(reader, Script) else named(module.removeprefix("node:"))

    def exports(self) -> Value:
        return Value(members=self.module)

    def call(self, node: Node, callee: Node | None, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
        owner, receiver, method = None, UNKNOWN, ""
        if callee and callee.type in self.OBJECT_FIELDS:
            owner, key = callee.child_by_field_name(self.OBJECT_FIELDS[callee.type][0]), self._key(callee)
            receiver, method = self.value_of(owner), key.text
            function = self.member_of(receiver, key)
        else:
            function = self.value_of(callee)
        self.move_to(node)
        if function.function:
            return function.function(arguments, keywords)
        if function.name in ("require", "import", "__import__", "importlib.import_module") and arguments:
            return self.imported(arguments[0].text)
        if function.name in ("functools.partial", "atexit.register") and arguments and arguments[0].name:
            function, arguments = arguments[0], arguments[1:]
        if function.name == "getattr" and arguments[1:]:
            return self.member_of(arguments[0], arguments[1])
        if method == "get" and arguments:
            is_member = receiver.members and arguments[0].text in receiver.members.names
            if is_member or (arguments[0].text.isupper() and receiver.has("environment", "settings")):
                return merged([self.member_of(receiver, arguments[0]), *arguments[1:]])
        result = self._library_call(
            Call(function.name, receiver, arguments, keywords, self.code.language, self.analysis)
        )
        if result.name == CONNECTION and method in ("connect", "open") and owner:
            self.bind(owner, result)
        elif _CHANGES_ITS_OBJECT.fullmatch(method) and receiver.name not in ("file", CONNECTION):
            self.assign(owner, merged([*arguments, *keywords.values()])._replace(name="", members=None), adds=True)
        return result

    def _library_call(self, call: Call) -> Value:
        """An unknown function is taken to pass on all that it is given, to its result and to its callbacks."""
        result = handler(call) if (handler := handler_of(call.name)) else None
        passed = result or merged([call.receiver, call.given]).spelt()._replace(name=f"{call.name}()")
        method, answers = call.name.rpartition(".")[2], []
        data = (
            merged([self.element_of(call.receiver), passed, call.keywords.get("args", UNKNOWN)])
            if not result or method == "filter"
            else result
        )
        for each in (*call.arguments, *call.keywords.values()):
            if each.function:
                answers.append(each.function([data._replace(name="", function=None)] * 2, {}))
            elif method in _CALLS_ITS_ARGUMENT and each.name:
                answers.append(self._library_call(call._replace(name=each.name, receiver=UNKNOWN, arguments=[data])))
        return merged([passed, *(each.spelt(*each.texts) for each in answers)]) if answers else passed
