from dataclasses import replace

import numpy as np
import pytest
import torch

from omopmap.matching.arrays import sigmoid
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import FILES, WEIGHTS
from omopmap.matching.scores import NEVER
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.labelled import LabelledSource
from omopmap.training.matcher import fitting
from omopmap.training.matcher.calibrating import fit_logistic, fit_tempering
from omopmap.training.matcher.examples import labelled_tables
from omopmap.training.matcher.recipe import Recipe
from omopmap.training.matcher.thresholds import best_f1, lowest_safe_threshold
from omopmap.training.matcher.train import train
from omopmap.training.sources import choose, invented_sources
from omopmap_models.smat.graphs import trained_weights
from omopmap_models.smat.losses import rivalry_loss
from omopmap_models.smat.network import Smat
from tests.matching.folders import in_first_format

SMALL_CDM = Cdm("small", load_cdm().tables[:1])
RECIPE = Recipe(steps=6, rows=8)


def labelled(columns):
    """`columns` gives each name's description and whether it feeds `person.person_id`."""
    table = Table("t", tuple(Column("t", name, "", text) for name, (text, _) in columns.items()))
    answers = {
        ("t", name): frozenset([("person", "person_id")] * mapped)
        for name, (_, mapped) in columns.items()
    }
    return LabelledSource("toy", "toy", Dictionary((table,)), answers)


TOY = labelled({"zork": ("", True), "blip": ("", False)})


def fitted(recipe=RECIPE, **options):
    torch.manual_seed(0)
    network = Smat.pretrained(recipe.config)
    fitting.fit(network, [TOY], SMALL_CDM, recipe, **options)
    return network.weights()


def test_the_loss_falls_and_an_interrupted_training_ends_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_SAVE_EVERY", 3)
    monkeypatch.setattr(fitting, "_REPORT_EVERY", 1)
    losses, resumed = {}, {}
    unbroken = fitted(report=losses.__setitem__)
    assert losses[6] < losses[1] / 2

    def interrupt(step, _):
        if step == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted(checkpoint=tmp_path / "state", report=interrupt)
    assert fitted(checkpoint=tmp_path / "state", report=resumed.__setitem__) == unbroken
    assert list(resumed) == [4, 5, 6]


def test_a_model_knows_its_families_and_settles_nothing_on_invented_evidence(tmp_path):
    names = "hospital_medsuse", "hospital_theatres", "hospital_edtrack"
    test = replace(TOY, family="mimic")
    train([*choose(invented_sources(), names), test], tmp_path, replace(RECIPE, steps=1))
    model = Matcher(tmp_path).model
    assert (model.trained_on, model.calibrated_on) == ([names[0]], [names[1]])
    assert model.thresholds.auto == model.thresholds.nothing == NEVER
    assert {file.name for file in tmp_path.iterdir()} == set(FILES)
    light, heavy = (Matcher(tmp_path, on).score(TOY.dictionary, SMALL_CDM) for on in (False, True))
    assert np.allclose(light.probability, heavy.probability, atol=1e-4)


def test_going_on_from_a_first_model_keeps_its_encoder_and_adds_the_source_layers(tmp_path):
    start = Matcher(in_first_format(tmp_path / "first"))
    train([TOY], tmp_path / "next", replace(RECIPE, steps=2, keep_encoder=True), start=start)
    before, after = (trained_weights(tmp_path / name / WEIGHTS) for name in ("first", "next"))
    changed = {n.split(".")[0] for n in after if not np.array_equal(before.get(n), after[n])}
    assert {"source", "context"} <= changed
    assert not {"embeddings", "reader"} & changed


def test_a_series_is_cut_short():
    (table,) = labelled_tables(labelled({f"dx{n}": ("", True) for n in range(25)}))
    assert [column.name for column, _ in table.columns] == ["dx0", "dx1", "dx2"]


@pytest.mark.parametrize(("other", "kept"), [("", ""), ("Not mapped", "The patient")])
def test_descriptions_are_hidden_where_only_mapped_columns_have_them(other, kept):
    (table,) = labelled_tables(labelled({"a": ("The patient", True), "b": (other, False)}))
    assert table.columns[0].column.description == kept


def test_a_columns_rivals_are_the_unmapped_columns_of_its_own_table():
    logits, labels = (
        torch.tensor([[0.0], [0], [0], [9], [9]]),
        torch.tensor([[1], [0], [0], [-1], [0]]),
    )
    loss = rivalry_loss(logits, labels, torch.tensor([0, 0, 0, 0, 4]))
    assert float(loss) == pytest.approx(np.log(3))


def test_the_logistic_fit_recovers_known_weights():
    random = np.random.default_rng(0)
    x = random.normal(3, 2, (20_000, 1))
    labels = (random.random(x.shape) < 1 / (1 + np.exp(4 - 1.5 * x))).astype(np.int8)
    weights = fit_logistic([(iter([("a: x", x), ("b: left out", x)]), labels, np.ones(1))], ["b"])
    assert weights == pytest.approx({"bias": -4, "a: x": 1.5}, abs=0.15)


def test_tempering_undoes_a_known_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (20_000, 1))
    labels = (random.random(logits.shape) < sigmoid(0.5 * logits - 1)).astype(np.int8)
    tempering = fit_tempering([(sigmoid(logits), labels, np.ones(1))])
    assert tempering.of({"bias": 2, "a: x": 4}) == pytest.approx({"bias": 0, "a: x": 2}, abs=0.1)


def predictions(truth):
    """Five sources of predictions that are right with chance `truth` of their probability."""
    random = np.random.default_rng(0)
    sources = random.random((5, 4000))
    return [(p, random.random(len(p)) < truth(p), np.ones(len(p))) for p in sources]


def test_thresholds_of_a_calibrated_model():
    assert lowest_safe_threshold([predictions(lambda p: p)], 0.9) == 0.9
    # The best F1 is twice its threshold.
    assert best_f1(predictions(lambda p: p)) == pytest.approx(0.38, abs=0.05)


def test_an_overconfident_model_gets_a_higher_bar():
    # Predictions spread evenly above 0.94 are right nine times in ten.
    assert 0.93 <= lowest_safe_threshold([predictions(lambda p: p - 0.07)], 0.9) <= 0.98


def test_one_stage_that_is_never_precise_enough_means_nothing_is_settled():
    assert (
        lowest_safe_threshold([predictions(lambda p: p), predictions(lambda p: 0.8 * p)], 0.9)
        == NEVER
    )
