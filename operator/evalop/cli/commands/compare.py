"""`evalop compare`."""

import json
import re
from collections import Counter
from decimal import Decimal
from typing import Annotated

import typer

from evalop.analysis.differences import Difference
from evalop.cli.display.terminal import plain, print_table, tell
from evalop.cli.locator import RunLocator, with_locator
from evalop.cli.options import AsJson, split_commas
from evalop.errors import InputError
from evalop.records.ids import RunId
from evalop.results.comparison import Comparison, Party

_WITH_AGENT = re.compile(r"(.+):([A-Za-z0-9][-A-Za-z0-9_.]*)")
_MOST_FLIPS = 40
_LEVEL = 0.05


def _verdict(change: Difference) -> str:
    is_clear = float(change.low) > 0 or float(change.high) < 0
    if not is_clear or float(change.p or 0) >= _LEVEL:
        return ""
    return "better" if (float(change.difference) > 0) == change.higher_is_better else "worse"


def _described(party: Party) -> str:
    return plain(
        f"{party.agent}{f' ({party.model})' if party.model else ''} in {RunId('', *party.run.split('@')).short}"
    )


def _print(comparison: Comparison, *, shows_all: bool) -> None:
    print(f"Baseline:  {_described(comparison.baseline)}\nCandidate: {_described(comparison.candidate)}\n")
    print_table(
        ["metric", "baseline", "candidate", "difference", "95% interval", "paired p", ""],
        (
            [
                *(each.metric, each.baseline.value, each.candidate.value, f"{Decimal(each.difference):+f}"),
                *(f"{each.low} to {each.high}", each.p or "-", _verdict(each)),
            ]
            for each in comparison.metrics
        ),
    )
    counts = Counter(f"{each.baseline} to {each.candidate}" for each in comparison.flipped)
    kinds = ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
    print(f"\nFlipped: {len(comparison.flipped)} of {comparison.cases} cases{f': {kinds}' if kinds else ''}.")
    if flips := sorted(comparison.flipped, key=lambda each: each.candidate, reverse=True):
        shown = flips if shows_all else flips[:_MOST_FLIPS]
        print_table(["case", "baseline", "candidate"], ([each.case, each.baseline, each.candidate] for each in shown))
        if len(shown) < len(flips):
            print(f"And {len(flips) - len(shown)} more, which --all lists.")
    for warning in comparison.warnings:
        print(f"\nWarning: {plain(warning.message)}")


@with_locator
def compare(
    locator: RunLocator,
    baseline: Annotated[str, typer.Argument(metavar="BASELINE", help="RUN or RUN:AGENT.")],
    candidate: Annotated[str | None, typer.Argument(metavar="[CANDIDATE]", help="Default: the same run.")] = None,
    agents: Annotated[list[str] | None, typer.Option("--agents", metavar="A,B", help="In place of :AGENT.")] = None,
    shows_all: Annotated[bool, typer.Option("--all", help="List every case that flipped.")] = False,
    as_json: AsJson = False,
) -> None:
    """Pair two agents or two runs by case: each metric's difference, a paired test, and the cases that flipped."""
    sides = [
        (found[1], found[2]) if (found := _WITH_AGENT.fullmatch(each)) else (each, None)
        for each in (baseline, candidate or "")
    ]
    references, named = [sides[0][0], sides[1][0] or sides[0][0]], [sides[0][1], sides[1][1]]
    if chosen := split_commas(agents):
        if len(chosen) > 2 or any(named):
            raise InputError("--agents takes the baseline's agent and the candidate's, in place of RUN:AGENT.")
        named = [chosen[0], chosen[-1]]
    opened = {reference: locator.get(reference) for reference in dict.fromkeys(references)}
    comparisons = opened[references[0]].compare(opened[references[1]], agents=named)
    for number, comparison in enumerate(comparisons):
        if as_json:
            print(json.dumps(comparison.as_data()))
        else:
            print("\n" * bool(number), end="")
            _print(comparison, shows_all=shows_all)
    if not any(each.metrics or each.cases for each in comparisons):
        tell("No case is scored on both sides, so there is nothing to compare.")
        raise typer.Exit(2)
