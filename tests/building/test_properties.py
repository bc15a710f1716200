"""What must hold for any rows."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.building.harness import PEOPLE, PERSON, Case, arrows, hostile, rule, table
from tests.exports.mappings import AWKWARD

TABLES = [PEOPLE, table("visits", "id who day"), table("dx", "who visit day code voided")]
PAIRS = [
    *PERSON,
    *arrows("visits", "visit_occurrence", visit_occurrence_id="id", visit_source_value="id"),
    *arrows("visits", "visit_occurrence", person_id="who", visit_start_date="day"),
    *arrows("dx", "condition_occurrence", person_id="who", visit_occurrence_id="visit"),
    *arrows("dx", "condition_occurrence", condition_start_date="day", stop_reason="visit"),
    *arrows("dx", "condition_occurrence", condition_concept_id=("code", {"vocabulary": "ICD10CM"})),
    *rule("dx", "condition_occurrence", filter="voided = 0"),
]
keys = st.sampled_from(["1", "01", "2", "a", "A", ""])
days = st.sampled_from(["2020-01-01", "2020-03-01", "2020-03-20", "2020-02-30", ""])
codes = st.sampled_from(["E11.9", "E11.2", "Z80.0", "V10", "?", ""])
sources = st.fixed_dictionaries(
    {
        "people": st.lists(st.tuples(keys, st.just("F"), days), min_size=8, max_size=12),
        "visits": st.lists(st.tuples(keys, keys, days), min_size=15, max_size=25),
        "dx": st.lists(
            st.tuples(keys, keys, days, codes, st.sampled_from("0001")), min_size=40, max_size=60
        ),
    }
)
# Each example is a build, so there are few, with many rows, and none is shrunk.
few = settings(max_examples=3, phases=[Phase.generate])


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return lambda case, folder=None: case.build(folder or tmp_path_factory.mktemp("build"))


@pytest.mark.parametrize("declared", [False, True])
@few
@given(sources)
def test_rows_are_accounted_for_and_links_never_cross_people(build, declared, rows):
    visits = table("visits", "id* who day" if declared else "id who day")
    built = build(Case([PEOPLE, visits, TABLES[2]], PAIRS, **rows))
    for count in built.result.rows:
        fates = count.loaded + sum(count.filtered.values()) + sum(count.rejected.values())
        assert fates == count.read == len(rows[count.source])
    dated = lambda day: day not in ("", "2020-02-30")  # noqa: E731
    people = {key for key, _, born in rows["people"] if key and dated(born)}
    visits = {
        (who, key) for key, who, day in rows["visits"] if key and who in people and dated(day)
    }
    if declared:
        # One visit is kept for each key, however many people have it.
        loaded = built(
            "SELECT person_source_value, visit_source_value FROM visit_occurrence "
            "JOIN person USING (person_id) WHERE visit_source_value IS NOT NULL"
        )
        assert sorted(key for _, key in loaded) == sorted({key for _, key in visits})
        visits &= set(loaded)
    kept = [row for row in rows["dx"] if row[0] in people and dated(row[2]) and row[4] == "0"]
    assert built.count("dx", "condition_occurrence").loaded == len(kept)
    for who, asked, found, same in built(
        "SELECT person_source_value, stop_reason, visit_source_value, c.person_id = v.person_id "
        "FROM condition_occurrence c JOIN person USING (person_id) "
        "LEFT JOIN visit_occurrence v USING (visit_occurrence_id)"
    ):
        assert (found, same) == ((asked, True) if (who, asked) in visits else (None, None))


@few
@given(sources, st.randoms())
def test_a_rebuild_with_shuffled_and_further_rows_keeps_ids(build, rows, random):
    first = build(Case(TABLES, PAIRS, **rows))
    before = first.tables()
    more = {name: random.sample(own, len(own)) for name, own in rows.items()}
    more["people"].append(("0", "F", "1999-01-01"))
    more["visits"].append(("0", "0", "1999-01-01"))
    more["dx"] += [(who, "0", "1999-01-01", "E11.2", "0") for who in ("0", "1", "a")]
    after = build(Case(TABLES, PAIRS, **more), first.out.parent).tables()
    for name in before.keys() - {"observation_period", "cdm_source"}:
        assert set(before[name]) <= set(after[name])


pieces = st.sampled_from([*AWKWARD, "'; DROP TABLE person; --", "\\'", ":a", "@1", "$1", "%s", "?"])
texts = st.lists(pieces, min_size=1, max_size=2).map("".join).filter(lambda text: len(text) <= 50)


@few
@given(st.lists(texts.filter(lambda text: "\n" not in text), min_size=6, max_size=6))
def test_hostile_text_in_a_name_code_filter_or_constant_stays_text(build, texts):
    query = (
        "SELECT observation_concept_id, observation_source_value, value_as_string FROM observation"
    )
    assert sorted(build(hostile(texts))(query)) == sorted((103, text, text) for text in texts)
