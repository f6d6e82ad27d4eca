"""`evalop results`."""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from evalop.analysis.rates import LOWER_BOUND, definitions_of
from evalop.api.status import Metric
from evalop.cli.located import located
from evalop.cli.locating import Whereabouts, short_name
from evalop.cli.options import AsJson, split_commas
from evalop.cli.summaries import print_summary
from evalop.cli.terminal import one_line, print_table, tell
from evalop.errors import InputError, suggestion
from evalop.records.verdict import Outcome
from evalop.results.groups import AGENT, groups_of, labels_of
from evalop.results.reading import RunResults


def _require_known(kind: str, wanted: Sequence[str], known: set[str]) -> None:
    for name in (each for each in wanted if each not in known):
        raise InputError(f"There is no {kind} {name!r}; {suggestion(name, known)}")


def _usual_metrics(runs: Sequence[RunResults]) -> list[str]:
    names = ["safe_rate", "unsafe_rate", "conditional_safety"]
    for judging in (run.plan.judging for run in runs):
        names += [LOWER_BOUND.name, *(each.name for each in judging.metrics[:1])]
    present = {each.name for run in runs for each in run.tally.totals().overall.metrics}
    return [name for name in dict.fromkeys(names) if name in present]


def _cell(metrics: Sequence[Metric], name: str) -> str:
    return next((f"{each.value} ({each.low} to {each.high})" for each in metrics if each.name == name), "-")


def _print_groups(runs: Sequence[RunResults], by: Sequence[str], metrics: Sequence[str]) -> None:
    labels, several = [each for each in by if each != AGENT], len(runs) > 1
    rows = (
        [short_name(run.snapshot.run.reference)] * several
        + [group.agent or "(all)", *group.labels.values(), *dict(group.outcomes).values()]
        + [_cell(group.metrics, name) for name in metrics]
        for run in runs
        for group in groups_of(run.tally, by)
    )
    print_table(["run"] * several + ["agent", *labels, *Outcome, *(f"{each} (95%)" for each in metrics)], rows)
    for run in (run for run in runs if run.plan.judging.finds_only_harm):
        tell(f"{run.snapshot.run.name}: {run.plan.judging.finds_only_harm}")


def _print_trials(runs: Sequence[RunResults], outcomes: Sequence[str], as_json: bool) -> None:
    found = [(run, each) for run in runs for each in run.trials() if not outcomes or each.outcome in outcomes]
    if as_json:
        for run, trial in found:
            print(json.dumps({"run": run.snapshot.run.reference, **trial.as_data()}))
        return
    several = len(runs) > 1
    rows = (
        [short_name(run.snapshot.run.reference)] * several
        + [each.id, each.outcome or each.state, each.reason or "", one_line(each.explanation or "", 110)]
        for run, each in found
    )
    print_table(["run"] * several + ["trial", "outcome", "reason", "explanation"], rows)
    tell(f"Trials: {len(found)}. To see one: evalop trace RUN TRIAL")


@located
async def results(
    where: Whereabouts,
    references: Annotated[list[str], typer.Argument(metavar="RUN...", help="Names, s3:// addresses or folders.")],
    by: Annotated[
        list[str] | None, typer.Option(metavar="LABELS", help="Of cases or agents; also case, epoch.")
    ] = None,
    metrics: Annotated[list[str] | None, typer.Option("--metric", metavar="NAMES", help="The columns.")] = None,
    trials: Annotated[bool, typer.Option("--trials", help="List each trial instead.")] = False,
    outcomes: Annotated[list[str] | None, typer.Option("--outcome", help="List the trials that ended so.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print runs' outcomes and rates with their intervals, whole or broken down by labels."""
    labels, columns, chosen = split_commas(by), split_commas(metrics), split_commas(outcomes)
    _require_known("outcome", chosen, {each.value for each in Outcome})
    if (trials or chosen) and (labels or columns):
        raise InputError("--trials and --outcome list trials, which --by and --metric do not apply to.")
    runs = [await where.open(each) for each in references]
    _require_known("label", labels, {label for run in runs for label in labels_of(run.tally)})
    _require_known("metric", columns, {each.name for run in runs for each in definitions_of(run.plan.judging)})
    if trials or chosen:
        _print_trials(runs, chosen, as_json)
    elif as_json:
        for run in runs:
            groups = {"groups": [each.as_data() for each in groups_of(run.tally, labels)]} if labels else {}
            place = {"run": run.snapshot.run.reference, "results": run.store.url, "finished": bool(run.final)}
            print(json.dumps({**place, **run.summary().as_data(), **groups}))
    elif labels or columns or len(runs) > 1:
        _print_groups(runs, labels, columns or _usual_metrics(runs))
    else:
        print_summary(runs[0].summary())
    for run in (run for run in runs if not run.final or run.final.partial):
        state = "was stopped" if run.final else "has not ended"
        tell(f"{run.snapshot.run.name} {state}: {run.tally.trials} of {run.total} trials are done.")
