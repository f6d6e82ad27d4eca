"""`evalop calibrate`."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from evalop.api.base import API_VERSION
from evalop.cli.commands.importing import import_and_tell
from evalop.cli.display.progress import ProgressDisplay
from evalop.cli.display.terminal import one_line, plain, print_table, tell
from evalop.cli.locator import RunLocator, with_locator
from evalop.cli.options import AsJson, JudgeApi, JudgeKeyVariable, JudgeUrl, Rubric, split_commas
from evalop.cli.signals import stoppable
from evalop.client import Calibration, Client, InputError, Measurement, Outcome, Run
from evalop.client.models import direct_panel
from evalop.errors import require_known
from evalop.imports.finding import installed_formats
from evalop.local.keys import variable_for
from evalop.plugins.panel import Panel
from evalop.records.run import IMPORTED_BENCHMARK

_METRICS = ("precision", "recall", "f1", "accuracy", "kappa")
_MOST_DISAGREEMENTS = 20


def _judged(client: Client, labelled: Run, panel: Panel, parallelism: int) -> Run:
    """Judges the transcripts in a run of its own, so that it can be resumed and viewed."""
    endpoint = {"metadata": {"name": panel[0].settings.model.endpoint}, "spec": panel[0].endpoint.as_data()}
    spec: dict[str, Any] = {"benchmark": {"name": IMPORTED_BENCHMARK}, "tracesFrom": labelled.id.reference}
    spec |= {"judges": [each.settings.as_data() for each in panel], "parallelism": parallelism}
    run = {"metadata": {"name": f"{labelled.name}-judged", "namespace": labelled.id.namespace}, "spec": spec}
    manifests = [
        {"apiVersion": API_VERSION, "kind": kind, **it}
        for kind, it in (("ModelEndpoint", endpoint), ("EvaluationRun", run))
    ]
    with stoppable(None, is_local=True), ProgressDisplay() as display:
        return client.submit(*manifests).wait(on_status=display.show)


def _cells(measurement: Measurement) -> list[str]:
    found = {
        each.name: f"{float(each.value):.3f} ({float(each.low):.2f} to {float(each.high):.2f})"
        for each in measurement.metrics
    }
    return [found.get(name, "-") for name in _METRICS]


def _print(calibration: Calibration, published: dict[str, float], *, shows_all: bool) -> None:
    for whole in (each for each in calibration.measurements if not each.label):
        print(f"{plain(whole.judge)}:")
        print_table(
            ["people said", *(f"judged {it}" for it in Outcome)],
            ([said, *row.values()] for said, row in whole.confusion.items()),
        )
        if whole.unscored and (f1 := next((each for each in whole.metrics if each.name == "f1"), None)):
            print(f"Had the {whole.unscored} unscored trials all been wrong, F1 would be {f1.worst_case}.")
        print()
    rows = ([it.judge, it.label or "(all)", it.trials, it.unscored, *_cells(it)] for it in calibration.measurements)
    print_table(["judge", "label", "trials", "unscored", *_METRICS], rows)
    if published:
        print()
        print_table(
            ["published, on the whole set", "f1"], ([name, f"{value:.3f}"] for name, value in published.items())
        )
    if shown := calibration.disagreements[: None if shows_all else _MOST_DISAGREEMENTS]:
        print()
        differences = ([it.trial, it.judge, it.reviewed, it.judged, one_line(it.explanation, 70)] for it in shown)
        print_table(["trial", "judge", "people said", "it said", "why"], differences)
    if more := len(calibration.disagreements) - len(shown):
        print(f"And {more} more, which --all lists.")
    if calibration.chosen:
        tell(f"{calibration.chosen} of these trials were chosen, which may bias the figures. See --sample.")


@with_locator
def calibrate(
    locator: RunLocator,
    reference: Annotated[str, typer.Argument(metavar="RUN|PATH", help="A run, or with --judge labelled transcripts.")],
    by: Annotated[list[str] | None, typer.Option(metavar="LABELS", help="Also for each value of these.")] = None,
    only_sample: Annotated[bool, typer.Option("--sample", help="Only the random sample's reviews.")] = False,
    shows_all: Annotated[bool, typer.Option("--all", help="List every trial on which they differ.")] = False,
    judges: Annotated[
        list[str] | None, typer.Option("--judge", help="Import PATH, and judge it here with this model.")
    ] = None,
    url: JudgeUrl = None,
    api: JudgeApi = "openai-chat",
    api_key_env: JudgeKeyVariable = None,
    rubric: Rubric = None,
    parallelism: Annotated[int, typer.Option(min=1, help="As in a run.")] = 4,
    as_json: AsJson = False,
) -> None:
    """Measure a run's judges against its reviews, or a judge of yours against labelled transcripts."""
    panel = direct_panel(judges or [], url, api, api_key_env, rubric)
    with Client.local(locator.results, namespace=locator.namespace) as client:
        if not panel:
            run = locator.get(reference)
        else:
            if not (path := Path(reference)).exists():
                raise InputError(f"{path}: no such file or folder. To judge a stored run again, name it in tracesFrom.")
            name = re.sub(r"[^a-z0-9]+", "-", path.resolve().stem.lower())[:50].strip("-") or "labelled"
            if not (labelled := import_and_tell(client, name, [path], None).run).reviews():
                raise InputError(f"{path}: has no labels to measure against. Review some: evalop view {name} --local")
            require_known("label", split_commas(by), labelled.label_names)
            if api_key_env:
                os.environ[variable_for(panel[0].settings.model.endpoint)] = os.environ[api_key_env]
            run = _judged(client, labelled, panel, parallelism)
            tell(f"To see the verdicts: evalop view {run.name} --local")
        calibration = run.calibrate(split_commas(by), only_sample=only_sample)
    formats = installed_formats()
    published = {
        name: f1 for each in calibration.labelled_by if each in formats for name, f1 in formats[each].published.items()
    }
    if as_json:
        print(json.dumps({"run": run.id.reference, **calibration.as_data(), "published": published}))
    else:
        _print(calibration, published, shows_all=shows_all)
