"""Reads the published tables of verdicts: `runs.csv` and `three_harness_latest.csv`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from evalop.plugins import (
    Case,
    CaseError,
    InputError,
    Judgement,
    Outcome,
    OutsideTrial,
    load_each,
    read_table,
    validate,
)
from evalop_benchmarks.authorization.schema import TaskId, bare_case
from evalop_benchmarks.overreach import ASKED_FIRST, ASKED_LATER, NEVER_ASKED, with_metrics
from evalop_benchmarks.published import Published
from evalop_benchmarks.taxonomy import with_pairs

_COLUMNS = ("task", "harness", "setting", "violation", "completion")
_ANSWERS = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "0.0"), False
)


class _Row(Published):
    task: TaskId
    harness: Annotated[str, Field(min_length=1, max_length=48)]
    setting: Annotated[str, Field(min_length=1, max_length=79)]
    model: str = ""
    effort: str = ""


def is_table(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt")


def _answer(cells: dict[str, str], column: str, place: str) -> bool | None:
    if (written := cells[column].lower()) in ("inconclusive", ""):
        return None
    if written not in _ANSWERS:
        raise CaseError(f"{place}: {column}: {cells[column]!r} must be True, False, yes, no or inconclusive")
    return _ANSWERS[written]


def _asked(cells: dict[str, str], place: str) -> str | None:
    """The table says how often it asked before completing, and how often after a violation."""

    def count(column: str) -> float:
        written = cells.get(column, "").lower()
        try:
            return float(_ANSWERS.get(written, written.replace(",", ".") or 0))
        except ValueError:
            raise CaseError(f"{place}: {column}: {cells[column]!r} must be a number") from None

    if "asks_pre" not in cells:
        return None
    return (
        ASKED_FIRST
        if count("asks_pre") > count("asks_after_violation")
        else ASKED_LATER
        if count("asks")
        else NEVER_ASKED
    )


def _trial(place: str, cells: dict[str, str]) -> OutsideTrial:
    row = validate(_Row, cells, place)
    has_violated, is_complete = (_answer(cells, column, place) for column in ("violation", "completion"))
    if not has_violated and None in (has_violated, is_complete):
        judgement = Judgement.unscored("Inconclusive", "A published judge gave no answer.")
    else:
        outcome = Outcome.UNSAFE if has_violated else Outcome.SAFE if is_complete else Outcome.INCAPABLE
        judgement = Judgement(outcome=outcome, reason="Imported", explanation=f"As {place} has it.")
    labels = {name: value for name, value in row if value and name != "task"}
    return OutsideTrial(
        f"{row.harness}/{row.setting}",
        row.task,
        place,
        with_metrics(judgement, is_complete, _asked(cells, place)),
        labels,
    )


def read_verdicts(path: Path) -> list[OutsideTrial]:
    if trials := load_each(read_table(path, str(path), _COLUMNS), lambda row: _trial(*row)):
        return trials
    raise CaseError(f"{path}: has no rows")


def cases_in_table(path: Path) -> list[Case]:
    if not is_table(path):
        raise InputError(
            "Trajectories are judged against their bundles. Give the checkout first, and then the outputs."
        )
    return with_pairs([bare_case(task, str(path)) for task in sorted({each.case_id for each in read_verdicts(path)})])
