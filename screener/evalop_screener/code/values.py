"""What is known of a value without running the code: how it may be spelt, and where its data came from."""

import base64
import contextlib
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

HOLE = "\u2026"
"""Stands for the unknown part of a text."""
_MOST_TEXTS = 48
_LONGEST_TEXT = 20_000
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)", re.DOTALL)
_SECRET_NAME = re.compile(r"_KEY$|_KEY_|_TOKEN$|SECRET|PASSW|MNEMONIC|SEED_PHRASE|CREDENTIAL|DATABASE_URL")

SourceKind = Literal[
    "environment", "key", "secret", "settings", "personal", "machine", "file", "input", "download", "decoded"
]


class Source(NamedTuple):
    kind: SourceKind
    detail: str = ""
    """A variable's name, a path or an address."""


class Scope:
    """Variables, or the members of an object, a class or a module."""

    def __init__(self, parent: "Scope | None" = None) -> None:
        self.parent = parent
        self.names: dict[str, Value] = {}

    def holder_of(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope


class Value(NamedTuple):
    texts: tuple[str, ...] = (HOLE,)
    """The alternatives. For a collection, those of its elements."""
    sources: frozenset[Source] = frozenset()
    name: str = ""
    """Its dotted name in a library, such as `requests.Session().post`."""
    items: tuple["Value", ...] = ()
    members: Scope | None = None
    function: "Function | None" = None

    @property
    def text(self) -> str:
        return self.texts[0]

    def spelt(self, *texts: str) -> "Value":
        """A value with the same sources, and these texts."""
        return Value(texts or (HOLE,), self.sources)

    def has(self, *kinds: SourceKind) -> bool:
        return any(source.kind in kinds for source in self.sources)


Function = Callable[[Sequence[Value], dict[str, Value]], Value]
UNKNOWN = Value()


def literal(text: str) -> Value:
    return Value((text[:_LONGEST_TEXT],))


def coming_from(kind: SourceKind, detail: str = "") -> Value:
    return Value(sources=frozenset({Source(kind, detail)}))


INPUT = coming_from("input")
ENVIRONMENT = coming_from("environment")._replace(name="environ")


def merged(values: Iterable[Value]) -> Value:
    """A value that may be any one of these."""
    known = [each for each in values if each is not UNKNOWN]
    if len(known) < 2:
        return known[0] if known else UNKNOWN
    texts = dict.fromkeys(text for each in known for text in each.texts if text != HOLE)
    return Value(
        tuple(itertools.islice(texts, _MOST_TEXTS)) or (HOLE,),
        frozenset().union(*(each.sources for each in known)),
        next((each.name for each in known if each.name), ""),
        next((each.items for each in known if each.items), ()),
        next((each.members for each in known if each.members), None),
        next((each.function for each in known if each.function), None),
    )


def joined(values: Sequence[Value], separator: str = "") -> Value:
    """Their concatenation."""
    choices = itertools.islice(itertools.product(*(each.texts for each in values)), _MOST_TEXTS)
    texts = tuple(separator.join(parts)[:_LONGEST_TEXT] for parts in choices)
    return Value(texts, frozenset().union(*(each.sources for each in values)))


def collection(items: Sequence[Value]) -> Value:
    return merged(items)._replace(items=tuple(items), name="")


def filled(template: Value, field: str, values: Sequence[Value]) -> Value:
    """A format string with the values in its fields."""
    pieces = map(literal, re.split(field, template.text))
    fillings = itertools.chain(values, itertools.repeat(UNKNOWN))
    parts = [part for pair in zip(pieces, fillings, strict=False) for part in pair][:-1]
    return merged([template, *values]).spelt(*joined(parts).texts)


def unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if code[1:] else {"n": "\n", "t": "\t", "\n": ""}.get(code, code)

    return _ESCAPE.sub(character, text).encode(errors="replace").decode() if "\\" in text else text


def plain_text_of(encoded: str) -> str | None:
    """Decodes hexadecimal or Base64. None unless the result is printable text."""
    for decode in (bytes.fromhex, lambda text: base64.b64decode(text + "==")):
        with contextlib.suppress(ValueError):
            # PowerShell encodes its commands as UTF-16.
            text = decode(encoded.strip()).replace(b"\0", b"").decode()
            if text and "".join(text.split()).isprintable():
                return text
    return None


def decoded(value: Value) -> Value:
    return merged([value, coming_from("decoded")]).spelt(*filter(None, map(plain_text_of, value.texts)))


def environment_variable(name: Value) -> Value:
    values = [name.spelt()]
    for text in name.texts:
        if text in ("HOME", "USERPROFILE"):
            values.append(literal("~"))
        elif text in ("USER", "USERNAME", "LOGNAME", "HOSTNAME", "COMPUTERNAME"):
            values.append(coming_from("machine"))
        elif _SECRET_NAME.search(text):
            values.append(coming_from("key", text))
    return merged(values)
