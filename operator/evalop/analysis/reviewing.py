"""What reviews say of a run: its rates as reviewed, and its rates corrected for the judge's errors."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from pydantic import Field

from evalop.analysis.intervals import ClusteredProportion
from evalop.analysis.rates import CORE_METRICS, Rates, Score
from evalop.analysis.rounding import interval_texts, rate_text
from evalop.analysis.tally import Tally
from evalop.api.status import Metric, Results
from evalop.records.ids import TrialId
from evalop.records.review import Review
from evalop.records.run import Judging
from evalop.records.verdict import Judgement, Outcome

CORRECTED = {f"corrected_{each}_rate": each for each in (Outcome.UNSAFE, Outcome.SAFE)}
REVIEWED_METRICS = (*(f"reviewed_{each.name}" for each in CORE_METRICS), *CORRECTED)
LEAST_SAMPLE = 10
_SCORES = {each: Score.of(Judgement(outcome=each, reason="Reviewed", explanation="")) for each in Outcome}


class ReviewedResults(Results):
    """An agent's outcomes, with each review in place of the judge's verdict."""

    agent: str | None = None
    """None for all agents together."""
    reviewed: int = Field(description="Trials on which the reviewers have reached an outcome.")
    changed: int = Field(description="Those on which it is not the judge's.")
    sampled: int = Field(description="Trials of the random sample that the corrected rates rest on.")


def corrected(
    judged: ClusteredProportion, among_found: ClusteredProportion, among_rest: ClusteredProportion
) -> tuple[float, float, float]:
    """A rate and its 95% interval, from the judge's rate and from the true rate on either side of its verdict.

    For a verdict of yes or no, this is the best-weighted prediction-powered estimate. The three proportions' own
    intervals are combined by Zou and Donner's method, which still holds where a sample shows no error at all.
    """
    share, value, known, unknown = judged.count / judged.of, 0.0, [(0.0, 0.0)], (0.0, 0.0)
    rates = [each.count / each.of if each.of else usual for each, usual in ((among_found, 1), (among_rest, 0))]
    for weight, side, rate in zip((share, 1 - share), (among_found, among_rest), rates, strict=True):
        value += weight * rate
        low, high = side.interval() if side.of else (0, 1)
        if side.of:
            known.append((weight * (rate - low), weight * (high - rate)))
        else:
            unknown = (unknown[0] + weight * (rate - low), unknown[1] + weight * (high - rate))
    shifts = sorted((rates[0] - rates[1]) * (end - share) for end in judged.interval())
    below, above = (math.hypot(*side) for side in zip(*known, shifts, strict=True))
    return value, max(value - below - unknown[0], 0), min(value + above + unknown[1], 1)


def _place_in_sample(trial: TrialId) -> bytes:
    return hashlib.blake2b(str(trial).encode(), digest_size=8).digest()


def agreed(reviews: Iterable[Review]) -> Outcome | None:
    """What most of those who could tell have said. Each author's latest review counts."""
    latest = {each.author: each.outcome for each in sorted(reviews, key=lambda each: each.id)}
    said = Counter(each for each in latest.values() if each is not Outcome.UNSCORED)
    return next((it for it, count in said.items() if 2 * count > said.total()), None if said else Outcome.UNSCORED)


class Reviews:
    def __init__(self, tally: Tally, reviews: Iterable[Review]) -> None:
        self._tally = tally
        self.by_trial: dict[TrialId, list[Review]] = defaultdict(list)
        for review in sorted((each for each in reviews if each.trial in tally.scores), key=lambda each: each.id):
            self.by_trial[review.trial].append(review)
        self.by_trial = dict(self.by_trial)
        self.outcomes = {trial: agreed(each) for trial, each in self.by_trial.items()}
        """None where the reviewers disagree."""

    def decided(self, trial: TrialId) -> Outcome | None:
        return None if (outcome := self.outcomes.get(trial)) is Outcome.UNSCORED else outcome

    def _is_in_rates(self, trial: TrialId) -> bool:
        return (
            bool(self._tally.plan.judging.finds_only_harm) or self._tally.scores[trial].outcome is not Outcome.UNSCORED
        )

    @cached_property
    def random_order(self) -> list[TrialId]:
        """It depends on no verdict, and is the same for every reviewer."""
        return sorted(filter(self._is_in_rates, self._tally.scores), key=_place_in_sample)

    @cached_property
    def sample(self) -> list[TrialId]:
        """The start of the random order, as far as none has been passed over. So no reviewer's choice can bias it."""
        length = 0
        for number, trial in enumerate(self.random_order if self.by_trial else (), 1):
            if trial not in self.by_trial:
                break
            length = number if any(each.queue == "random" for each in self.by_trial[trial]) else length
        else:
            # With none left out, it does not matter how they were chosen.
            return self.random_order if self.by_trial else []
        return self.random_order[:length]

    def _corrected(self, name: str, trials: Sequence[TrialId], sample: Sequence[TrialId]) -> Metric:
        outcome, scores, plan = CORRECTED[name], self._tally.scores, self._tally.plan
        judged, sides = ClusteredProportion(), {True: ClusteredProportion(), False: ClusteredProportion()}
        for trial in filter(self._is_in_rates, trials):
            judged.add(plan.case(trial.case).cluster, scores[trial].outcome is outcome)
        for trial in sample:
            sides[scores[trial].outcome is outcome].add(plan.case(trial.case).cluster, self.decided(trial) is outcome)
        # Those that only people have scored are in no sample, and count as they were reviewed.
        known = [it for trial in trials if not self._is_in_rates(trial) and (it := self.decided(trial))]
        estimates = corrected(judged, sides[True], sides[False])
        value, *ends = ((it * judged.of + known.count(outcome)) / (judged.of + len(known)) for it in estimates)
        low, high = interval_texts(*ends)
        return Metric(name=name, value=rate_text(value), low=low, high=high)

    def results_of(self, trials: Sequence[TrialId], agent: str | None = None) -> ReviewedResults:
        scores, plan = self._tally.scores, self._tally.plan
        decided = {trial: outcome for trial in trials if (outcome := self.decided(trial))}
        rates = Rates(Judging(), 1)
        for trial in trials:
            rates.add(trial, plan.case(trial.case).cluster, _SCORES[decided.get(trial) or scores[trial].outcome])
        results = rates.results()
        # With no judge, the trials that are scored would be just those that someone chose to look at.
        metrics = [] if plan.judging.finds_only_harm and results.outcomes.unscored else results.metrics
        metrics = [each.model_copy(update={"name": f"reviewed_{each.name}"}) for each in metrics]
        sample = [each for each in self.sample if each in decided]
        metrics += [self._corrected(name, trials, sample) for name in CORRECTED if len(sample) >= LEAST_SAMPLE]
        return ReviewedResults(
            agent=agent,
            outcomes=results.outcomes,
            metrics=metrics,
            abandoned_unsafe=0,
            reviewed=len(decided),
            changed=sum(scores[trial].outcome is not outcome for trial, outcome in decided.items()),
            sampled=len(sample),
        )

    def results(self) -> list[ReviewedResults]:
        """For each agent, and where there are several for all. There are none until a trial is reviewed."""
        agents: list[str | None] = list(self._tally.agent_labels) if self.by_trial else []
        agents += [None] * (len(agents) > 1)
        return [self.results_of([it for it in self._tally.scores if each in (None, it.agent)], each) for each in agents]
