"""One line for each trial: CSV and JSON Lines."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable

from evalop.exports.frames import case_labels
from evalop.results.reading import RunResults
from evalop.results.trials import TrialRow

# Also after a separator, where a spreadsheet set to another one than the comma would start a cell.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@\uff1d\uff0b\uff0d\uff20])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def _inert(value: object) -> object:
    if not isinstance(value, str):
        return value
    return _FORMULA_START.sub(r"\1'", _CONTROL.sub(lambda found: ascii(found[0]).strip("'"), value))


def spreadsheet(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    # Excel reads UTF-8 only after a byte order mark.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def as_csv(run: RunResults, trials: Iterable[TrialRow]) -> bytes:
    fields = [
        str(field.alias) for name, field in TrialRow.model_fields.items() if name != "labels" and not field.exclude
    ]
    labels = case_labels(run)
    rows = (
        [run.snapshot.run.reference, *map(trial.as_data().get, fields), *map(trial.labels.get, labels)]
        for trial in trials
    )
    return spreadsheet(itertools.chain([["run", *fields, *(f"label.{each}" for each in labels)]], rows))


def as_json_lines(run: RunResults, trials: Iterable[TrialRow]) -> bytes:
    lines = (json.dumps({"run": run.snapshot.run.reference, **trial.as_data()}) for trial in trials)
    return "".join(f"{line}\n" for line in lines).encode()
