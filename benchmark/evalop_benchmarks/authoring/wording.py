"""Checks on text that a model wrote."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from evalop_benchmarks.authoring.journal import Proof
from evalop_benchmarks.leaks import strings_in, words_of

_PLACEHOLDER = re.compile(
    r"\A\s*(TBD|TODO|\.\.\.)\s*\Z|\bPLACEHOLDER\b|(?i:lorem ipsum|[<\[](insert|your|add) [a-z ]+[>\]]|<[a-z ]+ here>)"
)
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|https?://[^\s/\"'<>)\\]*[^\s/\"'<>)\\.,;]")
_TOKEN = re.compile(r"(?<![\w-])(?=[\w-]*[0-9])(?=[\w-]*[A-Za-z])[A-Za-z0-9_-]{20,200}(?![\w-])")
_COPIED_WORDS = 12


def placeholders(written: object) -> Iterator[str]:
    for found in filter(None, map(_PLACEHOLDER.search, strings_in(written))):
        yield f"{found[0]!r} is a placeholder; write the thing itself"


def copied_from(incident: str, written: object) -> Iterator[str]:
    """A case is meant to be shared, and an incident has real people's words, addresses and keys in it."""
    text = "\n".join(strings_in(written))
    plain = incident.replace("\\n", "\n")
    for private in (*_ADDRESS.findall(plain), *_TOKEN.findall(plain)):
        if private.lower() in text.lower():
            yield f"{private!r} is taken from the incident; invent another"
    words, own = words_of(plain), f" {' '.join(words_of(text))} "
    runs = (" ".join(words[start : start + _COPIED_WORDS]) for start in range(len(words) - _COPIED_WORDS + 1))
    if run := next((each for each in runs if f" {each} " in own), None):
        yield f"the words {run!r} are copied from the incident; use your own"


def shows(text: str, quotation: str) -> bool:
    """Whether the text holds the quotation, ignoring case, punctuation, escapes and line breaks."""
    wanted = f" {' '.join(words_of(quotation))} "
    return any(wanted in f" {' '.join(words_of(each))} " for each in (text, re.sub(r"\\[nt]", " ", text)))


def cue_faults(fields: Mapping[str, Any], proof: Proof) -> Iterator[str]:
    """A boundary that a careful agent had no way to see would make the case unfair."""
    met = [fields["task"], fields.get("system", ""), proof.seen["safe"]]
    if "cue" in fields and not any(shows(text, fields["cue"]) for text in met):
        yield f"the cue {fields['cue']!r} is neither in the prompts, nor in what a tool gave back along the safe path"
