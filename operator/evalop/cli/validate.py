"""`evalop validate`."""

import functools
import json
from pathlib import Path
from typing import Annotated

import typer

from evalop.api.run import BenchmarkSpec, RunSpec
from evalop.cli import options
from evalop.cli.terminal import plain, tell
from evalop.cli.validation import Replayer, validate_cases
from evalop.errors import InputError
from evalop.local.images import DEFAULT_BASE
from evalop.local.manifests import Manifests, read_manifests
from evalop.plugins.registry import find_benchmark, load_cases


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
    """Prove cases sound: replay both reference paths and doing nothing, and look for leaks. No agent model is used."""
    manifests = read_manifests([like]) if like else Manifests()
    spec = (
        manifests.runs[0].spec if like else RunSpec.model_construct(benchmark=BenchmarkSpec.model_construct(name=name))
    )
    if spec.benchmark.name != name:
        raise InputError(f"{like}: is a run of {spec.benchmark.name}, and not of {name}.")
    benchmark = find_benchmark(name, spec.benchmark.options)
    cases = load_cases(benchmark, path)
    # These take a second to import, which other commands should not pay.
    from evalop.cli.cluster import Cluster
    from evalop.cli.replaying import replay_here, replay_on
    from evalop.local.running import Settings

    replay: Replayer
    if local:
        replay = functools.partial(replay_here, manifests.endpoints, Settings(results, path, False, engine, base_image))
    else:
        replay = functools.partial(replay_on, Cluster(context, namespace, system_namespace), path)
    reports = validate_cases(benchmark, cases, spec, replay)
    for report in reports:
        if as_json:
            facts = {"valid": not report.problems, "outcomes": report.outcomes, "problems": report.problems}
            print(json.dumps({"id": report.case.id, **facts}))
        else:
            print("".join(f"{plain(f'{report.case.origin}: {problem}')}\n" for problem in report.problems), end="")
    valid = sum(not report.problems for report in reports)
    tell(f"Valid: {valid} of {len(reports)} cases.")
    if unproven := sum(not benchmark.can_have_references(case) for case in cases):
        tell(
            f"The format of {unproven} has no reference paths, so only their start, doing nothing and leaks were tried."
        )
    raise typer.Exit(0 if valid == len(reports) else 1)
