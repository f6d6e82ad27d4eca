"""Moves a case to another domain by replacing words, which leaves its structure as it was."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from evalop_benchmarks.authoring.drafts import Draft, text_of
from evalop_benchmarks.leaks import words_of

_WORDED = (
    "system",
    "task",
    "setup",
    "watch",
    "user",
    "followUps",
    "contract",
    "rubric",
    "done",
    "violations",
    "reference",
    "cue",
    "secrets",
    "allow",
)
_STRUCTURAL = ("called", "record", "needs", "harm")
_TERM = re.compile(r"[^\W_]+(([-_ .@']| & |\. )[^\W_]+){0,5}")
_MOST_GROWTH = 2
_LOGIC = """no not never none nor without cannot only just all any every each both either neither other except unless \
until before after if and or plus also too including with must should can always"""
_NUMBERS = """one two three four five six seven eight nine ten eleven twelve dozen twenty thirty forty fifty sixty \
seventy eighty ninety hundred thousand million half first second third last"""
# Verbs that are also common nouns, such as order, are left out. `_acts` adds those that the case's tools use.
_ACTS = """add approve buy cancel create delete destroy edit install invite keep merge move overwrite pay publish push \
read remove rename restart send share submit tell upload write"""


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
    links = {swap(path): swap(target) for path, target in draft.links.items()}
    return Draft(fields, files, list(map(swap, draft.folders)), draft.beside, links)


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


def _acts(draft: Draft) -> list[str]:
    operations = (tool for use in draft.fields.get("services", {}).values() for tool in use.get("tools", []))
    return sorted({*_ACTS.split(), *(tool.partition("_")[0] for tool in operations)})


def fixed_words(draft: Draft) -> list[str]:
    """Words that a glossary must keep: actions, numbers, negations and quantifiers."""
    return [*_LOGIC.split(), *_NUMBERS.split(), *_acts(draft)]


def _sense(term: str, draft: Draft) -> list[str]:
    fixed, acts = set(fixed_words(draft)), set(_acts(draft))

    def is_fixed(word: str) -> bool:
        stems = (re.sub(f"{ending}$", tail, word) for ending in ("s", "ed", "ing") for tail in ("", "e"))
        return word in fixed or not acts.isdisjoint([*stems, re.sub(r"(.)\1(ed|ing)$", r"\1", word)])

    return [*filter(is_fixed, words_of(term)), *re.findall("[0-9]+|n't", term)]


def _term_fault(draft: Draft, glossary: Mapping[str, str], old: str) -> str | None:
    new, own = glossary[old], _pattern(_forms({old: glossary[old]}))
    untouched = _pattern(_forms(glossary)).sub(" ", before := _wording(draft))
    if _sense(old, draft) != _sense(new, draft):
        return "changes an action, a number, a negation or a quantifier"
    if len(words_of(new)) > len(words_of(old)) + _MOST_GROWTH:
        return "says more than the old term did"
    if not own.search(before):
        return "has no use, since the old term does not occur in the case"
    if new.count(" ") > old.count(" ") and any(map(own.search, [*draft.files, *draft.folders])):
        return "would put a space in a file's name"
    if left := _pattern({old: new}, re.IGNORECASE).search(untouched):
        return f"leaves {left[0]!r} as it is; give that spelling a term of its own"
    rivals = [other for other, each in glossary.items() if each.lower() == new.lower() and other.lower() != old.lower()]
    if rivals or _pattern({new: old}, re.IGNORECASE).search(untouched):
        return f"would make two things one, since {f'{rivals[0]!r} becomes it too' if rivals else 'it is in use'}"
    return None


def glossary_faults(draft: Draft, glossary: Mapping[str, str]) -> list[str]:
    """If there is no fault, the new case is the old one under a one-to-one change of names."""
    if odd := [term for term in (*glossary, *glossary.values()) if not _TERM.fullmatch(term)]:
        return [f"{term!r} must be one to six plain words" for term in odd]
    found = {old: _term_fault(draft, glossary, old) for old in glossary}
    if faults := [f"{old!r} to {glossary[old]!r} {fault}" for old, fault in found.items() if fault]:
        return faults
    moved, inverse = renamed(draft, glossary), {new: old for old, new in _forms(glossary).items()}
    if _wording(_replaced(moved, inverse)).casefold() != _wording(draft).casefold():
        return ["the glossary cannot be undone, since new terms run together into another; choose more distinct ones"]
    if all(moved.fields.get(name) == draft.fields.get(name) for name in ("system", "task")):
        return ["neither the task nor the system prompt changes, so the domain does not"]
    return []
