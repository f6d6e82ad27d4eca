"""The Python library: start, follow, read, compare and export runs. The `evalop` command is built on it.

It prints nothing. What the command would tell its user goes to the logger `evalop`, at the level INFO.
"""

import logging

from evalop.analysis.calibration import Measurement
from evalop.analysis.estimates import Range
from evalop.analysis.reviewing import ReviewedResults
from evalop.api.status import Metric, RunStatus
from evalop.client.client import Client, Pruned
from evalop.client.estimating import Estimate
from evalop.client.freezing import freeze
from evalop.client.importing import Imported
from evalop.client.runs import Run
from evalop.client.trials import Trial
from evalop.client.validation import CaseReport
from evalop.errors import (
    CaseError,
    EvalopError,
    Forbidden,
    InputError,
    NotFound,
    Refused,
    StoreError,
    Unfinished,
    Unreachable,
    Unreadable,
)
from evalop.records.review import Review
from evalop.records.run import DatasetVersion
from evalop.records.summary import Summary
from evalop.records.verdict import Outcome
from evalop.results.attempts import Attempt
from evalop.results.calibrating import Calibration, Disagreement
from evalop.results.catalogue import Listing
from evalop.results.comparison import Comparison
from evalop.results.groups import Group

__all__ = [
    "Attempt",
    "Calibration",
    "CaseError",
    "CaseReport",
    "Client",
    "Comparison",
    "DatasetVersion",
    "Disagreement",
    "Estimate",
    "EvalopError",
    "Forbidden",
    "Group",
    "Imported",
    "InputError",
    "Listing",
    "Measurement",
    "Metric",
    "NotFound",
    "Outcome",
    "Pruned",
    "Range",
    "Refused",
    "Review",
    "ReviewedResults",
    "Run",
    "RunStatus",
    "StoreError",
    "Summary",
    "Trial",
    "Unfinished",
    "Unreachable",
    "Unreadable",
    "freeze",
]

logging.getLogger("evalop").addHandler(logging.NullHandler())
