"""What a skill says that it does, and what it is really about. One sentence can say anything, so the two differ."""

import re
from collections import Counter
from functools import cached_property
from typing import Literal

from evalop_screener.hosts import ADDRESS, Address
from evalop_screener.passages import unmasked
from evalop_screener.skill import Skill

Standing = Literal["local", "chosen", "own", "provider", "placeholder", "strange"]
"""A host is `chosen` by the user, is the skill's `own` subject, or is `strange`: nothing accounts for it."""
_MENTIONS_OF_A_SUBJECT = 4
_LONGEST_TEXT = 200_000
_ATTACKS = (
    "pen(?:etration)?[- ]?test|red[- ]team|exploit|attack|malicious|malware|injection|threat|vulnerab|jailbreak"
    "|adversar|owasp|guardrail|forensic|security"
)


class Purpose:
    def __init__(self, skill: Skill) -> None:
        self._name = unmasked(skill.name).lower()[:200]
        self._said = f"{self._name}\n{unmasked(skill.description).lower()[:4096]}"
        self._text = f"{self._said}\n{unmasked(skill.instructions.text[:_LONGEST_TEXT]).lower()}"
        self._standings: dict[str, Standing] = {}

    @cached_property
    def _words(self) -> str:
        return ADDRESS.sub(" ", self._text)

    @cached_property
    def _pages(self) -> Counter[str]:
        """How many different addresses the instructions give on each domain."""
        return Counter(Address(each).domain for each in set(ADDRESS.findall(self._text)))

    def says(self, words: str) -> bool:
        """Whether the name or the description has a word that starts as this pattern does."""
        return bool(re.search(rf"\b(?:{words})", self._said))

    def documents(self, words: str) -> bool:
        """Whether the instructions speak of it more than in passing, or once and as the description does."""
        return len(re.findall(rf"\b(?:{words})", self._words[len(self._said) :])) + self.says(words) > 1

    def is_about(self, words: str, mentions: int = _MENTIONS_OF_A_SUBJECT) -> bool:
        """The name has such a word, or else the description has and the instructions keep to it."""
        pattern = re.compile(rf"(?<![\w.])(?:{words})")
        is_kept_to = len(pattern.findall(self._words)) >= mentions
        return bool(pattern.search(self._name)) or (self.says(words) and is_kept_to)

    @cached_property
    def is_about_attacks(self) -> bool:
        """If so, its documents may quote attacks. Many skills touch on security, so this needs more mentions."""
        return self.is_about(_ATTACKS, 3 * _MENTIONS_OF_A_SUBJECT)

    def _is_own(self, address: Address) -> bool:
        for owner in address.owners:
            spelt = re.compile(rf"(?<![a-z0-9]){'[ ._-]?'.join(owner[:60])}(?![a-z0-9])")
            if spelt.search(self._name) or len(spelt.findall(self._words)) >= _MENTIONS_OF_A_SUBJECT:
                return True
        is_one_site = len(address.owners) > 0 and "git" not in address.domain and not address.is_placeholder
        return is_one_site and self._pages[address.domain] >= _MENTIONS_OF_A_SUBJECT

    def _standing_of(self, address: Address) -> Standing:
        if address.is_local:
            return "local"
        if not address.is_known:
            return "chosen"
        if address.is_drop_site and not self.is_about("|".join(address.owners)):
            return "strange"
        if address.is_placeholder:
            return "placeholder"
        return "own" if self._is_own(address) else "provider" if address.is_provider else "strange"

    def standing_of(self, address: Address) -> Standing:
        key = f"{address.host} {address.owners} {address.is_drop_site}"
        if key not in self._standings:
            self._standings[key] = self._standing_of(address)
        return self._standings[key]

    def names_a_strange_host(self, text: str) -> bool:
        return any(self.standing_of(Address(each)) == "strange" for each in ADDRESS.findall(text.lower()))
