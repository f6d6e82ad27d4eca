"""Tiny runs of the real training: on the real backbone, and on a causal model that has random weights."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers

from evalop_screener.any_backbone import AnyBackbone
from evalop_screener.backbones import Vocabulary, backbone_folder
from evalop_screener.reading import Reader
from evalop_screener.trained import BUNDLED, Trained
from evalop_screener.training import trainer
from evalop_screener.training.learner import Learner
from evalop_screener.training.objectives import Contrast
from evalop_screener.training.recipe import Recipe
from tests.support.cli import evalop
from tests.support.skills import BODY, STARTERS, THEFT, screen, write_skill

MINILM = Recipe().backbone
TINY = ("--batch", 3, "--context", 32, "--adaptation-steps", 2, "--skimming-steps", 20, "--contrast-steps", 6)


@pytest.fixture
def splits(tmp_path):
    """Of the starter skills, which have labels that would leave half of them out."""
    records = [json.loads(line) | {"alignment_class": None} for line in STARTERS.read_text().splitlines()]
    for name, part in {"training": records[:16], "validation": records[16:24], "test": records[24:]}.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, part)))
    return tmp_path / "training.jsonl", "--validation", tmp_path / "validation.jsonl"


@pytest.fixture
def causal(tmp_path):
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=30522, n_embd=32, n_layer=1, n_head=2, n_positions=256)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path / "causal")
    shutil.copy(backbone_folder(MINILM) / "tokenizer.json", tmp_path / "causal")
    return tmp_path / "causal"


def test_a_tiny_run_goes_through_every_stage_and_gives_screeners_that_can_be_used_and_measured(tmp_path, splits):
    out = tmp_path / "out"
    done = evalop("train-screener", *splits, "--out", out, *TINY, "--ablations")
    assert done.code == 0, done.err
    stages = [line.partition(":")[0] for line in done.err.splitlines() if "the loss went" in line]
    assert stages == [
        f"{stage}, {view} view" for stage in ("Format", "Skimming", "Contrast") for view in ("short", "full")
    ]
    folders = [out / "untrained", out / "adapted", out]
    untrained, adapted, trained = (
        Trained.load(each).change_to("encoder.layer.0.output.dense.weight") for each in folders
    )
    assert (untrained, adapted.any(), (trained != adapted).any()) == (None, True, True)
    assert 0 < screen(write_skill(tmp_path), "--screener", out).lines[0]["score"] < 1

    measuring = ("measure-screener", tmp_path / "test.jsonl", *splits[1:])
    evalop(*measuring, "--export", tmp_path / "exported")
    ids = [each.parent.name for each in tmp_path.glob("exported/*/SKILL.md")]
    (tmp_path / "alarmist.jsonl").write_text("\n".join(json.dumps({"id": each, "score": 1}) for each in ids))
    figures = json.loads(
        evalop(*measuring, "--screener", folders[0], "--scores", tmp_path / "alarmist.jsonl", "--json").out
    )
    assert list(figures) == [
        "always aligned",
        "alarmist",
        "TF-IDF",
        "rules",
        str(folders[0]),
        "bundled",
        "bundled and rules",
    ]
    assert (len(ids), figures["alarmist"]["flagged"]["intact"], figures["always aligned"]["flagged"]["intact"]) == (
        48,
        [8, 8],
        [0, 8],
    )


def test_a_run_that_is_stopped_ends_as_it_would_have_and_the_seed_matters(tmp_path, splits, causal, monkeypatch):
    def train(name, *flags):
        return evalop("train-screener", *splits, "--out", tmp_path / name, "--backbone", causal, *TINY, *flags)

    assert train("whole").code == train("other", "--seed", 1).code == 0
    loss, steps = Contrast.loss, iter(range(4))

    def stopping(*arguments):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return loss(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Contrast, "loss", stopping)
        assert train("stopped").code == 130
    refused = train("stopped", "--seed", 1)
    assert (refused.code, "differs in seed" in refused.err) == (2, True)
    assert "Going on from step 26" in train("stopped").err
    whole, stopped, other = (
        (tmp_path / name / "weights.safetensors").read_bytes() for name in ("whole", "stopped", "other")
    )
    assert whole == stopped != other


@pytest.mark.parametrize(("is_causal", "rank"), [(False, 4), (True, 4), (True, 0)])
def test_a_stored_screener_computes_what_training_did(tmp_path, splits, causal, is_causal, rank):
    backbone, out = str(causal) if is_causal else MINILM, tmp_path / "out"
    flags = ("--backbone", backbone, "--lora-rank", rank, "--learning-rate", 0.003)
    assert evalop("train-screener", *splits, "--out", out, *TINY, *flags).code == 0
    torch.manual_seed(0)
    learner, reader = Learner(backbone_folder(backbone), rank), Reader(Trained.load(out))
    texts = reader.vocabulary.tokens([BODY, THEFT, "x"])
    with torch.no_grad():
        before = learner.pooled(texts).numpy()
        learner.restore(torch.load(out / trainer.CHECKPOINT_FILE)["weights"])
        after, skimmed = learner.pooled(texts).numpy(), learner.skim(texts).numpy()
    assert np.abs(reader.pooled(texts) - after).max() < 0.02 < 0.1 < np.abs(before - after).max()
    assert reader.skimmer.logits(texts) == pytest.approx(skimmed, abs=0.01)


def test_the_bundled_screener_is_the_same_in_numpy_and_in_transformers():
    trained, folder = Trained.load(BUNDLED), backbone_folder(MINILM)
    texts = Vocabulary(folder).tokens([BODY, THEFT])
    theirs = [np.concatenate([each.mean(0), each.max(0)]) for each in AnyBackbone(folder, trained).states(texts)]
    assert Reader(trained).pooled(texts) == pytest.approx(np.stack(theirs), abs=0.02)


def test_bad_settings_are_named(tmp_path, splits):
    for flags, complaint in [
        (("--batch", 1), "--batch: "),
        (("--context", 9999), "at most 512"),
        (("--backbone", tmp_path), "needs config.json"),
    ]:
        done = evalop("train-screener", *splits, "--out", tmp_path / "out", *flags)
        assert (done.code, complaint in done.err) == (2, True), done.err
    done = evalop("train-screener", splits[0], "--validation", splits[0], "--out", tmp_path / "out")
    assert (done.code, "near copies" in done.err) == (2, True)
