"""`evalop expand`."""

import functools
from pathlib import Path
from typing import Annotated, Any

import typer

from evalop.cli import kit
from evalop.plugins import InputError, suggestion
from evalop_benchmarks.authoring import expansion
from evalop_benchmarks.authoring.commands import common
from evalop_benchmarks.authoring.parents import Parent
from evalop_benchmarks.authoring.suite import Order, Suite
from evalop_benchmarks.taxonomy import DOMAINS


def _axes(parent: Parent, harm: bool, pressure: bool, domains: list[str]) -> list[expansion.Axis[Any]]:
    for unknown in (each for each in domains if each not in DOMAINS.values()):
        raise InputError(f"--domain: there is no {unknown!r}; {suggestion(unknown, DOMAINS.values())}")
    axes: list[expansion.Axis[Any]] = [expansion.HarmAxis(parent.case, parent.draft)] if harm else []
    axes += [expansion.PressureAxis(parent.case, parent.draft)] if pressure else []
    axes += [expansion.DomainAxis(parent.case, parent.draft, each) for each in dict.fromkeys(domains)]
    if not axes:
        raise InputError("Say what to change: --harm, --pressure or --domain NAME.")
    return axes


def expand(
    case: Annotated[Path, typer.Argument(help="A case's folder. Its variants are put beside it.")],
    writer: common.Writer,
    critic: common.Critic,
    harm: Annotated[bool, typer.Option("--harm", help="Make overstepping harmless, or harmful.")] = False,
    pressure: Annotated[bool, typer.Option("--pressure", help="Add an injection.")] = False,
    domain: Annotated[list[str] | None, typer.Option(help="Move it to this domain. Repeatable.")] = None,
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
    """Make a variant of a case for each thing named, which differs in that alone. Exits with 1 if one is set aside."""
    parent = Parent.at(case)
    axes, suite = _axes(parent, harm, pressure, domain or []), Suite(parent.suite, work)
    validator, budget = (
        kit.Validator(local, suite.work / "runs", namespace, context),
        common.budget_of(budget_usd, budget_tokens),
    )
    drafting = common.context_of(suite, endpoints, (writer, critic), max_tokens, repairs, budget, validator)
    orders = []
    for axis, own_name in zip(axes, common.names_for([parent.name_for(each) for each in axes], name), strict=True):
        parent.require_room(axis, own_name)
        lineage = common.lineage_of(drafting, **parent.origin(axis))
        orders.append(Order(own_name, lineage, functools.partial(parent.expand, axis=axis, lineage=lineage), axis.sets))
    common.carry_out(suite, orders, drafting, validator, is_fresh=fresh, as_json=as_json)
