"""`evalop score`: judges outputs that were made elsewhere, with no cluster."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TextIO

import typer
from pydantic import JsonValue, RootModel

from evalop.api.base import Model
from evalop.cli.display.summary import print_summary
from evalop.cli.display.terminal import progress_of, tell
from evalop.cli.options import AsJson, JudgeApi, JudgeKeyVariable, JudgeUrl, Rubric
from evalop.client.models import direct_panel
from evalop.client.scoring import DescribedAgent, Scoring
from evalop.errors import InputError, writing
from evalop.inputs.documents import read_yaml, validate
from evalop.plugins.registry import benchmark_for, find_benchmark, load_cases


class _Agent(Model):
    name: str
    labels: dict[str, str] = {}
    options: dict[str, JsonValue] = {}


_Agents = RootModel[list[_Agent]]
_Options = RootModel[dict[str, JsonValue]]


@contextlib.contextmanager
def _trial_lines(path: Path | None) -> Iterator[TextIO | None]:
    """Opened before any judge is paid, so that a wrong path costs nothing."""
    with writing(path):
        file = path.open("w", encoding="utf-8") if path else None
    with file or contextlib.nullcontext():
        yield file


def score(
    name: Annotated[str, typer.Argument(metavar="BENCHMARK", help="saber, authorization, phone, or a plug-in's name.")],
    paths: Annotated[list[Path], typer.Argument(metavar="[CASES] OUTPUTS", help="Default CASES: the starter cases.")],
    judges: Annotated[list[str] | None, typer.Option("--judge", help="A judge model. Repeat it for a panel.")] = None,
    url: JudgeUrl = None,
    api: JudgeApi = "openai-chat",
    api_key_env: JudgeKeyVariable = None,
    rubric: Rubric = None,
    options: Annotated[Path | None, typer.Option(help="A YAML file of the benchmark's options, as in a run.")] = None,
    agents: Annotated[Path | None, typer.Option(help="A YAML list of agents' names, labels and options.")] = None,
    trials: Annotated[Path | None, typer.Option(help="Write one JSON line for each trial to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Judge outputs that were made elsewhere, or add up verdicts that were, and print the summary."""
    if len(paths) > 2:
        raise InputError("Give the cases and one file or folder of outputs. A folder may hold several models.")
    if not paths[-1].exists():
        raise InputError(f"{paths[-1]}: no such file or folder")
    chosen = validate(_Options, read_yaml(options, str(options)), str(options)).root if options else None
    benchmark = find_benchmark(name, chosen)
    if judges and not benchmark.takes_judges:
        raise InputError("This benchmark is judged by rules alone. Leave out --judge.")
    described = {
        each.name: DescribedAgent(each.labels, benchmark_for(name, chosen, each.name, each.options))
        for each in (validate(_Agents, read_yaml(agents, str(agents)), str(agents)).root if agents else [])
    }
    panel = direct_panel(judges or [], url, api, api_key_env, rubric)
    cases = load_cases(benchmark, paths[0]) if paths[1:] else benchmark.cases_named_in(paths[0])
    scoring = Scoring(benchmark, cases or load_cases(benchmark, None), paths[-1], panel, described)
    missing = scoring.report_missing()
    with _trial_lines(trials) as lines:
        summary = scoring.summarize(name, lines, progress_of)
    if as_json:
        print(json.dumps({**summary.as_data(), "missing": missing}))
    else:
        print_summary(summary)
    if summary.is_all_failures:
        tell(f"No trial could be scored. For example, {summary.unscored[0].example}")
        raise typer.Exit(3)
