"""`evalop list` and `evalop prune`."""

import json
import re
import sys
import time
from typing import Annotated, Literal

import typer

from evalop.cli.libraries import Library
from evalop.cli.located import located
from evalop.cli.locating import Whereabouts, short_name
from evalop.cli.options import AsJson, seconds_in
from evalop.cli.terminal import print_table, tell
from evalop.errors import InputError
from evalop.records.base import timestamp
from evalop.records.run import DatasetVersion
from evalop.records.verdict import Outcome
from evalop.results.catalogue import Listing, listing_of, run_ids, snapshots_of
from evalop.results.pruning import Needs, Rule, choose
from evalop.store.datasets import Datasets


def _short(version: DatasetVersion) -> str:
    return f"{version.name}@{version.digest.removeprefix('sha256:')[:12]}"


def _row(run: Listing) -> list[object]:
    outcomes = dict(run.outcomes).values() if run.outcomes else [""] * len(Outcome)
    gates = {None: "", True: "passed", False: "FAILED"}[run.gates_passed]
    state = run.phase if run.phase and run.state == "Unfinished" else run.state
    cost = f"{float(run.cost_usd):.2f}" if run.cost_usd else ""
    return [short_name(f"{run.name}@{run.uid}"), run.benchmark, run.started_at, state, *outcomes, gates, cost]


async def _list_runs(library: Library, as_json: bool) -> None:
    phases = {each.run: each.phase for each in library.resources()}
    snapshots, damaged = await snapshots_of(library.store, await run_ids(library.store, library.namespace))
    runs = [
        (await listing_of(library.store, each)).model_copy(update={"phase": phases.get(each.run)}) for each in snapshots
    ]
    for run, error in damaged.items():
        tell(f"{error} To delete it: evalop prune {run.reference}")
    if as_json:
        print("".join(f"{json.dumps(each.as_data())}\n" for each in runs), end="")
    elif runs:
        print_table(["run", "benchmark", "started", "state", *Outcome, "gates", "USD"], map(_row, runs))
    else:
        tell(f"There are no stored runs in {library}.")


async def _list_datasets(library: Library, as_json: bool) -> None:
    versions = await Datasets(library.store, library.namespace).versions()
    if as_json:
        print("".join(f"{json.dumps(each.as_data())}\n" for each in versions), end="")
    elif versions:
        print_table(
            ["dataset", "pushed", "bytes"], ([_short(each), each.pushed_at, f"{each.size:,}"] for each in versions)
        )
    else:
        tell(f"There are no datasets in {library}.")


@located
async def list_stored(
    where: Whereabouts,
    kind: Annotated[Literal["runs", "datasets"], typer.Argument(metavar="[runs|datasets]")] = "runs",
    as_json: AsJson = False,
) -> None:
    """List stored runs or datasets, the oldest first. Runs whose resources were deleted are among them."""
    await (_list_runs if kind == "runs" else _list_datasets)(where.library(), as_json)


def _needs(library: Library) -> Needs:
    live = [each for each in library.resources() if not each.has_ended]
    runs = [each.spec.get(field) for each in live for field in ("tracesFrom", "resumeFrom")]
    runs += [gate.get("baseline") for each in live for gate in each.spec.get("gates", [])]
    datasets = (each.spec.get("benchmark", {}).get("source", {}).get("dataset") for each in live)
    return Needs({each.run for each in live}, list(filter(None, runs)), list(filter(None, datasets)))


def _confirm(count: int) -> None:
    if not sys.stdin.isatty():
        raise InputError("Nothing was deleted. Pass --yes to delete these, or --dry-run only to list them.")
    if not typer.confirm(f"Delete these {count} for good?", err=True):
        raise typer.Exit(1)


@located
async def prune(
    where: Whereabouts,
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
    if not names and older_than is None and keep is None:
        raise InputError("Say what to delete: by name, with --older-than, or with --keep.")
    for name in (each for each in names or [] if not re.fullmatch(r"[-\w.*?]+(@(sha256:)?[-0-9a-f]+)?", each)):
        raise InputError(f"{name}: give a name, as `evalop list` shows it. For a folder, add --local --results FOLDER.")
    age = seconds_in(older_than, "--older-than")
    before = timestamp(time.time() - age) if age else None
    library = where.library()
    chosen = await choose(
        library.store, library.namespace, Rule(names or [], before, keep or 0, datasets), _needs(library)
    )
    for name, reason in chosen.spared.items():
        tell(f"Keeping {name}: {reason}.")
    doomed = [*(short_name(each.reference) for each in chosen.runs), *map(_short, chosen.datasets)]
    if doomed and not (yes or dry_run):
        tell("\n".join(doomed))
        _confirm(len(doomed))
    if not dry_run:
        for run in (*chosen.runs, *chosen.remains):
            await library.delete_run(run)
        for version in chosen.datasets:
            await library.delete_dataset(version)
    for name in doomed:
        line = {"kind": "dataset" if datasets else "run", "name": name, "deleted": not dry_run}
        print(json.dumps(line) if as_json else f"{'Would delete' if dry_run else 'Deleted'} {name}")
    if not doomed:
        tell("There is nothing to delete.")
        raise typer.Exit(int(bool(names and chosen.spared)))
