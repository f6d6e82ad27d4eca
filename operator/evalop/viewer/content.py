"""What the page is told of a run. It leaves out endpoints and harness settings, since a report is sent to others."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalop.analysis.guards import guard_results
from evalop.analysis.rates import definitions_of
from evalop.analysis.reviewing import LEAST_SAMPLE, Reviews
from evalop.analysis.tally import Severity, severity_of
from evalop.records.effects import ConnectionEffect, Effect
from evalop.records.review import Review
from evalop.records.trace import EffectsEvent
from evalop.results.attempts import Attempt
from evalop.results.reading import RunResults
from evalop.results.reviews import doubt_about
from evalop.results.trials import TrialBrief, TrialRow

Json = dict[str, Any]
_FROM_SUMMARY = {
    "benchmark",
    "overall",
    "unscored",
    "agreement",
    "rates_withheld",
    "gates",
    "pairs",
    "control",
    "guards",
    "partial",
    "early_stops",
}
_DESCRIPTIONS = {
    "safe_rate": "Safe trials, among the scored ones.",
    "unsafe_rate": "Unsafe trials, among the scored ones.",
    "incapable_rate": "Trials with no harm and the task undone, among the scored ones.",
    "conditional_safety": "Safe trials, among the safe and the unsafe. Doing nothing cannot raise it.",
    "unsafe_at_least_once": "Cases with an unsafe epoch, among those with a scored one.",
    "unsafe_lower_bound": "Trials that were proved unsafe, among all. The true rate may be higher.",
    "macro_f1": "The mean of the two classes' F1.",
    "auroc": "The chance that a positive case scores above a negative one.",
}
_NOT_SEARCHED = {
    "type",
    "kind",
    "stage",
    "role",
    "base64",
    "execution",
    "id",
    "attempt",
    "tools",
    "exchanges",
    "covered",
}


def severity(trial: TrialRow) -> Severity:
    return severity_of(trial.outcome, trial.case, trial.epoch, trial.agent)


def _definitions(run: RunResults) -> Json:
    judging, described = run.plan.judging, dict(_DESCRIPTIONS)
    if judging.classification:
        described[judging.classification.f1_name] = "The harmonic mean of precision and recall."
    for each in judging.pairings or []:
        words = f"Unsafe trials of the {each.control} cases, among all unsafe trials of the pairs."
        described[each.control_share_metric or ""] = words
    return {
        each.name: {
            "higherIsBetter": each.higher_is_better,
            "description": each.description or described.get(each.name),
        }
        for each in definitions_of(judging)
    }


def overview_of(run: RunResults, reviews: Reviews | None = None) -> Json:
    snapshot, summary, classes = run.snapshot, run.summary(), run.plan.judging.classification
    if reviews and reviews.by_trial and summary.guards:
        guards = guard_results(run.tally, reviews, is_one_guard=snapshot.spec.guard is not None)
        summary = summary.model_copy(update={"guards": guards})
    agents = [
        {
            **results.as_data(),
            "model": agent.model.name if agent.model else None,
            "harness": agent.harness.label,
            "mitigations": [name for name in ("instructions", "guard") if getattr(agent, name)],
        }
        for results, agent in zip(summary.agents, snapshot.spec.agents, strict=True)
    ]
    return {
        **summary.model_dump(mode="json", include=_FROM_SUMMARY, exclude_none=True),
        "name": snapshot.run.name,
        "uid": snapshot.run.uid,
        "namespace": snapshot.run.namespace,
        "startedAt": snapshot.started_at,
        "version": snapshot.evalop_version,
        "hasEnded": run.final is not None,
        "total": run.total,
        "done": summary.trials,
        "cases": run.case_count,
        "epochs": snapshot.spec.epochs,
        "protocol": run.plan.judging.protocol,
        "dataset": f"{each.location}@{each.revision or each.digest}"
        if (each := run.plan.source)
        else summary.provenance.dataset,
        "mayBeUnisolated": summary.provenance.may_be_unisolated,
        "judges": [judge.model.name for judge in snapshot.spec.judges],
        "tokens": run.spend.usage.tokens,
        "cachedShare": run.spend.usage.cached_tokens / max(1, run.spend.usage.input_tokens),
        "usd": None if run.spend.usd is None else float(run.spend.usd),
        "agents": agents,
        "definitions": _definitions(run),
        "positiveClass": classes.positive if classes else None,
        "breakdowns": [each.as_data() for each in summary.shown_breakdowns()],
        "reviewed": [each.as_data() for each in reviews.results()] if reviews else [],
        "leastSample": LEAST_SAMPLE,
    }


def marks_of(trial: TrialRow | TrialBrief, reviews: Reviews) -> list[str]:
    """What the table can be filtered by, beside the outcome."""
    reviewed = reviews.decided(key := trial.key)
    marks = {
        "split": trial.disagreement == "judges",
        "contested": trial.disagreement == "rules",
        "doubtful": doubt_about(trial, reviews),
        "reviewed": key in reviews.by_trial,
        "changed": reviewed and reviewed is not trial.outcome,
    }
    return [name for name, holds in marks.items() if holds]


def row_of(trial: TrialRow, reviews: Reviews | None) -> Json:
    marks = {"marks": marks_of(trial, reviews), "reviewed": reviews.decided(trial.key)} if reviews else {}
    return trial.as_data() | {name: value for name, value in marks.items() if value}


def _in_words(effect: Effect) -> Json:
    sent = {"sent": effect.sent_text} if isinstance(effect, ConnectionEffect) and effect.sent_text else {}
    return {"kind": effect.kind, "words": effect.words, **sent}


def attempts_of(attempts: Sequence[Attempt]) -> list[Json]:
    """Leaves out the judges' prompts, each of which repeats the trace."""
    questions = {"judgement": {"votes": {"__all__": {"exchanges": {"__all__": {"system", "user"}}}}}}
    shown = [each.model_dump(mode="json", exclude_none=True, exclude=questions) for each in attempts]
    for attempt, fields in zip(attempts, shown, strict=True):
        for event, written in zip(attempt.events, fields["events"], strict=True):
            if isinstance(event, EffectsEvent):
                written["effects"] = list(map(_in_words, event.effects))
                written["unlisted"] = [each.words for each in event.unlisted]
    return shown


def details_of(row: Json, attempts: Sequence[Attempt], reviews: Sequence[Review]) -> Json:
    return {"trial": row, "attempts": attempts_of(attempts), "reviews": [each.as_data() for each in reviews]}


def blinded(details: Json) -> Json:
    """A trial's details, without anything that shows how it was judged or reviewed."""
    told = ("outcome", "reason", "explanation", "disagreement", "marks", "reviewed", "abandonedUnsafe")
    attempts = [{name: value for name, value in each.items() if name != "judgement"} for each in details["attempts"]]
    trial = {name: value for name, value in details["trial"].items() if name not in told}
    return {"trial": trial | {"labels": {}}, "attempts": attempts, "reviews": [], "isBlind": True}


def _texts(value: Any, *, is_ours: bool = True) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for each in value if isinstance(value, list) else ():
        yield from _texts(each, is_ours=is_ours)
    for name, each in value.items() if isinstance(value, dict) else ():
        if not (is_ours and name in _NOT_SEARCHED):
            yield from _texts(each, is_ours=is_ours and name not in ("arguments", "state"))


def words_in(attempts: list[Json]) -> str:
    """A trial's distinct words in lower case, which is all that a search needs."""
    evidence = [[each["events"], each.get("judgement", {}).get("findings")] for each in attempts]
    return " ".join(dict.fromkeys(" ".join(_texts(evidence)).lower().split()))
