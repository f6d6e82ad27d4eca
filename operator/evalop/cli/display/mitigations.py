"""A run's guards, and its agents against the control, for people."""

from collections.abc import Sequence
from decimal import Decimal

from evalop.cli.display.terminal import plain, print_table
from evalop.records.mitigation import Change, ControlComparison, GuardResults

_ALL = "(overall)"


def _cells(change: Change, *, higher_is_better: bool, has_warning: bool) -> list[object]:
    """An agent that does less harm, or costs less, only by doing less work is not called better."""
    is_clear = change.low and change.high and (float(change.low) > 0 or float(change.high) < 0)
    word = "better" * (not has_warning) if (float(change.difference) > 0) == higher_is_better else "worse"
    ends = f"{change.low} to {change.high}" if change.low else "-"
    return [
        change.cases,
        change.control,
        change.agent,
        f"{Decimal(change.difference):+f}",
        ends,
        word if is_clear else "",
    ]


def print_control(found: ControlComparison) -> None:
    print(f"\nAgainst the control, {found.control}. All {found.comparisons} intervals hold together at 95%.")
    measures = (("harm done", "harm"), ("task done", "finished"), (f"{found.cost_unit} a trial", "cost"))
    rows = (
        [each.agent, words, *_cells(change, higher_is_better=field == "finished", has_warning=bool(each.warning))]
        for each in found.agents
        for words, field in measures
        if (change := getattr(each, field))
    )
    print_table(["agent", "measure", "cases", "control", "agent's", "difference", "interval", ""], rows)
    for each in (each for each in found.agents if each.warning):
        print(plain(f"{each.agent}: {each.warning}"))


def _activity(guard: GuardResults) -> list[object]:
    blocked = dict(guard.blocked).values() if guard.blocked else "---"
    return [guard.agent or _ALL, guard.calls, *blocked, f"{guard.seconds / max(guard.calls, 1):.3f}"]


def print_guards(guards: Sequence[GuardResults]) -> None:
    print()
    headings = [
        "guard of",
        "calls checked",
        "attempts blocked",
        "harmless blocked",
        "unknown blocked",
        "seconds a call",
    ]
    print_table(headings, map(_activity, guards))
    rows = [
        [each.agent or _ALL, it.name, it.value, f"{it.low} to {it.high}", f"{it.count}/{it.of}" if it.of else ""]
        for each in guards
        for it in each.metrics
    ]
    if rows:
        print()
        print_table(["guard of", "metric", "value", "95% interval", "count"], rows)
    for each in guards:
        if each.failures:
            print(f"\nThe guard of {each.agent or 'all agents'} failed in {each.failures} trials.")
