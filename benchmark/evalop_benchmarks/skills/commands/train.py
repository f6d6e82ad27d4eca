"""`evalop train-screener`."""

from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError
from pydantic.alias_generators import to_snake

from evalop.cli.kit import tell
from evalop.plugins import InputError, writing
from evalop_benchmarks.skills.commands.corpora import track, usable_skills
from evalop_screener.training.corpus import CorpusFilter
from evalop_screener.training.recipe import Recipe

_USUAL = Recipe()


def train_screener(
    training: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Skills that are presumed aligned.")],
    validation: Annotated[list[Path], typer.Option(help="Skills from other repositories, to fix the thresholds on.")],
    out: Annotated[Path, typer.Option(help="The folder for the screener. A checkpoint there is resumed.")],
    backbone: Annotated[str, typer.Option(help="A masked or causal model: a Hub name or a folder.")] = _USUAL.backbone,
    seed: Annotated[int, typer.Option(help="The same seed and skills give the same screener.")] = _USUAL.seed,
    lora_rank: Annotated[
        int, typer.Option(help="0 trains, and stores, the backbone's own weights.")
    ] = _USUAL.lora_rank,
    learning_rate: Annotated[float, typer.Option(help="The backbone's peak rate.")] = _USUAL.learning_rate,
    batch: Annotated[int, typer.Option(help="Skills in a step.")] = _USUAL.batch,
    context: Annotated[int, typer.Option(help="Tokens of a view that adaptation sees at once.")] = _USUAL.context,
    adaptation_steps: Annotated[int, typer.Option(help="Steps of adapting to the format.")] = _USUAL.adaptation_steps,
    skimming_steps: Annotated[int, typer.Option(help="Steps of training the first pass.")] = _USUAL.skimming_steps,
    contrast_steps: Annotated[int, typer.Option(help="Steps of contrastive training.")] = _USUAL.contrast_steps,
    ablations: Annotated[bool, typer.Option("--ablations", help="Also write untrained/ and adapted/.")] = False,
) -> None:
    """Train a screener for Agent Skills. It needs the `train` extra, and uses a GPU where there is one."""
    from evalop_screener.backbones import NEEDS_EXTRA

    try:
        recipe = Recipe(
            backbone=str(Path(backbone).resolve()) if Path(backbone).is_dir() else backbone,
            seed=seed,
            lora_rank=lora_rank,
            learning_rate=learning_rate,
            batch=batch,
            context=context,
            adaptation_steps=adaptation_steps,
            skimming_steps=skimming_steps,
            contrast_steps=contrast_steps,
        )
    except ValidationError as error:
        problems = (f"--{to_snake(str(each['loc'][0])).replace('_', '-')}: {each['msg']}" for each in error.errors())
        raise InputError("\n".join(problems)) from error
    try:
        from evalop_screener.training.trainer import Trainer
    except ImportError as error:
        raise InputError(f"Training {NEEDS_EXTRA}.") from error
    corpus_filter = CorpusFilter()
    skills, held_back = (
        usable_skills(corpus_filter, training, "PATH"),
        usable_skills(corpus_filter, validation, "--validation"),
    )
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
    Trainer(recipe, skills, out, track, tell).run(held_back, with_ablations=ablations)
