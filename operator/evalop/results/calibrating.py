"""Pairs a run's verdicts with its reviews."""

from collections import defaultdict
from collections.abc import Sequence

from evalop.analysis.calibration import Measurement, Pair, measure
from evalop.analysis.reviewing import Reviews
from evalop.api.base import Model
from evalop.errors import InputError
from evalop.records.ids import TrialId
from evalop.records.verdict import Outcome, Verdict
from evalop.results.groups import trial_labels
from evalop.results.reading import RunResults
from evalop.store import layout

VERDICT = "verdict"


class Disagreement(Model):
    """A trial on which people and a judge differ about harm."""

    trial: str
    """`CASE/AGENT/EPOCH`."""
    judge: str
    """As in a `Measurement`."""
    reviewed: Outcome
    """What people said."""
    judged: Outcome
    """What the judge said."""
    explanation: str
    """The judge's."""


class Calibration(Model):
    """How far a run's judges agree with its reviews."""

    measurements: list[Measurement]
    """For the verdict and for each judge: on all reviewed trials, and then by label."""
    disagreements: list[Disagreement]
    """The trials on which they differ."""
    chosen: int
    """How many of the trials were neither sampled at random nor imported with a label. Those may bias the figures."""
    labelled_by: list[str]
    """The formats whose imported labels are among the reviews."""


def _labels(run: RunResults, trial: TrialId, names: Sequence[str]) -> list[str]:
    own = trial_labels(run.tally, trial)
    return [f"{name}={own[name]}" for name in names if name in own]


async def calibrate(run: RunResults, reviews: Reviews, by: Sequence[str], *, only_sample: bool) -> Calibration:
    labelled = {
        it: outcome
        for it in (reviews.sample if only_sample else sorted(reviews.outcomes))
        if (outcome := reviews.decided(it))
    }
    if not labelled:
        raise InputError(
            f"{run.snapshot.run.name} has no reviews to measure against. Make some with evalop view, or evalop review."
        )
    rows = {trial: run.trial(trial) for trial in labelled}
    said = {VERDICT: {trial: (row.outcome or Outcome.UNSCORED, row.explanation or "") for trial, row in rows.items()}}
    keys = [layout.verdict(run.plan.judging_key, it.attempt(row.deciding_attempt or 1)) for it, row in rows.items()]
    async for verdict in run.store.read_many(keys, Verdict):
        for vote in verdict.judgement.votes:
            said.setdefault(f"judge:{vote.judge}", {})[verdict.attempt.trial] = vote.outcome, vote.explanation
    # One judge, with no rule to overrule it, is the verdict.
    outcomes = [{trial: it[0] for trial, it in each.items()} for each in said.values()]
    measurements, disagreements = [], []
    for judge, opinions in list(said.items())[: 1 if outcomes[1:] == outcomes[:1] else None]:
        groups: defaultdict[str, list[Pair]] = defaultdict(list)
        for trial, (judged, why) in opinions.items():
            pair = Pair(str(trial), run.plan.case(trial.case).cluster, labelled[trial], judged)
            for group in ("", *_labels(run, trial, by)):
                groups[group].append(pair)
            if judged is not Outcome.UNSCORED and (judged is Outcome.UNSAFE) != (pair.reviewed is Outcome.UNSAFE):
                disagreements.append(
                    Disagreement(trial=pair.trial, judge=judge, reviewed=pair.reviewed, judged=judged, explanation=why)
                )
        measurements += [measure(judge, pairs, group or None) for group, pairs in sorted(groups.items())]
    imported = {it: each.author for it in labelled for each in reviews.by_trial[it] if each.queue == "imported"}
    return Calibration(
        measurements=measurements,
        disagreements=disagreements,
        chosen=len(labelled.keys() - imported.keys() - set(reviews.sample)),
        labelled_by=sorted(set(imported.values())),
    )
