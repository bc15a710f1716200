import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from omopmap.cli.app import app
from omopmap.errors import OmopmapError
from omopmap.matching.roles import ROLES
from omopmap.matching.scores import Scores, Thresholds
from omopmap.schema.catalogue import load_cdm
from omopmap.training.paper import experiment
from omopmap.training.paper.best import best_logits
from omopmap.training.paper.experiment import Experiment
from omopmap.training.paper.features import PairFeatures
from omopmap.training.paper.pairs import Omap, split
from omopmap.training.paper.trials import judge
from omopmap.training.paper.variants import OmapSource, Variant


def blank_evidence(omap):
    """From a matcher that has no opinion."""
    cdm, rows = load_cdm(), len(omap.dictionary.columns)
    shapes = [
        (rows, len(cdm.fields)),
        rows,
        (len(omap.dictionary.tables), len(cdm.tables)),
        (rows, len(ROLES)),
        (rows, 4),
    ]
    arrays = (np.full(shape, 0.1, np.float32) for shape in shapes)
    return PairFeatures(
        omap, Scores(omap.dictionary, cdm, "blank", Thresholds(1, 1, 1, 1), *arrays)
    )


def test_the_validation_part_chooses_the_epoch_and_the_threshold(toy):
    parts = split(toy.matches, 0)
    right_on_validation = np.where(parts.validation.matches, 9, 0) + 2 * parts.test.matches
    right_on_test = np.where(parts.test.matches, 9, 0)

    trial = judge(
        OmapSource.CMS, Variant.PAPER, 0, parts, [(1, right_on_test), (2, right_on_validation)]
    )

    assert (trial.epoch, trial.validation_f1, trial.f1) == (2, 1, 0)


def test_our_best_learns_from_the_neighbours_labels(toy):
    parts = split(toy.matches, 0)
    logits = best_logits(blank_evidence(toy), parts.train, 0)
    assert logits[parts.test.matches].min() > logits[parts.test.pairs & ~toy.matches].max()


def test_our_best_knows_no_label_outside_the_training_part(toy):
    train = split(toy.matches, 0).train
    flipped = replace(toy, matches=toy.matches ^ ~train.pairs)
    np.testing.assert_array_equal(
        *(best_logits(blank_evidence(o), train, 0) for o in (toy, flipped))
    )


def test_a_model_that_saw_the_source_is_refused_before_any_work(tmp_path):
    matcher = SimpleNamespace(families=frozenset({"cms", "hcup"}))
    with pytest.raises(OmopmapError, match="trained or calibrated on cms,"):
        next(Experiment(tmp_path, matcher).run(list(OmapSource), list(Variant), [0]))


def test_the_command_writes_a_line_for_each_trial(toy, word_vectors, tmp_path, monkeypatch):
    monkeypatch.setattr(Omap, "read", lambda path: toy)
    monkeypatch.setattr(experiment, "load_word_vectors", lambda glove: word_vectors)
    for variant, recipe in experiment.RECIPES.items():
        small = replace(recipe, config=replace(recipe.config, units=4, hidden=4), epochs=2)
        monkeypatch.setitem(experiment.RECIPES, variant, small)
    out = tmp_path / "trials.jsonl"
    options = [f"--variant={variant}" for variant in experiment.RECIPES]
    options += [f"--data={tmp_path}", f"--out={out}", "--source=cms", "--seed=3", "--seed=4"]

    result = CliRunner().invoke(app, ["reproduce", *options], catch_exceptions=False)

    trials = [json.loads(line) for line in out.read_text().splitlines()]
    assert [(t["source"], t["variant"], t["seed"], t["epoch"]) for t in trials] == [
        ("cms", variant, seed, 2) for variant in experiment.RECIPES for seed in (3, 4)
    ]
    mean = 50 * (trials[0]["f1"] + trials[1]["f1"])
    assert result.stdout.splitlines()[1].split()[:2] == ["paper", f"{mean:.1f}"]
