from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.schema.codes import ANY, Allowed
from omopmap.vocabulary import open_vocabulary, word_search
from omopmap.vocabulary.indexing import tables as index_tables
from tests.vocabulary.downloads import CONCEPTS, TrigramEncoder, tables, write

STANDARD = {int(row[0]): row for row in CONCEPTS if row[5] == "S" and not row[7]}
LIMITS = st.builds(
    Allowed,
    st.frozensets(st.sampled_from(["Drug", "Unit", "Condition", "Measurement", "Race"])),
    st.frozensets(st.sampled_from(["Ingredient", "Disorder"]), max_size=1),
)


def found(names, text, allowed=ANY, top=10):
    return [n for n in names.concept_ids(names.matching([text], allowed, top))[0] if n >= 0]


def allowed_ids(allowed):
    return {n for n, row in STANDARD.items() if allowed.admits(row[2], row[4])}


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("heart attack", 1),
        ("sugar sickness", 4),
        ("hyperglycaemia", 4),
        ("myocardail infraction", 1),
        ("creat", 21),
        ("MENIERE", 2),
        ("Me\N{COMBINING ACUTE ACCENT}niere", 2),
        ("heartrate", 22),
        ("hydro cortisone", 33),
        ("ventilation", 3),
        ("metformin", 31),
        ("Metformin 500mg tabs", 32),
        ("mg/dl", 41),
        ('rate AND NOT (text:"heart*', 22),
    ],
)
def test_a_concept_is_found_as_people_write_it(vocabulary, text, concept):
    assert found(vocabulary.names, text)[0] == concept


def test_each_name_of_a_valid_standard_concept_has_one_row(vocabulary):
    names = vocabulary.names
    rows = np.arange(len(names))
    assert set(names.concept_ids(rows)) == set(STANDARD)
    own = sorted(map(str.lower, names.texts(rows[names.concept_ids(rows) == 1])))
    assert own == ["diabetes with infarction", "heart attack", "myocardial infarction"]
    assert names.texts(names.rows_of([1, 11, 999])) == ["Myocardial infarction", "", ""]
    assert names.idf(["tongue"]) > names.idf(["diabetes"]) > 0


@given(st.text(st.characters(exclude_categories=())), LIMITS)
def test_any_text_gives_distinct_allowed_concepts(vocabulary, text, allowed):
    ids = found(vocabulary.names, f"{text} diabetes metformin second heart", allowed)
    assert len(ids) == len(set(ids))
    assert allowed_ids(allowed) & {4, 31, 42} <= set(ids) <= allowed_ids(allowed)


def test_threads_get_the_same_answers(vocabulary):
    texts = [f"diabtes {n}x hart" for n in range(200)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda text: found(vocabulary.names, text), texts))
    assert together == [found(vocabulary.names, text) for text in texts]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Hundreds of products of one drug, and of names of one condition. 100 vectors are stored."""
    products = [
        [
            n,
            f"metformin 500 MG Oral Tablet Box of {n}",
            "Drug",
            "Rx",
            "Marketed Product",
            "S",
            n,
            "",
        ]
        for n in range(100, 700)
    ]
    level = [50, "Metformin [Mass/volume] in Serum", "Measurement", "LOINC", "Test", "S", "1-1", ""]
    synonyms = [(1, f"heart {n}") for n in range(300)]
    folder = tmp_path_factory.mktemp("crowded")
    write(folder, tables([*CONCEPTS, level, *products], synonyms=synonyms))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMOPMAP_CACHE", str(folder / "cache"))
        patch.setattr(index_tables, "STORED_VECTORS", 100)
        return open_vocabulary(folder, TrigramEncoder()).names


@pytest.mark.parametrize("scored", [5, 10_000])
def test_products_crowd_out_no_ingredient_clinical_drug_or_test(crowded, monkeypatch, scored):
    monkeypatch.setattr(word_search, "_MOST_SCORED", scored)
    ids = found(crowded, "metformin 500 mg oral tablet box of 456")
    assert (ids[0], len(ids)) == (456, 10)
    assert {31, 32, 50} <= set(ids)


def test_common_words_still_order_the_names_that_a_rarer_word_finds(vocabulary, monkeypatch):
    monkeypatch.setattr(word_search, "_MOST_SCORED", 1)
    texts = vocabulary.names.texts(vocabulary.names.matching(["infarction diabetes"], ANY, 1))
    assert texts == ["Diabetes with infarction"]
    conditions = Allowed(frozenset({"Condition"}))
    assert 4 in found(vocabulary.names, "tongue diabetes", conditions)


def test_one_concepts_names_crowd_out_no_other_concept(crowded):
    assert set(found(crowded, "heart 5 6 7", top=2)) == {1, 22}


def test_vectors_are_stored_for_own_names_before_synonyms_and_products(crowded):
    assert crowded.stored == 100
    assert set(crowded.concept_ids(range(100))) == STANDARD.keys() - {32} | {50}


@given(st.integers(0, 99), LIMITS, st.integers(1, 20))
def test_nearest_agrees_with_comparing_every_vector(crowded, seed, allowed, top):
    queries = np.random.default_rng(seed).normal(size=(3, 384)).astype(np.float32)
    stored = np.arange(crowded.stored)
    wanted = allowed_ids(allowed) | ({50} if allowed.admits("Measurement", "Test") else set())
    for query, rows in zip(queries, crowded.nearest(queries, allowed, top), strict=True):
        ranked = crowded.concept_ids(np.argsort(-crowded.vectors(stored) @ query))
        expected = [n for n in dict.fromkeys(ranked) if n in wanted][:top]
        assert crowded.concept_ids(rows).tolist() == expected + [-1] * (top - len(expected))


def test_a_vector_that_is_not_stored_is_encoded_once(crowded):
    rows = np.array([[0, 500], [-1, 500]])
    crowded.encoder.encoded.clear()
    first, again = crowded.vectors(rows), crowded.vectors(rows)
    assert crowded.encoder.encoded == crowded.texts([500])
    assert np.array_equal(first, again)
    assert np.allclose(first[0], TrigramEncoder().encode(crowded.texts(rows[0])), atol=1e-3)
    assert not first[1, 0].any()


def test_a_vocabulary_with_nothing_to_offer_says_so(tmp_path):
    content = {"concept": tables([row for row in CONCEPTS if not row[5]])["concept"]}
    empty = open_vocabulary(write(tmp_path / "athena", content), TrigramEncoder())
    assert "no valid standard concept" in empty.notes[0]
    assert found(empty.names, "cholera") == []
    assert empty.names.nearest(np.ones((1, 384), np.float32), ANY, 2).tolist() == [[-1, -1]]
