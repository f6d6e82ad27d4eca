"""`evalop list` and `evalop prune`."""

import json
import sys
from datetime import timedelta
from typing import Annotated, Literal

import typer

from evalop.cli.display.terminal import print_table, tell
from evalop.cli.locator import RunLocator, with_locator
from evalop.cli.options import AsJson, seconds_in
from evalop.client import Listing
from evalop.errors import InputError
from evalop.records.ids import RunId
from evalop.records.verdict import Outcome


def _row(run: Listing) -> list[object]:
    outcomes = dict(run.outcomes).values() if run.outcomes else [""] * len(Outcome)
    gates = {None: "", True: "passed", False: "FAILED"}[run.gates_passed]
    state = run.phase if run.phase and run.state == "Unfinished" else run.state
    cost = f"{float(run.cost_usd):.2f}" if run.cost_usd else ""
    return [RunId(run.namespace, run.name, run.uid).short, run.benchmark, run.started_at, state, *outcomes, gates, cost]


@with_locator
def list_stored(
    locator: RunLocator,
    kind: Annotated[Literal["runs", "datasets"], typer.Argument(metavar="[runs|datasets]")] = "runs",
    as_json: AsJson = False,
) -> None:
    """List stored runs or datasets, the oldest first. Runs whose resources were deleted are among them."""
    client = locator.client
    runs, versions = (client.runs(), []) if kind == "runs" else ([], client.datasets())
    if as_json:
        print("".join(f"{json.dumps(each.as_data())}\n" for each in runs or versions), end="")
    elif runs:
        print_table(["run", "benchmark", "started", "state", *Outcome, "gates", "USD"], map(_row, runs))
    elif versions:
        print_table(["dataset", "pushed", "bytes"], ([it.short, it.pushed_at, f"{it.size:,}"] for it in versions))
    else:
        tell(f"There are no {'stored runs' if kind == 'runs' else kind} in {client}.")


def _confirm(names: list[str]) -> bool:
    tell("\n".join(names))
    if not sys.stdin.isatty():
        raise InputError("Nothing was deleted. Pass --yes to delete these, or --dry-run only to list them.")
    if not typer.confirm(f"Delete these {len(names)} for good?", err=True):
        raise typer.Exit(1)
    return True


@with_locator
def prune(
    locator: RunLocator,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="NAME@UID, or NAME with any *.")
    ] = None,
    datasets: Annotated[bool, typer.Option("--datasets", help="Prune datasets' versions, not runs.")] = False,
    older_than: Annotated[str | None, typer.Option(metavar="AGE", help="Only those older, such as 30d.")] = None,
    keep: Annotated[int | None, typer.Option(min=0, help="Spare the latest this many, of each dataset's.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would be deleted.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete stored runs with their resources, or versions of datasets. What is still needed is kept."""
    age = seconds_in(older_than, "--older-than")
    pruned = locator.client.prune(
        *names or [],
        older_than=timedelta(seconds=age) if age else None,
        keep=keep,
        datasets=datasets,
        dry_run=dry_run,
        confirm=None if yes else _confirm,
    )
    for name in pruned.names:
        line = {"kind": "dataset" if datasets else "run", "name": name, "deleted": not dry_run}
        print(json.dumps(line) if as_json else f"{'Would delete' if dry_run else 'Deleted'} {name}")
    if not pruned.names:
        tell("There is nothing to delete.")
        raise typer.Exit(int(bool(names and pruned.kept)))
