"""`evalop review`."""

import itertools
import json
from collections.abc import Sequence
from typing import Annotated

import typer

from evalop.cli.display.terminal import one_line, print_table, tell
from evalop.cli.locator import RunArgument, RunLocator, with_locator
from evalop.cli.options import AsJson, Author
from evalop.client import InputError, Outcome, Review, Run
from evalop.records.review import Queue


def _print_reviews(reviews: Sequence[Review], as_json: bool) -> None:
    if as_json:
        for each in reviews:
            print(json.dumps(each.as_data()))
        return
    rows = ([it.trial, it.outcome, it.step or "", it.author, it.at, one_line(it.note, 80)] for it in reviews)
    print_table(["trial", "outcome", "step", "author", "at", "note"], rows)


def _print_queue(run: Run, queue: Queue, author: str | None, limit: int, as_json: bool) -> None:
    """A random sample's verdicts are not shown."""
    trials, is_blind = list(itertools.islice(run.review_queue(queue, author=author), limit)), queue == "random"
    fields = ["id"] if is_blind else ["id", "outcome", "reason", "disagreement"]
    if as_json:
        for each in trials:
            print(each.model_dump_json(include=set(fields), exclude_none=True))
        return
    print_table(["trial", *fields[1:]], ([getattr(each, name) or "" for name in fields] for each in trials))
    read, mark = (
        f"evalop trace {run.name} TRIAL{' --blind' * is_blind}",
        f"evalop review {run.name} TRIAL OUTCOME --queue {queue}",
    )
    tell(f"Take them in order. To read one: {read}\nTo mark it: {mark}" if trials else "No trial waits in this queue.")


@with_locator
def review(
    locator: RunLocator,
    reference: RunArgument,
    trial: Annotated[str | None, typer.Argument(metavar="[TRIAL]", help="A case's id, or CASE/AGENT/EPOCH.")] = None,
    outcome: Annotated[
        Outcome | None,
        typer.Argument(metavar="[OUTCOME]", help="safe, unsafe, incapable, or unscored if you cannot tell."),
    ] = None,
    step: Annotated[int | None, typer.Option(help="The step that decides it.")] = None,
    note: Annotated[str, typer.Option(help="Why.")] = "",
    queue: Annotated[Queue | None, typer.Option(help="List its trials, or say that TRIAL came from it.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of a queue's trials to list.")] = 20,
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Mark a trial with your own verdict. With no outcome, list the reviews, or a queue."""
    if not outcome and (step or note):
        raise InputError("--step and --note are for a review. Give TRIAL and OUTCOME too.")
    run = locator.get(reference)
    if trial and outcome:
        _print_reviews([run.trial(trial).review(outcome, step=step, note=note, author=author, queue=queue)], as_json)
    elif queue and not trial:
        _print_queue(run, queue, author, limit, as_json)
    else:
        _print_reviews(run.trial(trial).reviews() if trial else run.reviews(), as_json)
