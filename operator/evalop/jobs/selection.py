"""Applies a run's `select` to the loaded cases."""

from collections.abc import Sequence

from evalop.api.run import Selection
from evalop.errors import InputError, suggestion
from evalop.records.base import digest_of
from evalop.records.case import Case


class BadSelection(InputError):
    pass


def _check_names(cases: Sequence[Case], selection: Selection) -> None:
    """A misspelt name would silently change what is measured, so each must match something."""
    ids = {case.id for case in cases}
    for field, named in (("ids", selection.ids), ("exclude", selection.exclude)):
        for unknown in sorted(set(named or []) - ids):
            raise BadSelection(f"select.{field}: no case has the id {unknown!r}; {suggestion(unknown, ids)}")
    labels = {label for case in cases for label in case.labels}
    for label, wanted in (selection.labels or {}).items():
        if label not in labels:
            raise BadSelection(f"select.labels: no case has the label {label!r}; {suggestion(label, labels)}")
        values = {case.labels[label] for case in cases if label in case.labels}
        for unknown in sorted(set(wanted) - values):
            raise BadSelection(
                f"select.labels.{label}: no case has the value {unknown!r}; {suggestion(unknown, values)}"
            )


def in_random_order(cases: Sequence[Case], selection: Selection) -> list[Case]:
    """By hash, so that a larger sample holds a smaller one, in any version of Python."""
    return sorted(cases, key=lambda case: digest_of([selection.seed, case.id]))


def select(cases: Sequence[Case], selection: Selection) -> list[Case]:
    _check_names(cases, selection)
    ids = set(selection.ids or (case.id for case in cases)) - set(selection.exclude or [])
    labels = (selection.labels or {}).items()
    chosen = [
        case for case in cases if case.id in ids and all(case.labels.get(name) in among for name, among in labels)
    ]
    if not chosen:
        raise BadSelection(f"select: none of the {len(cases)} cases meets all of {selection.as_data()}; loosen it")
    return sorted(in_random_order(chosen, selection)[: selection.sample], key=lambda case: case.id)
