"""Gives a command the options that say where runs are."""

import asyncio
import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

import typer

from evalop.cli.locating import Whereabouts
from evalop.cli.options import DEFAULT_RESULTS, DEFAULT_SYSTEM_NAMESPACE, Context, Namespace, Results, SystemNamespace

RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="NAME, NAME@UID, an s3:// address or a folder.")]
_OPTIONS = {
    "namespace": (Namespace, None),
    "context": (Context, None),
    "system_namespace": (SystemNamespace, DEFAULT_SYSTEM_NAMESPACE),
    "local": (Annotated[bool, typer.Option("--local", help="Look in --results, not in a cluster.")], False),
    "results": (Results, DEFAULT_RESULTS),
}


def located(command: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """They reach it as its first argument, a Whereabouts."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        asyncio.run(command(Whereabouts(**{name: arguments.pop(name) for name in _OPTIONS}), **arguments))

    parameters = list(inspect.signature(command).parameters.values())[1:] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
        for name, (annotation, default) in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
