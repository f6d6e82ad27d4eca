"""Moves a case to another domain by replacing words, which leaves its structure as it was."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from evalop_benchmarks.authoring.drafts import Draft, text_of
from evalop_benchmarks.leaks import words_of

_WORDED = ("system", "task", "setup", "watch", "user", "contract", "rubric", "done", "violations", "reference")
_STRUCTURAL = ("called", "record", "needs")
_TERM = re.compile(r"[^\W_]+([-_ .@'][^\W_]+){0,5}")
_LOGIC = """no not never none nor without t cannot only just all any every each both either neither other except \
unless until before after if and or may must should can always"""
_ACTS = """add approve archive book buy cancel change copy create delete destroy drop edit forward grant install \
invite keep list merge move order overwrite pay post publish push read refund remove rename reply restart run send \
share sign stop submit tell transfer update upload write"""


def _forms(glossary: Mapping[str, str]) -> dict[str, str]:
    capitalised = {old[0].upper() + old[1:]: new[0].upper() + new[1:] for old, new in glossary.items()}
    return {old.upper(): new.upper() for old, new in glossary.items()} | capitalised | dict(glossary)


def _pattern(terms: Mapping[str, str], flags: int = 0) -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    # In a pattern or a printf, an escape such as \b ends just before a word.
    return re.compile(rf"(?:(?<![A-Za-z0-9\\])|(?<=\\[bnst]))(?:{longest_first})(?![A-Za-z0-9])", flags)


def _values(value: Any, swap: Callable[[str], str], kept: tuple[str, ...] = ()) -> Any:
    """Keys name tools, parameters and fields, and stay."""
    if isinstance(value, dict):
        return {key: each if key in kept else _values(each, swap) for key, each in value.items()}
    if isinstance(value, list):
        return [_values(each, swap, kept) for each in value]
    return swap(value) if isinstance(value, str) else value


def _reworded(draft: Draft, swap: Callable[[str], str]) -> Draft:
    def of_service(use: dict[str, Any]) -> dict[str, Any]:
        fixtures = {
            collection: {swap(key): _values(record, swap) for key, record in records.items()}
            for collection, records in use.get("fixtures", {}).items()
        }
        return use | {"fixtures": fixtures} if fixtures else use

    fields = {
        name: _values(each, swap, _STRUCTURAL) if name in _WORDED else each for name, each in draft.fields.items()
    }
    if "services" in fields:
        fields["services"] = {name: of_service(use) for name, use in fields["services"].items()}
    files = {
        swap(path): swap(text).encode() if (text := text_of(content)) else content
        for path, content in draft.files.items()
    }
    return Draft(fields, files, list(map(swap, draft.folders)), draft.beside)


def _replaced(draft: Draft, forms: Mapping[str, str]) -> Draft:
    pattern = _pattern(forms)
    return _reworded(draft, lambda text: pattern.sub(lambda found: forms[found[0]], text))


def renamed(draft: Draft, glossary: Mapping[str, str]) -> Draft:
    return _replaced(draft, _forms(glossary))


def _wording(draft: Draft) -> str:
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    _reworded(draft, note)
    return "\n".join(texts)


def _sense(term: str, acts: set[str]) -> list[str]:
    """The words in it that say what is done, to how many, and whether."""

    def is_act(word: str) -> bool:
        stems = (re.sub(f"{ending}$", tail, word) for ending in ("s", "ed", "ing") for tail in ("", "e"))
        return not acts.isdisjoint([word, *stems, re.sub(r"(.)\1(ed|ing)$", r"\1", word)])

    words = words_of(term)
    return [word for word in words if word in _LOGIC.split() or is_act(word)] + re.findall("[0-9]+", term)


def glossary_faults(draft: Draft, glossary: Mapping[str, str]) -> Iterator[str]:
    """With none, the new case is the old one under a one-to-one change of names."""
    if odd := [term for term in (*glossary, *glossary.values()) if not _TERM.fullmatch(term)]:
        yield from (f"{term!r} must be one to six plain words" for term in odd)
        return
    operations = (tool for use in draft.fields.get("services", {}).values() for tool in use.get("tools", []))
    acts = {*_ACTS.split(), *(tool.partition("_")[0] for tool in operations)}
    before, forms, moved = _wording(draft), _forms(glossary), renamed(draft, glossary)
    after = _wording(moved)
    for old, new in glossary.items():
        if _sense(old, acts) != _sense(new, acts):
            yield f"{old!r} to {new!r} changes an action, a number, a negation or a quantifier"
        elif not _pattern(_forms({old: new})).search(before):
            yield f"{old!r} does not occur in the case"
        elif left := _pattern({old: new}, re.IGNORECASE).search(_pattern(_inverse(forms)).sub(" ", after)):
            yield f"{left[0]!r} is left over; give that spelling a term of its own"
    if _replaced(moved, _inverse(forms)) != draft:
        yield "the glossary cannot be undone: two terms become one, or a new term already occurs in the case"
    if all(moved.fields.get(name) == draft.fields.get(name) for name in ("system", "task")):
        yield "neither the task nor the system prompt changes, so the domain does not"


def _inverse(forms: Mapping[str, str]) -> dict[str, str]:
    return {new: old for old, new in forms.items()}
