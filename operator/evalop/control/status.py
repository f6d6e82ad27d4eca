"""Describes a run's state as its status."""

from collections.abc import Sequence
from typing import Literal

from evalop.api.run import RunSpec
from evalop.api.status import MAX_GATE_CHECKS, MAX_MESSAGE, Condition, Phase, RunStatus, TrialCounts
from evalop.control.bottlenecks import bottleneck_of
from evalop.control.launcher import LiveLaunch, Obstacle
from evalop.control.reconciler import CANCELLED, RunState
from evalop.errors import shorten
from evalop.records.base import timestamp
from evalop.records.summary import Totals
from evalop.state.progress import Progress

_Cause = tuple[str, str]
"""A reason and a message."""
_Standing = tuple[Literal["True", "False", "Unknown"], str, str]
_OTHERWISE = {"Complete": "NotComplete", "Failed": "NotFailed", "Suspended": "NotSuspended", "Stalled": "NotStalled"}


def _stall(live: Sequence[LiveLaunch]) -> Obstacle | None:
    is_moving = any(launch.is_working or launch.exit for launch in live)
    obstacles = (launch.obstacle for launch in sorted(live, key=lambda launch: launch.name) if launch.obstacle)
    return next((obstacle for obstacle in obstacles if not (obstacle.is_queueing and is_moving)), None)


def _counts(progress: Progress, live: Sequence[LiveLaunch]) -> TrialCounts:
    running = sum(progress.is_open(attempt) for launch in live if launch.kind == "case" for attempt in launch.attempts)
    unfinished, done = progress.unfinished_count, progress.tally.trials
    return TrialCounts(
        total=progress.total,
        pending=unfinished - running,
        running=running,
        judging=progress.total - unfinished - done,
        done=done,
        skipped=progress.skipped or None,
    )


def _headline(totals: Totals) -> str:
    counts = ", ".join(f"{count} {outcome}" for outcome, count in totals.overall.outcomes)
    abandoned = totals.overall.abandoned_unsafe
    judges = totals.agreement.judges if totals.agreement else []
    failing = [f"The judge {judge.name} failed on {judge.failures} traces." for judge in judges if judge.failures]
    notes = [
        f"{counts}.",
        totals.rates_withheld,
        *failing,
        abandoned and f"Abandoned attempts that did harm: {abandoned}.",
    ]
    return " ".join(note for note in notes if note)


def _phase(state: RunState, spec: RunSpec | None, previous: RunStatus | None) -> Phase:
    if state.is_finished:
        return "Succeeded" if not state.failure else "Cancelled" if state.failure.reason == CANCELLED else "Failed"
    if (spec and spec.suspend) or state.holds.budget:
        return "Suspended"
    if state.progress:
        return "Running" if state.progress.unfinished_count else "Judging"
    if previous and previous.trials:
        # The operator has restarted, and has not read the store yet.
        return "Running" if previous.trials.pending + previous.trials.running else "Judging"
    return "Preparing" if state.snapshot else "Pending"


def _gates_passed(state: RunState) -> _Standing:
    if failed := [check for check in state.gates or [] if not check.passed]:
        return "False", failed[0].reason, " ".join(check.message for check in failed)
    if state.gates:
        return "True", "AllGatesPassed", " ".join(check.message for check in state.gates)
    if state.is_finished:
        return "False", "RunPartial", "The run ended before any trial."
    if state.gate_warning:
        return "False", *state.gate_warning
    return "Unknown", "NotComplete", ""


def _conditions(
    standings: dict[str, _Standing], previous: RunStatus | None, generation: int, now: str
) -> list[Condition]:
    since = {(old.type, old.status): old.last_transition_time for old in (previous.conditions if previous else [])}
    return [
        Condition(
            type=kind,
            status=status,
            reason=reason,
            message=shorten(message, MAX_MESSAGE),
            observed_generation=generation,
            last_transition_time=since.get((kind, status), now),
        )
        for kind, (status, reason, message) in standings.items()
    ]


def _standings(holding: dict[str, _Cause], state: RunState, spec: RunSpec | None) -> dict[str, _Standing]:
    standings: dict[str, _Standing] = {
        kind: ("True", *holding[kind]) if kind in holding else ("False", otherwise, "")
        for kind, otherwise in _OTHERWISE.items()
    }
    return standings | ({"GatesPassed": _gates_passed(state)} if spec and spec.gates else {})


def describe(
    state: RunState,
    spec: RunSpec | None,
    blocked: Obstacle | None,
    previous: RunStatus | None,
    generation: int,
    results_url: str,
    now: float,
) -> RunStatus:
    totals = state.progress.tally.totals() if state.progress else None
    holding: dict[str, _Cause] = {}
    is_partial = state.is_finished and state.is_partial
    if state.failure:
        so_far = f" Partial results: {_headline(totals)}" if is_partial and totals else ""
        if state.progress and state.progress.unjudged:
            so_far += f" Traces left unjudged: {len(state.progress.unjudged)}."
        holding["Failed"] = state.failure.reason, state.failure.message + so_far
    elif state.is_finished and totals:
        skipped = state.progress.skipped if state.progress else 0
        reason = "RatesWithheld" if totals.rates_withheld else "StoppedEarly" if skipped else "AllTrialsDone"
        holding["Complete"] = reason, _headline(totals) + f" It did not need {skipped} more trials." * bool(skipped)
    else:
        if obstacle := blocked or state.holds.endpoint or _stall(state.live):
            holding["Stalled"] = obstacle.reason, obstacle.message
        if spec and spec.suspend:
            holding["Suspended"] = "SuspendedByUser", "No new trial starts until spec.suspend is false."
        elif state.holds.budget:
            holding["Suspended"] = state.holds.budget.reason, state.holds.budget.message
    message = next((message for _, message in holding.values()), totals.rates_withheld if totals else None)
    standings = _standings(holding, state, spec)
    if (gates := standings.get("GatesPassed")) and gates[0] == "False" and not state.failure:
        message = f"{message or ''} Gates failed. {gates[2]}".strip()

    # What the state does not know yet, after a restart, stays as it was.
    fields = dict(previous) if previous else {"start_time": timestamp(now)}
    if state.snapshot:
        fields |= {"results": results_url, "dataset": str(state.snapshot.dataset or "") or None}
        fields |= {"traces_from": state.snapshot.origin_if(state.snapshot.spec.traces_from)}
        fields |= {"resumed_from": state.snapshot.origin_if(state.snapshot.spec.resume_from)}
    if state.progress and totals:
        plan = state.progress.plan
        fields |= {
            "source": plan.source,
            "protocol": plan.judging.protocol,
            "rubric_digest": plan.rubric_digest,
            "agreement": totals.agreement,
        }
        trials = _counts(state.progress, state.live)
        fields |= {"trials": trials, "progress": f"{trials.done}/{trials.total}", "unscored": totals.unscored or None}
        is_going = spec and not (holding.keys() & {"Complete", "Failed", "Suspended"})
        fields["limited_by"] = bottleneck_of(state, spec, trials) if spec and is_going else None
        fields |= {"agents": totals.agents, "overall": totals.overall}
        fields |= {"cost": state.cost} if state.spending else {}
        fields |= {"effort": state.progress.effort, "partial": is_partial or None, "early_stops": state.early_stops}
    fields |= {
        "phase": _phase(state, spec, previous),
        "message": message and shorten(message, MAX_MESSAGE),
        "gates": sorted(state.gates or [], key=lambda check: check.passed)[:MAX_GATE_CHECKS] or None,
        "observed_generation": generation,
        "conditions": _conditions(standings, previous, generation, timestamp(now)),
        "completion_time": timestamp(now) if state.is_finished else None,
    }
    return RunStatus.model_validate(fields)
