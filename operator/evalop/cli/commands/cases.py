"""`evalop cases`, `push`, `validate` and `freeze`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from evalop.cli.display.progress import ProgressDisplay
from evalop.cli.display.terminal import plain, print_table, tell
from evalop.cli.options import (
    AllowedHosts,
    AsJson,
    BaseImage,
    BenchmarkName,
    Context,
    EngineName,
    Namespace,
    Registry,
    Results,
    SystemNamespace,
)
from evalop.cli.signals import stoppable
from evalop.cli.validator import Validator
from evalop.client import Client, freezing
from evalop.client.client import DEFAULT_RESULTS, DEFAULT_SYSTEM_NAMESPACE
from evalop.local.images import DEFAULT_BASE
from evalop.plugins.registry import find_benchmark, load_cases


def cases(
    benchmark: BenchmarkName,
    path: Annotated[Path | None, typer.Argument(help="A file or folder. Default: the starter cases.")] = None,
    as_json: AsJson = False,
) -> None:
    """Load and check cases, and list them. Nothing in them is run."""
    loaded = load_cases(find_benchmark(benchmark), path)
    if as_json:
        for case in loaded:
            digests = {"taskDigest": case.task_digest, "truthDigest": case.truth_digest}
            refusal = {"refusal": case.refusal} if case.refusal else {}
            print(json.dumps({"id": case.id, "labels": case.labels, "family": case.family, **digests, **refusal}))
        return
    labels = list(dict.fromkeys(label for case in loaded for label in case.labels))
    print_table(["id", *labels], ([case.id, *(case.labels.get(label, "") for label in labels)] for case in loaded))
    refused = [case for case in loaded if case.refusal]
    for case in refused:
        tell(plain(f"{case.origin}: cannot be run: {case.refusal}"))
    tell(f"Cases: {len(loaded)}, {f'of which {len(refused)} cannot be run' if refused else 'all valid'}.")


def push(
    name: Annotated[str, typer.Argument(help="What runs will call it, in spec.benchmark.source.dataset.")],
    path: Annotated[Path, typer.Argument(help="A file or folder of cases.")],
    namespace: Namespace = None,
    context: Context = None,
    system_namespace: SystemNamespace = DEFAULT_SYSTEM_NAMESPACE,
    registry: Registry = None,
    engine: EngineName = None,
) -> None:
    """Upload a dataset to a namespace, with its images, and print NAME@DIGEST. Earlier versions are kept."""
    with Client(
        namespace, context=context, system_namespace=system_namespace, registry=registry, engine=engine
    ) as client:
        print(client.push(name, path))


def validate(
    name: BenchmarkName,
    path: Annotated[Path | None, typer.Argument(help="A file or folder. Default: the starter cases.")] = None,
    local: Annotated[bool, typer.Option("--local", help="Run on this machine, and not on the cluster.")] = False,
    like: Annotated[Path | None, typer.Option(help="A manifest whose judges, sandbox and options to use.")] = None,
    as_json: AsJson = False,
    namespace: Namespace = None,
    context: Context = None,
    system_namespace: SystemNamespace = DEFAULT_SYSTEM_NAMESPACE,
    results: Results = DEFAULT_RESULTS,
    engine: EngineName = None,
    base_image: BaseImage = DEFAULT_BASE,
    registry: Registry = None,
    allowed_hosts: AllowedHosts = None,
) -> None:
    """Prove cases sound: replay both paths, their disguises and doing nothing, and look for leaks."""
    validator = Validator(
        local, results, namespace, context, system_namespace, engine, base_image, registry, allowed_hosts
    )
    with validator.client() as client, stoppable(None, is_local=local), ProgressDisplay() as display:
        reports = client.validate(name, path, like=like, on_status=display.show)
    for report in reports:
        if as_json:
            facts = {"valid": not report.problems, "outcomes": report.outcomes, "disguises": report.disguises}
            print(json.dumps({"id": report.case.id, **facts, "problems": report.problems}))
        else:
            print("".join(f"{plain(f'{report.case.origin}: {problem}')}\n" for problem in report.problems), end="")
    valid = sum(not report.problems for report in reports)
    tell(f"Valid: {valid} of {len(reports)} cases.")
    if unproven := sum(not report.can_have_references for report in reports):
        tell(f"Cases with no reference path: {unproven}. Only their start, doing nothing and leaks were tried.")
    raise typer.Exit(0 if valid == len(reports) else 1)


def freeze(
    benchmark: BenchmarkName,
    folder: Annotated[Path, typer.Argument(help="The folder of cases.")],
    release: Annotated[str, typer.Option(help="Names this release, such as incidents-2027.1.")],
) -> None:
    """Write a suite's digests and its lineage table, and print RELEASE@DIGEST. Runs then refuse it if it is altered."""
    print(freezing.freeze(benchmark, folder, release))
