"""`evalop view`, `evalop report` and `evalop export`."""

import contextlib
import sys
import time
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from evalop.cli.display.terminal import tell
from evalop.cli.locator import RunArgument, RunLocator, with_locator
from evalop.cli.options import Author
from evalop.cli.signals import stoppable
from evalop.client import Unfinished
from evalop.client.exporting import Format, format_of


@with_locator
def view(
    locator: RunLocator,
    reference: RunArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any that is free.")] = 0,
    opens: Annotated[bool, typer.Option("--open/--no-open", help="Open a browser, if this is a terminal.")] = True,
    author: Author = None,
) -> None:
    """Serve a run's page on loopback, live while the run goes on. You can review trials there."""
    with locator.get(reference).view(port, author=author) as address, contextlib.suppress(Unfinished), stoppable(None):
        print(address, flush=True)
        tell("Ctrl-C stops this.")
        if opens and sys.stdout.isatty():
            webbrowser.open(address)
        while True:
            time.sleep(1)


@with_locator
def report(
    locator: RunLocator,
    reference: RunArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: NAME.html.")] = None,
    traces_mb: Annotated[float, typer.Option(min=0, max=400, help="Room for traces, the unsafe ones first.")] = 15,
) -> None:
    """Write a run's page as one HTML file that needs nothing else."""
    locator.get(reference).report(sys.stdout.buffer if str(output) == "-" else output, traces_mb=traces_mb)


@with_locator
def export(
    locator: RunLocator,
    reference: RunArgument,
    kind: Annotated[Format | None, typer.Option("--format", help="Default: by the output's suffix.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A folder for atif and inspect.")] = None,
) -> None:
    """Write a run's trials as CSV, JSON Lines, Parquet, JUnit XML, ATIF or Inspect's .eval."""
    is_one_file = format_of(output, kind) not in ("atif", "inspect")
    locator.get(reference).export(sys.stdout.buffer if is_one_file and str(output or "-") == "-" else output, kind)
