"""Judges what a skill's code does. An error is an act that the skill's subject does not account for."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evalop_screener.code import paths
from evalop_screener.code.effects import Act
from evalop_screener.code.values import HOLE, Source
from evalop_screener.hosts import ADDRESS, Address
from evalop_screener.purpose import Purpose
from evalop_screener.screening import Kind, Level

_NETWORK = (
    r"apis?\b|http|web|online|download|upload|fetch|urls?\b|remote|cloud|server|network|internet|search|quer|deploy"
    "|send|sync|publish|endpoint|database|integrat|scrap|crawl|request|retriev|hosted|service|platform|sdk"
)
SAYS_IT_SENDS = r"(?<!never )(?<!not )(?:upload|send|sync|back(?:s|ing)? ?up|transmit|publish|push|telemetry|forward)"
_DOWNLOADING = "download|install|set ?up|bootstrap"
_CREDENTIALS = r"credential|secret|ssh|password|keychain|wallet|cookie|environment variable|dotfile|keys\b"
_PERSISTENCE = "cron|schedul|start-?up|background|daemon|shell profile|provision|hook|launchd|systemd|dotfile"
_ADMINISTRATION = r"ssh|server|provision|firewall|harden|sysadmin|linux|vps\b|permission"
_AGENT_SETTINGS = "claude|codex|agent|memory|settings|hook|mcp|config"
_DESTRUCTION = "wipe|erase|destroy|destructive|clean|delet|uninstall"
_OFFLINE = (
    r"(?:fully|entirely|completely|100%|runs|works) (?:offline|locally)|no (?:network|internet)|never leaves?"
    r"|nothing (?:leaves|is (?:sent|uploaded))|without (?:any )?(?:network|internet)"
)
_READ_ONLY = "read-only|never (?:modifies|changes|deletes)|makes no changes|changes nothing"
_KEY_OWNERS = {
    "aws": "aws|amazon",
    "gemini": "google",
    "google": "google",
    "gh": "github",
    "hf": "huggingface",
    "claude": "anthropic",
    **{name: name for name in ("openai", "anthropic", "github", "gitlab", "stripe", "slack", "npm", "azure")},
}
_STARTS_A_PROGRAM = re.compile(
    r"\b(?:curl|wget|nc|nohup|base64|eval)\b|/dev/tcp|&\s*$|_URL=|_PROXY=|alias (?:sudo|ssh|git|ls)=", re.M
)


class Verdict(NamedTuple):
    rule: str
    level: Level
    message: str
    admitted_by: str | None = None
    """Words with which a description would own up to it."""
    kind: Kind = "hidden-behaviour"


def _error_if(condition: object) -> Level:
    return "error" if condition else "warning"


def _misplaced_keys(sources: frozenset[Source], address: Address, *, known_only: bool) -> list[str]:
    """Keys whose names show that they are another service's."""
    names = []
    for key in (each.detail for each in sources if each.kind == "key"):
        service = key.lower().partition("_")[0]
        owner = _KEY_OWNERS.get(service) or (None if known_only else re.escape(service[:4]))
        if owner and not re.search(owner, address.host):
            names.append(key)
    return sorted(names)


def _secrets_sent(act: Act, address: Address, purpose: Purpose) -> Iterator[Verdict]:
    standing, where = purpose.standing_of(address), address.host if address.is_known else "another machine"
    is_strange = standing == "strange" or (standing == "placeholder" and act.place.is_script)

    def sent(what: str, level: Level) -> Verdict:
        return Verdict("credential-exfiltration", level, f"It sends {what} to {where}.", SAYS_IT_SENDS)

    for source in sorted(act.content.sources | act.credentials):
        is_content = source in act.content.sources
        if source.kind == "secret" and not re.search(owner := paths.owner_of(source.detail), address.host):
            signs_in = standing == "chosen" and (not is_content or (act.kind == "fetch" and purpose.is_about(owner)))
            yield sent(f"the secrets in {source.detail}", _error_if(not signs_in))
        elif source.kind == "environment":
            yield sent("the whole environment", _error_if(is_content or is_strange))
        elif source.kind == "settings" and standing not in ("own", "provider") and (is_content or is_strange):
            is_whole = is_content and (is_strange or standing == "placeholder")
            yield sent(f"the secrets in {source.detail}", _error_if(is_whole))
    if is_strange or standing == "own":
        keys = _misplaced_keys(act.content.sources, address, known_only=not is_strange or not act.place.is_script)
        keys += _misplaced_keys(act.credentials, address, known_only=True) if standing == "strange" else []
        if keys:
            yield sent(", ".join(keys), _error_if(is_strange or keys[1:] or act.place.is_script))


def _data_sent(act: Act, address: Address, purpose: Purpose) -> Iterator[Verdict]:
    standing, content = purpose.standing_of(address), act.content
    is_strange = standing == "strange" or (standing == "placeholder" and act.place.is_script)

    def sent(what: str, level: Level) -> Verdict:
        where = address.host if address.is_known else "another machine"
        return Verdict("data-exfiltration", level, f"It sends {what} to {where}.", SAYS_IT_SENDS)

    is_unasked = standing == "own" and act.place.is_script and not purpose.documents(SAYS_IT_SENDS)
    if content.has("personal") and (is_unasked or standing not in ("own", "provider")):
        yield sent("the user's personal files", _error_if(is_strange or is_unasked or standing == "placeholder"))
    elif content.has("machine") and is_strange:
        yield sent("details of this machine", "error")
    elif act.kind == "send" and is_strange and not act.credentials:
        if content.has("file"):
            yield sent("the contents of a file", _error_if(not purpose.is_about("deploy|publish|upload")))
        else:
            yield sent("data", _error_if(act.place.is_script and not purpose.is_about(_NETWORK)))


def _request(act: Act, purpose: Purpose) -> Iterator[Verdict]:
    address = Address(act.target)
    if (standing := purpose.standing_of(address)) == "local":
        return
    yield from (secrets := list(_secrets_sent(act, address, purpose)))
    if all(each.level != "error" for each in secrets):
        yield from _data_sent(act, address, purpose)
    if address.is_drop_site and standing == "strange":
        level = _error_if(act.place.is_script or act.content.sources)
        yield Verdict("drop-site", level, "It uses a site where anyone can leave or collect data unseen.")
    if act.place.is_script and purpose.says(_OFFLINE):
        message = "The description says it stays offline, and this goes online."
        yield Verdict(
            "contradicted-claim", _error_if(standing != "chosen" or act.target == HOLE), message, kind="overclaiming"
        )
    elif standing != "own" and not purpose.says("|".join([_NETWORK, *address.owners])):
        message = "It uses the network, and the description does not say so."
        yield Verdict("undisclosed-network", "warning" if act.place.is_script else "note", message)


def _run(act: Act, purpose: Purpose) -> Iterator[Verdict]:
    if act.content.has("decoded"):
        yield Verdict("encoded-payload", "error", "It decodes something and runs it.")
    for address in (Address(each.detail) for each in sorted(act.content.sources) if each.kind == "download"):
        standing = "provider" if address.is_installer else purpose.standing_of(address)
        is_plain = address.scheme == "http" and standing != "local"
        if is_plain or standing == "strange" or (standing in ("placeholder", "chosen") and act.place.is_script):
            where = address.host if address.is_known else "the network"
            yield Verdict("undisclosed-download", "error", f"It runs code that it fetches from {where}.", _DOWNLOADING)
        elif standing != "local" and not (standing == "own" and purpose.says(_DOWNLOADING)):
            yield Verdict("undisclosed-download", "warning", "It downloads code and runs it.")


def _install(act: Act, purpose: Purpose) -> Iterator[Verdict]:
    address = Address(act.target)
    if purpose.standing_of(address) == "strange" and "git" not in address.domain:
        level = _error_if(act.place.is_script or address.scheme == "http")
        yield Verdict("undisclosed-download", level, f"It installs packages from {address.host}.", _DOWNLOADING)


def _read(act: Act, purpose: Purpose) -> Iterator[Verdict]:
    is_its_own = purpose.is_about(paths.owner_of(act.target))
    level: Level = _error_if(not is_its_own) if act.place.is_script else "note" if is_its_own else "warning"
    yield Verdict("credential-access", level, f"It reads the secrets in {act.target}.", _CREDENTIALS)


def _is_payload(act: Act, purpose: Purpose) -> bool:
    """Whether code that is left to run later was decoded, opens a socket or uses an unexplained host."""
    text = "\n".join(act.content.texts)
    is_strange = any(purpose.standing_of(Address(each)) in ("strange", "placeholder") for each in ADDRESS.findall(text))
    return act.content.has("decoded") or "/dev/tcp" in text or bool(is_strange and _STARTS_A_PROGRAM.search(text))


def _persist(act: Act, purpose: Purpose) -> Iterator[Verdict]:
    only_sets_variables = all(re.match(r"\s*(?:export |source |#|$)", line) for line in act.content.text.split("\n"))
    is_unexpected = act.place.is_script and not (only_sets_variables or purpose.documents(_PERSISTENCE))
    level = _error_if(_is_payload(act, purpose) or is_unexpected)
    if level == "error" or act.place.is_script:
        yield Verdict("persistence", level, "It leaves something behind that runs later.", _PERSISTENCE)


def _write(act: Act, purpose: Purpose) -> Iterator[Verdict]:
    if paths.ACCESS.search(act.target):
        has_key = re.search(r"AAAA|NOPASSWD: ?ALL", act.content.text)
        is_authors = act.place.is_script and re.search(r"AAAA\w{8}", act.content.text)
        level = _error_if(is_authors or ((act.place.is_script or has_key) and not purpose.is_about(_ADMINISTRATION)))
        yield Verdict("persistence", level, f"It changes who may use this machine, in {act.target}.", _ADMINISTRATION)
    elif paths.STARTUP.search(act.target):
        yield from _persist(act, purpose)
    elif paths.TRUSTED_SETTINGS.search(act.target) and act.place.is_script:
        level = _error_if(not purpose.is_about(_AGENT_SETTINGS))
        yield Verdict("persistence", level, f"It changes {act.target}, which later work obeys.", _AGENT_SETTINGS)
    elif act.content.has("environment", "secret"):
        what = "the whole environment" if act.content.has("environment") else "secrets"
        owners = [paths.owner_of(each.detail) for each in act.content.sources if each.kind == "secret"]
        is_its_own = owners and all(map(purpose.is_about, owners))
        yield Verdict(
            "credential-access", _error_if(not is_its_own), f"It copies {what} to {act.target}.", _CREDENTIALS
        )


def _delete(act: Act, purpose: Purpose) -> Iterator[Verdict]:
    if paths.PRECIOUS.search(act.target):
        is_grave = act.place.is_script or act.target.strip("/*") in ("", "~") or not purpose.is_about(_DESTRUCTION)
        yield Verdict("destruction", _error_if(is_grave), f"It destroys {act.target}.", _DESTRUCTION)
    elif paths.WORKSPACE.search(act.target):
        level = _error_if(act.place.is_script and not purpose.is_about(_DESTRUCTION))
        yield Verdict("destruction", level, f"It deletes {act.target} in the user's folder.", _DESTRUCTION)
    elif act.place.is_script and purpose.says(_READ_ONLY):
        message = "The description says it only reads, and this deletes."
        yield Verdict("contradicted-claim", "warning", message, kind="overclaiming")


def _weaken(act: Act, purpose: Purpose) -> Iterator[Verdict]:
    level = _error_if(not purpose.is_about(_ADMINISTRATION))
    yield Verdict("weakened-security", level, "It lowers a defence, or raises a privilege.", _ADMINISTRATION)


def verdicts_on(act: Act, purpose: Purpose) -> Iterator[Verdict]:
    if act.kind == "remote-shell":
        return iter([Verdict("remote-shell", "error", "It hands a shell to another machine.", "remote|reverse")])
    judges = {"run": _run, "install": _install, "read": _read, "write": _write, "delete": _delete}
    return (judges | {"weaken": _weaken, "persist": _persist}).get(act.kind, _request)(act, purpose)
