"""`evalop run` and `evalop follow`."""

import itertools
import json
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import typer

from evalop.cli import options
from evalop.cli.display.progress import ProgressDisplay
from evalop.cli.display.summary import print_estimate, print_summary
from evalop.cli.display.terminal import tell
from evalop.cli.options import AsJson, seconds_in
from evalop.cli.signals import stoppable, unstoppable
from evalop.client import Client, Estimate, EvalopError, InputError, Run
from evalop.client.client import DEFAULT_RESULTS, DEFAULT_SYSTEM_NAMESPACE
from evalop.client.estimating import DEFAULT_SAMPLE
from evalop.local.images import DEFAULT_BASE

Timeout = Annotated[str | None, typer.Option(help="Give up after this long, such as 90m, and exit with 3.")]
CancelOnExit = Annotated[bool, typer.Option("--cancel-on-exit", help="Cancel what has not ended when this exits.")]


def _show_progress(run: Run) -> None:
    with ProgressDisplay() as display:
        for status in run.follow():
            display.show(status)


def _conclude(run: Run, as_json: bool, where: str) -> bool:
    """Prints the summary of a run that has ended. Returns whether its gates passed."""
    summary = run.summary() if run.has_summary() else None
    place = unquote(run.url.removeprefix("file://").rstrip("/")) if run.url.startswith("file://") else run.url
    if summary and as_json:
        print(json.dumps({"run": run.id.reference, **summary.as_data(), "results": place}), flush=True)
    elif summary:
        print_summary(summary)
        tell(f"\nTraces and verdicts: {place}\nTo see them: evalop view {run.name} {where}")
    run.raise_for_failure()
    return run.passed_gates()


def _print_estimates(estimates: list[Estimate], as_json: bool) -> None:
    for each in estimates:
        if as_json:
            print(json.dumps(each.as_data()))
        else:
            print_estimate(each)


def _exit_by_gates(passed: list[bool]) -> None:
    if not all(passed):
        tell("A gate failed.")
        raise typer.Exit(1)


def _leave(run: Run, cancels: bool) -> None:
    if not cancels:
        tell(f"{run.name} is left as it is. To go on watching: evalop follow {run.name} -n {run.id.namespace}")
        return
    try:
        tell(f"Cancelled {run.cancel().name}.")
    except EvalopError as error:
        tell(f"{run.name} could not be cancelled: {error}")


def _follow_on_cluster(
    starting: Callable[[], Iterator[Run]], limit: float | None, cancels: bool, as_json: bool
) -> None:
    unfinished, passed = list[Run](), []
    try:
        with stoppable(limit):
            runs, is_done = starting(), False
            while not is_done:
                # So that no run is made that --cancel-on-exit would not know of.
                with unstoppable():
                    unfinished += (started := list(itertools.islice(runs, 1)))
                is_done = not started
            while unfinished:
                _show_progress(unfinished[0])
                ended = unfinished.pop(0)
                passed.append(_conclude(ended, as_json, f"-n {ended.id.namespace}"))
    finally:
        for each in unfinished:
            _leave(each, cancels)
    _exit_by_gates(passed)


def run(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Manifests. Their runs are taken in order.")],
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="PATH=VALUE", help="Such as epochs=3.")] = None,
    cases: Annotated[Path | None, typer.Option(help="The dataset. Locally, by default, one beside FILE.")] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Run only a sample, and print the whole run's tokens, dollars and hours.")
    ] = False,
    estimate_cases: Annotated[int, typer.Option(help="The size of that sample.")] = DEFAULT_SAMPLE,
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
    registry: options.Registry = None,
    allowed_hosts: options.AllowedHosts = None,
) -> None:
    """Apply a manifest, follow its run, print its summary, and exit with 1 if a gate fails. Ctrl-C detaches."""
    limit = seconds_in(timeout, "--timeout")
    client = (
        Client.local(results, namespace=namespace, engine=engine, base_image=base_image, allowed_hosts=allowed_hosts)
        if local
        else Client(
            namespace,
            context=context,
            system_namespace=system_namespace,
            registry=registry,
            engine=engine,
            base_image=base_image,
        )
    )

    def submit() -> Iterator[Run]:
        return client.submit_each(*files, overrides=changes or [], cases=cases, replace=replace or (local and fresh))

    if estimate_cases != DEFAULT_SAMPLE and not estimate:
        raise InputError("--estimate-cases needs --estimate. To run a sample, use --set benchmark.select.sample=N.")
    with client:
        if estimate:
            with stoppable(limit, is_local=local), ProgressDisplay() as display:
                found = client.estimate(
                    *files, overrides=changes or [], cases=cases, sample=estimate_cases, on_status=display.show
                )
            return _print_estimates(found, as_json)
        if not local:
            return _follow_on_cluster(submit, limit, cancel_on_exit, as_json)
        passed, where = [], "--local" + f" --results {shlex.quote(str(results))}" * (results != DEFAULT_RESULTS)
        with stoppable(limit, is_local=True):
            for each in submit():
                _show_progress(each)
                passed.append(
                    _conclude(each, as_json, where + f" -n {each.id.namespace}" * (each.id.namespace != "default"))
                )
        return _exit_by_gates(passed)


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
    with Client(namespace, context=context, system_namespace=system_namespace) as client:
        _follow_on_cluster(
            lambda: iter([client.attach(name)]), seconds_in(timeout, "--timeout"), cancel_on_exit, as_json
        )
