"""`evalop view`, `evalop report` and `evalop export`."""

import asyncio
import contextlib
import signal
import sys
import webbrowser
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from evalop.cli.located import RunArgument, located
from evalop.cli.locating import Whereabouts
from evalop.cli.terminal import tell
from evalop.errors import InputError
from evalop.exports.atif import write_atif
from evalop.exports.junit import as_junit
from evalop.exports.tables import as_csv, as_json_lines
from evalop.results.reading import RunResults
from evalop.viewer.report import report_of

Format = Literal["csv", "jsonl", "junit", "atif", "inspect"]
_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".jsonl": "jsonl", ".xml": "junit", ".eval": "inspect"}
_SINGLE_FILES = {"csv": as_csv, "jsonl": as_json_lines, "junit": as_junit}


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: cannot be written: {error.strerror}") from error


def _write(path: Path | None, content: bytes) -> None:
    if path is None or str(path) == "-":
        sys.stdout.buffer.write(content)
        return
    with _writing(path):
        path.write_bytes(content)
    tell(f"Wrote {path} ({len(content):,} bytes).")


def _say_if_partial(run: RunResults) -> None:
    if run.tally.trials < run.total:
        tell(f"Only {run.tally.trials} of the run's {run.total} trials are done.")


@located
async def view(
    where: Whereabouts,
    reference: RunArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any that is free.")] = 0,
    opens: Annotated[bool, typer.Option("--open/--no-open", help="Open a browser, if this is a terminal.")] = True,
) -> None:
    """Serve a run's page on loopback, live while the run goes on."""
    from evalop.viewer.server import serving

    stopped = asyncio.Event()
    store = await where.find(reference)
    if (run := await RunResults.excerpted(store)) is None:
        await (run := await where.planned(store, waits=True)).read_totals()
    async with serving(run, port, lambda: where.has_ended(store)) as address:
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        print(address, flush=True)
        tell("Ctrl-C stops this.")
        if opens and sys.stdout.isatty():
            await asyncio.to_thread(webbrowser.open, address)
        await stopped.wait()


@located
async def report(
    where: Whereabouts,
    reference: RunArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: NAME.html.")] = None,
    traces_mb: Annotated[float, typer.Option(min=0, max=400, help="Room for traces, the unsafe ones first.")] = 15,
) -> None:
    """Write a run's page as one HTML file that needs nothing else."""
    run = await where.open(reference)
    made = await report_of(run, round(traces_mb * 10**6))
    _write(output or Path(f"{run.snapshot.run.name}.html"), made.html.encode())
    _say_if_partial(run)
    if made.left_out:
        tell(f"It has {made.traces} traces, and had no room for {made.left_out}. Raise --traces-mb, or use view.")


async def _to_inspect(run: RunResults, output: Path) -> None:
    from evalop.exports.inspect_log import write_inspect_log

    agents = run.summary().agents
    for agent in agents:
        path = output / f"{agent.name}.eval"
        if output.suffix == ".eval":
            path = output.with_stem(f"{output.stem}-{agent.name}") if len(agents) > 1 else output
        with _writing(path):
            await write_inspect_log(run, agent, path)
        tell(f"Wrote {path}.")


@located
async def export(
    where: Whereabouts,
    reference: RunArgument,
    kind: Annotated[Format | None, typer.Option("--format", help="Default: by the output's suffix.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A folder for atif and inspect.")] = None,
) -> None:
    """Write a run's trials as CSV, JSON Lines, JUnit XML, ATIF or Inspect's .eval."""
    if (kind := kind or _BY_SUFFIX.get(output.suffix.lower() if output else "")) is None:
        raise InputError("Choose a --format: csv, jsonl, junit, atif or inspect.")
    if kind == "inspect" and not find_spec("inspect_ai"):
        raise InputError("This format is written by Inspect itself. Install it with: pip install inspect-ai")
    run = await where.open(reference)
    folder = output or Path(f"{run.snapshot.run.name}-{kind}")
    if kind == "inspect":
        await _to_inspect(run, folder)
    elif kind == "atif":
        if any(folder.glob("*")):
            raise InputError(f"{folder}: is not empty, and two runs' trajectories would mix. Name another with -o.")
        with _writing(folder):
            tell(f"Wrote {await write_atif(run, folder)} trajectories to {folder}.")
    else:
        _write(output, _SINGLE_FILES[kind](run))
    _say_if_partial(run)
