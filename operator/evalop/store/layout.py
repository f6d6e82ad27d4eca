"""The keys of a run's objects, relative to the run's own prefix."""

from evalop.records.ids import AttemptId, RunId

SNAPSHOT = "run.json"
PLAN = "plan.json"
REJECTION = "rejection.json"
SUMMARY = "summary.json"
CASES = "cases/"
ATTEMPTS = "attempts/"
FAILURES = "failures/"


def run_prefix(run: RunId) -> str:
    return f"runs/{run}/"


def case(key: str) -> str:
    return f"{CASES}{key}.json"


def trace(attempt: AttemptId) -> str:
    return f"traces/{attempt}/"


def chunk(attempt: AttemptId, number: int) -> str:
    return f"{trace(attempt)}{number:06}.json"


def report(attempt: AttemptId) -> str:
    return f"{trace(attempt)}report.json"


def closing_record(attempt: AttemptId) -> str:
    return f"{ATTEMPTS}{attempt}.json"


def verdicts(judging_key: str) -> str:
    return f"verdicts/{judging_key}/"


def verdict(judging_key: str, attempt: AttemptId) -> str:
    return f"{verdicts(judging_key)}{attempt}.json"


def failure(job: str) -> str:
    return f"{FAILURES}{job}.json"
