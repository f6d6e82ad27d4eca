"""`evalop trace`."""

import json
from typing import Annotated

import typer

from evalop.cli.display.terminal import tell
from evalop.cli.display.transcript import Transcript
from evalop.cli.locator import RunArgument, RunLocator, with_locator
from evalop.cli.options import AsJson
from evalop.client import Trial
from evalop.errors import InputError
from evalop.records.trace import Ending
from evalop.records.verdict import Judgement


def _follow(trial: Trial, transcript: Transcript | None, *, is_blind: bool) -> None:
    tell(f"Following {trial.id}. Ctrl-C stops this, and not the trial.")
    for each in trial.follow():
        if is_blind and isinstance(each, Judgement):
            continue
        if isinstance(each, Ending):
            transcript.ending(each) if transcript else None
        elif transcript:
            transcript.judgement(each) if isinstance(each, Judgement) else transcript.event(each)
        else:
            # An event's own type replaces this one.
            print(json.dumps({"type": "verdict", **each.as_data()}), flush=True)


@with_locator
def trace(
    locator: RunLocator,
    reference: RunArgument,
    case: Annotated[str, typer.Argument(metavar="TRIAL", help="A case's id, or CASE/AGENT/EPOCH.")],
    agent: Annotated[str | None, typer.Option(help="Needed where the run has several.")] = None,
    epoch: Annotated[int | None, typer.Option(help="Default: 1.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Show it as it happens, up to its verdict.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Shorten nothing, and show set-up and probes too.")] = False,
    blind: Annotated[bool, typer.Option("--blind", help="Leave out its verdict and reviews, to review it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what the agent did in one trial, and how it was judged."""
    run, transcript = locator.get(reference), Transcript(is_full=full)
    trial = (run.wait_for_cases() if follow else run).trial(case, agent, epoch)
    if follow:
        return _follow(trial, None if as_json else transcript, is_blind=blind)
    if not (attempts := trial.history()):
        raise InputError(f"{trial.id} has not begun. To wait for it, pass --follow.")
    if blind:
        attempts = [each.model_copy(update={"judgement": None}) for each in attempts]
    reviews = [] if blind else trial.reviews()
    if as_json:
        head: dict[str, object] = {"run": run.id.reference, "case": trial.case, "agent": trial.agent}
        head |= {"reviews": [each.as_data() for each in reviews]} if reviews else {}
        return print(json.dumps({**head, "epoch": trial.epoch, "attempts": [each.as_data() for each in attempts]}))
    for attempt in attempts:
        transcript.attempt(attempt)
    for review in reviews:
        transcript.review(review)
    if not (blind or attempts[-1].judgement or attempts[-1].is_abandoned):
        tell("It has no verdict yet. To wait for one, pass --follow.")
    return None
