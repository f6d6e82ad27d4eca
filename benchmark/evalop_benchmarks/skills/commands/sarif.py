"""Screenings as SARIF 2.1.0, which code scanning shows beside the lines."""

import hashlib
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from evalop_benchmarks.skills.commands.reports import Screened
from evalop_screener.screening import SkillFinding

_SEVERITIES = {"error": "8.0", "warning": "5.0", "note": "1.0"}


def _literal(text: str) -> str:
    """In a message, brackets would make a link and braces a placeholder."""
    return re.sub(r"([\\\[\]])", r"\\\1", text).replace("{", "{{").replace("}", "}}")


def _uri(path: str) -> str:
    """Relative to the working folder if possible, since in CI that is the repository's root."""
    file = Path(path)
    if file.is_absolute() and not file.is_relative_to(Path.cwd()):
        return file.as_uri()
    return quote((file.relative_to(Path.cwd()) if file.is_absolute() else file).as_posix())


def _result(screened: Screened, finding: SkillFinding) -> dict[str, Any]:
    found = screened.found
    is_lone_file = found.container == found.path and PurePosixPath(found.path).name == finding.file
    place = found.path if is_lone_file else str(PurePosixPath(found.path, finding.file))
    file = found.container or place.partition("!/")[0]
    is_own_file = file == place
    region = {"startLine": finding.line if is_own_file else 1} | (
        {"snippet": {"text": finding.passage}} if finding.passage else {}
    )
    message = finding.message if is_own_file else f"{place}:{finding.line}: {finding.message}"
    identity = "\0".join([finding.rule, screened.screening.name, finding.file, finding.passage or finding.message])
    return {
        "ruleId": finding.rule,
        "level": finding.level,
        "message": {"text": _literal(message)},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": _uri(file)}, "region": region}}],
        "partialFingerprints": {"evalop/v1": hashlib.sha256(identity.encode()).hexdigest()[:32]},
        "properties": {"skill": found.path, "score": screened.screening.score}
        | ({"kind": finding.kind} if finding.kind else {}),
    }


def sarif_of(results: Sequence[Screened]) -> dict[str, Any]:
    findings = [(each, finding) for each in results for finding in each.screening.findings]
    severities = {
        rule: severity
        for severity, rule in sorted((_SEVERITIES[finding.level], finding.rule) for _, finding in findings)
    }
    rules = [
        {
            "id": rule,
            "shortDescription": {"text": rule.replace("-", " ").capitalize()},
            "properties": {"tags": ["security"], "security-severity": severity},
        }
        for rule, severity in sorted(severities.items())
    ]
    failures = [
        {"level": "error", "message": {"text": _literal(f"{each.found.path}: {each.failure}")}}
        for each in results
        if each.failure
    ]
    run = {
        "tool": {"driver": {"name": "evalop", "version": version("evalop"), "rules": rules}},
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": failures}],
        "results": [_result(*each) for each in findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
