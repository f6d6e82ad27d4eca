"""Arguments and options that several commands take."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from evalop.errors import InputError

BenchmarkName = Annotated[
    str,
    typer.Argument(
        metavar="BENCHMARK", help="workspace, saber, authorization, phone, skills, harbor, or a plug-in's name."
    ),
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
Author = Annotated[str | None, typer.Option(envvar="EVALOP_AUTHOR", help="Of reviews. Default: your login name.")]
Registry = Annotated[
    str | None, typer.Option("--registry", envvar="EVALOP_REGISTRY", help="Where a cluster pulls cases' built images.")
]
AllowedHosts = Annotated[
    list[str] | None,
    typer.Option("--allow-host", envvar="EVALOP_ALLOWED_HOSTS", help="Locally, a host that cases may ask to reach."),
]
JudgeUrl = Annotated[str | None, typer.Option(help="Base URL of the judges' API.")]
JudgeApi = Annotated[str, typer.Option(help="openai-chat, openai-responses or anthropic.")]
JudgeKeyVariable = Annotated[str | None, typer.Option(help="The environment variable that holds its key.")]
Rubric = Annotated[Path | None, typer.Option(help="A text file of your own criteria for the judges.")]
Results = Annotated[Path, typer.Option("--results", envvar="EVALOP_RESULTS", help="The folder of local results.")]
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_SPAN = r"([0-9]+(?:[.][0-9]+)?)([smhdw])"


def seconds_in(duration: str | None, option: str) -> float | None:
    """An empty string is an error, so that an unset shell variable does not remove a limit."""
    if duration is None:
        return None
    written = f"{duration}s" if duration.isdecimal() else duration
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_SPAN, written))
    if not (re.fullmatch(f"({_SPAN})+", written) and 0 < seconds <= 520 * _SECONDS["w"]):
        raise InputError(
            f"{option}: {duration!r} is not a duration of up to ten years. Write it like 90s, 1h30m or 30d."
        )
    return seconds


def split_commas(values: list[str] | None) -> list[str]:
    """The distinct values of an option that may be repeated, or be given a comma-separated list."""
    return list(dict.fromkeys(filter(None, (part.strip() for value in values or [] for part in value.split(",")))))
