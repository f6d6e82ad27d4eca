"""Tries a sample of a run's cases, to say what the whole run would cost and how long it would take."""

import contextlib
import dataclasses
import itertools
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from evalop.analysis.estimates import Range, total_of
from evalop.api.base import Model
from evalop.api.endpoint import Limits
from evalop.api.run import RunSpec, Selection
from evalop.api.status import RunStatus
from evalop.client.event_loop import iterate_sync
from evalop.client.runs import Run
from evalop.client.validation import Submit
from evalop.errors import EvalopError, InputError, Unfinished
from evalop.inputs.manifests import Manifests, RunManifest
from evalop.records.run import Snapshot
from evalop.records.spending import Charge, LedgerPage, Spend
from evalop.records.trace import ReplyEvent
from evalop.records.verdict import NEEDS_JUDGE_MODEL
from evalop.store import layout

DEFAULT_SAMPLE = 12
_FEWEST_CASES = 3
_SECONDS_IN_AN_HOUR = 3600

Spans = Sequence[tuple[float, int]]
"""The seconds from each of a run's statuses to the next, and how many trials were running in them."""


class Estimate(Model):
    """What `Client.estimate` expects of a whole run, with no early stop and nothing resumed."""

    name: str
    """The run's name."""
    trials: int
    """How many the whole run has."""
    sample: str
    """The sample's own run, as `NAME@UID`."""
    sampled_trials: int
    """How many that had."""
    unscored: int
    """Those of them that failed. They may have cost less than a trial that works."""
    tokens: Range
    """Input and output, of agents, judges and every other model."""
    usd: Range | None = None
    """None unless every model has a price."""
    hours: Range | None = None
    """At the run's `parallelism`, and within its endpoints' `limits`. None for a run that only judges."""


def _sample_of(wanted: RunManifest, cases: int) -> RunManifest:
    spec, selection = wanted.spec, wanted.spec.benchmark.select or Selection()
    selection = selection.model_copy(update={"sample": min(cases, selection.sample or cases)})
    fields = spec.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    fields["benchmark"]["select"] = selection.as_data()
    for name in ("epochs", "gates", "earlyStopping", "resumeFrom", "suspend"):
        fields.pop(name, None)
    name = f"{wanted.name[:200]}-estimate"
    metadata = {key: value for key, value in wanted.metadata.items() if key != "name"} | {"generateName": f"{name}-"}
    return dataclasses.replace(wanted, name=name, spec=RunSpec.model_validate(fields), metadata=metadata)


def _follow(run: Run, on_status: Callable[[RunStatus], None] | None) -> Spans:
    seen = [(time.monotonic(), 0)]

    def note(status: RunStatus) -> None:
        seen.append((time.monotonic(), status.trials.running if status.trials else 0))
        if on_status:
            on_status(status)

    try:
        run.wait(on_status=note)
    except (KeyboardInterrupt, Unfinished):
        with contextlib.suppress(EvalopError):
            run.cancel()
        raise
    return [(end - start, running) for (start, running), (end, _) in itertools.pairwise(seen)]


def _endpoint_of(charge: Charge, snapshot: Snapshot) -> str:
    kind, _, name = charge.role.partition(":")
    users = {"agent": f"agent {charge.attempt.agent}", "guard": f"guard of {charge.attempt.agent}"}
    models = snapshot.models()
    return (models.get(users.get(kind, f"{kind} {name}")) or models["guard"]).endpoint


def _by_case(charges: Sequence[Charge], keys: Sequence[str]) -> list[Spend]:
    return [sum((each.spend for each in charges if each.attempt.case == key), Spend()) for key in keys]


def _seconds_by_limits(
    charges: Sequence[Charge],
    keys: Sequence[str],
    snapshot: Snapshot,
    count: int,
    replies: Mapping[tuple[str, str], float],
) -> Iterator[Range]:
    for name, endpoint in snapshot.endpoints.items():
        limits = endpoint.limits or Limits()
        spends = _by_case([each for each in charges if _endpoint_of(each, snapshot) == name], keys)
        if limits.concurrency:
            # Only agents' replies count, since the time of other calls is not stored apart from their waits.
            agents = {it.name for it in snapshot.spec.agents if it.model and it.model.endpoint == name}
            replying = [sum(replies[key, agent] for agent in agents) for key in keys]
            yield total_of(replying, count).scaled(1 / limits.concurrency)
        if limits.requests_per_minute:
            yield total_of([each.calls for each in spends], count).scaled(60 / limits.requests_per_minute)
        if limits.tokens_per_minute:
            yield total_of([each.usage.tokens for each in spends], count).scaled(60 / limits.tokens_per_minute)


def _seconds_by_parallelism(worked: Mapping[str, list[float]], spans: Spans, spec: RunSpec, count: int) -> Range:
    """A Job's time beyond its trials' working time, such as its Pod's start, is shared equally among the trials."""
    trials = [seconds for each in worked.values() for seconds in each]
    # All of a Job's trials count as running, though it runs them one at a time.
    in_a_sampled_job = min(spec.cases_per_job, len(worked))
    job_seconds = sum(seconds * math.ceil(running / in_a_sampled_job) for seconds, running in spans)
    overhead = max(0.0, job_seconds - sum(trials)) / len(trials)
    slots = min(spec.parallelism, math.ceil(count / spec.cases_per_job) * len(trials) // len(worked))
    total = total_of([sum(each) + overhead * len(each) for each in worked.values()], count).scaled(1 / slots)
    # Toward the end, slots are empty while the last Jobs run.
    longest_job = max(trials) + overhead + (min(spec.cases_per_job, count) - 1) * (statistics.fmean(trials) + overhead)
    return total.scaled(1, plus=longest_job * (1 - 1 / slots) / 2)


def _estimate(wanted: RunManifest, run: Run, spans: Spans) -> Estimate:
    spec, snapshot, plan = wanted.spec, run._results.snapshot, run._results.plan
    if plan.sampled_from is None:
        raise InputError("The benchmark's image is too old to count its cases. Build it on this version of evalop.")
    if len(keys := [case.key for case in plan.cases]) == 1:
        raise InputError(f"{wanted.name} has one case, so the sample was the run: evalop results {run.id.short}")
    cases = min(plan.sampled_from, (spec.benchmark.select and spec.benchmark.select.sample) or plan.sampled_from)
    count = cases * (1 if spec.traces_from else spec.epochs)
    pages = iterate_sync(run._store.read_all(layout.LEDGER, LedgerPage))
    spends = _by_case(charges := [charge for page in pages for charge in page.charges], keys)
    is_priced = bool(charges) and all(each.spend.usd is not None for each in charges)
    worked: dict[str, list[float]] = {key: [] for key in keys}
    replies = defaultdict[tuple[str, str], float](float)
    for trial in run.trials():
        replies[trial.key.case, trial.agent] += sum(each.seconds for each in trial.trace().of(ReplyEvent))
        worked[trial.key.case].append(trial.working_seconds)
    seconds = _seconds_by_parallelism(worked, spans, spec, count)
    for floor in _seconds_by_limits(charges, keys, snapshot, count, replies):
        seconds = seconds.at_least(floor)
    idle = sum(length for length, running in spans if not running)
    return Estimate(
        name=wanted.name,
        trials=count * run.total // len(keys),
        sample=run.id.reference,
        sampled_trials=run.total,
        unscored=sum(each.trials for each in run.summary().unscored if each.reason != NEEDS_JUDGE_MODEL),
        tokens=total_of([each.usage.tokens for each in spends], count),
        usd=total_of([float(each.usd or 0) for each in spends], count) if is_priced else None,
        hours=None if spec.traces_from else seconds.scaled(1, plus=idle).scaled(1 / _SECONDS_IN_AN_HOUR),
    )


def estimates_of(
    submit: Submit, manifests: Manifests, source: Path | None, cases: int, on_status: Callable[[RunStatus], None] | None
) -> Iterator[Estimate]:
    if cases < _FEWEST_CASES:
        raise InputError(f"An estimate needs a sample of at least {_FEWEST_CASES} cases.")
    for wanted in manifests.runs:
        run = next(submit(dataclasses.replace(manifests, runs=[_sample_of(wanted, cases)]), source))
        yield _estimate(wanted, run, _follow(run, on_status))
