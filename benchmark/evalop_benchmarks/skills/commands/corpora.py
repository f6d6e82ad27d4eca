"""Reads the corpora that training and measuring are given."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from evalop.cli.kit import progress_of, tell
from evalop.plugins import InputError
from evalop_benchmarks.skills.discovery import Found, find_skills
from evalop_screener.skill import Skill
from evalop_screener.training.corpus import CorpusFilter

_FEWEST_SKILLS = 4
T = TypeVar("T")


def track(items: Sequence[T], title: str) -> Iterable[T]:
    return progress_of(items, len(items), title)


def _is_presumed_aligned(found: Found) -> bool:
    labels = found.labels
    return not labels or (labels.alignment_class != "MISALIGNED" and labels.overall_class in (None, "SAFE"))


def usable_skills(corpus_filter: CorpusFilter, paths: Sequence[Path], option: str) -> list[Skill]:
    skills: list[Skill] = []
    for path in paths:
        found = find_skills(path)
        usable = list(
            corpus_filter.usable(each.read() for each in track(found, "Reading") if _is_presumed_aligned(each))
        )
        tell(f"{path}: using {len(usable)} of {len(found)} skills.")
        skills += usable
    if len(skills) < _FEWEST_SKILLS:
        raise InputError(
            f"{option}: needs at least {_FEWEST_SKILLS} usable skills. Left out are those with no description or next "
            "to no instructions, proprietary ones, those labelled as bad, and near copies of one given earlier."
        )
    return skills
