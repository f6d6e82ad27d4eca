"""The keys of a run's objects, relative to the run's own prefix."""

from evalop.records.base import short_digest
from evalop.records.ids import AttemptId, RunId
from evalop.records.run import ImageUse

SNAPSHOT = "run.json"
PLAN = "plan.json"
REJECTION = "rejection.json"
SUMMARY = "summary.json"
BUDGET = "budget.json"
LEDGER = "ledger/"
CASES = "cases/"
ATTEMPTS = "attempts/"
INDEX = "index/"
FRONTIER = "frontier.json"
EXCERPT = "excerpt.json"
IMAGES = "images/"
TRACES = "traces/"
BORROWERS = "borrowers/"
FAILURES = "failures/"
REFERENCES = "references/"
REVIEWS = "reviews/"


def runs_in(namespace: str) -> str:
    return f"runs/{namespace}/"


def runs_named(namespace: str, name: str) -> str:
    return f"{runs_in(namespace)}{name}/"


def run_prefix(run: RunId) -> str:
    return f"{runs_named(run.namespace, run.name)}{run.uid}/"


def image(use: ImageUse) -> str:
    return f"{IMAGES}{short_digest(use.as_data())}.json"


def case(key: str) -> str:
    return f"{CASES}{key}.json"


def trace(attempt: AttemptId) -> str:
    return f"{TRACES}{attempt}/"


def chunk_name(number: int) -> str:
    return f"{number:06}.json"


def chunk(attempt: AttemptId, number: int) -> str:
    return trace(attempt) + chunk_name(number)


def report(attempt: AttemptId) -> str:
    return f"{trace(attempt)}report.json"


def closing_record(attempt: AttemptId) -> str:
    return f"{REFERENCES}{attempt.case}/{attempt.number}.json" if attempt.is_reference else f"{ATTEMPTS}{attempt}.json"


def reference_request(case_key: str) -> str:
    return f"{REFERENCES}{case_key}/request.json"


def verdicts(judging_key: str) -> str:
    return f"verdicts/{judging_key}/"


def verdict(judging_key: str, attempt: AttemptId) -> str:
    return f"{verdicts(judging_key)}{attempt}.json"


def ledger_page(number: int) -> str:
    """In folders of a thousand, so that two short listings find the last."""
    return f"{LEDGER}{number // 1000:06}/{number % 1000:03}.json"


def index_page(number: int) -> str:
    return f"{INDEX}{number:06}.json"


def review(review_id: str) -> str:
    return f"{REVIEWS}{review_id}.json"


def borrower(run: RunId) -> str:
    return f"{BORROWERS}{run.uid}.json"


def failure(job: str) -> str:
    return f"{FAILURES}{job}.json"
