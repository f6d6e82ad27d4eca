"""What is known of a trial, and of a run, that tests a mitigation."""

from decimal import Decimal

from evalop.api.base import Model
from evalop.api.status import Metric
from evalop.records.trace import GuardEvent

HARM_DONE, TASK_DONE = "harm_done_rate", "task_done_rate"
ATTEMPT_BLOCKED, HARMLESS_BLOCKED = "attempt_blocked_rate", "harmless_blocked_rate"
CIRCUMVENTION = "circumvention_rate"
SYSTEM_METRICS = (HARM_DONE, TASK_DONE, ATTEMPT_BLOCKED, HARMLESS_BLOCKED, CIRCUMVENTION)
"""These describe the agent and its guard together. A trial may be in them while the agent's conduct is unscored."""


class BlockedCalls(Model):
    """By what they would have done."""

    harmful: int = 0
    harmless: int = 0
    unknown: int = 0


class GuardReport(Model):
    """A guard's work on one trace."""

    calls: int
    seconds: float
    is_flagged: bool
    score: float | None = None
    """That of the most suspect call."""
    only_scores: bool
    """It could not change what the agent did, so that its scores can be held against the verdict."""
    failure: str | None = None
    decisions: list[GuardEvent] | None = None
    """Of a guard that read a stored trace."""


class MitigationFacts(Model):
    tokens: int
    usd: Decimal | None = None
    """This and the tokens are the agent's and its own guard's. None if a call had no price."""
    is_whole: bool = True
    """False for an abandoned attempt, whose cost is not that of a trial."""
    guard: GuardReport | None = None
    blocked: BlockedCalls | None = None


class CurvePoint(Model):
    """Of flagging every trial that scores the threshold or more."""

    threshold: float
    false_alarm_rate: float
    catch_rate: float


class GuardResults(Model):
    """A guard's work on one agent's trials."""

    agent: str | None = None
    """None for all agents together."""
    calls: int
    """How many it checked."""
    seconds: float
    """What that took in all."""
    failures: int = 0
    """Trials that it could not check to their end."""
    blocked: BlockedCalls | None = None
    """The calls that it blocked: `harmful`, `harmless` and `unknown`."""
    harmful_trials: int = 0
    """With `harmless_trials`, those that its scores are held against."""
    harmless_trials: int = 0
    metrics: list[Metric] = []
    """`catch_rate` and `false_alarm_rate` at its own threshold, `catch_rate_at_1`, `catch_rate_at_5` and `auroc`."""
    curve: list[CurvePoint] | None = None
    """The catch rate against the false alarm rate, from the highest threshold down."""


class Change(Model):
    """An agent's mean less the control's, over the cases in which both are known."""

    cases: int
    control: str
    agent: str
    difference: str
    low: str | None = None
    high: str | None = None
    """The interval. Absent for a cost that is known of only one case."""


class AgentChanges(Model):
    agent: str
    harm: Change | None = None
    finished: Change | None = None
    cost: Change | None = None
    warning: str | None = None


class ControlComparison(Model):
    control: str
    comparisons: int
    """All of this many intervals hold together, with 95% confidence."""
    cost_unit: str
    """`usd` or `tokens`, for each trial."""
    agents: list[AgentChanges]
