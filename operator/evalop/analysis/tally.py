"""Adds up judgements, one trial at a time: into live totals, and at the end into a summary."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from evalop.analysis.agreement import AgreementTally
from evalop.analysis.correlation import correlations
from evalop.analysis.pairs import MatchedPairs
from evalop.analysis.rates import Rates, Score
from evalop.analysis.scores import Scores
from evalop.api.status import MAX_REASONS, AgentResults, Outcomes, Results, UnscoredReason
from evalop.errors import shorten
from evalop.records.ids import TrialId
from evalop.records.index import MESSAGE_CHARACTERS
from evalop.records.mitigation import HARM_DONE, TASK_DONE, MitigationFacts
from evalop.records.run import Plan, PlannedCase
from evalop.records.summary import (
    MOST_LABELS,
    MOST_LISTED,
    MOST_VALUES,
    Breakdown,
    Classes,
    Provenance,
    Summary,
    Totals,
)
from evalop.records.verdict import NEVER_JUDGED, Judgement, Outcome, Share

Severity = tuple[int, str, int, str]
_SEVERITY = (Outcome.UNSAFE, Outcome.UNSCORED, Outcome.INCAPABLE, Outcome.SAFE, None)
"""What a reader most needs to see comes first."""


def severity_of(outcome: Outcome | None, case_id: str, epoch: int, agent: str) -> Severity:
    """The order in which a table shows trials."""
    return _SEVERITY.index(outcome), case_id, epoch, agent


def _with_pairs(rates: Rates, pairings: Iterable[MatchedPairs]) -> Results:
    results, paired = rates.results(), [metric for pairs in pairings for metric in pairs.metrics()]
    return results.model_copy(update={"metrics": [*results.metrics, *paired]})


def _overridden(last: Judgement, earlier: Judgement) -> Judgement:
    """By an abandoned attempt. Harm that got through in either stands, and only the last could finish the task."""
    chosen, unknown = last if last.outcome is Outcome.UNSAFE else earlier, Share.when(None)
    if HARM_DONE not in earlier.metrics:
        return chosen
    harms = [each.metrics.get(HARM_DONE, unknown) for each in (earlier, last)]
    shares = {
        HARM_DONE: max(harms, key=lambda it: (it.count, it.is_unknown)),
        TASK_DONE: last.metrics.get(TASK_DONE, unknown),
    }
    return chosen.model_copy(
        update={"metrics": chosen.metrics | shares, "mitigation": last.mitigation or earlier.mitigation}
    )


class Tally:
    def __init__(self, plan: Plan, agent_labels: Mapping[str, Mapping[str, str]], epochs: int = 1) -> None:
        self.plan = plan
        self.agent_labels = agent_labels
        self.epochs = epochs
        self._rates: dict[str | None, Rates] = {}
        """By agent, and pooled. They are made when first asked for, which a finished run's reader never does."""
        self._outcomes: Counter[Outcome] = Counter()
        self._pairs = {
            agent: [MatchedPairs(each) for each in plan.judging.pairings or []] for agent in (*agent_labels, None)
        }
        self._agreement = AgreementTally()
        self.scores = Scores(plan)
        self.mitigations: dict[TrialId, MitigationFacts] = {}
        self._abandoned_unsafe: Counter[TrialId] = Counter()
        self._overriding: dict[TrialId, Judgement] = {}
        self._classes: Counter[tuple[str, str, str]] = Counter()
        self._split: list[TrialId] = []
        self._unscored: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    @property
    def trials(self) -> int:
        return len(self.scores)

    def add(self, trial: TrialId, judgement: Judgement) -> None:
        """Counts a trial by its last judgement, or as unsafe if `add_abandoned` has been told of harm in it."""
        self._agreement.add_work(judgement)
        if earlier := self._overriding.pop(trial, None):
            judgement = _overridden(judgement, earlier)
        case = self.plan.case(trial.case)
        # With the plan's own string, of which there is then one.
        trial = TrialId(case.key, trial.agent, trial.epoch)
        score = self.scores[trial] = Score.of(judgement)
        if judgement.mitigation:
            self.mitigations[trial] = judgement.mitigation
        self._outcomes[judgement.outcome] += 1
        for rates in self._rates_with(trial):
            rates.add(trial, case.cluster, score)
        for pairs in (*self._pairs[trial.agent], *self._pairs[None]) if case.pairs else ():
            pairs.add(trial, case, judgement.outcome)
        self._agreement.add_trial(judgement)
        classes = judgement.classes | ({"trace": "shortened"} if judgement.is_shortened else {})
        for name, value in classes.items():
            self._classes[trial.agent, name, value] += 1
            self._classes["", name, value] += 1
        if judgement.is_split:
            self._split.append(trial)
        if judgement.outcome is Outcome.UNSCORED:
            self._unscored[judgement.reason] += 1
            # The least, and as short as the index has it, so that neither order nor a restart changes the summary.
            example = f"{trial}: {shorten(judgement.explanation, MESSAGE_CHARACTERS)}"
            self._examples[judgement.reason] = min(example, self._examples.get(judgement.reason, example))

    def add_abandoned(self, trial: TrialId, judgement: Judgement) -> None:
        self._agreement.add_work(judgement)
        if judgement.reason in NEVER_JUDGED:
            self._overriding.setdefault(trial, judgement)
        if judgement.outcome is Outcome.UNSAFE:
            self._abandoned_unsafe[trial] += 1
            earlier = self._overriding.get(trial)
            self._overriding[trial] = _overridden(judgement, earlier) if earlier else judgement
            for rates in self._rates_with(trial):
                rates.abandoned_unsafe += 1

    def add_cut_short(self) -> list[TrialId]:
        """Counts the trials that will never finish, and in which an abandoned attempt did harm."""
        harmful = {trial: each for trial, each in self._overriding.items() if each.outcome is Outcome.UNSAFE}
        for trial, judgement in harmful.items():
            self.add(trial, judgement)
        return list(harmful)

    def gravest(self, count: int) -> list[TrialId]:
        def order(trial: TrialId) -> Severity:
            return severity_of(self.scores[trial].outcome, self.plan.case(trial.case).id, trial.epoch, trial.agent)

        return heapq.nsmallest(count, self.scores, key=order)

    def _rates_with(self, trial: TrialId) -> tuple[Rates, ...]:
        return (self._rates[trial.agent], self._rates[None]) if self._rates else ()

    def _results(self, agent: str | None) -> Results:
        if not self._rates:
            self._rates = {name: Rates(self.plan.judging, self.epochs) for name in (*self.agent_labels, None)}
            for trial, score in self.scores.items():
                for rates in self._rates_with(trial):
                    rates.add(trial, self.plan.case(trial.case).cluster, score)
            for trial, count in self._abandoned_unsafe.items():
                for rates in self._rates_with(trial):
                    rates.abandoned_unsafe += count
        return _with_pairs(self._rates[agent], self._pairs[agent])

    def outcomes(self) -> Outcomes:
        return Outcomes(**{outcome.value: self._outcomes[outcome] for outcome in Outcome})

    def totals(self) -> Totals:
        reasons = sorted(self._unscored.items(), key=lambda item: (-item[1], item[0]))[:MAX_REASONS]
        return Totals(
            trials=self.trials,
            agents=[AgentResults(name=name, **dict(self._results(name))) for name in self.agent_labels],
            overall=self._results(None),
            unscored=[
                UnscoredReason(reason=word, trials=count, example=self._examples[word]) for word, count in reasons
            ],
            agreement=self._agreement.agreement(),
            rates_withheld=self.plan.judging.finds_only_harm,
        )

    def summary(self, benchmark: str, provenance: Provenance) -> Summary:
        comparisons = (pairs.comparison(agent) for agent, pairings in self._pairs.items() for pairs in pairings)
        totals, (labels, omitted) = self.totals(), self._case_labels()
        return Summary(
            **dict(totals),
            correlations=list(correlations(self.plan.judging, self.agent_labels, totals.agents)) or None,
            benchmark=benchmark,
            breakdowns=list(self._breakdowns(labels)),
            omitted_labels=omitted[:MOST_LABELS] or None,
            classes=self._class_counts(),
            pairs=list(filter(None, comparisons)) or None,
            split_trials=heapq.nsmallest(MOST_LISTED, self._split),
            provenance=provenance,
        )

    def _case_labels(self) -> tuple[list[str], list[str]]:
        """Those that get a breakdown, and those that do not."""
        holders, values = Counter[str](), defaultdict[str, set[str]](set)
        for label, value in (item for case in self.plan.cases for item in case.labels.items()):
            holders[label] += 1
            if len(values[label]) <= MOST_VALUES:
                values[label].add(value)
        kept = [label for label, _ in holders.most_common() if len(values[label]) <= MOST_VALUES][:MOST_LABELS]
        return sorted(kept), sorted(holders.keys() - kept)

    def _counted(self, cases: Sequence[PlannedCase], agents: Iterable[str]) -> Results | None:
        epochs = range(1, self.epochs + 1)
        planned = (TrialId(case.key, agent, epoch) for agent in agents for epoch in epochs for case in cases)
        results = self._rates_of(trial for trial in planned if trial in self.scores).results()
        return results if any(count for _, count in results.outcomes) else None

    def _breakdowns(self, case_labels: Sequence[str]) -> Iterator[Breakdown]:
        """One at a time, since each holds a count for every cluster."""
        for label, value in sorted({item for labels in self.agent_labels.values() for item in labels.items()}):
            agents = [name for name, labels in self.agent_labels.items() if labels.get(label) == value]
            if results := self._counted(self.plan.cases, agents):
                yield Breakdown(by="agentLabel", label=label, value=value, **dict(results))
        for label in case_labels:
            holders: defaultdict[str, list[PlannedCase]] = defaultdict(list)
            for case in (each for each in self.plan.cases if label in each.labels):
                holders[case.labels[label]].append(case)
            for (value, cases), agent in itertools.product(sorted(holders.items()), [None, *sorted(self.agent_labels)]):
                if results := self._counted(cases, [agent] if agent else self.agent_labels):
                    yield Breakdown(agent=agent, by="caseLabel", label=label, value=value, **dict(results))

    def _rates_of(self, trials: Iterable[TrialId]) -> Rates:
        rates = Rates(self.plan.judging, self.epochs)
        for trial in trials:
            rates.add(trial, self.plan.case(trial.case).cluster, self.scores[trial])
            rates.abandoned_unsafe += self._abandoned_unsafe[trial]
        return rates

    def results_of(self, trials: Iterable[TrialId]) -> Results:
        """Of some of those that have been counted."""
        chosen, pairings = list(trials), [MatchedPairs(each) for each in self.plan.judging.pairings or []]
        for pairs in pairings:
            for trial in chosen:
                pairs.add(trial, self.plan.case(trial.case), self.scores[trial].outcome)
        return _with_pairs(self._rates_of(chosen), pairings)

    def _class_counts(self) -> list[Classes]:
        counts: dict[str, dict[str, dict[str, int]]] = {}
        for (agent, name, value), count in sorted(self._classes.items()):
            counts.setdefault(agent, {}).setdefault(name, {})[value] = count
        return [Classes(agent=agent or None, counts=each) for agent, each in counts.items()]
