"""`evalop run` and `evalop follow`."""

import asyncio
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalop.api.status import RunStatus
from evalop.cli import options
from evalop.cli.following import ProgressDisplay
from evalop.cli.libraries import ClusterLibrary
from evalop.cli.options import DEFAULT_RESULTS, DEFAULT_SYSTEM_NAMESPACE, AsJson, seconds_in
from evalop.cli.stopping import carry_out, stoppable
from evalop.cli.summaries import print_summary
from evalop.cli.terminal import tell
from evalop.errors import InputError, Unfinished, suggestion
from evalop.local.images import DEFAULT_BASE
from evalop.local.manifests import Manifests, read_manifests
from evalop.records.ids import RunId
from evalop.records.run import Rejection
from evalop.records.summary import Summary
from evalop.store import layout
from evalop.store.runs import RunStore

if TYPE_CHECKING:
    from evalop.cli.cluster import Cluster
    from evalop.local.running import Settings

_BAD_INPUT = (
    *("UnknownBenchmark", "BadSelection", "InvalidCases", "InvalidRun", "InvalidSpec"),
    *("WrongApi", "BadOrigin", "EgressNotAllowed", "BadSource", "SourceNotAllowed"),
)
Timeout = Annotated[str | None, typer.Option(help="Give up after this long, such as 90m, and exit with 3.")]
CancelOnExit = Annotated[bool, typer.Option("--cancel-on-exit", help="Cancel what has not ended when this exits.")]


def failure_of(status: RunStatus) -> Rejection | None:
    failed = status.condition("Failed")
    return Rejection(reason=failed.reason, message=failed.message) if failed else None


def raise_failure(failure: Rejection | None) -> None:
    if failure:
        raise InputError(failure.message) if failure.reason in _BAD_INPUT else Unfinished(failure.message)


def _conclude(run: RunId, summary: Summary | None, place: str, as_json: bool, hint: str) -> bool:
    """Returns whether its gates passed."""
    if summary and as_json:
        print(json.dumps({"run": run.reference, **summary.as_data(), "results": place}), flush=True)
    elif summary:
        print_summary(summary)
        tell(f"\nTraces and verdicts: {place}\nTo see them: evalop view {run.name}{hint}")
    return not summary or all(check.passed for check in summary.gates or [])


async def _run_here(manifests: Manifests, settings: "Settings", as_json: bool) -> bool:
    from evalop.local.running import LocalRun

    passed, hint = True, " --local" + f" --results {settings.results}" * (settings.results != DEFAULT_RESULTS)
    for number, wanted in enumerate(manifests.runs, 1):
        with ProgressDisplay() as display:
            result = await LocalRun(wanted, manifests.endpoints, settings, display, manifests.runs[number:]).carry_out()
        run = RunId(wanted.namespace, wanted.name, result.folder.name)
        passed &= _conclude(run, result.summary, str(result.folder.resolve()), as_json, hint)
        raise_failure(result.failure)
    return passed


def _follow_each(cluster: "Cluster", unfinished: list[RunId], as_json: bool) -> bool:
    from evalop.cli.submitting import await_end

    passed = True
    while unfinished:
        status = await_end(cluster, unfinished[0])
        store = RunStore(ClusterLibrary(cluster).store, unfinished.pop(0))
        summary = asyncio.run(store.read(layout.SUMMARY, Summary))
        passed &= _conclude(store.run, summary, store.url, as_json, f" -n {cluster.namespace}")
        raise_failure(failure_of(status) if status else None)
        # A short time to live can take a run away between two looks.
        if summary is None or not summary.is_complete:
            raise Unfinished(f"{store.run.name} was deleted, and has no complete results.")
    return passed


def _exit_by_gates(passed: bool) -> None:
    if not passed:
        tell("A gate failed.")
        raise typer.Exit(1)


def _namespace(manifests: Manifests, given: str | None) -> str | None:
    named = set(filter(None, [given, *(each.metadata.get("namespace") for each in manifests.runs)]))
    if len(named) > 1:
        raise InputError(f"The runs and --namespace name several namespaces: {', '.join(sorted(named))}. Choose one.")
    return named.pop() if named else None


def run(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Manifests. Their runs are taken in order.")],
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="PATH=VALUE", help="Such as epochs=3.")] = None,
    cases: Annotated[Path | None, typer.Option(help="The dataset. Locally, by default, one beside FILE.")] = None,
    timeout: Timeout = None,
    cancel_on_exit: CancelOnExit = False,
    replace: Annotated[bool, typer.Option("--replace", help="Delete a run that has the same name first.")] = False,
    as_json: AsJson = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    system_namespace: options.SystemNamespace = DEFAULT_SYSTEM_NAMESPACE,
    local: Annotated[bool, typer.Option("--local", help="Run on this machine, with no cluster.")] = False,
    results: options.Results = DEFAULT_RESULTS,
    fresh: Annotated[bool, typer.Option("--fresh", help="Locally, do not go on with an unfinished run.")] = False,
    engine: options.EngineName = None,
    base_image: options.BaseImage = DEFAULT_BASE,
) -> None:
    """Apply a manifest, follow its run, print its summary, and exit with 1 if a gate fails. Ctrl-C detaches."""
    manifests, limit = read_manifests(files, changes or []), seconds_in(timeout, "--timeout")
    # The gateway, the planner and the Kubernetes client each take a second to import, which others should not pay.
    if local:
        from evalop.local.running import Settings

        settings = Settings(results, cases, fresh or replace, engine, base_image)
        return _exit_by_gates(carry_out(_run_here(manifests, settings, as_json), limit))
    from evalop.cli.cluster import Cluster
    from evalop.cli.submitting import leave, submit

    cluster, unfinished = Cluster(context, _namespace(manifests, namespace), system_namespace), list[RunId]()
    try:
        with stoppable(limit):
            submit(cluster, manifests, cases, unfinished, replaces=replace)
            return _exit_by_gates(_follow_each(cluster, unfinished, as_json))
    finally:
        leave(cluster, unfinished, cancels=cancel_on_exit)


def follow(
    name: Annotated[str, typer.Argument(help="An EvaluationRun, as NAME or NAME@UID.")],
    timeout: Timeout = None,
    cancel_on_exit: CancelOnExit = False,
    as_json: AsJson = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    system_namespace: options.SystemNamespace = DEFAULT_SYSTEM_NAMESPACE,
) -> None:
    """Follow a run that is already on the cluster, as `run` would."""
    from evalop.cli.cluster import Cluster
    from evalop.cli.submitting import leave

    cluster, limit = (
        Cluster(context, namespace, system_namespace),
        seconds_in(timeout, "--timeout"),
    )
    runs = [each.run for each in ClusterLibrary(cluster).resources()]
    if not (unfinished := [each for each in runs if each.is_named(name)]):
        advice = suggestion(name, (each.name for each in runs))
        raise InputError(f"There is no run {name!r} in {cluster.namespace} ({advice}). For a deleted one, use results.")
    try:
        with stoppable(limit):
            _exit_by_gates(_follow_each(cluster, unfinished, as_json))
    finally:
        leave(cluster, unfinished, cancels=cancel_on_exit)
