from random import Random

import numpy as np
import pytest

from omopmap.coding.ranker import load_ranker
from omopmap.coding.synonyms import local_names
from omopmap.training.coding import augmentation, train
from omopmap.training.coding.lists import ConceptPool
from omopmap_models.names.encoder import BUNDLED, GRAPH, UPDATES, NameEncoder, name_encoder
from omopmap_models.names.fitting import NameExample, fit_encoder
from tests.coding.conftest import ROWS, write


@pytest.fixture
def concepts(tmp_path):
    (tmp_path / "vocabulary").mkdir()
    rows = [(*row[:4], "Any", *row[4:]) for row in ROWS if row[4]]
    write(tmp_path / "vocabulary" / "CONCEPT.csv", ["header"], *rows)
    lines = [f"{n},{name} x,,{number}" for n, (number, name, *_) in enumerate(rows)]
    for name, own in (("a", lines[::2]), ("b", [*lines[1::2], "99,Parking,,9"])):
        text = "\n".join(["code,name,context,concept_ids", *own])
        (tmp_path / f"amsterdam_{name}.csv").write_text(text)
    (tmp_path / "mimic_a.csv").write_text("never read")
    return tmp_path


def test_a_made_up_lab_code_keeps_its_concepts_specimen_and_unit(concepts):
    pool, chance = ConceptPool(concepts / "vocabulary" / "CONCEPT.csv"), Random(0)
    for labelled in (augmentation.laboratory_codes(pool, chance) for _ in range(30)):
        for code, right in zip(labelled.codes, labelled.right, strict=True):
            text = f"{code.name} {code.context}".lower()
            assert ("urine" in text) == (right == (3,))
            assert "mol/" not in text or right == (2,)


def test_training_moves_a_code_to_its_name_and_the_8_bit_encoder_agrees(tmp_path):
    import torch

    from omopmap_models.names.encoder import NameTokeniser

    names = name_encoder().encode(["asthma", "gout", "zebra crossing"])
    assert (name_encoder().encode(["zebra"]) @ names.T).argmax() == 2
    network = fit_encoder(names, [NameExample("zebra", (1,))] * 64 * 12)
    network.save(tmp_path)
    served = NameEncoder(tmp_path / UPDATES).encode(["zebra", "a much longer name beside it"])[0]
    assert (served @ names.T).argmax() == 1
    exact = network(torch.tensor(NameTokeniser()(["zebra"]))).detach().numpy()[0]
    assert served @ exact > 0.98
    assert len((tmp_path / GRAPH).read_bytes()) < 400_000


def test_the_command_fits_a_ranker_with_the_bundled_ones_features(concepts, tmp_path, monkeypatch):
    few = [each for each in local_names() if each.domain == "Route"][:20]
    monkeypatch.setattr("omopmap.training.coding.lists.local_names", lambda: few)
    monkeypatch.setattr(augmentation, "_SIZES", (1, 6))
    for folder in ("encoder", "fold-0", "fold-1"):
        (tmp_path / "out" / folder).mkdir(parents=True)
        (tmp_path / "out" / folder / UPDATES).symlink_to(BUNDLED / UPDATES)
    train.train_coding(concepts, tmp_path / "out")
    fitted, bundled = load_ranker(tmp_path / "out" / "ranker.json"), load_ranker()
    assert fitted.pairs.features == bundled.pairs.features
    assert fitted.answers.features == bundled.answers.features
    assert np.isfinite(fitted.pairs.hidden).all()
