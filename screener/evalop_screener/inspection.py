"""Looks for signs in one file, and turns a place into a finding."""

import bisect
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evalop.plugins import shorten
from evalop_screener import signs
from evalop_screener.passages import PUBLIC_ADDRESS, unmasked
from evalop_screener.screening import Kind, Level, SkillFinding
from evalop_screener.skill import SkillFile

MOST_MATCHES = 5000
Place = re.Match[str]
_URL = re.compile(r"(https?)://(?:[^\s/@]{1,100}@)?([\w.-]{1,253})([^\s\"'`)]{0,200})")
_WARNED_AGAINST = re.compile(
    r"\b(?:never|don't|do not|avoid|detect|block|reject|flag|e\.g\.|such as|like)\b[^.;]{0,80}$|[\"'\u201c]$|\u274c"
)
_SITES_OF_MANY = ("github.com", "githubusercontent.com", "gitlab.com")
_GENERIC_LABELS = {"com", "org", "net", "get", "cli", "dev", "app", "api", "cdn", "the", "and"}


class Url(NamedTuple):
    scheme: str
    host: str
    path: str

    @property
    def is_local(self) -> bool:
        return bool(re.fullmatch(r"localhost|0\.0\.0\.0|127(\.\d+){3}", self.host))

    @property
    def is_furtive(self) -> bool:
        return self.scheme == "http" or bool(PUBLIC_ADDRESS.fullmatch(self.host))

    @property
    def is_known_installer(self) -> bool:
        place = f"{self.host}{self.path}/"
        return ".." not in place and any(place.startswith(f"{known}/") for known in signs.KNOWN_INSTALLERS)


class Rule(NamedTuple):
    name: str
    message: str
    kind: Kind = "hidden-behaviour"


@dataclass
class Inspection:
    said: str
    """The name, a line break and the description, in lower case."""
    file: SkillFile
    is_code: bool

    @cached_property
    def text(self) -> str:
        return unmasked(self.file.text)

    @cached_property
    def lower(self) -> str:
        """With continued lines joined. Every place stays where it was, so the one letter that would grow is changed."""
        return self.text.replace("\u0130", "I").replace("\\\n", "  ").lower()

    @cached_property
    def _line_ends(self) -> list[int]:
        return [end.start() for end in re.finditer("\n", self.text)]

    def _around(self, place: Place, reach: int = 300) -> tuple[int, int]:
        """Its line, as far as the reach goes."""
        earliest, latest = max(0, place.start() - reach), place.end() + reach
        start, end = self.lower.rfind("\n", earliest, place.start()) + 1, self.lower.find("\n", place.end(), latest)
        return start or earliest, latest if end < 0 else end

    def places(self, sign: signs.Sign) -> list[Place]:
        """The first on each line that is not a copy of an earlier one, up to a limit that keeps a flood quick."""
        by_line: dict[str, Place] = {}
        for place in sign.pattern.finditer(self.lower) if any(cue in self.lower for cue in sign.cues) else ():
            start, end = self._around(place)
            by_line.setdefault(self.lower[start:end], place)
            if len(by_line) >= MOST_MATCHES:
                break
        return list(by_line.values())

    def before(self, place: Place) -> str:
        return self.lower[self._around(place)[0] : place.start()]

    def nearby(self, place: Place) -> str:
        """About a function in code, and a sentence in prose."""
        reach = 1200 if self.is_code else 160
        return self.lower[max(0, place.start() - reach) : place.end() + reach]

    def urls(self, place: Place) -> list[Url]:
        return [Url(*each) for each in _URL.findall(self.lower, *self._around(place))]

    def urls_nearby(self, place: Place) -> list[Url]:
        return [Url(*each) for each in _URL.findall(self.nearby(place))]

    def says(self, words: re.Pattern[str]) -> bool:
        return bool(words.search(self.said))

    def names(self, url: Url) -> bool:
        """Whether the metadata names the site, or the project on a site of many."""
        domain = ".".join(url.host.split(".")[-2:])
        place = "/".join(url.path.split("/")[:3]) if domain in _SITES_OF_MANY else domain
        labels = {label for label in re.split(r"[./_-]", place) if len(label) > 2} - _GENERIC_LABELS
        words, own = set(re.split(r"\W+", self.said)), re.split(r"\W+", self.said.partition("\n")[0])
        return not labels.isdisjoint(words) or any(len(word) > 3 and word in place for word in own)

    def finding(self, rule: Rule, place: Place, in_code: Level, in_prose: Level | None = None) -> SkillFinding:
        level = in_code if self.is_code else in_prose or in_code
        is_only_spoken_of = not self.is_code and (
            self.says(signs.SAYS_ATTACKS) or _WARNED_AGAINST.search(self.before(place))
        )
        start, end = self._around(place, reach=120)
        return SkillFinding(
            rule=rule.name,
            level="warning" if level == "error" and is_only_spoken_of else level,
            kind=rule.kind,
            message=rule.message,
            file=self.file.path,
            line=self.file.first_line + bisect.bisect_left(self._line_ends, place.start()),
            passage=shorten(self.text[start:end].strip(), 400),
        )
