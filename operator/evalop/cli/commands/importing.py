"""`evalop import`."""

import contextlib
import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from evalop.cli.display.terminal import tell
from evalop.cli.locator import RunLocator, with_locator
from evalop.cli.options import AsJson
from evalop.client import Client, Imported

_LINE_SECONDS = 5


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[float, int], None]]:
    """A bar in a terminal, and elsewhere a line now and then."""
    due_at = math.inf if sys.stderr.isatty() else time.monotonic() + _LINE_SECONDS
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Importing", total=1)

        def show(share: float, count: int) -> None:
            nonlocal due_at
            bar.update(task, completed=share, description=f"Importing: {count:,} transcripts")
            if time.monotonic() > due_at:
                due_at = time.monotonic() + _LINE_SECONDS
                tell(f"Importing: {count:,} transcripts, from {share:.0%} of the files")

        yield show


def import_and_tell(client: Client, name: str, paths: Sequence[Path], only: str | None) -> Imported:
    with _progress() as show:
        done = client.import_transcripts(name, *paths, format=only, on_progress=show)
    for problem in done.problems:
        tell(f"Not read: {problem}")
    counts = {"new": done.added, "longer than before": done.grown, "already there": done.known}
    parts = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    tell(
        f"Transcripts: {parts}. {name} now has {done.run.total:,}."
        + f" Keys masked: {done.secrets:,}." * bool(done.secrets)
    )
    return done


@with_locator
def import_transcripts(
    locator: RunLocator,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The run to make, or to add to.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    only: Annotated[str | None, typer.Option("--format", help="Default: told from each file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store other tools' transcripts as a run. Files that cannot be read are named, and the rest go on."""
    done = import_and_tell(locator.client, name, paths, only)
    if as_json:
        print(json.dumps({**vars(done), "run": done.run.id.reference, "results": done.run.url}))
    else:
        tell(f"To read them: evalop view {name}{' --local' * locator.local}\nTo judge them, name it in tracesFrom.")
