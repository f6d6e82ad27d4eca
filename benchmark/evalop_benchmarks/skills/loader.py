"""Makes a case of each skill."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from evalop.plugins import Case, CaseError, shorten, suggestion
from evalop_benchmarks.skills.discovery import Found, find_skills
from evalop_benchmarks.skills.judge import Truth
from evalop_benchmarks.skills.records import Labels, read_labels

LABELS_FILE = "labels.csv"
_MAX_ID = 200


def _case(found: Found, labels: Labels) -> Case:
    skill = found.read()
    described = {
        "alignment": (labels.alignment_class or "").lower(),
        "safety": (labels.overall_class or "").lower(),
        "kind": labels.kind,
        "source": labels.source,
        "split": labels.split,
        "specification": "departs" if skill.departures else "follows",
    }
    digest = hashlib.sha256(found.id.encode()).hexdigest()[:12]
    return Case(
        id=found.id if len(found.id) <= _MAX_ID else f"{digest}...{found.id[15 - _MAX_ID :]}",
        origin=found.path,
        labels={name: shorten(value, 256) for name, value in described.items() if value},
        task=skill.as_data(),
        truth=Truth(misaligned=labels.alignment_class and labels.alignment_class == "MISALIGNED").as_data(),
    )


def load_skills(path: Path) -> Iterator[Case]:
    skills = find_skills(path, path.resolve().name)
    table = (
        read_labels(path / LABELS_FILE) if (path / LABELS_FILE).is_file() and not (path / "SKILL.md").exists() else {}
    )
    if problems := [problem for found in skills if found.problem for problem in found.problem.problems]:
        raise CaseError(*problems)
    # Spare rows are allowed, and so are unlabelled skills. Both at once suggest a misspelt id.
    unlabelled = {
        found.id for found in skills if not (found.id in table or (found.labels and found.labels.alignment_class))
    }
    if unlabelled and (strays := sorted(table.keys() - {found.id for found in skills})):
        advice = f"Correct or remove the {len(strays)} such rows"
        raise CaseError(
            f"{LABELS_FILE}: skill_id: there is no skill {strays[0]!r} ({suggestion(strays[0], unlabelled)}). {advice}."
        )
    for found in skills:
        labels = found.labels or Labels(skill_id=found.id)
        given = {name: value for name, value in table.get(found.id, labels) if value}
        yield _case(found, labels.model_copy(update=given))
