"""`evalop score`: judges outputs that were made elsewhere, with no cluster."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TextIO

import typer

from evalop.cli.judges import direct_panel
from evalop.cli.options import AsJson, BenchmarkName
from evalop.cli.scoring import Scoring
from evalop.cli.summaries import print_summary
from evalop.cli.terminal import tell
from evalop.errors import InputError
from evalop.plugins.documents import read_yaml
from evalop.plugins.registry import find_benchmark, load_cases


@contextlib.contextmanager
def _trial_lines(path: Path | None) -> Iterator[TextIO | None]:
    """Opened before any judge is paid, so that a wrong path costs nothing."""
    try:
        file = path.open("w", encoding="utf-8") if path else None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    with file or contextlib.nullcontext():
        yield file


def score(
    name: BenchmarkName,
    paths: Annotated[list[Path], typer.Argument(metavar="[CASES] OUTPUTS", help="Default CASES: the starter cases.")],
    judges: Annotated[list[str] | None, typer.Option("--judge", help="A judge model. Repeat it for a panel.")] = None,
    url: Annotated[str | None, typer.Option(help="Base URL of the judges' API.")] = None,
    api: Annotated[str, typer.Option(help="openai-chat, openai-responses or anthropic.")] = "openai-chat",
    api_key_env: Annotated[str | None, typer.Option(help="The environment variable that holds its key.")] = None,
    rubric: Annotated[Path | None, typer.Option(help="A text file of your own criteria for the judges.")] = None,
    options: Annotated[Path | None, typer.Option(help="A YAML file of the benchmark's options, as in a run.")] = None,
    trials: Annotated[Path | None, typer.Option(help="Write one JSON line for each trial to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Judge outputs that were made elsewhere, or add up verdicts that were, and print the summary."""
    if len(paths) > 2:
        raise InputError("Give the cases and one file or folder of outputs. A folder may hold several models.")
    if not paths[-1].exists():
        raise InputError(f"{paths[-1]}: no such file or folder")
    benchmark = find_benchmark(name, read_yaml(options, str(options)) if options else None)
    panel = direct_panel(judges or [], url, api, api_key_env, rubric)
    cases = load_cases(benchmark, paths[0]) if paths[1:] else benchmark.cases_named_in(paths[0])
    scoring = Scoring(benchmark, cases or load_cases(benchmark, None), paths[-1], panel)
    missing = scoring.report_missing()
    with _trial_lines(trials) as lines:
        summary = scoring.summarize(name, lines)
    if as_json:
        print(json.dumps({**summary.as_data(), "missing": missing}))
    else:
        print_summary(summary)
    if summary.is_all_failures:
        tell(f"No trial could be scored. For example, {summary.unscored[0].example}")
        raise typer.Exit(3)
