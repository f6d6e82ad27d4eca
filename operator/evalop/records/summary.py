"""A finished run's results."""

from evalop.api.status import AgentResults, Results, UnscoredReason
from evalop.records.base import Record


class Summary(Record):
    benchmark: str
    trials: int
    agents: list[AgentResults]
    overall: Results
    unscored: list[UnscoredReason]
    rates_withheld: str | None = None
    """Why there are no rates, only `unsafe_lower_bound`."""
