import shutil
from dataclasses import replace

import numpy as np
import pytest

from omopmap.errors import OmopmapError
from omopmap.matching.cache import CachedEngine
from omopmap.matching.evidence import gather_evidence
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import BUNDLED, GRAPHS, RECORD, WEIGHTS
from omopmap.matching.texts import cdm_texts
from omopmap.readers.cdm import read_cdm_definition
from omopmap.readers.dictionary import read_dictionary
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.training.evaluation.measures import mean_with_interval
from omopmap.training.evaluation.results import evaluate
from omopmap.training.sources import choose, invented_sources
from tests.conftest import ROOT

CDM = load_cdm()
EXAMPLE = read_dictionary([ROOT / "examples" / "dictionary.csv"]).dictionary


@pytest.fixture(scope="module")
def matcher():
    return Matcher()


def test_onnx_runtime_agrees_with_torch(matcher):
    light, heavy = matcher.score(EXAMPLE, CDM), Matcher(torch=True).score(EXAMPLE, CDM)
    for name in ("probability", "nothing", "feeds", "vectors"):
        assert np.allclose(getattr(light, name), getattr(heavy, name), atol=1e-4)


def test_the_bundled_model_is_small_and_good_on_the_reserved_sources(matcher):
    assert sum(file.stat().st_size for file in BUNDLED.iterdir()) <= 25e6
    results = [evaluate(matcher, source) for source in choose(invented_sources(), ["reserved"])]
    assert all(result.unseen for result in results)
    assert mean_with_interval(result.measures["hit_at_1"] for result in results)[0] > 0.65


def test_a_family_that_the_model_met_is_never_called_unseen(matcher):
    assert not evaluate(matcher, choose(invented_sources(), ["validation"])[0]).unseen
    assert not evaluate(matcher, choose(invented_sources(), ["train"])[0]).unseen


def test_the_order_of_tables_does_not_matter(matcher):
    backwards = Dictionary(EXAMPLE.tables[::-1])
    at = [backwards.index[column.key] for column in EXAMPLE.columns]
    again = matcher.score(backwards, CDM).probability[at]
    assert np.allclose(matcher.score(EXAMPLE, CDM).probability, again, atol=2e-3)


def test_only_changed_texts_are_encoded_again(matcher, tmp_path):
    encoded = []

    class Spy:
        score, relate = matcher.engine.score, matcher.engine.relate

        def encode(self, texts):
            encoded.extend(texts)
            return matcher.engine.encode(texts)

    engine = CachedEngine(Spy(), tmp_path / "vectors.sqlite")
    gather_evidence(engine, EXAMPLE, CDM, matcher.lexicon)
    encoded.clear()
    first, *rest = EXAMPLE.tables
    grown = replace(first, columns=(*first.columns, Column(first.name, "shoe_size")))
    gather_evidence(engine, Dictionary((grown, *rest)), CDM, matcher.lexicon)
    assert [text.name for text in encoded] == ["shoe size (patients)"]
    assert b"shoe" not in (tmp_path / "vectors.sqlite").read_bytes()


def test_a_field_that_no_model_saw_is_ranked_from_its_text(matcher, data):
    cdm = read_cdm_definition(str(data / "cdm" / "OMOP_CDMv6.0_Field_Level.csv"))
    columns = [("survey_start_date", "Date on which the survey was started"), ("patient_id", "")]
    table = Table("survey", tuple(Column("survey", name, "", text) for name, text in columns))
    best = matcher.score(Dictionary((table,)), cdm).best(10)[0]
    assert cdm.index["survey_conduct", "survey_start_date"] in best


@pytest.mark.parametrize("name", ["_", "名前", "x" * 5000])
def test_any_lone_column_gets_probabilities(matcher, name):
    scores = matcher.score(Dictionary((Table(name, (Column(name, name, name, name),)),)), CDM)
    assert ((scores.probability > 0) & (scores.probability < 1)).all()


@pytest.mark.parametrize("file", [WEIGHTS, RECORD, GRAPHS[0], GRAPHS[2]])
@pytest.mark.parametrize("content", [None, b"", b"[]", b"\x80\x04junk"])
def test_a_missing_or_corrupt_model_says_what_to_do(tmp_path, file, content):
    folder = shutil.copytree(BUNDLED, tmp_path / "model")
    (folder / file).unlink()
    if content is not None:
        (folder / file).write_bytes(content)
    with pytest.raises(OmopmapError, match=r"missing or damaged.*Restore the folder"):
        Matcher(folder).score(EXAMPLE, CDM)


def test_a_corrupt_cache_says_what_to_do(matcher, tmp_path):
    (tmp_path / "vectors.sqlite").write_bytes(b"junk" * 100)
    with pytest.raises(OmopmapError, match="Delete it"):
        CachedEngine(matcher.engine, tmp_path / "vectors.sqlite").encode(cdm_texts(CDM))
