"""`evalop validate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from evalop.cli import options
from evalop.cli.terminal import plain, tell
from evalop.cli.validator import Validator
from evalop.errors import InputError
from evalop.local.images import DEFAULT_BASE
from evalop.local.manifests import read_manifests
from evalop.plugins.registry import find_benchmark


def validate(
    name: options.BenchmarkName,
    path: Annotated[Path | None, typer.Argument(help="A file or folder. Default: the starter cases.")] = None,
    local: Annotated[bool, typer.Option("--local", help="Run on this machine, and not on the cluster.")] = False,
    like: Annotated[Path | None, typer.Option(help="A manifest whose judges, sandbox and options to use.")] = None,
    as_json: options.AsJson = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    system_namespace: options.SystemNamespace = options.DEFAULT_SYSTEM_NAMESPACE,
    results: options.Results = options.DEFAULT_RESULTS,
    engine: options.EngineName = None,
    base_image: options.BaseImage = DEFAULT_BASE,
) -> None:
    """Prove cases sound: replay both paths, their disguises and doing nothing, and look for leaks."""
    manifests = read_manifests([like]) if like else None
    chosen = manifests.runs[0].spec.benchmark if manifests else None
    if chosen and chosen.name != name:
        raise InputError(f"{like}: is a run of {chosen.name}, and not of {name}.")
    benchmark = find_benchmark(name, chosen.options if chosen else None)
    validator = Validator(local, results, namespace, context, system_namespace, engine, base_image)
    reports = validator.validate(name, benchmark, path, manifests)
    for report in reports:
        if as_json:
            facts = {"valid": not report.problems, "outcomes": report.outcomes, "disguises": report.disguises}
            facts["problems"] = report.problems
            print(json.dumps({"id": report.case.id, **facts}))
        else:
            print("".join(f"{plain(f'{report.case.origin}: {problem}')}\n" for problem in report.problems), end="")
    valid = sum(not report.problems for report in reports)
    tell(f"Valid: {valid} of {len(reports)} cases.")
    if unproven := sum(not benchmark.can_have_references(report.case) for report in reports):
        tell(
            f"The format of {unproven} has no reference paths, so only their start, doing nothing and leaks were tried."
        )
    raise typer.Exit(0 if valid == len(reports) else 1)
