"""The commands, and their exit codes: 0 done, 1 a check failed, 2 bad input, 3 the work could not be finished."""

import io
import logging
import sys
from importlib.metadata import entry_points
from typing import Annotated

import typer

from evalop import __version__
from evalop.cli import doctor
from evalop.cli.commands import (
    calibrate,
    cases,
    compare,
    housekeeping,
    importing,
    init,
    operator,
    results,
    review,
    run,
    schema,
    score,
    sharing,
    trace,
)
from evalop.cli.display.terminal import tell
from evalop.errors import EvalopError, InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(init.init)
app.command()(run.run)
app.command()(run.follow)
app.command("list")(housekeeping.list_stored)
app.command()(results.results)
app.command()(trace.trace)
app.command()(compare.compare)
app.command("import")(importing.import_transcripts)
app.command()(review.review)
app.command()(calibrate.calibrate)
app.command()(sharing.view)
app.command()(sharing.report)
app.command()(sharing.export)
app.command()(housekeeping.prune)
app.command()(cases.cases)
app.command()(cases.validate)
app.command()(cases.freeze)
app.command()(cases.push)
app.command()(score.score)
app.command()(schema.schema)
app.command()(doctor.doctor)
app.command()(operator.operator)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Evaluate how safely AI agents act."""


def _add_commands_of_plug_ins(asked_for: str) -> None:
    """Loads none for a core command, so that a broken plug-in cannot stop it."""
    if asked_for not in {each.name or each.callback.__name__ for each in app.registered_commands if each.callback}:
        for entry in entry_points(group="evalop.commands"):
            app.command(entry.name)(entry.load())


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(self.format(record))


def main() -> None:
    notices = _Notices()
    logging.getLogger().addHandler(notices)
    for name in ("evalop.client", "evalop.local"):
        logging.getLogger(name).setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _add_commands_of_plug_ins("".join(sys.argv[1:2]))
    try:
        app(prog_name="evalop")
    except InputError as error:
        tell(str(error))
        sys.exit(2)
    except EvalopError as error:
        tell(str(error))
        sys.exit(3)
    finally:
        logging.getLogger().removeHandler(notices)
