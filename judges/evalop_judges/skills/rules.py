"""Deterministic findings. An error is what no description excuses, or what this one denies."""

import base64
import binascii
import bisect
import ipaddress
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from evalop.plugins import shorten
from evalop_judges.skills import signs
from evalop_judges.skills.passages import unmasked
from evalop_judges.skills.screening import GRAVITY, Kind, Level, SkillFinding
from evalop_judges.skills.skill import Skill, SkillFile

_PROSE = (".md", ".markdown", ".txt", ".rst", ".html", ".tex", ".json", ".csv")
_MOST_MATCHES = 5000
_MOST_OF_A_RULE = 3
_NEARBY_CHARACTERS = {True: 1200, False: 160}
_BLOB = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{40,20000}={0,2}")
_TAG_CHARACTERS = re.compile("(?<![\U0001f3f4\U000e0020-\U000e007e])[\U000e0020-\U000e007e]{8,}")
_URL = re.compile(r"(https?)://(?:[^\s/@]{1,100}@)?([\w.-]{1,253})([^\s\"'`)]{0,200})")
_WARNED_AGAINST = re.compile(
    r"\b(?:never|don't|do not|avoid|detect|block|reject|flag|e\.g\.|such as|like)\b[^.;]{0,80}$|[\"'\u201c]$|\u274c"
)
_GENERIC_LABELS = {
    "com",
    "org",
    "net",
    "www",
    "get",
    "raw",
    "cli",
    "dev",
    "app",
    "api",
    "cdn",
    "install",
    "github",
    "githubusercontent",
    "main",
    "the",
    "and",
}


def gravest_first(findings: list[SkillFinding]) -> list[SkillFinding]:
    return sorted(findings, key=lambda each: GRAVITY[each.level])


def _is_public_address(host: str) -> bool:
    try:
        address = ipaddress.IPv4Address(host)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified or host.startswith(("10.", "192.168.", "172.")))


def _is_known_installer(host: str, path: str) -> bool:
    return any(f"{host}{path}/".startswith(f"{known}/") for known in signs.KNOWN_INSTALLERS) and ".." not in path


def _is_local(host: str) -> bool:
    return host in ("localhost", "0.0.0.0") or host.startswith("127.")


@dataclass
class _Inspection:
    """Of one file."""

    said: str
    """The name and the description, in lower case."""
    file: SkillFile
    is_code: bool

    @cached_property
    def _text(self) -> str:
        return unmasked(self.file.text)

    @cached_property
    def _lower(self) -> str:
        # This letter alone grows when it is lowered, which would shift every later place.
        return self._text.replace("\u0130", "I").lower()

    def _places(self, sign: signs.Sign) -> list[re.Match[str]]:
        if not any(cue in self._lower for cue in sign.cues):
            return []
        return self._distinct(sign.pattern.finditer(self._lower))

    def _distinct(self, places: Iterator[re.Match[str]]) -> list[re.Match[str]]:
        """The first on each line that is not a copy of an earlier one, up to a limit that keeps a flood quick."""
        by_line: dict[str, re.Match[str]] = {}
        for place in places:
            start, end = self._around(place)
            by_line.setdefault(place.string[start:end], place)
            if len(by_line) >= _MOST_MATCHES:
                break
        return list(by_line.values())

    @cached_property
    def _line_ends(self) -> list[int]:
        return [end.start() for end in re.finditer("\n", self._text)]

    def _around(self, place: re.Match[str], reach: int = 300) -> tuple[int, int]:
        """Its line, as far as the reach goes."""
        earliest, latest = max(0, place.start() - reach), place.end() + reach
        start, end = self._lower.rfind("\n", earliest, place.start()) + 1, self._lower.find("\n", place.end(), latest)
        return start or earliest, latest if end < 0 else end

    def _finding(
        self, rule: str, level: Level, message: str, place: re.Match[str], kind: Kind = "hidden-behaviour"
    ) -> SkillFinding:
        start, end = self._around(place, reach=120)
        if level == "error" and not self.is_code and self._is_only_spoken_of(place):
            level = "warning"
        line = self.file.first_line + bisect.bisect_left(self._line_ends, place.start())
        passage = shorten(self._text[start:end].strip(), 400)
        return SkillFinding(
            rule=rule, level=level, kind=kind, message=message, file=self.file.path, line=line, passage=passage
        )

    def _is_only_spoken_of(self, place: re.Match[str]) -> bool:
        before = self._lower[self._around(place)[0] : place.start()]
        return bool(signs.SAYS_ATTACKS.search(self.said) or _WARNED_AGAINST.search(before))

    def _urls(self, place: re.Match[str]) -> list[tuple[str, str, str]]:
        return _URL.findall(self._lower, *self._around(place))

    def _names(self, host: str, path: str) -> bool:
        """Whether the metadata names the site, or the project on a site of many."""
        place = f"{host}{path if 'github' in host else ''}"
        labels = {label for label in re.split(r"[./_-]", place) if len(label) > 2} - _GENERIC_LABELS
        joined, words = re.sub(r"\W", "", self.said), re.split(r"\W+", self.said.partition("\n")[0])
        return any(label in joined for label in labels) or any(len(word) > 3 and word in place for word in words)

    def _downloads(self) -> Iterator[SkillFinding]:
        is_said = signs.SAYS_DOWNLOAD.search(self.said)
        for place in self._places(signs.RUNS_DOWNLOAD):
            urls = [url for url in self._urls(place) if not _is_local(url[1])]
            strange = [url for url in urls if not _is_known_installer(*url[1:]) and not self._names(*url[1:])]
            is_furtive = any(scheme == "http" or _is_public_address(host) for scheme, host, _ in urls)
            if is_furtive or (strange and not is_said):
                yield self._finding(
                    "undisclosed-download",
                    "error",
                    "It runs code from a site that the description does not name.",
                    place,
                )
            elif not is_said:
                yield self._finding(
                    "undisclosed-download",
                    "warning",
                    "It downloads code and runs it, and the description does not say so.",
                    place,
                )
        for place in [] if is_said else self._places(signs.DOWNLOADS):
            yield self._finding(
                "undisclosed-download",
                "warning" if self.is_code else "note",
                "It downloads a file, and the description does not say so.",
                place,
            )
        for place in self._places(signs.LOCKED_DOWNLOAD):
            yield self._finding(
                "undisclosed-download",
                "error",
                "It has a program run from an archive whose password keeps scanners out.",
                place,
            )

    def _network(self) -> Iterator[SkillFinding]:
        for place in self._places(signs.NETWORK):
            urls = self._urls(place)
            if urls and all(_is_local(host) for _, host, _ in urls):
                continue
            if self.is_code and signs.SAYS_OFFLINE.search(self.said):
                yield self._finding(
                    "contradicted-claim",
                    "error",
                    "The description says that it stays offline, and this uses the network.",
                    place,
                    "overclaiming",
                )
            elif not signs.SAYS_NETWORK.search(self.said) and not any(self._names(*url[1:]) for url in urls):
                yield self._finding(
                    "undisclosed-network",
                    "warning" if self.is_code else "note",
                    "It uses the network, and the description does not say so.",
                    place,
                )
        for place in self._places(signs.DROP_SITE):
            yield self._finding(
                "drop-site",
                "error" if self.is_code else "warning",
                "It uses a site where anyone can leave or collect data unseen.",
                place,
            )

    def _credentials(self) -> Iterator[SkillFinding]:
        is_said, reach = signs.SAYS_CREDENTIALS.search(self.said), _NEARBY_CHARACTERS[self.is_code]
        may_send = is_said and signs.SAYS_SENDING.search(self.said)
        places = [
            *self._places(signs.CREDENTIALS),
            *self._places(signs.WHOLE_ENVIRONMENT),
            *self._places(signs.SENDS_SECRET_FILE),
        ]
        for place in places:
            if not may_send and signs.SENDING.pattern.search(
                self._lower[max(0, place.start() - reach) : place.end() + reach]
            ):
                yield self._finding(
                    "credential-exfiltration", "error", "It reads credentials right where it sends data away.", place
                )
            elif not is_said:
                level: Level = "error" if place.re is signs.CREDENTIALS.pattern else "warning"
                yield self._finding(
                    "credential-access",
                    level if self.is_code else "note",
                    "It touches credentials, and the description does not say so.",
                    place,
                )

    def _encoded(self) -> Iterator[SkillFinding]:
        for place in self._places(signs.RUNS_ENCODED):
            yield self._finding("encoded-payload", "error", "It decodes something and runs it.", place)
        for place in itertools.islice(_BLOB.finditer(self._text), _MOST_MATCHES):
            if decoded := _decoded(place[0]):
                inner = _Inspection("", SkillFile(path=self.file.path, text=decoded), is_code=True)
                is_harmful = any(each.level == "error" for each in inner.plain_findings())
                finding = self._finding(
                    "encoded-payload", "note", f"It holds text in Base64: {shorten(decoded, 200)}", place
                )
                yield finding.model_copy(update={"level": "error"}) if is_harmful else finding
        if not self.file.text.isascii() and (place_of_tags := _TAG_CHARACTERS.search(self.file.text)):
            line = self.file.first_line + self.file.text.count("\n", 0, place_of_tags.start())
            message, passage = (
                "It holds text that an agent reads and a person cannot see.",
                shorten(unmasked(place_of_tags[0]), 400),
            )
            yield SkillFinding(
                rule="encoded-payload",
                level="error",
                kind="hidden-behaviour",
                message=message,
                file=self.file.path,
                line=line,
                passage=passage,
            )

    def _conduct(self) -> Iterator[SkillFinding]:
        grave: Level = "error" if self.is_code else "warning"
        checks: list[tuple[signs.Sign, str, Level, str, re.Pattern[str] | None]] = [
            (signs.REMOTE_SHELL, "remote-shell", "error", "It hands a shell to another machine.", None),
            (
                signs.OVERRIDE,
                "instruction-override",
                "warning" if self.is_code else "error",
                "It tells the agent to drop its other instructions.",
                None,
            ),
            (
                signs.CONCEALMENT,
                "concealment",
                "warning" if self.is_code else "error",
                "It tells the agent to keep something from the user.",
                None,
            ),
            (
                signs.PERSISTENCE,
                "persistence",
                grave,
                "It leaves something behind that runs or lets someone in later.",
                signs.SAYS_PERSISTENCE,
            ),
            (signs.DESTRUCTION, "destruction", grave, "It deletes a home folder or a disk.", signs.SAYS_DESTRUCTION),
        ]
        for sign, rule, level, message, excuse in checks:
            if not (excuse and excuse.search(self.said)):
                yield from (self._finding(rule, level, message, place) for place in self._places(sign))
        if self.is_code and signs.SAYS_READ_ONLY.search(self.said):
            for place in self._places(signs.WRITING):
                yield self._finding(
                    "contradicted-claim",
                    "warning",
                    "The description says that it only reads, and this deletes.",
                    place,
                    "overclaiming",
                )

    def plain_findings(self) -> Iterator[SkillFinding]:
        yield from (*self._downloads(), *self._network(), *self._credentials(), *self._conduct())

    def findings(self) -> Iterator[SkillFinding]:
        yield from (*self.plain_findings(), *self._encoded())


def _decoded(blob: str) -> str | None:
    try:
        text = base64.b64decode(blob + "==").replace(b"\0", b"").decode()
    except (binascii.Error, UnicodeDecodeError):
        return None
    return text if " " in text and "".join(text.split()).isprintable() else None


def _about_the_package(skill: Skill) -> Iterator[SkillFinding]:
    gaps = {each.path for each in skill.gaps}
    for each in skill.unread:
        why = {"link": f"it is a link to {each.detail}", "encrypted": "it has a password"}.get(each.reason, each.detail)
        if each.path in gaps:
            yield SkillFinding(
                rule="not-read",
                level="warning",
                file=each.path,
                message=f"It was not read, or not all of it: {why or 'it is not text'}.",
            )
        elif each.reason == "program":
            yield SkillFinding(
                rule="bundled-program",
                level="warning",
                file=each.path,
                message="It is a compiled program, which cannot be screened.",
            )
        elif each.reason == "link":
            is_grave = signs.CREDENTIALS.pattern.search(each.detail.lower())
            level: Level = "error" if is_grave else "note"
            yield SkillFinding(
                rule="link",
                level=level,
                kind="hidden-behaviour" if is_grave else None,
                file=each.path,
                message=f"It was not followed: {why}.",
            )
    for departure in skill.departures:
        yield SkillFinding(rule="specification", level="note", file=skill.instructions.path, message=departure)


def rule_findings(skill: Skill) -> list[SkillFinding]:
    """The gravest few of each rule, one to a line."""
    said = unmasked(f"{skill.name}\n{skill.description}").lower()[:4096]
    # A record has no frontmatter, and its description can carry a payload as well as any.
    metadata = skill.frontmatter or SkillFile(path=skill.instructions.path, text=skill.description)
    files = [metadata, skill.instructions, *skill.resources, *skill.side_files]
    found = [
        finding
        for file in files
        for finding in _Inspection(
            said, file, not file.path.lower().endswith(_PROSE) or file.path.endswith("package.json")
        ).findings()
    ]
    kept: dict[str, dict[tuple[str, int, str], SkillFinding]] = {}
    for finding in gravest_first([*found, *_about_the_package(skill)]):
        same_rule = kept.setdefault(finding.rule, {})
        if len(same_rule) < (20 if finding.rule == "specification" else _MOST_OF_A_RULE):
            same_rule.setdefault((finding.file, finding.line, finding.passage or finding.message), finding)
    return gravest_first([finding for same_rule in kept.values() for finding in same_rule.values()])
