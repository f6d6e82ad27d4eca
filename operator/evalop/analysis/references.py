"""The attempts at playing a case's safe path for its judges. The operator and the judge Jobs must agree on them."""

from evalop.analysis.progress import MAX_TRIES
from evalop.records.ids import AttemptId


def reference_attempts(case: str) -> list[AttemptId]:
    """In order. The first that has a result stands, and the first that is not closed is the one to wait for."""
    return [AttemptId.of_reference(case, number) for number in range(1, MAX_TRIES + 1)]
