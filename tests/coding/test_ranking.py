import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omopmap.coding import Precedent, Shortlists, coding_version, rank, search, shortlist
from omopmap.schema.codes import Allowed, Code
from omopmap.vocabulary import open_vocabulary
from tests.coding.conftest import DRUGS

DRUG_CODES = [Code(f"D{n}", name.upper()) for n, name in enumerate(DRUGS)]


def firsts(ranking):
    return [ranking.top(i, 1)[0].concept.id for i in range(len(ranking.first))]


def best(vocabulary, code, **options):
    return rank(shortlist([code], vocabulary, **options)).top(0, 1)[0]


@pytest.mark.parametrize(
    ("name", "context", "concept"),
    [
        ("Glucose", "serum, mg/dL", 1),
        ("Glucose", "plasma, mmol/L", 2),
        ("Glucose", "urine", 3),
        ("GLUC_CSF", "", 4),
        ("WBC", "", 5),
        ("afib", "", 7),
        ("Amoxil 0.5 g caps", "", 13),
        ("amoxicillin 250mg cap", "", 12),
        ("Amoxicillin susp 250mg/5ml", "", 14),
        ("Lasix", "", 100),
        ("warfarine tabs", "", 202),
        ("swollen ankles", "", 15),
    ],
)
def test_context_abbreviations_strength_and_synonyms_pick_the_concept(
    vocabulary, name, context, concept
):
    assert best(vocabulary, Code("x", name, context)).concept.id == concept


def test_a_clear_code_is_likely_and_nonsense_is_not(vocabulary):
    assert best(vocabulary, Code("x", "Atrial fibrillation")).probability > 0.8
    assert best(vocabulary, Code("x", "Parking permit renewed")).probability < 0.2


def test_only_the_allowed_domain_is_offered(vocabulary):
    shortlists = shortlist(
        [Code("x", "Glucose", "urine")], vocabulary, Allowed(frozenset({"Drug"}))
    )
    offered = [candidate.concept for candidate in rank(shortlists).top(0, 50)]
    assert offered[0].id == 6
    assert {concept.domain for concept in offered} == {"Drug"}


@pytest.mark.parametrize(
    ("domain", "codes", "concepts"),
    [
        ("Gender", [Code("1", "male"), Code("2", "female")], [8507, 8532]),
        ("Gender", [Code("M"), Code("F")], [8507, 8532]),
        ("Race", [Code("2", "Caucasian"), Code("1", "Black")], [8527, 8516]),
        ("Ethnicity", [Code("1", "Non-Hispanic"), Code("2", "Hispanic")], [38003564, 38003563]),
        ("Visit", [Code("a", "Inpatient"), Code("b", "Outpatient")], [9201, 9202]),
    ],
)
def test_the_fixed_lists_need_no_download(domain, codes, concepts):
    ranking = rank(shortlist(codes, open_vocabulary(None), Allowed(frozenset({domain}))))
    assert firsts(ranking) == concepts
    assert ranking.first.min() > 0.5


@pytest.mark.parametrize("domain", ["Gender", "Race", "Ethnicity"])
def test_a_non_answer_gets_no_likely_concept(domain):
    names = "Other", "Unknown / Not Reported", "Prefer not to say", "Declined to answer"
    codes = [Code(name, name, domain) for name in names]
    ranking = rank(shortlist(codes, open_vocabulary(None), Allowed(frozenset({domain}))))
    assert ranking.first.max() < 0.1


def test_a_vocabularys_own_code_comes_first_through_maps_to(vocabulary):
    found = best(vocabulary, Code("I4891"))
    assert (found.concept.id, found.probability > 0.98) == (7, True)
    assert "ICD10CM I48.91" in found.reason


def test_a_local_number_that_a_vocabulary_has_by_chance_does_not_count(vocabulary):
    code = Code("1191", "Urine glucose")
    assert best(vocabulary, code).concept.id == 3
    assert best(vocabulary, code, vocabularies=["RxNorm"]).concept.id == 11


@pytest.mark.parametrize("habit", [100, 200], ids=["ingredient", "dose form"])
def test_answers_teach_the_lists_habit(vocabulary, habit):
    concepts = vocabulary.concepts(range(habit, habit + 6))
    answers = {f"D{n}": [concepts[habit + n]] for n in range(6)}
    ranking = rank(shortlist(DRUG_CODES, vocabulary), answers)
    assert firsts(ranking)[6:] == list(range(habit + 6, habit + 12))


def test_a_code_is_offered_what_a_like_code_was_given(vocabulary):
    codes = [Code(str(n), f"Ward snack, {n} portions") for n in range(8)]
    answers = {str(n): [vocabulary.concepts([15])[15]] for n in range(7)}
    found = rank(shortlist(codes, vocabulary), answers).top(7, 1)[0]
    assert found.concept.id == 15
    assert "Chosen for “Ward snack" in found.reason


def test_another_sources_answer_is_offered_unless_it_is_retired(vocabulary):
    def precedents(concept):
        return [Precedent(Code("77", "q-test"), (concept,), "north")]

    found = best(vocabulary, Code("5", "Q TEST"), precedents=precedents(5))
    assert (found.concept.id, found.reason) == (5, "Approved for this name in north.")
    assert best(vocabulary, Code("5", "Q TEST"), precedents=precedents(10)).concept.id != 10


def test_a_sites_lexicon_is_used_and_changes_the_version(vocabulary, tmp_path, monkeypatch):
    before = coding_version()
    (tmp_path / "lexicon.txt").write_text("asthma: kzb\n")
    monkeypatch.setenv("OMOPMAP_LEXICON", str(tmp_path / "lexicon.txt"))
    assert best(vocabulary, Code("x", "KZB")).concept.id == 9
    assert coding_version() != before


@pytest.mark.parametrize("text", ["atrial fib", "I48.91", "7", "8", " 49436004 "])
def test_search_takes_words_a_code_or_an_id(vocabulary, text):
    assert search(text, vocabulary)[0].id == 7


def test_a_list_in_several_batches_keeps_each_codes_own_candidates(vocabulary, monkeypatch):
    monkeypatch.setattr("omopmap.coding.shortlists._AT_ONCE", 5)
    monkeypatch.setattr("omopmap.coding.ranking._AT_ONCE", 7)
    assert firsts(rank(shortlist(DRUG_CODES, vocabulary))) == list(range(100, 112))


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.text(), st.text(max_size=5), st.sampled_from([None, 0, 5])), max_size=5)
)
def test_any_list_gives_ordered_standard_concepts_and_is_stored_whole(vocabulary, entries):
    codes = [Code(f"c{n}", name, context) for n, (name, context, _) in enumerate(entries)]
    answers = {
        code.code: list(vocabulary.concepts([answer]).values())
        for code, (*_, answer) in zip(codes, entries, strict=True)
        if answer is not None
    }
    shortlists = shortlist(codes, vocabulary)
    ranking = rank(shortlists, answers)
    stored = rank(Shortlists.from_bytes(shortlists.to_bytes()), answers)
    assert len(ranking.first) == len(codes)
    for position in range(len(codes)):
        top = ranking.top(position, 50)
        chances = [candidate.probability for candidate in top]
        assert top == stored.top(position, 50)
        assert chances == sorted(chances, reverse=True)
        assert 0 <= chances[-1] <= sum(chances) <= 1.0001
        assert np.isclose(chances[0], ranking.first[position])
        assert len({c.concept.id for c in top if c.concept.standard}) == len(top)
