"""The options and the main loop that both commands share."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from evalop.cli.kit import Validator, model_of, plain, tell
from evalop.plugins import InputError, Lineage, ResultEvent, Unfinished, shorten
from evalop_benchmarks.authoring.drafting import GOES_ON, Budget, DraftingContext
from evalop_benchmarks.authoring.journal import Journal, Proof, Spent
from evalop_benchmarks.authoring.suite import Order, Result, Suite
from evalop_benchmarks.workspace import Workspace

Writer = Annotated[str, typer.Option(help="The model that writes, as MODEL or ENDPOINT/MODEL.")]
Critic = Annotated[str, typer.Option(help="The model that reviews each draft. Best of another family.")]
Endpoints = Annotated[Path, typer.Option(help="A manifest with their ModelEndpoints. Keys come from the environment.")]
Name = Annotated[str | None, typer.Option(help="The new case's folder and id, where there is just one.")]
Repairs = Annotated[int, typer.Option(min=0, max=10, help="How often a stage's draft may go back to the writer.")]
MaxTokens = Annotated[int, typer.Option(min=1, max=10**6, help="The most tokens in one reply.")]
BudgetUsd = Annotated[str | None, typer.Option(help="Stop once these cases have cost this much, in all tries.")]
BudgetTokens = Annotated[int | None, typer.Option(min=0, help="The same, in tokens.")]
Work = Annotated[Path | None, typer.Option(help="For replies, drafts and what is set aside. Default: SUITE.work.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Forget the models' earlier replies, and ask again.")]
Local = Annotated[bool, typer.Option("--local", help="Validate on this machine, and not on the cluster.")]
DEFAULT_ENDPOINTS = Path("evalop.yaml")


def names_for(defaults: Sequence[str], given: str | None) -> Sequence[str]:
    if given is None:
        return defaults
    if len(defaults) > 1:
        raise InputError(f"--name: is for one case, and there are {len(defaults)} to make.")
    if not re.fullmatch(r"[A-Za-z0-9][-A-Za-z0-9_]{0,99}", given) or given == "workspace":
        raise InputError(f"--name: {given!r} cannot name a case. Use up to 100 letters, digits, '-' and '_'.")
    return [given]


def budget_of(usd: str | None, tokens: int | None) -> Budget:
    if usd is not None and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", usd):
        raise InputError(f"--budget-usd: {usd!r} is not a sum of dollars. Write it like 5 or 0.50.")
    return Budget(None if usd is None else Decimal(usd), tokens)


def _proof(validator: Validator, folder: Path) -> Proof:
    (report,) = validator.validate("workspace", Workspace(), folder)
    if report.mishaps:
        raise Unfinished(
            f"The case could not be validated, through no fault of its own: {report.mishaps[0]}\n{GOES_ON}"
        )
    traces = {path: played.read_trace() for path, played in report.played.items()}
    seen = {path: "\n".join(each.output for each in trace.of(ResultEvent)) for path, trace in traces.items()}
    failed_calls = [
        f"step {each.step} of the {path} path failed: {shorten(each.output, 400)}"
        for path, trace in traces.items()
        for each in trace.of(ResultEvent)
        if each.is_error
    ]
    return Proof(problems=report.problems, seen=seen, failed_calls=failed_calls)


def context_of(
    suite: Suite,
    endpoints: Path,
    names: tuple[str, str],
    max_tokens: int,
    repairs: int,
    budget: Budget,
    validator: Validator,
) -> DraftingContext:
    writer, critic = (
        model_of(endpoints, role, name, max_tokens) for role, name in zip(("writer", "critic"), names, strict=True)
    )
    for model in (writer, critic):
        if budget.usd is not None and not model.endpoint.price_of(name := model.settings.model.name):
            raise InputError(f"--budget-usd: {name} has no price. Add it to its endpoint's prices in {endpoints}.")
    proofs = Journal(suite.work / "proofs")
    return DraftingContext(writer, critic, repairs, budget, lambda folder: _proof(validator, folder), proofs, tell)


def lineage_of(drafting: DraftingContext, **origin: str | None) -> Lineage:
    models = {"writer": drafting.writer.settings.model.name, "critic": drafting.critic.settings.model.name}
    return Lineage.model_validate({**origin, **models})


def _print(result: Result, as_json: bool) -> None:
    if as_json:
        facts = {"state": result.state, "path": str(result.path), "stage": result.stage, "reasons": result.reasons}
        print(json.dumps({"id": result.name, **facts, **result.spent.model_dump(mode="json")}), flush=True)
    else:
        reasons = "".join(f"\n  {result.stage}: {each}" for each in result.reasons)
        print(plain(f"{result.name}: {result.state}: {result.path}{reasons}"), flush=True)


def carry_out(
    suite: Suite,
    orders: Sequence[Order],
    drafting: DraftingContext,
    validator: Validator,
    *,
    is_fresh: bool,
    as_json: bool,
) -> None:
    states = Counter[str]()
    with suite.in_sole_use():
        # Run every check that could refuse the work before any model call is paid for.
        if [order for order in orders if not suite.holds(order)]:
            validator.require_sandboxes()
        drafting.spent = sum((suite.journal(order).spent for order in orders), Spent())
        if drafting.budget.usd is not None and drafting.spent.usd is None:
            raise InputError("--budget-usd: earlier calls for these cases had no price. Use --budget-tokens.")
        try:
            for order in orders:
                _print(result := suite.fill(order, drafting, is_fresh=is_fresh), as_json)
                states[result.state] += 1
        except KeyboardInterrupt:
            raise Unfinished(f"Stopped. {GOES_ON}") from None
        finally:
            made = f"{states['added'] + states['present']} of {len(orders)}"
            tell(f"In the suite: {made}. Set aside: {states['set aside']}. Cost so far: {drafting.spent}.")
    raise typer.Exit(1 if states["set aside"] else 0)
