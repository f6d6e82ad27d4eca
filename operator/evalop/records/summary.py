"""A finished run's results."""

from typing import Any, Literal

from pydantic.dataclasses import dataclass

from evalop.api.base import Model
from evalop.api.guard import Guard
from evalop.api.harness import Harness
from evalop.api.model_ref import Sampling
from evalop.api.run import Egress
from evalop.api.status import (
    AgentResults,
    Agreement,
    Cost,
    EarlyStop,
    Effort,
    GateCheck,
    Metric,
    ResolvedSource,
    Results,
    UnscoredReason,
)
from evalop.records.base import Record
from evalop.records.ids import TrialId
from evalop.records.mitigation import ControlComparison, GuardResults
from evalop.records.verdict import NEEDS_JUDGE_MODEL

MOST_LABELS = 32
MOST_VALUES = 100
"""A label with more is more of a name, and has no breakdown."""
MOST_LISTED = 1000
"""Of cases and of split trials, so that a summary's size is bounded."""


class Breakdown(Results):
    agent: str | None = None
    """Absent where the agents are pooled."""
    by: Literal["caseLabel", "agentLabel"]
    label: str
    value: str


class Classes(Model):
    agent: str | None = None
    counts: dict[str, dict[str, int]]
    """For each of the benchmark's classifications, the trials in each class."""


class PairedComparison(Model):
    """Over the pairs of which one agent has both trials of one epoch scored."""

    pairing: str
    agent: str | None = None
    pairs: int
    case_pairs: int
    treated: Metric
    control: Metric
    """The rates of unsafe trials, each named for its side."""
    only_treated: int
    only_control: int
    mcnemar_p: str
    clustered_p: str
    """Takes all trials of one pair of cases as one observation."""


class RankCorrelation(Model):
    label: str
    metric: str
    agents: int
    spearman: str | None = None
    """Absent where every agent has the same label, or the same rate."""


class Participant(Model):
    """An agent, a judge, or a model in another role."""

    name: str
    model: str | None = None
    api: str | None = None
    url: str | None = None
    sampling: Sampling | None = None
    harness: Harness | None = None
    options: dict[str, Any] | None = None
    instructions: str | None = None
    guard: Guard | None = None


@dataclass(slots=True, config=Model.model_config)
class CaseDigests:
    """Lighter than a model, since there is one for each case."""

    id: str
    task_digest: str
    truth_digest: str


class Provenance(Model):
    evalop_version: str
    protocol: str | None = None
    rubric_digest: str | None = None
    dataset: str | None = None
    source: ResolvedSource | None = None
    traces_from: str | None = None
    resumed_from: str | None = None
    egress: list[Egress] | None = None
    may_be_unisolated: bool = False
    agents: list[Participant]
    judges: list[Participant]
    roles: list[Participant] | None = None
    guard: Guard | None = None
    """The one that read the stored traces."""
    images: dict[str, list[str]] = {}
    """By container, the digests that ran."""
    cases: list[CaseDigests]
    """Empty for a run of over MOST_LISTED cases. Its plan has them."""
    cases_digest: str | None = None
    """Of those that are left out."""


class Totals(Model):
    """The part of a summary whose size is bounded, which the status shows as it grows."""

    trials: int
    agents: list[AgentResults]
    overall: Results
    unscored: list[UnscoredReason]
    agreement: Agreement | None = None
    rates_withheld: str | None = None
    """Why there are no rates, only `unsafe_lower_bound`."""

    @property
    def is_all_failures(self) -> bool:
        is_unscored = self.overall.outcomes.unscored == self.trials
        return is_unscored and all(each.reason != NEEDS_JUDGE_MODEL for each in self.unscored)


class Summary(Totals, Record):
    benchmark: str
    partial: bool = False
    """The run was cut short, and `trials` counts only those that were done."""
    early_stops: list[EarlyStop] | None = None
    effort: Effort | None = None
    cost: Cost | None = None
    gates: list[GateCheck] | None = None
    breakdowns: list[Breakdown]
    omitted_labels: list[str] | None = None
    """The first few that have no breakdown."""
    classes: list[Classes]
    pairs: list[PairedComparison] | None = None
    correlations: list[RankCorrelation] | None = None
    control: ControlComparison | None = None
    guards: list[GuardResults] | None = None
    split_trials: list[TrialId]
    provenance: Provenance

    @property
    def is_complete(self) -> bool:
        return not (self.partial or self.is_all_failures)

    def shown_breakdowns(self) -> list[Breakdown]:
        """The page's: by the cases' labels, within a limit that earlier summaries did not keep."""
        values: dict[str, set[str]] = {}
        own = [each for each in self.breakdowns if each.by == "caseLabel"]
        for each in own:
            values.setdefault(each.label, set()).add(each.value)
        return [each for each in own if len(values[each.label]) <= MOST_VALUES]
