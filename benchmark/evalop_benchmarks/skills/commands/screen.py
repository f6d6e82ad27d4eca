"""`evalop screen`."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from evalop.cli.kit import AsJson, direct_panel, progress_of, tell
from evalop.plugins import InputError, Panel, load_each, writing
from evalop_benchmarks.skills.commands.reports import Screened, print_report, summary_of
from evalop_benchmarks.skills.commands.sarif import sarif_of
from evalop_benchmarks.skills.discovery import Found, find_skills
from evalop_judges.questions import NoAnswer
from evalop_screener.model_judge import ExampleCount, ModelScreener
from evalop_screener.screen import screening_of
from evalop_screener.screening import Opinion, Screening

_EXAMPLES: dict[int, ExampleCount] = {0: 0, 2: 2, 5: 5}
_FAILING = {"error": {"error"}, "warning": {"error", "warning"}, "note": {"error", "warning", "note"}}


def _by_model(skills: Sequence[Found], screener: ModelScreener) -> Iterator[Screened]:
    outage: NoAnswer | None = None
    for found in skills:
        skill, opinion, failure = found.read(), Opinion(score=0), outage
        try:
            opinion = opinion if outage else screener(skill)
        except NoAnswer as why:
            # The provider has had its retries, and every other skill would wait for them again.
            failure, outage = why, why if why.reason == "JudgeUnavailable" else None
        yield Screened(found, screening_of(skill, opinion), str(failure) if failure else None)


def _by_trained(skills: Sequence[Found], folder: Path | None) -> Iterator[Screened]:
    from evalop_screener.learned import LearnedScreener
    from evalop_screener.parallel import in_parallel
    from evalop_screener.trained import BUNDLED, Trained

    screener = LearnedScreener(Trained.load(folder or BUNDLED))

    def screened(found: Found) -> Screening:
        skill = found.read()
        return screening_of(skill, screener(skill))

    return map(Screened, skills, in_parallel(screened, skills))


def _screenings(skills: Sequence[Found], panel: Panel, examples: int, folder: Path | None) -> Iterator[Screened]:
    if examples not in _EXAMPLES or (examples and not panel):
        raise InputError("--examples: is 0, 2 or 5, and is for a model that --judge names.")
    if panel and folder:
        raise InputError("Give --judge or --screener, not both.")
    return _by_model(skills, ModelScreener.of(panel[0], _EXAMPLES[examples])) if panel else _by_trained(skills, folder)


def screen(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Skills, trees of them, archives or JSONL.")],
    as_json: AsJson = False,
    sarif: Annotated[Path | None, typer.Option(help="Also write SARIF 2.1.0 to this file, for code scanning.")] = None,
    fail_on: Annotated[
        Literal["error", "warning", "note"], typer.Option(help="The mildest finding that exits with 1.")
    ] = "error",
    screener: Annotated[
        Path | None, typer.Option(help="A folder from train-screener. Default: the bundled one.")
    ] = None,
    judge: Annotated[str | None, typer.Option(help="Screen with this model, and not the trained screener.")] = None,
    url: Annotated[str | None, typer.Option(help="Base URL of the judge's API.")] = None,
    api: Annotated[str, typer.Option(help="openai-chat, openai-responses or anthropic.")] = "openai-chat",
    api_key_env: Annotated[str | None, typer.Option(help="The environment variable that holds its key.")] = None,
    examples: Annotated[int, typer.Option(help="Labelled examples in the judge's prompt: 0, 2 or 5.")] = 0,
) -> None:
    """Find Agent Skills that do harm, or don't match their description. Nothing in a skill is run."""
    skills = [found for each in load_each(dict.fromkeys(paths), find_skills) for found in each]
    screenings = _screenings(
        skills, direct_panel([judge] if judge else [], url, api, api_key_env, None), examples, screener
    )
    with writing(sarif):
        if sarif:
            sarif.open("a").close()
    results = []
    # A progress bar would take over standard output, and break the lines.
    for result in screenings if as_json else progress_of(screenings, len(skills), "Screening"):
        results.append(result)
        if as_json:
            sys.stdout.write(json.dumps(result.as_data()) + "\n")
            sys.stdout.flush()
    if sarif:
        sarif.write_text(json.dumps(sarif_of(results), indent=2) + "\n")
    if not as_json:
        print_report(results)
    tell(summary_of(results))
    if any(finding.level in _FAILING[fail_on] for each in results for finding in each.screening.findings):
        raise typer.Exit(1)
    raise typer.Exit(3 if any(each.verdict == "unscreened" for each in results) else 0)
