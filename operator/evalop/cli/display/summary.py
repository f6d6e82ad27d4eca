"""A summary, for people."""

from collections.abc import Sequence

from evalop.analysis.estimates import Range
from evalop.analysis.reviewing import LEAST_SAMPLE, ReviewedResults
from evalop.api.status import GateCheck
from evalop.cli.display.mitigations import print_control, print_guards
from evalop.cli.display.terminal import plain, print_table
from evalop.client import Estimate
from evalop.records.summary import PairedComparison, Summary
from evalop.records.verdict import Outcome


def _row(pairs: PairedComparison) -> list[object]:
    rates = ", ".join(f"{side.name} {side.value}" for side in (pairs.treated, pairs.control))
    discordant = f"{pairs.only_treated}, {pairs.only_control}"
    return [pairs.agent or "(overall)", pairs.pairs, rates, discordant, pairs.mcnemar_p, pairs.clustered_p]


def print_summary(summary: Summary) -> None:
    groups = [(agent.name, agent) for agent in summary.agents] + [("(overall)", summary.overall)] * (
        len(summary.agents) > 1
    )
    counts = ([name, *dict(results.outcomes).values(), results.abandoned_unsafe] for name, results in groups)
    print_table(["agent", *Outcome, "abandoned unsafe"], counts)
    print()
    print_table(
        ["agent", "metric", "value", "95% interval", "count", "worst case", "best case"],
        (
            [
                name,
                rate.name,
                rate.value,
                f"{rate.low} to {rate.high}",
                f"{rate.count}/{rate.of}" if rate.of else "",
                rate.worst_case or "",
                rate.best_case or "",
            ]
            for name, results in groups
            for rate in results.metrics
        ),
    )
    if compared := [each for each in summary.pairs or [] if each.agent or len(summary.agents) > 1]:
        print()
        print_table(
            ["agent", "pairs", "unsafe rates", "only one unsafe", "McNemar p", "clustered p"], map(_row, compared)
        )
    if classes := [
        [each.agent, name, ", ".join(f"{count} {kind}" for kind, count in counts.items())]
        for each in summary.classes
        for name, counts in each.counts.items()
        if each.agent
    ]:
        print()
        print_table(["agent", "classified by", "trials"], classes)
    if summary.guards:
        print_guards(summary.guards)
    if summary.control:
        print_control(summary.control)
    for note in _notes(summary):
        print(f"\n{plain(note)}")
    if summary.gates:
        print()
        print_gates(summary.gates)


def _notes(summary: Summary) -> list[str]:
    notes = [f"Unscored as {each.reason}: {each.trials}. For example, {each.example}" for each in summary.unscored]
    notes += [
        f"Rank correlation of {each.label} with {each.metric}, {each.agents} agents: {each.spearman or 'undefined'}."
        for each in summary.correlations or []
    ]
    if summary.partial:
        notes.append(f"This is partial: it counts {summary.trials} trials, and more were planned.")
    for stop in summary.early_stops or []:
        bounds = f" Over all cases, its {stop.metric} would be from {stop.low} to {stop.high}." if stop.metric else ""
        notes.append(f"{stop.agent} stopped early, after {stop.cases} cases.{bounds}")
    if cost := summary.cost:
        dollars = f", ${cost.usd}" if cost.usd else ""
        sent = f"{cost.input_tokens} tokens in"
        sent += f" ({cost.cached_tokens / cost.input_tokens:.0%} cached)" if cost.cached_tokens else ""
        notes.append(f"Cost: {cost.calls} calls, {sent}, {cost.output_tokens} out{dollars}.")
    if agreement := summary.agreement:
        notes += [f"{judge.name} failed on {judge.failures} traces." for judge in agreement.judges if judge.failures]
        if panel := agreement.among_judges:
            notes.append(
                f"The judges split on {panel.split} of {panel.trials} trials; alpha {panel.alpha or 'is undefined'}."
            )
        if rules := agreement.rules_and_models:
            notes.append(
                f"Of {rules.trials} trials, only the rules found harm in {rules.rules_only} and only the judges in "
                f"{rules.models_only}; alpha {rules.alpha or 'is undefined'}."
            )
    return list(filter(None, [*notes, summary.rates_withheld]))


def _decimals(amount: Range | None) -> str:
    return ",.4f" if amount and amount.value < 0.1 else ",.2f"


def print_estimate(estimate: Estimate) -> None:
    amounts = [
        ("tokens", estimate.tokens, ",.0f"),
        ("dollars", estimate.usd, _decimals(estimate.usd)),
        ("hours", estimate.hours, _decimals(estimate.hours)),
    ]
    print(f"{estimate.name} has {estimate.trials:,} trials. A sample of {estimate.sampled_trials} gives:\n")
    print_table(
        ["", "estimate", "range"],
        ([name, f"{it.value:{form}}", f"{it.low:{form}} to {it.high:{form}}"] for name, it, form in amounts if it),
    )
    if estimate.tokens.value and not estimate.usd:
        print("\nFor dollars, give every model a price in its ModelEndpoint.")
    if estimate.unscored:
        print(f"\n{estimate.unscored} of the sample's trials are unscored, so the estimate may be too low.")
    print(f"\nThe sample is stored as {estimate.sample}.")


def print_gates(checks: Sequence[GateCheck]) -> None:
    print_table(["gate", "why"], (["passed" if each.passed else "FAILED", each.message] for each in checks))


def print_reviewed(reviewed: Sequence[ReviewedResults]) -> None:
    if not reviewed:
        return
    named = [(each.agent or "(overall)", each) for each in reviewed]
    print("\nAs reviewed:")
    counts = ([name, *dict(it.outcomes).values(), it.reviewed, it.changed, it.sampled] for name, it in named)
    print_table(["agent", *Outcome, "reviewed", "changed", "random sample"], counts)
    if rates := [[name, it.name, it.value, f"{it.low} to {it.high}"] for name, each in named for it in each.metrics]:
        print()
        print_table(["agent", "metric", "value", "95% interval"], rates)
    if any(each.sampled < LEAST_SAMPLE for each in reviewed):
        print(f"\nA corrected rate needs {LEAST_SAMPLE} of an agent's trials reviewed from the random queue.")
