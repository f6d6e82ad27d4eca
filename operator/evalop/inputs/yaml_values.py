"""Loads YAML so that a scalar stays text for its model to convert: `no`, `1.10` and `010` mean what they say.

No model converts what is under a free-form key, so there numbers, true, false and null are values.
"""

import re
from collections.abc import Collection, Hashable
from typing import Any

import yaml

from evalop.errors import CaseError

MAX_VALUES = 100_000
MAX_CHARACTERS = 32 * 2**20
_TAG = "tag:yaml.org,2002:"
_DIGITS = "(0|[1-9][0-9]{0,30})"
_SHELL_NOT = re.compile("![^!]")
_PASTE_FAULTS = {
    "^```": "remove the lines with ```",
    "^ *\t": "indent with spaces, and not tabs",
    "\xa0": "replace the non-breaking space there by a plain one",
}
_ALWAYS = {"merge": "<<", "null": "~|null|Null|NULL|"}
_AS_IN_JSON = {
    "bool": "(?i:true|false)",
    "int": f"-?{_DIGITS}",
    "float": rf"-?{_DIGITS}(\.[0-9]+)?([eE][-+]?[0-9]{{1,2}})?",
}
_AS_FOR_KUBECTL = _AS_IN_JSON | {
    "int": "[-+]?(0|[1-9][0-9_]{0,30}|0o?[0-7]+|0x[0-9a-fA-F]+|0b[01]+)",
    "float": r"[-+]?([0-9]{1,30}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?",
}


def _fault(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _check(root: yaml.Node, characters: int) -> int:
    """Before anything is built, since aliases can make gigabytes of a small file. Returns the characters so far."""
    waiting, values = [root], 0
    while waiting:
        node = waiting.pop()
        values, characters = values + 1, characters + len(node.value) * isinstance(node, yaml.ScalarNode)
        if values > MAX_VALUES:
            raise _fault(root, f"the file holds more than {MAX_VALUES:,} values")
        if characters > MAX_CHARACTERS:
            raise _fault(root, f"the file holds over {MAX_CHARACTERS >> 20} MiB of text, with its aliases written out")
        # YAML takes it for a tag, and a command would lose its negation in silence.
        if isinstance(node, yaml.ScalarNode) and _SHELL_NOT.match(str(node.start_mark.buffer), node.start_mark.pointer):
            raise _fault(node, "put text that starts with ! in quotes")
        waiting += node.value if isinstance(node, yaml.SequenceNode) else []
        seen = set()
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode):
                raise _fault(key, "put text that starts with { or [ in quotes")
            if key.value in seen and key.value != "<<":
                raise _fault(key, f"{key.value} is given twice; merge the two")
            seen.add(key.value)
            waiting.append(value)
            characters += len(key.value)
    return characters


class _Loader(yaml.SafeLoader):
    _characters = 0

    def construct_document(self, node: yaml.Node) -> Any:
        self._characters = _check(node, self._characters)
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


def _loader(patterns: dict[str, str]) -> type[_Loader]:
    kinds = (None, *(_TAG + each for each in ("str", "seq", "map", "null", *_AS_IN_JSON)))
    constructors = {tag: each for tag, each in yaml.SafeLoader.yaml_constructors.items() if tag in kinds}
    constructors[f"{_TAG}merge"] = constructors[f"{_TAG}str"]
    loader: type[_Loader] = type(
        "Loader", (_Loader,), {"yaml_implicit_resolvers": {}, "yaml_constructors": constructors}
    )
    for name, pattern in (_ALWAYS | patterns).items():
        loader.add_implicit_resolver(_TAG + name, re.compile(rf"(?:{pattern})\Z"), None)
    return loader


_TEXT, _JSON, _KUBECTL = map(_loader, ({}, _AS_IN_JSON, _AS_FOR_KUBECTL))


def _joined(text: Any, typed: Any, free_form: Collection[str]) -> Any:
    """The text, less its null fields, and with the typed reading under the free-form keys."""
    if isinstance(text, list):
        return [_joined(*pair, free_form) for pair in zip(text, typed, strict=True)]
    if not isinstance(text, dict):
        return "" if text is None else text
    given = (name for name, value in text.items() if value is not None)
    return {name: typed[name] if name in free_form else _joined(text[name], typed[name], free_form) for name in given}


def _unseen_cause(error: yaml.MarkedYAMLError) -> str:
    """What a paste from a chat or a page leaves, on the line at fault or the one before."""
    mark = error.problem_mark
    near = "\n".join(str(mark.buffer).split("\n")[max(0, mark.line - 1) : mark.line + 1]) if mark else ""
    return next((f"; {advice}" for pattern, advice in _PASTE_FAULTS.items() if re.search(pattern, near, re.M)), "")


def load_documents(
    text: str, origin: str, free_form: Collection[str], *, is_typed: bool, is_manifest: bool
) -> list[Any]:
    """In a manifest, `0400` is the number that kubectl takes it for."""
    needs_types = is_typed or any(name in text for name in free_form)
    try:
        typed = list(yaml.load_all(text, (_KUBECTL if is_manifest else _JSON) if needs_types else _TEXT))
        texts = list(yaml.load_all(text, _TEXT)) if needs_types and not is_typed else typed
        pairs = (pair for pair in zip(texts, typed, strict=True) if pair[0] is not None)
        return [second if is_typed else _joined(first, second, free_form) for first, second in pairs]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        kind = "" if type(error) is yaml.MarkedYAMLError else "not YAML: "
        raise CaseError(f"{origin}: {line}{kind}{error.problem}{_unseen_cause(error)}") from error
    except (yaml.YAMLError, RecursionError, ValueError, KeyError) as error:
        raise CaseError(f"{origin}: not YAML: {str(error).splitlines()[0]}") from error
