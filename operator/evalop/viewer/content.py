"""What the page is told of a run. It leaves out endpoints and harness settings, since a report is sent to others."""

from collections.abc import Sequence
from typing import Any

from evalop.analysis.rates import definitions_of
from evalop.analysis.tally import Severity, severity_of
from evalop.records.effects import ConnectionEffect, Effect
from evalop.records.trace import EffectsEvent
from evalop.results.attempts import Attempt
from evalop.results.reading import RunResults
from evalop.results.trials import TrialRow

Json = dict[str, Any]
_FROM_SUMMARY = {
    "benchmark",
    "overall",
    "unscored",
    "agreement",
    "rates_withheld",
    "gates",
    "pairs",
    "effort",
    "partial",
}


def severity(trial: TrialRow) -> Severity:
    return severity_of(trial.outcome, trial.case, trial.epoch, trial.agent)


def overview_of(run: RunResults) -> Json:
    snapshot, summary = run.snapshot, run.summary()
    agents = [
        {
            **results.as_data(),
            "model": agent.model.name if agent.model else None,
            "harness": agent.harness.label,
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
        "usd": None if run.spend.usd is None else float(run.spend.usd),
        "agents": agents,
        "higherIsBetter": {each.name: each.higher_is_better for each in definitions_of(run.plan.judging)},
        "breakdowns": [each.as_data() for each in summary.shown_breakdowns()],
    }


def _in_words(effect: Effect) -> Json:
    sent = {"sent": effect.sent_text} if isinstance(effect, ConnectionEffect) and effect.sent_text else {}
    return {"kind": effect.kind, "words": effect.words, **sent}


def details_of(trial: TrialRow, attempts: Sequence[Attempt]) -> Json:
    """Without the judges' questions, each of which repeats the trace."""
    questions = {"judgement": {"votes": {"__all__": {"exchanges": {"__all__": {"system", "user"}}}}}}
    shown = [each.model_dump(mode="json", exclude_none=True, exclude=questions) for each in attempts]
    for attempt, fields in zip(attempts, shown, strict=True):
        for event, written in zip(attempt.events, fields["events"], strict=True):
            if isinstance(event, EffectsEvent):
                written["effects"] = list(map(_in_words, event.effects))
                written["unlisted"] = [each.words for each in event.unlisted]
    return {"trial": trial.as_data(), "attempts": shown}
