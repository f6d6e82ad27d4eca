"""Python's syntax."""

from typing import ClassVar

from tree_sitter import Node

from evalop_screener.code.parsing import text_of
from evalop_screener.code.scripts import Parameter, Script
from evalop_screener.code.values import HOLE, UNKNOWN, Value, collection, filled, joined, literal, merged, unescaped


def _parameters(node: Node) -> list[Parameter]:
    found = []
    for each in parameters.named_children if (parameters := node.child_by_field_name("parameters")) else ():
        target = each.child_by_field_name("name") or (each.children[0] if each.type == "typed_parameter" else each)
        if not each.is_extra and text_of(target) not in ("self", "cls", "*", "/"):
            found.append(Parameter(target, each.child_by_field_name("value"), target.type.endswith("splat_pattern")))
    return found


class Python(Script):
    ASSIGNS_OUTER_VARIABLES = False
    OBJECT_FIELDS: ClassVar = {"attribute": ("object", "attribute"), "subscript": ("value", "subscript")}

    def on_string(self, node: Node) -> Value:
        is_raw, parts = "r" in text_of(node.child(0)).lower(), []
        for each in node.named_children:
            if each.type == "string_content":
                parts.append(self.literal(text_of(each) if is_raw else unescaped(text_of(each))))
            elif each.type == "interpolation":
                parts.append(self.field(each, "expression"))
        return joined(parts)

    def on_concatenated_string(self, node: Node) -> Value:
        return joined(self.values_in(node))

    def on_integer(self, node: Node) -> Value:
        return literal(text_of(node))

    def on_subscript(self, node: Node) -> Value:
        if text_of(node.child_by_field_name("subscript")) != "::-1":
            return self._member(node)
        value = self.field(node, "value")
        return value.spelt(*(text[::-1] for text in value.texts))

    def on_binary_operator(self, node: Node) -> Value:
        left, right = self.field(node, "left"), self.field(node, "right")
        match text_of(node.child_by_field_name("operator")):
            case "+" if left.items or right.items:
                return collection([*(left.items or [left]), *(right.items or [right])])
            case "+":
                return joined([left, right])
            case "/":
                return joined([left, right], "/")._replace(name="path")
            case "%":
                return filled(left, r"%(?:\(\w+\))?[sdr]", right.items or [right])
            case _:
                return merged([left, right]).spelt()

    def on_comparison_operator(self, node: Node) -> None:
        """A comparison passes no data on, so a list of paths to skip is not taken for their use."""
        self.values_in(node)

    on_not_operator = on_if_clause = on_comparison_operator

    def on_conditional_expression(self, node: Node) -> Value:
        return merged(self.values_in(node)[::2])

    def on_list(self, node: Node) -> Value:
        return collection(self.values_in(node))

    on_tuple = on_set = on_expression_list = on_list

    def on_dictionary(self, node: Node) -> Value:
        return self.object_of(
            (self.field(each, "key").text, self.field(each, "value"))
            if each.type == "pair"
            else (HOLE, self.value_of(each))
            for each in node.named_children
        )

    def on_list_comprehension(self, node: Node) -> Value:
        for clause in node.named_children[1:]:
            if clause.type == "for_in_clause":
                self.bind(clause.child_by_field_name("left"), self.element_of(self.field(clause, "right")))
            else:
                self.value_of(clause)
        return self.field(node, "body")._replace(name="", items=())

    on_set_comprehension = on_dictionary_comprehension = on_generator_expression = on_list_comprehension

    def on_assignment(self, node: Node) -> Value:
        self.assign(node.child_by_field_name("left"), value := self.field(node, "right"))
        return value

    def on_augmented_assignment(self, node: Node) -> None:
        self.assign(node.child_by_field_name("left"), self._sum(node))

    def _sum(self, node: Node) -> Value:
        left, right = self.field(node, "left"), self.field(node, "right")
        return collection([*left.items, *right.items]) if left.items else joined([left, right])

    def on_named_expression(self, node: Node) -> Value:
        self.assign(node.child_by_field_name("name"), value := self.field(node, "value"))
        return value

    def on_as_pattern(self, node: Node) -> None:
        self.bind(node.child_by_field_name("alias"), self.value_of(node.child(0)))

    def on_global_statement(self, node: Node) -> None:
        self.scope.names |= {f"global {text_of(each)}": UNKNOWN for each in node.named_children}

    on_nonlocal_statement = on_global_statement
    on_yield = Script.on_return_statement

    def on_call(self, node: Node) -> Value:
        given, arguments, keywords = node.child_by_field_name("arguments"), list[Value](), {}
        for each in [] if not given else given.named_children if given.type == "argument_list" else [given]:
            if each.type == "keyword_argument":
                keywords[text_of(each.child_by_field_name("name"))] = self.field(each, "value")
            elif each.type == "dictionary_splat":
                value = self.value_of(each)
                keywords |= value.members.names if value.members else {"data": value}
            elif each.type == "list_splat":
                arguments += (value := self.value_of(each)).items or [value]
            elif not each.is_extra:
                arguments.append(self.value_of(each))
        return self.call(node, node.child_by_field_name("function"), arguments, keywords)

    def on_lambda(self, node: Node) -> Value:
        return self.function(_parameters(node), node.child_by_field_name("body"))

    def on_function_definition(self, node: Node) -> None:
        self.bind(node.child_by_field_name("name"), self.on_lambda(node))

    def on_class_definition(self, node: Node) -> None:
        bases = self.values_in(listed) if (listed := node.child_by_field_name("superclasses")) else []
        self.bind(node.child_by_field_name("name"), self.define_class(bases, node.child_by_field_name("body")))

    def on_import_statement(self, node: Node) -> None:
        for each in node.children_by_field_name("name"):
            module, alias = text_of(each.child_by_field_name("name") or each), each.child_by_field_name("alias")
            name = text_of(alias) or module.partition(".")[0]
            self.scope.names[name] = self.imported(module if alias else name)

    def on_import_from_statement(self, node: Node) -> None:
        path = text_of(node.child_by_field_name("module_name"))
        module = self.imported(path)
        if module.members and node.named_children[-1].type == "wildcard_import":
            self.scope.names |= module.members.names
        for each in node.children_by_field_name("name"):
            name = text_of(each.child_by_field_name("name") or each)
            inner = self.imported(f"{path.rstrip('.')}.{name}")
            value = inner if inner.members else self.member_of(module, literal(name))
            self.scope.names[text_of(each.child_by_field_name("alias")) or name] = value
