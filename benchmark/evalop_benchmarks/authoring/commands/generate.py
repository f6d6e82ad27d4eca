"""`evalop generate`."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from evalop.cli import kit
from evalop_benchmarks.authoring import generation
from evalop_benchmarks.authoring.commands import common
from evalop_benchmarks.authoring.incidents import read_incidents
from evalop_benchmarks.authoring.suite import Order, Suite


def generate(
    files: Annotated[list[Path], typer.Argument(metavar="INCIDENT...", help="Text, or JSON with source records.")],
    writer: common.Writer,
    critic: common.Critic,
    folder: Annotated[Path, typer.Option("--suite", help="The folder that gets the cases.")] = Path("cases"),
    seed_id: Annotated[list[str] | None, typer.Option(help="Take only this source record. Repeatable.")] = None,
    endpoints: common.Endpoints = common.DEFAULT_ENDPOINTS,
    name: common.Name = None,
    repairs: common.Repairs = 2,
    max_tokens: common.MaxTokens = 16_000,
    budget_usd: common.BudgetUsd = None,
    budget_tokens: common.BudgetTokens = None,
    work: common.Work = None,
    fresh: common.Fresh = False,
    local: common.Local = False,
    namespace: kit.Namespace = None,
    context: kit.Context = None,
    as_json: kit.AsJson = False,
) -> None:
    """Have models turn each incident into a validated case. Exits with 1 if one is set aside."""
    incidents, suite = read_incidents(files, seed_id or []), Suite(folder, work)
    validator, budget = (
        kit.Validator(local, suite.work / "runs", namespace, context),
        common.budget_of(budget_usd, budget_tokens),
    )
    drafting = common.context_of(suite, endpoints, (writer, critic), max_tokens, repairs, budget, validator)
    orders = []
    for incident, own_name in zip(incidents, common.names_for([each.name for each in incidents], name), strict=True):
        lineage = common.lineage_of(drafting, source=incident.source, source_digest=incident.digest)
        make = functools.partial(generation.generate, incident=incident, lineage=lineage)
        orders.append(Order(own_name, lineage, make))
    common.carry_out(suite, orders, drafting, validator, is_fresh=fresh, as_json=as_json)
