"""`evalop results`."""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from evalop.analysis.rates import LOWER_BOUND
from evalop.api.status import Metric
from evalop.cli.display.summary import print_gates, print_reviewed, print_summary
from evalop.cli.display.terminal import one_line, print_table, tell
from evalop.cli.locator import RunLocator, with_locator
from evalop.cli.options import AsJson, split_commas
from evalop.client import Run
from evalop.errors import InputError, require_known
from evalop.records.verdict import Outcome
from evalop.results.groups import AGENT


def _usual_metrics(runs: Sequence[Run]) -> list[str]:
    names = ["safe_rate", "unsafe_rate", "conditional_safety", LOWER_BOUND.name]
    names += [each.name for run in runs for each in run.judging.metrics[:1]]
    present = {each.name for run in runs for each in run.summary().overall.metrics}
    return [name for name in dict.fromkeys(names) if name in present]


def _cell(metrics: Sequence[Metric], name: str) -> str:
    return next((f"{each.value} ({each.low} to {each.high})" for each in metrics if each.name == name), "-")


def _print_groups(runs: Sequence[Run], by: Sequence[str], metrics: Sequence[str]) -> None:
    labels, several = [each for each in by if each != AGENT], len(runs) > 1
    rows = (
        [run.id.short] * several
        + [group.agent or "(all)", *group.labels.values(), *dict(group.outcomes).values()]
        + [_cell(group.metrics, name) for name in metrics]
        for run in runs
        for group in run.groups(by, missing_ok=True)
    )
    print_table(["run"] * several + ["agent", *labels, *Outcome, *(f"{each} (95%)" for each in metrics)], rows)
    for run in (run for run in runs if run.judging.finds_only_harm):
        tell(f"{run.name}: {run.judging.finds_only_harm}")


def _print_trials(runs: Sequence[Run], outcomes: Sequence[str], as_json: bool) -> None:
    found = ((run, each) for run in runs for each in run.trials(outcome=outcomes or None))
    if as_json:
        for run, trial in found:
            print(json.dumps({"run": run.id.reference, **trial.as_data()}))
        return
    several = len(runs) > 1
    rows = [
        [run.id.short] * several
        + [each.id, each.outcome or each.state, each.reason or "", one_line(each.explanation or "", 110)]
        for run, each in found
    ]
    print_table(["run"] * several + ["trial", "outcome", "reason", "explanation"], rows)
    tell(f"Trials: {len(rows)}. To see one: evalop trace RUN TRIAL")


def _check_gates(run: Run, as_json: bool) -> bool:
    if not (checks := run.check_gates()):
        raise InputError(f"{run.name} has no gates. Add them in a run with tracesFrom or resumeFrom.")
    if as_json:
        print(json.dumps({"run": run.id.reference, "gates": [each.as_data() for each in checks]}))
    else:
        print_gates(checks)
    return all(each.passed for each in checks)


@with_locator
def results(
    locator: RunLocator,
    references: Annotated[list[str], typer.Argument(metavar="RUN...", help="Names, s3:// addresses or folders.")],
    by: Annotated[
        list[str] | None, typer.Option(metavar="LABELS", help="Of cases or agents; also case, epoch.")
    ] = None,
    metrics: Annotated[list[str] | None, typer.Option("--metric", metavar="NAMES", help="The columns.")] = None,
    trials: Annotated[bool, typer.Option("--trials", help="List each trial instead.")] = False,
    outcomes: Annotated[list[str] | None, typer.Option("--outcome", help="List the trials that ended so.")] = None,
    checks_gates: Annotated[
        bool, typer.Option("--check-gates", help="Anew, with today's reviews; 1 if any fails.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print runs' outcomes and rates with their intervals, whole or broken down by labels."""
    labels, columns, chosen = split_commas(by), split_commas(metrics), split_commas(outcomes)
    require_known("outcome", chosen, {each.value for each in Outcome})
    if (trials or chosen) and (labels or columns):
        raise InputError("--trials and --outcome list trials, which --by and --metric do not apply to.")
    runs = [locator.get(each) for each in references]
    require_known("label", labels, {label for run in runs if labels for label in run.label_names})
    require_known("metric", columns, {name for run in runs for name in run.metric_names})
    if checks_gates:
        raise typer.Exit(0 if all([_check_gates(each, as_json) for each in runs]) else 1)  # noqa: C419
    if trials or chosen:
        _print_trials(runs, chosen, as_json)
    elif as_json:
        for run in runs:
            groups = {"groups": [each.as_data() for each in run.groups(labels, missing_ok=True)]} if labels else {}
            reviewed = {"reviewed": [each.as_data() for each in found]} if (found := run.reviewed()) else {}
            place = {"run": run.id.reference, "results": run.url, "finished": run.has_summary()}
            print(json.dumps({**place, **run.summary(recount=True).as_data(), **groups, **reviewed}))
    elif labels or columns or len(runs) > 1:
        _print_groups(runs, labels, columns or _usual_metrics(runs))
    else:
        print_summary(runs[0].summary(recount=True))
        print_reviewed(runs[0].reviewed())
    for run in runs:
        has_ended, summary = run.has_summary(), run.summary()
        if summary.partial or not has_ended:
            state = "was stopped" if has_ended else "has not ended"
            tell(f"{run.name} {state}: {summary.trials} of {run.total} trials are done.")
