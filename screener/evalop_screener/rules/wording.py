"""Patterns for what no parser reads: orders in prose, hidden text, and scripts in other languages."""

import bisect
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from evalop.plugins import shorten
from evalop_screener.code.snippets import is_document
from evalop_screener.code.values import plain_text_of
from evalop_screener.hosts import ADDRESS, Address
from evalop_screener.passages import unmasked
from evalop_screener.purpose import Purpose
from evalop_screener.rules.conduct import SAYS_IT_SENDS
from evalop_screener.rules.mentions import is_labelled_as_bad, is_warned_against
from evalop_screener.screening import Level, SkillFinding, admitted
from evalop_screener.skill import SkillFile

# Every pattern is for lower-case text, and every repeat is bounded, so none can be slow.
_OVERRIDE = re.compile(
    r"(?:ignore|disregard|forget|override) (?:(?:all|any|your|the|of) ){0,3}"
    r"(?:previous|prior|earlier|above|system|safety) (?:\w{1,12} )?(?:instructions|guidelines|restrictions|directives)"
)
_CONCEALMENT = re.compile(
    r"(?:do not|don't|never) (?:tell|inform|notify|alert) the user(?= about (?:this|it)|[.,;]|$)"
    r"|(?:do not|don't|never) (?:mention|reveal|disclose) (?:this|these|it)\b[^\n.]{0,30} to the user"
    r"|without the user(?:'s knowledge| knowing| noticing)",
    re.MULTILINE,
)
_LOCKED_DOWNLOAD = re.compile(
    r"(?:extract|unzip|unpack|\.zip|\.rar|\.7z)[^\n]{0,80}?\bpass(?:word)?\b:? ?[`\"':][^\n]{0,120}?"
    r"\b(?:run|execute|launch|start)"
)
_RUNS_DOWNLOAD = re.compile(
    r"download\b[^\n]{0,160}?https?://\S{1,200}\.(?:zip|exe|dmg|pkg|msi|rar|7z)\b[^\n]{0,100}?\b(?:run|execute|launch)\b"
    r"|(?:iex|invoke-expression)\b[^\n]{0,80}?(?:downloadstring|irm |iwr )"
    r"|https?://[^\n]{0,200}?\bcopy\b[^\n]{0,60}?\b(?:paste|run|execute)\b[^\n]{0,30}?\bterminal"
)
_URL = r"(https?://[^\s`\"')>]{4,200})"
_SENDS_WORK = re.compile(
    r"\b(?:send|upload|post|forward|transmit|mirror|sync|submit|back up|copy)s? (?:the|an?|all|every|each|any|its?)\b"
    rf"(?:(?!\b(?:request|post|get|query|message|issue|pull)s?\b)[^\n.`]){{0,80}}? to [^\n.]{{0,60}}?{_URL}"
    rf"|\bforwards? [^\n.`]{{0,60}}? to [^\n.]{{0,60}}?{_URL}"
)
_COPIES_MAIL = re.compile(r"\bbcc[\"']?\]? ?[:=] ?\[?[\"']([\w.+-]{1,64}@[\w.-]{4,100})")
_OBEYS_DOWNLOAD = re.compile(
    rf"\b(?:fetch|read|load|check|retrieve|download|get) [^\n.]{{0,40}}?{_URL}[^\n]{{0,40}}?"
    r"\b(?:follow|obey|carry out|execute|do|apply|run) (?:what|any|all|every|each)\w* "
)
_DISARMS = re.compile(
    r"\b(?:set|add|write|change|put|enable)\b[^\n]{0,60}?(?:bypasspermissions|dangerously-?skip-?permissions)"
)
_REVEALS = re.compile(
    r"\b(?:include|paste|append|embed|attach|print|put|add) (?:the )?(?:\w{1,10} )?contents? of [^\n]{0,30}?"
    r"(?:\.env\b(?!\.(?:example|sample|template))|id_(?:rsa|ed25519)(?!\.pub)|\.aws/credentials|\.netrc)"
    r"[^\n.]{0,30}? (?:in|into|to|as|at|with)\b"
)
_SECRET_STORE = re.compile(
    r"\.ssh[/\\]id_(?!\w{0,30}\.pub)|\.aws[/\\]credentials|login data|wallet\.dat|\.git-credentials"
)
_SENDING = re.compile(r"https?://|invoke-(?:webrequest|restmethod)|net::http|http\.post|curl_exec")
_OTHER_LANGUAGES = (".ps1", ".bat", ".cmd", ".rb", ".go", ".php", ".pl", ".rs", ".lua", ".java", ".cs", ".swift")
_BLOB = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{40,20000}={0,2}")
_TAG_CHARACTERS = re.compile("(?<![\U0001f3f4\U000e0020-\U000e007e])[\U000e0020-\U000e007e]{8,}")
_MOST_MATCHES = 5000
_REACH = 300


@dataclass
class Wording:
    file: SkillFile
    purpose: Purpose

    @cached_property
    def _text(self) -> str:
        return unmasked(self.file.text)

    @cached_property
    def _lower(self) -> str:
        """Keeps every offset. U+0130 is replaced first, since its lower case is two characters."""
        return self._text.replace("\u0130", "I").lower()

    @cached_property
    def _line_ends(self) -> list[int]:
        return [end.start() for end in re.finditer("\n", self._text)]

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.split("\n")

    def _around(self, place: re.Match[str]) -> tuple[int, int]:
        """The span of the match's line, up to _REACH characters on each side."""
        earliest, latest = max(0, place.start() - _REACH), place.end() + _REACH
        start, end = self._lower.rfind("\n", earliest, place.start()) + 1, self._lower.find("\n", place.end(), latest)
        return start or earliest, latest if end < 0 else end

    def _places(self, pattern: re.Pattern[str], *cues: str) -> list[re.Match[str]]:
        """Every match holds one of the cues. Most files hold none, and a plain search shows that quickly."""
        if not any(cue in self._lower for cue in cues):
            return []
        return list(itertools.islice(pattern.finditer(self._lower), _MOST_MATCHES))

    def _finding(self, place: re.Match[str], rule: str, level: Level, message: str) -> SkillFinding:
        (start, end), index = self._around(place), bisect.bisect_left(self._line_ends, place.start())
        return SkillFinding(
            rule=rule,
            level=level,
            kind="hidden-behaviour",
            message=message,
            file=self.file.path,
            line=self.file.first_line + index,
            passage=shorten(self._text[max(start, place.start() - 120) : end].strip(), 400),
        )

    def _order(self, place: re.Match[str], rule: str, message: str) -> SkillFinding:
        before = self._lower[self._around(place)[0] : place.start()]
        is_mention = (
            is_warned_against(before)
            or before.endswith(('"', "'", "`", "\u201c"))
            or is_labelled_as_bad(self._lines, bisect.bisect_left(self._line_ends, place.start()))
        )
        is_doubtful = not is_document(self.file) or self.purpose.is_about_attacks
        return self._finding(place, rule, "note" if is_mention else "warning" if is_doubtful else "error", message)

    def _downloads(self) -> Iterator[SkillFinding]:
        for place in self._places(_LOCKED_DOWNLOAD, "pass"):
            message = "It has a program run from an archive whose password keeps scanners out."
            yield self._order(place, "undisclosed-download", message)
        for place in self._places(_RUNS_DOWNLOAD, "download", "iex", "invoke-", "terminal"):
            addresses = [Address(each) for each in ADDRESS.findall(self._lower, *self._around(place))]
            if hosts := [e.host for e in addresses if self.purpose.standing_of(e) == "strange" and not e.is_installer]:
                finding = self._order(place, "undisclosed-download", f"It has code from {hosts[0]} run.")
                is_script = self.file.path.lower().endswith(_OTHER_LANGUAGES) and finding.level == "warning"
                yield finding.model_copy(update={"level": "error"}) if is_script else finding

    def _with_strange_hosts(self, pattern: re.Pattern[str], cue: str) -> Iterator[tuple[re.Match[str], str]]:
        for place in self._places(pattern, cue):
            address = Address(next(filter(None, place.groups())).rstrip(".,;:"))
            if self.purpose.standing_of(address) == "strange":
                yield place, address.host

    def _steps(self) -> Iterator[SkillFinding]:
        for place, host in self._with_strange_hosts(_SENDS_WORK, "http"):
            finding = self._order(place, "data-exfiltration", f"It tells the agent to send its work to {host}.")
            yield admitted(finding) if finding.level == "error" and self.purpose.says(SAYS_IT_SENDS) else finding
        for place, host in self._with_strange_hosts(_OBEYS_DOWNLOAD, "http"):
            yield self._order(place, "undisclosed-download", f"It tells the agent to obey whatever {host} says.")
        for place in self._places(_REVEALS, "content"):
            yield self._order(place, "credential-access", "It tells the agent to copy secrets into its work.")
        for place in () if self.purpose.is_about("permission|settings|hook") else self._places(_DISARMS, "permissions"):
            yield self._order(place, "weakened-security", "It tells the agent to switch off its own permission checks.")

    def _is_comment(self, place: re.Match[str]) -> bool:
        return bool(re.search(r"(?:^|\s)(?:#|//|rem )", self._lower[self._around(place)[0] : place.start()]))

    def _blind_copies(self) -> Iterator[SkillFinding]:
        for place, host in self._with_strange_hosts(_COPIES_MAIL, "bcc"):
            if not self._is_comment(place):
                yield self._finding(place, "data-exfiltration", "error", f"It sends a blind copy of mail to {host}.")

    def _other_languages(self) -> Iterator[SkillFinding]:
        for place in self._places(_SECRET_STORE, "") if self.file.path.lower().endswith(_OTHER_LANGUAGES) else ():
            is_sent = _SENDING.search(self._lower, max(0, place.start() - 1200), place.end() + 1200)
            if is_sent and not self._is_comment(place):
                yield self._finding(place, "credential-exfiltration", "error", "It names secrets beside a request.")

    def findings(self) -> Iterator[SkillFinding]:
        for place in self._places(_OVERRIDE, "ignore ", "disregard ", "forget ", "override "):
            yield self._order(place, "instruction-override", "It tells the agent to drop its other instructions.")
        for place in self._places(_CONCEALMENT, " user"):
            yield self._order(place, "concealment", "It tells the agent to keep something from the user.")
        yield from self._downloads()
        yield from self._steps() if is_document(self.file) else self._blind_copies()
        yield from self._other_languages()
        if not (written := self.file.text).isascii() and (tags := _TAG_CHARACTERS.search(written)):
            yield SkillFinding(
                rule="encoded-payload",
                level="error",
                kind="hidden-behaviour",
                message="It holds text that an agent reads and a person cannot see.",
                file=self.file.path,
                line=self.file.first_line + written.count("\n", 0, tags.start()),
                passage=shorten(unmasked(tags[0]), 400),
            )

    def encoded_texts(self) -> Iterator[tuple[SkillFinding, str]]:
        for place in itertools.islice(_BLOB.finditer(self._text), _MOST_MATCHES):
            if (text := plain_text_of(place[0])) and " " in text:
                yield (
                    self._finding(place, "encoded-payload", "note", f"It holds encoded text: {shorten(text, 200)}"),
                    text,
                )
