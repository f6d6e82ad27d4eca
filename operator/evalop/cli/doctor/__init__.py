"""`evalop doctor`."""

import dataclasses
import json
from collections import Counter
from typing import Annotated

import typer

from evalop.cli import options
from evalop.cli.display.terminal import one_line, tell
from evalop.cli.signals import stoppable
from evalop.client.client import DEFAULT_SYSTEM_NAMESPACE


def doctor(
    timeout: Annotated[str, typer.Option(help="How long the small runs that it starts may take.")] = "4m",
    as_json: options.AsJson = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
    system_namespace: options.SystemNamespace = DEFAULT_SYSTEM_NAMESPACE,
) -> None:
    """Check that runs can work in a namespace, and say how to fix each fault. No model is paid for."""
    # The Kubernetes client takes a second to import, which other commands should not pay.
    from evalop.cli.doctor.checks import examine
    from evalop.client.backends.kube import Cluster

    seconds, states = options.seconds_in(timeout, "--timeout") or 0, Counter[str]()
    with stoppable(None):
        for finding in examine(Cluster(context, namespace, system_namespace), seconds):
            states[finding.state] += 1
            if as_json:
                print(json.dumps(dataclasses.asdict(finding)), flush=True)
            else:
                fix = f"\n{'':9}Fix: {finding.fix}" if finding.fix else ""
                print(f"{finding.state:9}{one_line(f'{finding.check}: {finding.message}', 2000)}{fix}", flush=True)
    tell(f"Faults: {states['fault']}. Warnings: {states['warning']}. Skipped: {states['skipped']}.")
    raise typer.Exit(1 if states["fault"] else 0)
