"""`evalop run`."""

import asyncio
import json
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalop.cli.following import ProgressDisplay
from evalop.cli.options import DEFAULT_RESULTS, AsJson, BaseImage, EngineName, Results
from evalop.cli.summaries import print_summary
from evalop.cli.terminal import tell
from evalop.errors import InputError, Unfinished
from evalop.local.images import DEFAULT_BASE
from evalop.local.manifests import read_manifests
from evalop.records.run import Rejection

if TYPE_CHECKING:
    from evalop.local.running import LocalRun, Result

_BAD_INPUT = ("UnknownBenchmark", "BadSelection", "InvalidCases", "InvalidRun", "WrongApi")


def carry_out(run: "LocalRun") -> "Result":
    async def until_stopped() -> "Result":
        work = asyncio.create_task(run.carry_out())
        # Ctrl-Z too, since agents' clocks would run on while their gateway stood still.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, stop, work, number)
        return await work

    def stop(work: asyncio.Task["Result"], number: int) -> None:
        """A second signal ends this process at once, which loses nothing either."""
        asyncio.get_running_loop().remove_signal_handler(number)
        signal.signal(number, signal.SIG_DFL)
        work.cancel()

    try:
        return asyncio.run(until_stopped())
    except asyncio.CancelledError:
        raise Unfinished("Stopped. Finished trials are kept, and the same command goes on from here.") from None


def raise_failure(failure: Rejection | None) -> None:
    if failure:
        raise InputError(failure.message) if failure.reason in _BAD_INPUT else Unfinished(failure.message)


def run(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Manifests. Their runs are taken in order.")],
    local: Annotated[bool, typer.Option("--local", help="Run on this machine, with no cluster.")] = False,
    results: Results = DEFAULT_RESULTS,
    cases: Annotated[Path | None, typer.Option(help="The dataset. Default: one of its name beside FILE.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Do not go on with an unfinished run.")] = False,
    engine: EngineName = None,
    base_image: BaseImage = DEFAULT_BASE,
    as_json: AsJson = False,
) -> None:
    """Run a manifest, show its progress, and print its summary."""
    if not local:
        raise InputError("Pass --local to run on this machine. For a cluster, use kubectl apply -f FILE.")
    manifests = read_manifests(files)
    # The gateway and the planner take a second to import, which other commands should not pay.
    from evalop.local.running import LocalRun, Settings

    settings = Settings(results, cases, fresh, engine, base_image)
    for number, wanted in enumerate(manifests.runs, 1):
        with ProgressDisplay() as display:
            result = carry_out(LocalRun(wanted, manifests.endpoints, settings, display, manifests.runs[number:]))
        if result.summary and as_json:
            print(json.dumps({**result.summary.as_data(), "results": str(result.folder.resolve())}), flush=True)
        elif result.summary:
            print_summary(result.summary)
            tell(f"\nTraces and verdicts: {result.folder}")
        raise_failure(result.failure)
