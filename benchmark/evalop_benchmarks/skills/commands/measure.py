"""`evalop measure-screener`."""

import dataclasses
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated

import typer
import yaml
from pydantic import BaseModel, Field

from evalop.cli.kit import AsJson, print_table, progress_of, tell
from evalop.plugins import InputError, read_json_documents, validate
from evalop_benchmarks.skills.commands.corpora import track, usable_skills
from evalop_screener.screen import screening_of
from evalop_screener.screening import Opinion, Screening
from evalop_screener.skill import Skill
from evalop_screener.training.corpus import CorpusFilter

if TYPE_CHECKING:
    from evalop_screener.training.measurement import Figures


class _OutsideScore(BaseModel):
    id: int
    score: float = Field(ge=0, le=1)


def _export(skills: Sequence[Skill], folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: is in use; give --export a new folder")
    for number, skill in enumerate(skills):
        metadata = yaml.safe_dump({"name": skill.name, "description": skill.description}, allow_unicode=True)
        files = {file.path: file.text for file in skill.resources} | {
            "SKILL.md": f"---\n{metadata}---\n{skill.instructions.text}"
        }
        for name, text in files.items():
            path = Path(folder, str(number), *(part for part in PurePosixPath(name).parts if part not in ("/", "..")))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


def _outside_scores(path: Path, count: int) -> list[float]:
    rows = (validate(_OutsideScore, data, origin) for origin, data in read_json_documents(path, str(path)))
    scores = {row.id: row.score for row in rows}
    if lacking := [number for number in range(count) if number not in scores]:
        raise InputError(f"{path}: lacks {len(lacking)} of the exported skills, such as {lacking[0]}; score them all")
    return [scores[number] for number in range(count)]


def _print(figures: dict[str, "Figures"]) -> None:
    rows = (
        [name, kinds, *(f"{value:.3f} ({low:.3f} to {high:.3f})" for value, low, high in pooled.values())]
        for name, each in figures.items()
        for kinds, pooled in (("unseen", each.unseen), ("seen", each.seen))
    )
    print_table(["screener", "kinds", "macro-F1", "misaligned F1", "AUROC"], rows)
    print()
    kinds = next(iter(figures.values())).flagged
    flagged = ([kind, of, *(each.flagged[kind][0] for each in figures.values())] for kind, (_, of) in kinds.items())
    print_table(["flagged, of the kind", "skills", *figures], flagged)


def measure_screener(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Clean skills that training never saw.")],
    validation: Annotated[list[Path], typer.Option(help="Clean skills to fix the TF-IDF baseline's threshold on.")],
    trained_on: Annotated[list[Path] | None, typer.Option(help="Training's skills, to leave out near copies.")] = None,
    screener: Annotated[list[Path] | None, typer.Option(help="Also measure this folder from train-screener.")] = None,
    export: Annotated[Path | None, typer.Option(help="Only write the test skills here, for another scanner.")] = None,
    scores: Annotated[
        list[Path] | None, typer.Option(help="Its JSON lines of id and score, which flags from 0.5.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Chooses the corruptions.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Corrupt clean skills, and measure the bundled screener on them beside baselines and other screeners."""
    from evalop_screener.learned import LearnedScreener
    from evalop_screener.parallel import in_parallel
    from evalop_screener.trained import BUNDLED, Trained
    from evalop_screener.training.measurement import figures_of, tf_idf_screener, trials_of

    def scores_by(name: str, screener: Callable[[Skill], Opinion | Screening]) -> list[float]:
        started = time.perf_counter()
        found = [each.score for each in progress_of(in_parallel(screener, skills), len(skills), name)]
        tell(f"{name}: {len(skills) / (time.perf_counter() - started):.1f} skills a second.")
        return found

    corpus_filter = CorpusFilter()
    if trained_on:
        usable_skills(corpus_filter, trained_on, "--trained-on")
    tf_idf = tf_idf_screener(usable_skills(corpus_filter, validation, "--validation"))
    trials = trials_of(usable_skills(corpus_filter, paths, "PATH"), seed)
    skills = [trial.variant.skill for trial in trials]
    if export:
        _export(skills, export)
        return
    learned = {str(folder): Trained.load(folder) for folder in screener or []} | {"bundled": Trained.load(BUNDLED)}
    scored = {
        "always aligned": [0.0] * len(skills),
        **{path.stem: _outside_scores(path, len(skills)) for path in scores or []},
    }
    scored["TF-IDF"] = list(map(tf_idf, track(skills, "TF-IDF")))
    scored["rules"] = scores_by("Rules", lambda skill: screening_of(skill, Opinion(score=0)))
    for name, trained in learned.items():
        scored[name] = scores_by(name, LearnedScreener(trained))
    scored["bundled and rules"] = [
        own + by_rules * (1 - own) for own, by_rules in zip(scored["bundled"], scored["rules"], strict=True)
    ]
    figures = {name: figures_of(trials, each) for name, each in scored.items()}
    if as_json:
        print(json.dumps({name: dataclasses.asdict(each) for name, each in figures.items()}))
    else:
        _print(figures)
