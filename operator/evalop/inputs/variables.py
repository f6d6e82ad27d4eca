"""Compose's `${NAME}`, with its defaults. `$$` is one `$`. Nothing here reads the environment."""

import re
from collections.abc import Iterator, Mapping

_REFERENCE = re.compile(
    r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{(?P<name>[A-Za-z_]\w*)"
    r"(?:(?P<colon>:?)(?P<sign>[-+?])(?P<text>(?:[^{}]|\{[^{}]*\})*))?\})",
    re.ASCII,
)
# A value's brace would end the default that it is put in. No variable can hold a NUL, so that escapes it.
_ESCAPED_BRACES = str.maketrans({"{": "\0(", "}": "\0)"})


def as_template(text: str) -> str:
    return text.replace("$", "$$")


def fill_in(template: str, known: Mapping[str, str]) -> str:
    """Gives a template again, in which the names that are not known are left."""

    def filled(found: re.Match[str]) -> str:
        if (value := known.get(found["bare"] or found["name"])) is None:
            start, end = (each - found.start() for each in found.span("text"))
            escaped = {name: each.translate(_ESCAPED_BRACES) for name, each in known.items()}
            return found[0][:start] + fill_in(found["text"], escaped) + found[0][end:] if found["sign"] else found[0]
        is_set = bool(value) or not found["colon"]
        if found["sign"] == "+":
            return fill_in(found["text"], known) * is_set
        return fill_in(found["text"], known) if found["sign"] == "-" and not is_set else as_template(value)

    return _REFERENCE.sub(filled, template)


def required_names(template: str) -> Iterator[str]:
    """Those that have no default."""
    for found in _REFERENCE.finditer(template):
        if found["sign"] == "-":
            yield from required_names(found["text"])
        elif found["sign"] != "+" and (name := found["bare"] or found["name"]):
            yield name


def expand(template: str, known: Mapping[str, str]) -> str:
    """A name that is not known gives its default, or else nothing."""

    def final(found: re.Match[str]) -> str:
        return "$" if found[0] == "$$" else _REFERENCE.sub(final, found["text"]) if found["sign"] == "-" else ""

    return _REFERENCE.sub(final, fill_in(template, known)).replace("\0(", "{").replace("\0)", "}")
