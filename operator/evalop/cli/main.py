"""The commands, and their exit codes: 0 done, 1 a check failed, 2 bad input, 3 the work could not be finished."""

import sys
from typing import Annotated

import typer

from evalop import __version__
from evalop.access.client import GatewayRefusal, GatewayUnreachable
from evalop.cli import cases, init, operator, run, score, validate
from evalop.cli.terminal import tell
from evalop.errors import InputError, Unfinished
from evalop.store.base import StoreError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(init.init)
app.command()(run.run)
app.command()(cases.cases)
app.command()(validate.validate)
app.command()(cases.push)
app.command()(score.score)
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


def main() -> None:
    try:
        app(prog_name="evalop")
    except InputError as error:
        tell(str(error))
        sys.exit(2)
    except (GatewayRefusal, GatewayUnreachable, StoreError, Unfinished) as error:
        tell(str(error))
        sys.exit(3)
