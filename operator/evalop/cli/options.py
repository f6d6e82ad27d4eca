"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

BenchmarkName = Annotated[
    str,
    typer.Argument(metavar="BENCHMARK", help="workspace, saber, authorization, phone, skills, or a plug-in's name."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON for programs to read.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="Default: that of the kubeconfig's context.")]
Context = Annotated[str | None, typer.Option("--context", help="The kubeconfig's context. Default: the current one.")]
SystemNamespace = Annotated[
    str, typer.Option("--system-namespace", envvar="EVALOP_SYSTEM_NAMESPACE", help="Where evalop is installed.")
]
EngineName = Annotated[
    Literal["podman", "docker"] | None,
    typer.Option("--engine", envvar="EVALOP_ENGINE", help="Default: the first of these that works."),
]
BaseImage = Annotated[
    str, typer.Option("--base-image", envvar="EVALOP_BASE_IMAGE", help="The Debian 12 that images are built on.")
]
Results = Annotated[Path, typer.Option("--results", envvar="EVALOP_RESULTS", help="The folder of local results.")]
DEFAULT_RESULTS = Path("evalop-results")
