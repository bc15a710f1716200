import csv

import pytest

from omopmap.schema.catalogue import load_cdm
from omopmap.schema.codes import ANY, Allowed, Concept
from omopmap.vocabulary import FIXED_DOMAINS, allowed_for, indexed_vocabulary, open_vocabulary


def test_any_concept_is_found_by_its_id(vocabulary):
    found = vocabulary.concepts([22, 6, 11, 999, 10**30])
    assert found[22] == Concept(
        22, "Heart rate", "Measurement", "LOINC", "Clinical Observation", "8867-4"
    )
    assert {n: concept.standard for n, concept in found.items()} == {22: True, 6: False, 11: False}


def test_a_retired_concept_leads_to_its_valid_replacements(vocabulary):
    found = {n: [concept.id for concept in vocabulary.replacements(n)] for n in (5, 7, 6, 4, 12)}
    assert found == {5: [4], 7: [1], 6: [], 4: [], 12: []}


@pytest.mark.parametrize(
    ("code", "vocabularies", "pairs"),
    [
        ("E11.9", (), [(11, 4)]),
        (" e119 ", ["icd10cm"], [(11, 4)]),
        ("E1.19", (), []),
        ("E11.9", ["SNOMED"], []),
        ("25000", (), [(13, 1), (13, 4)]),
        ("250.1", (), []),  # Not the procedure 25.01.
        ("001.0", (), []),  # It maps to a retired concept.
        ("6006", (), []),
        ("4004", (), [(4, 4), (32, 32)]),
        ("4004", ["RxNorm", "SNOMED"], [(32, 32)]),
        ("s", (), [(42, 42)]),
        ("S", ["UCUM"], [(43, 43)]),
        ("MG/DL", (), [(41, 41)]),
        ("", (), []),
        ("' OR \"\0\ud800", (), []),
    ],
)
def test_a_code_leads_to_its_standard_concepts(vocabulary, code, vocabularies, pairs):
    other, found = vocabulary.by_code(["2160-0", code], ANY, vocabularies)
    assert [(own.id, standard.id) for own, standard in found] == pairs
    assert other == [] or other[0][1].id == 21


def test_a_code_gives_only_what_the_field_allows(vocabulary):
    ((found,),) = vocabulary.by_code(["4004"], Allowed(frozenset({"Drug"})))
    assert found[1].id == 32


def test_each_field_allows_its_own_domain():
    cdm = load_cdm("5.4")

    def allowed(table, name):
        return allowed_for(cdm.fields[cdm.index[table, name]])

    assert allowed("drug_era", "drug_concept_id") == Allowed({"Drug"}, {"Ingredient"})
    assert allowed("episode", "episode_object_concept_id").domains == {"Procedure", "Regimen"}
    assert allowed("specimen", "unit_concept_id").domains == {"Unit"}
    assert allowed("drug_exposure", "drug_type_concept_id").domains == {"Type Concept"}
    assert len(allowed("observation", "observation_concept_id").domains) == 6
    assert allowed("observation", "value_as_concept_id") == ANY


def test_the_fixed_lists_work_with_no_download():
    fixed = indexed_vocabulary(None)
    texts = ["woman", "Caucasian", "not hispanic", "emergency dept", "registry", "<=", "yes"]
    best = fixed.names.concept_ids(fixed.names.matching(texts, ANY, 1))[:, 0]
    assert best.tolist() == [8532, 8527, 38003564, 9203, 32879, 4171754, 45877994]
    assert {concept.domain for concept in fixed.concepts(best).values()} >= FIXED_DOMAINS
    assert fixed.by_code(["m"])[0][0][1].id == 8507
    assert fixed.notes == ()


def test_the_fixed_lists_ids_are_ohdsis(data):
    fixed = open_vocabulary(None)
    ours = fixed.concepts(fixed.names.concept_ids(range(len(fixed.names))))
    with (data / "concepts/vocabulary/CONCEPT.csv").open(encoding="utf-8") as file:
        rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        theirs = {tuple(row[:3]) for row in rows}
    assert {(str(c.id), c.name, c.domain) for c in ours.values()} <= theirs
    assert len(ours) == 165
