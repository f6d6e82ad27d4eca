"""The options that say where runs are."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from evalop.cli.options import Context, Namespace, Results, SystemNamespace
from evalop.client import Client, InputError, Run, Unreachable
from evalop.client.client import DEFAULT_RESULTS, DEFAULT_SYSTEM_NAMESPACE

RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="NAME, NAME@UID, an s3:// address or a folder.")]
_OPTIONS = {
    "namespace": (Namespace, None),
    "context": (Context, None),
    "system_namespace": (SystemNamespace, DEFAULT_SYSTEM_NAMESPACE),
    "local": (Annotated[bool, typer.Option("--local", help="Look in --results, not in a cluster.")], False),
    "results": (Results, DEFAULT_RESULTS),
}


def _has_kubeconfig() -> bool:
    paths = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return "KUBERNETES_SERVICE_HOST" in os.environ or any(Path(each).expanduser().is_file() for each in paths)


@dataclass
class RunLocator:
    namespace: str | None
    context: str | None
    system_namespace: str
    local: bool
    results: Path

    @functools.cached_property
    def _cluster(self) -> Client:
        return Client(self.namespace, context=self.context, system_namespace=self.system_namespace)

    @functools.cached_property
    def client(self) -> Client:
        """Someone with local results and no kubeconfig need not say --local."""
        is_local = self.local or (self.results.is_dir() and not _has_kubeconfig())
        return Client.local(self.results, namespace=self.namespace) if is_local else self._cluster

    def get(self, reference: str) -> Run:
        try:
            return (self._cluster if reference.startswith("s3://") else self.client).get(reference)
        except (InputError, Unreachable) as error:
            names = (each.name for each in self.results.glob("runs/*/*"))
            if self.client is self._cluster and reference.partition("@")[0] in names:
                raise InputError(f"{error}\nFor the run of that name in {self.results}, pass --local.") from error
            raise


def with_locator(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --namespace, --local, --results and the rest, and passes the command a RunLocator built from them."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        locator = RunLocator(**{name: arguments.pop(name) for name in _OPTIONS})
        with locator.client:
            command(locator, **arguments)

    parameters = list(inspect.signature(command).parameters.values())[1:] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
        for name, (annotation, default) in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
