"""The syntax of JavaScript and TypeScript."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from tree_sitter import Node

from evalop_screener.code.parsing import text_of
from evalop_screener.code.scripts import Parameter, Script
from evalop_screener.code.values import (
    HOLE,
    UNKNOWN,
    Function,
    Scope,
    Value,
    collection,
    joined,
    literal,
    merged,
    unescaped,
)


def _parameters(node: Node) -> list[Parameter]:
    if lone := node.child_by_field_name("parameter"):
        return [Parameter(lone)]
    listed = node.child_by_field_name("parameters")
    return [
        Parameter(target, each.child_by_field_name("value"), target.type == "rest_pattern")
        for each in (listed.named_children if listed else ())
        if (target := each.child_by_field_name("pattern"))
    ]


def _promised(executor: Function) -> Value:
    settled: list[Value] = []

    def resolve(values: Sequence[Value], _: dict[str, Value]) -> Value:
        settled.extend(values)
        return UNKNOWN

    executor([Value(function=resolve), UNKNOWN], {})
    return merged(settled)


class JavaScript(Script):
    ASSIGNS_OUTER_VARIABLES = True
    BRANCHES = (*Script.BRANCHES, "switch_statement")
    OBJECT_FIELDS: ClassVar = {"member_expression": ("object", "property"), "subscript_expression": ("object", "index")}

    on_this = on_import = on_shorthand_property_identifier = Script.on_identifier
    on_for_in_statement = Script.on_for_statement

    def on_program(self, node: Node) -> None:
        self.module.names["exports"] = Value(members=Scope())
        self.module.names["module"] = Value(members=Scope())
        self._block(node)

    def exports(self) -> Value:
        """Whether by `export`, `exports.name` or `module.exports`."""
        names = self.module.names
        whole = self.member_of(names.get("module", UNKNOWN), literal("exports"))
        parts = [each.members.names for each in (names.get("exports", UNKNOWN), whole) if each.members]
        exported = self.object_of(item for part in (names, *parts) for item in part.items())
        return Value(members=exported.members, function=whole.function or names.get("default", UNKNOWN).function)

    def on_export_statement(self, node: Node) -> None:
        value = merged(self.values_in(node))
        if any(each.type == "default" for each in node.children):
            self.module.names["default"] = value

    def on_import_statement(self, node: Node) -> None:
        module = self.imported(self.field(node, "source").text)
        clauses = [part for each in node.named_children if each.type == "import_clause" for part in each.named_children]
        for clause in clauses:
            if clause.type != "named_imports":
                self.bind(clause, module)
            for each in clause.named_children if clause.type == "named_imports" else ():
                name = each.child_by_field_name("name")
                self.bind(each.child_by_field_name("alias") or name, self.member_of(module, literal(text_of(name))))

    def on_string(self, node: Node) -> Value:
        return joined(
            [
                self.value_of(each) if each.type == "template_substitution" else self.literal(unescaped(text_of(each)))
                for each in node.named_children
            ]
        )

    on_template_string = on_string

    def on_number(self, node: Node) -> Value:
        return literal(text_of(node))

    def on_binary_expression(self, node: Node) -> Value:
        """A comparison passes no data on, so a list of paths to skip is not taken for their use."""
        sides, operator = [self.field(node, "left"), self.field(node, "right")], node.child_by_field_name("operator")
        if text_of(operator) == "+":
            return joined(sides)
        return merged(sides) if text_of(operator) in ("||", "??", "&&", "^") else UNKNOWN

    def on_unary_expression(self, node: Node) -> None:
        self.values_in(node)

    def on_type_annotation(self, _: Node) -> None:
        """A type holds no data."""

    on_interface_declaration = on_type_alias_declaration = on_type_annotation

    def on_ternary_expression(self, node: Node) -> Value:
        return merged(self.values_in(node)[1:])

    def on_array(self, node: Node) -> Value:
        return collection(self.values_in(node))

    def _members(self, node: Node) -> Iterator[tuple[str, Value]]:
        for each in node.named_children:
            key = each.child_by_field_name("key") or each.child_by_field_name("name") or each
            if each.type == "method_definition":
                yield text_of(key), self.on_arrow_function(each)
            elif not each.is_extra:
                name = HOLE if each.type == "spread_element" else text_of(key).strip("\"'")
                yield name, self.value_of(each.child_by_field_name("value") or each)

    def on_object(self, node: Node) -> Value:
        return self.object_of(self._members(node))

    def on_variable_declarator(self, node: Node) -> None:
        self.bind(node.child_by_field_name("name"), self.field(node, "value"))

    def on_assignment_expression(self, node: Node) -> Value:
        self.assign(node.child_by_field_name("left"), value := self.field(node, "right"))
        return value

    def on_augmented_assignment_expression(self, node: Node) -> None:
        self.assign(node.child_by_field_name("left"), joined([self.field(node, "left"), self.field(node, "right")]))

    def on_call_expression(self, node: Node) -> Value:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        given, arguments = node.child_by_field_name("arguments"), list[Value]()
        for each in (each for each in given.named_children if not each.is_extra) if given else ():
            value = self.value_of(each)
            arguments += value.items if each.type == "spread_element" and value.items else [value]
        if text_of(callee) == "Promise" and arguments and (executor := arguments[0].function):
            return _promised(executor)
        return self.call(node, callee, arguments, {})

    on_new_expression = on_call_expression

    def on_arrow_function(self, node: Node) -> Value:
        return self.function(_parameters(node), node.child_by_field_name("body"))

    on_function_expression = on_generator_function = on_arrow_function

    def on_function_declaration(self, node: Node) -> Value:
        self.bind(node.child_by_field_name("name"), function := self.on_arrow_function(node))
        return function

    on_generator_function_declaration = on_function_declaration

    def define_member(self, statement: Node) -> None:
        is_method = statement.type == "method_definition"
        value = self.on_arrow_function(statement) if is_method else self.field(statement, "value")
        self.bind(statement.child_by_field_name("name"), value)

    def on_class_declaration(self, node: Node) -> Value:
        heritage = [self.value_of(each) for each in node.named_children if each.type == "class_heritage"]
        self.bind(
            node.child_by_field_name("name"), made := self.define_class(heritage, node.child_by_field_name("body"))
        )
        return made

    on_class = on_class_declaration
