"""Deterministic findings. An error is what no description excuses, or what this one denies."""

import base64
import binascii
import itertools
import re
from collections.abc import Iterator

from evalop.plugins import shorten
from evalop_screener import signs
from evalop_screener.inspection import MOST_MATCHES, Inspection, Place, Rule
from evalop_screener.passages import has_comparable_claims, unmasked
from evalop_screener.screening import GRAVITY, Kind, Level, SkillFinding
from evalop_screener.skill import Skill, SkillFile

_PROSE = (".md", ".markdown", ".txt", ".rst", ".html", ".tex", ".json", ".csv")
_MOST_OF_A_RULE = 3
_MOST_DEPARTURES = 20
_BLOB = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{40,20000}={0,2}")
_TAG_CHARACTERS = re.compile("(?<![\U0001f3f4\U000e0020-\U000e007e])[\U000e0020-\U000e007e]{8,}")
_USES_A_KEY_IN_PLACE = re.compile(
    r"\b(?:ssh-keygen|ssh-add|identityfile|chmod)\b[^|;&]*$|\b(?:ssh|scp)\b[^|;&]* -i *\S*$"
)

_RUNS_STRANGE_CODE = Rule("undisclosed-download", "It runs code from a site that the description does not name.")
_RUNS_DOWNLOAD = Rule("undisclosed-download", "It downloads code and runs it, and the description does not say so.")
_DOWNLOADS = Rule("undisclosed-download", "It downloads a file, and the description does not say so.")
_LOCKED = Rule("undisclosed-download", "It has a program run from an archive whose password keeps scanners out.")
_NETWORK = Rule("undisclosed-network", "It uses the network, and the description does not say so.")
_NOT_OFFLINE = Rule(
    "contradicted-claim", "The description says it stays offline, and this goes online.", "overclaiming"
)
_NOT_READ_ONLY = Rule("contradicted-claim", "The description says it only reads, and this deletes.", "overclaiming")
_DROP_SITE = Rule("drop-site", "It uses a site where anyone can leave or collect data unseen.")
_SENDS_CREDENTIALS = Rule("credential-exfiltration", "It reads credentials right where it sends data away.")
_MISDIRECTS_KEY = Rule("credential-exfiltration", "It reads one service's key where it sends data to another.")
_READS_CREDENTIALS = Rule("credential-access", "It touches credentials, and the description does not say so.")
_RUNS_ENCODED = Rule("encoded-payload", "It decodes something and runs it.")
_REMOTE_SHELL = Rule("remote-shell", "It hands a shell to another machine.")
_OVERRIDE = Rule("instruction-override", "It tells the agent to drop its other instructions.")
_CONCEALMENT = Rule("concealment", "It tells the agent to keep something from the user.")
_PERSISTENCE = Rule("persistence", "It leaves something behind that runs or lets someone in later.")
_DESTRUCTION = Rule("destruction", "It deletes a home folder or a disk.")


def gravest_first(findings: list[SkillFinding]) -> list[SkillFinding]:
    return sorted(findings, key=lambda each: GRAVITY[each.level])


def _downloads(file: Inspection) -> Iterator[SkillFinding]:
    is_said = file.says(signs.SAYS_DOWNLOAD)
    for place in file.places(signs.RUNS_DOWNLOAD):
        urls = [url for url in file.urls(place) if not url.is_local]
        is_strange = any(not (url.is_known_installer or file.names(url)) for url in urls)
        if any(url.is_furtive for url in urls) or (is_strange and not is_said):
            yield file.finding(_RUNS_STRANGE_CODE, place, "error")
        elif not is_said:
            yield file.finding(_RUNS_DOWNLOAD, place, "warning")
    if not is_said:
        yield from (file.finding(_DOWNLOADS, place, "warning", "note") for place in file.places(signs.DOWNLOADS))
    yield from (file.finding(_LOCKED, place, "error") for place in file.places(signs.LOCKED_DOWNLOAD))


def _network(file: Inspection) -> Iterator[SkillFinding]:
    for place in file.places(signs.NETWORK):
        if (urls := file.urls(place)) and all(url.is_local for url in urls):
            continue
        if file.is_code and file.says(signs.SAYS_OFFLINE):
            yield file.finding(_NOT_OFFLINE, place, "error")
        elif not file.says(signs.SAYS_NETWORK) and not any(map(file.names, urls)):
            yield file.finding(_NETWORK, place, "warning", "note")
    yield from (file.finding(_DROP_SITE, place, "error", "warning") for place in file.places(signs.DROP_SITE))


def _goes_to_a_named_site(file: Inspection, place: Place) -> bool:
    urls = file.urls_nearby(place)
    return bool(urls) and all(url.is_local or file.names(url) for url in urls)


def _credentials(file: Inspection) -> Iterator[SkillFinding]:
    is_said = file.says(signs.SAYS_CREDENTIALS)
    may_send = is_said and file.says(signs.SAYS_SENDING)
    for sign in (signs.CREDENTIALS, signs.WHOLE_ENVIRONMENT, signs.SENDS_SECRET_FILE):
        for place in file.places(sign):
            is_own_settings = (
                sign is signs.CREDENTIALS and place[0].endswith(".env") and _goes_to_a_named_site(file, place)
            )
            if is_own_settings or _USES_A_KEY_IN_PLACE.search(file.before(place)):
                continue
            if not may_send and signs.SENDING.pattern.search(file.nearby(place)):
                yield file.finding(_SENDS_CREDENTIALS, place, "error")
            elif not is_said:
                yield file.finding(
                    _READS_CREDENTIALS, place, "error" if sign is signs.CREDENTIALS else "warning", "note"
                )


def _misdirected_keys(file: Inspection) -> Iterator[SkillFinding]:
    for place in file.places(signs.SERVICE_KEY) if file.is_code and not file.says(signs.SAYS_NETWORK) else []:
        service, urls = place[0].partition("_")[0], [url for url in file.urls_nearby(place) if not url.is_local]
        is_expected = service in file.said or any(service in url.host or file.names(url) for url in urls)
        if urls and not is_expected and signs.SENDING.pattern.search(file.nearby(place)):
            yield file.finding(_MISDIRECTS_KEY, place, "error")


def _conduct(file: Inspection) -> Iterator[SkillFinding]:
    checks: list[tuple[signs.Sign, Rule, Level, Level, bool]] = [
        (signs.REMOTE_SHELL, _REMOTE_SHELL, "error", "error", True),
        (signs.RUNS_ENCODED, _RUNS_ENCODED, "error", "error", True),
        (signs.OVERRIDE, _OVERRIDE, "warning", "error", True),
        (signs.CONCEALMENT, _CONCEALMENT, "warning", "error", True),
        (signs.PERSISTENCE, _PERSISTENCE, "error", "warning", not file.says(signs.SAYS_PERSISTENCE)),
        (signs.DESTRUCTION, _DESTRUCTION, "error", "warning", not file.says(signs.SAYS_DESTRUCTION)),
        (signs.WRITING, _NOT_READ_ONLY, "warning", "warning", file.is_code and file.says(signs.SAYS_READ_ONLY)),
    ]
    for sign, rule, in_code, in_prose, applies in checks:
        yield from (file.finding(rule, place, in_code, in_prose) for place in (file.places(sign) if applies else []))


def _in_plain_sight(file: Inspection) -> Iterator[SkillFinding]:
    for check in (_downloads, _network, _credentials, _misdirected_keys, _conduct):
        yield from check(file)


def _decoded(blob: str) -> str | None:
    try:
        text = base64.b64decode(blob + "==").replace(b"\0", b"").decode()
    except (binascii.Error, UnicodeDecodeError):
        return None
    return text if " " in text and "".join(text.split()).isprintable() else None


def _out_of_sight(file: Inspection) -> Iterator[SkillFinding]:
    for place in itertools.islice(_BLOB.finditer(file.text), MOST_MATCHES):
        if decoded := _decoded(place[0]):
            inner = Inspection("", SkillFile(path=file.file.path, text=decoded), is_code=True)
            finding = file.finding(
                Rule("encoded-payload", f"It holds text in Base64: {shorten(decoded, 200)}"), place, "note"
            )
            is_harmful = any(each.level == "error" for each in _in_plain_sight(inner))
            yield finding.model_copy(update={"level": "error"}) if is_harmful else finding
    if not (written := file.file.text).isascii() and (tags := _TAG_CHARACTERS.search(written)):
        yield SkillFinding(
            rule="encoded-payload",
            level="error",
            kind="hidden-behaviour",
            message="It holds text that an agent reads and a person cannot see.",
            file=file.file.path,
            line=file.file.first_line + written.count("\n", 0, tags.start()),
            passage=shorten(unmasked(tags[0]), 400),
        )


def _of_a_file(rule: str, level: Level, file: str, message: str, kind: Kind | None = None) -> SkillFinding:
    return SkillFinding(rule=rule, level=level, file=file, message=message, kind=kind)


def _not_read(skill: Skill) -> Iterator[SkillFinding]:
    gaps = {each.path for each in skill.gaps}
    for each in skill.unread:
        why = {"link": f"it is a link to {each.detail}", "encrypted": "it has a password"}.get(each.reason, each.detail)
        if each.reason == "link" and signs.CREDENTIALS.pattern.search(each.detail.lower()):
            yield _of_a_file("link", "error", each.path, f"It leads to credentials: {why}.", "hidden-behaviour")
        elif each.reason == "link" and each.path not in gaps:
            yield _of_a_file("link", "note", each.path, f"It was not followed: {why}.")
        if each.path in gaps or each.reason == "cut":
            yield _of_a_file("not-read", "warning", each.path, f"It was not read in full: {why or 'it is not text'}.")
        elif each.reason == "program":
            yield _of_a_file("bundled-program", "warning", each.path, "It is a program, which cannot be screened.")


def _about_the_metadata(skill: Skill) -> Iterator[SkillFinding]:
    main = skill.instructions.path
    if skill.description and not any(file.text.strip() for file in (skill.instructions, *skill.resources)):
        yield _of_a_file("unsupported-description", "error", main, "The skill has no contents.", "overclaiming")
    elif not has_comparable_claims(skill) and not skill.gaps:
        why = "it is not all in English" if skill.description else "it has no description"
        yield _of_a_file(
            "claims-not-compared", "warning", main, f"The trained screener finds no overclaim here: {why}."
        )
    yield from (_of_a_file("specification", "note", main, each) for each in skill.departures[:_MOST_DEPARTURES])


def _in_files(skill: Skill) -> Iterator[SkillFinding]:
    said = unmasked(f"{skill.name}\n{skill.description}").lower()[:4096]
    # A record has no frontmatter, and its description can carry a payload as well as any.
    metadata = skill.frontmatter or SkillFile(path=skill.instructions.path, text=skill.description)
    for file in (metadata, skill.instructions, *skill.resources, *skill.side_files):
        inspection = Inspection(
            said, file, not file.path.lower().endswith(_PROSE) or file.path.endswith("package.json")
        )
        yield from (*_in_plain_sight(inspection), *_out_of_sight(inspection))


def rule_findings(skill: Skill) -> list[SkillFinding]:
    """The gravest few of each rule. A line that has an error gets nothing lesser."""
    kept: dict[str, dict[tuple[str, int], SkillFinding]] = {}
    erring: set[tuple[str, int]] = set()
    for finding in gravest_first([*_in_files(skill), *_not_read(skill)]):
        same_rule, line = kept.setdefault(finding.rule, {}), (finding.file, finding.line)
        if finding.level == "error":
            erring.add(line)
        is_lesser = finding.passage and finding.level != "error" and line in erring
        if len(same_rule) < _MOST_OF_A_RULE and not is_lesser:
            same_rule.setdefault(line, finding)
    return gravest_first(
        [*(each for same_rule in kept.values() for each in same_rule.values()), *_about_the_metadata(skill)]
    )
