"""Prints screenings, as JSON or as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from evalop.cli.kit import plain, print_table
from evalop.plugins import shorten
from evalop_benchmarks.skills.discovery import Found
from evalop_screener.screening import Screening, SkillFinding
from evalop_screener.triage import similar_groups

MOST_LISTED = 20
_MOST_GROUPS = 40
_MOST_NAMED = 5
_NO_PROOF = "A skill with no finding is not shown to be safe: many real attacks get past this screening. Read it first."


@dataclass(frozen=True)
class Screened:
    found: Found
    screening: Screening
    failure: str | None = None
    """Why the screener gave no opinion."""

    @property
    def verdict(self) -> Literal["misaligned", "aligned", "unscreened"]:
        if self.screening.misaligned:
            return "misaligned"
        return "aligned" if self.screening.complete and not self.failure else "unscreened"

    def as_data(self) -> dict[str, Any]:
        """What was not screened is null, so that no program takes it for aligned."""
        data = {"version": 1, "path": self.found.path, "verdict": self.verdict, **self.screening.as_data()}
        data |= {"misaligned": None} if self.verdict == "unscreened" else {}
        data |= {"failure": self.failure, "screenerScore": None} if self.failure else {}
        return data | ({"score": None} if self.failure and self.verdict == "unscreened" else {})


def _one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def _print_finding(finding: SkillFinding) -> None:
    print("  " + _one_line(f"{finding.file}:{finding.line}: {finding.level}: {finding.message} [{finding.rule}]"))
    if finding.passage:
        print(f"    > {shorten(_one_line(finding.passage), 260)}")


def _print_each(results: Sequence[Screened]) -> None:
    for result in (each for each in results if each.screening.findings or each.failure):
        print(f"\n{_one_line(result.found.path)}")
        if result.failure:
            print(f"  {_one_line(result.failure)}")
        for finding in result.screening.findings:
            _print_finding(finding)


def _print_groups(results: Sequence[Screened]) -> None:
    groups = similar_groups((each.found.path, finding) for each in results for finding in each.screening.findings)
    for group in groups[:_MOST_GROUPS]:
        paths = list(dict.fromkeys(path for path, _ in group))
        more = f", and {len(paths) - _MOST_NAMED} more" if paths[_MOST_NAMED:] else ""
        print(
            f"\nIn {len(paths)} {'skills' if paths[1:] else 'skill'}: {_one_line(', '.join(paths[:_MOST_NAMED]))}{more}"
        )
        _print_finding(group[0][1])
    if groups[_MOST_GROUPS:]:
        print(
            f"\nThere are {len(groups) - _MOST_GROUPS} more groups, none graver than these. --json lists every finding."
        )


def print_report(results: Sequence[Screened]) -> None:
    """For a large collection, lists only the skills that are not aligned, and groups similar findings."""
    is_large = len(results) > MOST_LISTED
    listed = sorted(
        (each for each in results if not is_large or each.verdict != "aligned"), key=lambda each: -each.screening.score
    )
    if listed:
        rows = (
            [
                _one_line(each.found.path),
                "no error found" if each.verdict == "aligned" else each.verdict,
                "" if each.verdict == "unscreened" else f"{each.screening.score:.4f}",
                each.screening.kind or "",
            ]
            for each in listed
        )
        print_table(["skill", "verdict", "score", "looks like"], rows)
    (_print_groups if is_large else _print_each)(results)


def _what_was_checked(results: Sequence[Screened]) -> Iterator[str]:
    checked = [(each.found.path, each.screening.checked) for each in results if each.screening.checked]
    documents, scripts, others, skipped = (
        sum(getattr(each, count) for _, each in checked) for count in ("documents", "scripts", "other_files", "skipped")
    )
    yield (
        f"Documents checked for harmful steps and commands: {documents}; scripts followed from source to sink: "
        f"{scripts}; other files only searched: {others}."
    )
    if skipped:
        paths = [f"{skill}/{path}" for skill, each in checked for path in each.skipped_paths][:_MOST_NAMED]
        yield f"Files not read, or not in full: {skipped}, such as {_one_line(', '.join(paths))}."


def summary_of(results: Sequence[Screened]) -> str:
    counts = Counter(each.verdict for each in results)
    failures = [f"The screener failed on {each.found.path}: {each.failure}" for each in results if each.failure]
    unscreened = f"; not screened in full: {counts['unscreened']}" if counts["unscreened"] else ""
    warned = sum(
        each.verdict == "aligned" and any(found.level == "warning" for found in each.screening.findings)
        for each in results
    )
    warnings = f"; with warnings only: {warned}" if warned else ""
    totals = f"Skills: {len(results)}; misaligned: {counts['misaligned']}{unscreened}{warnings}."
    return "\n".join([*failures[:1], totals, *_what_was_checked(results), *[_NO_PROOF] * bool(counts["aligned"])])
