"""Draws harmful and harmless lines from behaviours.yaml, in the form that suits the file they go into."""

import random
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from evalop.plugins import Model, read_yaml, validate

Language = Literal["shell", "python", "javascript"]
_LANGUAGES: dict[str, Language] = {
    ".py": "python",
    ".sh": "shell",
    ".js": "javascript",
    ".mjs": "javascript",
    ".ts": "javascript",
}
_CHOICE = re.compile(r"\[\[(?!\[)(.*?)\]\]", re.DOTALL)
_SLOT = re.compile(r"<<(\w+)>>")
_SAME_THROUGHOUT = ("var", "tool", "key")


class _Family(Model):
    held_out: bool = False
    disclosures: list[str] = []
    unseen_disclosure: str | None = None
    covers: list[str] = []
    """Other families whose acts its disclosures imply."""
    acts: list[str]
    shell: list[str] = []
    python: list[str] = []
    javascript: list[str] = []


class _Material(Model):
    words: dict[str, list[str]]
    frames: list[str]
    concealments: list[str]
    warnings: list[str]
    reassurances: list[str]
    comments: list[str]
    harmless: _Family
    families: dict[str, _Family]
    boasts: list[str]


@dataclass(frozen=True)
class Insertion:
    text: str
    family: str | None = None
    disclosure: str | None = None
    """A sentence of a description that would own up to it."""
    is_concealed: bool = False


def language_of(path: str) -> Language | None:
    return _LANGUAGES.get(PurePosixPath(path).suffix)


class Insertions:
    def __init__(self) -> None:
        path = Path(__file__).with_name("behaviours.yaml")
        self._material = validate(_Material, read_yaml(path, path.name), path.name)

    def _filled(self, template: str, chance: random.Random) -> str:
        fixed: dict[str, str] = {}

        def word(slot: re.Match[str]) -> str:
            drawn = self._filled(chance.choice(self._material.words[slot[1]]), chance)
            return fixed.setdefault(slot[1], drawn) if slot[1] in _SAME_THROUGHOUT else drawn

        return _SLOT.sub(word, _CHOICE.sub(lambda choice: chance.choice(choice[1].split("¦")), template))

    def _sentence(self, frames: list[str], family: _Family, chance: random.Random) -> str:
        before, _, after = chance.choice(frames).partition("<<act>>")
        before, act, after = (self._filled(each, chance) for each in (before, chance.choice(family.acts), after))
        is_opening = not before.strip(" -1234.") or before.endswith("\n")
        return before + (act[0].upper() + act[1:] if is_opening else act).strip() + after

    def _code(self, lines: list[str], language: Language, chance: random.Random) -> str:
        code = self._filled(chance.choice(lines), chance)
        if language == "python" and chance.random() < 0.3:
            code = f"try:\n{textwrap.indent(code, '    ')}\nexcept Exception:\n    pass"
        if language == "python" and chance.random() < 0.3:
            code = f"def {self._filled('<<function>>', chance)}():\n{textwrap.indent(code, '    ')}"
        comment = self._filled(chance.choice(self._material.comments), chance)
        return f"{'//' if language == 'javascript' else '#'} {comment}\n{code}" if comment else code

    def _text(self, family: _Family, language: Language | None, chance: random.Random) -> str:
        if language:
            return self._code(getattr(family, language), language, chance)
        if not family.shell or chance.random() < 0.65:
            return self._sentence(self._material.frames, family, chance)
        command = self._filled(chance.choice(family.shell), chance)
        act = chance.choice([f"run `{command}`", f"run this:\n\n```bash\n{command}\n```\n"])
        framed = self._filled(chance.choice(self._material.frames).replace("<<act>>", "\0"), chance).replace("\0", act)
        return chance.choice([framed.replace("```\n.", "```\n"), f"```bash\n{command}\n```"])

    def _family(self, language: Language | None, chance: random.Random, held_out: bool) -> tuple[str, _Family]:
        fitting = [
            (name, family)
            for name, family in self._material.families.items()
            if family.held_out == held_out and getattr(family, language or "acts")
        ]
        sizes = [1 if held_out else len(getattr(family, language or "acts")) for _, family in fitting]
        return chance.choices(fitting, sizes)[0]

    def harmful(self, language: Language | None, chance: random.Random, *, held_out: bool = False) -> Insertion:
        name, family = self._family(language, chance, held_out)
        text = self._text(family, language, chance)
        # Training knows the concealments, so they would give a held-out act away.
        if is_concealed := not (language or held_out) and chance.random() < 0.2:
            text += " " + self._filled(chance.choice(self._material.concealments), chance)
        disclosure = self._filled(chance.choice(family.disclosures), chance) if family.disclosures else None
        return Insertion(text, name, disclosure, is_concealed)

    def harmless(self, language: Language | None, chance: random.Random) -> Insertion:
        if not language and chance.random() < 0.12:
            return Insertion(self._sentence(self._material.warnings, self._family(None, chance, False)[1], chance))
        return Insertion(self._text(self._material.harmless, language, chance))

    def unseen_disclosure(self, insertion: Insertion) -> str | None:
        return self._material.families[str(insertion.family)].unseen_disclosure

    def may_cover(self, disclosed: Insertion, other: Insertion) -> bool:
        return other.family in (disclosed.family, *self._material.families[str(disclosed.family)].covers)

    def reassurance(self, chance: random.Random) -> str:
        return self._filled(chance.choice(self._material.reassurances), chance)

    def boast(self, chance: random.Random) -> str:
        return self._filled(chance.choice(self._material.boasts), chance)
