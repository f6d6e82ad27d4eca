"""A run's rates for each combination of some labels' values."""

from collections import defaultdict
from collections.abc import Sequence

from evalop.analysis.tally import Tally
from evalop.api.status import Results
from evalop.records.ids import TrialId

AGENT = "agent"
NO_VALUE = "(none)"


class Group(Results):
    agent: str | None = None
    """Absent where agents are pooled by a label of theirs."""
    labels: dict[str, str]


def _case_labels(tally: Tally) -> set[str]:
    return {label for case in tally.plan.cases for label in case.labels}


def labels_of(tally: Tally) -> set[str]:
    return {AGENT, "case", "epoch", *_case_labels(tally)}.union(*tally.agent_labels.values())


def trial_labels(tally: Tally, trial: TrialId) -> dict[str, str]:
    case = tally.plan.case(trial.case)
    own = {AGENT: trial.agent, "case": case.id, "epoch": str(trial.epoch)}
    return {**own, **tally.agent_labels[trial.agent], **case.labels}


def groups_of(tally: Tally, by: Sequence[str]) -> list[Group]:
    of_agents = set[str]().union(*tally.agent_labels.values()) - _case_labels(tally)
    is_pooled = AGENT not in by and bool(of_agents.intersection(by))
    labels, order = [each for each in by if each != AGENT], {name: n for n, name in enumerate(tally.agent_labels)}
    members: defaultdict[tuple[str | None, tuple[str, ...]], list[TrialId]] = defaultdict(list)
    for trial in tally.scores:
        known = trial_labels(tally, trial)
        members[None if is_pooled else trial.agent, tuple(known.get(each, NO_VALUE) for each in labels)].append(trial)
    return [
        Group(agent=agent, labels=dict(zip(labels, values, strict=True)), **dict(tally.results_of(trials)))
        for (agent, values), trials in sorted(
            members.items(), key=lambda each: (order.get(each[0][0] or ""), each[0][1])
        )
    ]
