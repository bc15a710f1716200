"""What arrows mean, rule by rule, on the invented clinic and on smaller sources."""

import pytest

from omopmap.building.result import UnmappedCode
from omopmap.etl.reading import checkbox_column
from omopmap.schema.dictionary import Column, Table
from tests.building.clinic import clinic
from tests.building.harness import PEOPLE, PERSON, TWO_PEOPLE, Case, arrows, constant, rule, table

WHO = "JOIN person USING (person_id)"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return clinic().build(tmp_path_factory.mktemp("clinic"))


def test_keys_are_text_and_a_birth_date_gives_its_parts(built):
    query = "SELECT person_source_value, gender_concept_id, COLUMNS('_of_birth') FROM person"
    assert sorted(built(query)) == [
        ("007", 8507, 1951, None, None),
        ("7", 8532, 1980, 2, 29),
        ("B", 0, 1990, 1, 2),
    ]
    assert built.count("patients", "person").rejected == {
        "has no key": 1,
        "year_of_birth is not a year": 1,
        "repeats another row's key": 1,
    }


def test_every_source_row_is_loaded_filtered_or_rejected(built):
    for count in built.result.rows:
        fates = count.loaded + sum(count.filtered.values()) + sum(count.rejected.values())
        assert fates == count.read == len(clinic().rows[count.source]) - 1
    for name in ("person", "condition_occurrence", "drug_exposure", "observation", "location"):
        assert (
            sum(count.written.get(name, 0) for count in built.result.rows)
            == built.result.tables[name]
        )


def test_a_visit_that_is_missing_or_another_persons_is_null_and_counted(built):
    assert built(
        "SELECT condition_start_date, visit_start_date FROM condition_occurrence "
        f"{WHO} LEFT JOIN visit_occurrence USING (visit_occurrence_id) "
        "WHERE condition_concept_id = 101 AND person_source_value = '7' ORDER BY 1"
    ) == [("2020-01-01", "2020-01-01"), ("2020-02-09", None), ("2020-03-12", None)]
    assert built.lost("links") == {
        ("condition_occurrence", "visit_occurrence_id"): 2,
        ("observation", "visit_occurrence_id"): 1,
        ("person", "provider_id"): 1,
        ("visit_occurrence", "preceding_visit_occurrence_id"): 1,
    }
    assert built.count("dx", "condition_occurrence", "1").rejected == {"person_id is not found": 1}


def test_a_link_follows_the_column_that_it_is_declared_to_refer_to(built):
    shot = f"SELECT person_source_value FROM drug_exposure {WHO} WHERE drug_source_value = 'flu'"
    lab = f"SELECT person_source_value FROM observation {WHO} WHERE observation_concept_id = 105"
    bill = (
        "SELECT cost_domain_id, visit_start_date FROM cost JOIN visit_occurrence ON "
        "visit_occurrence_id = cost_event_id"
    )
    assert built(shot, lab, bill) == [[("007",)], [("007",)], [("Visit", "2020-01-01")]]


def test_codes_are_looked_up_and_routed_by_domain(built):
    conditions, observations, drugs = built(
        "SELECT condition_source_value, condition_source_concept_id, condition_concept_id "
        "FROM condition_occurrence ORDER BY ALL",
        "SELECT observation_source_value, observation_concept_id, value_as_concept_id, "
        "observation_type_concept_id FROM observation WHERE observation_source_value ~ "
        "'[EZ].*' ORDER BY 1",
        "SELECT drug_concept_id, drug_exposure_end_date FROM drug_exposure WHERE "
        "drug_source_value = 'V10'",
    )
    assert conditions == [
        ("2500", 212, 101),  # From the second vocabulary, without its dot.
        ("E11.2", 202, 101),
        ("E11.2", 202, 102),
        ("E11.9", 201, 101),  # Its other relationship is no longer valid.
        ("E119", 201, 101),
        ("R99", 205, 0),  # It maps only to a concept that is not standard.
        ("Y", None, 102),
    ]
    assert observations == [("E11.2", 103, None, 32817), ("Z80.0", 103, 102, 32817)]
    assert drugs == [(302, "2020-02-01")]


def test_a_joined_table_completes_rows_and_an_end_date_comes_from_a_duration_or_the_start(built):
    assert built(
        "SELECT drug_source_value, drug_exposure_start_date, drug_exposure_end_date, "
        "drug_type_concept_id FROM drug_exposure WHERE drug_source_value <> 'V10' ORDER BY 2"
    ) == [
        ("2", "2020-01-01", "2020-01-10", 32817),
        ("3", "2020-01-20", "2020-01-25", 32817),
        ("1", "2020-03-01", "2020-03-01", 32817),
        ("flu", "2020-10-01", "2020-10-01", 32810),
    ]
    count = built.count("drug_order", "drug_exposure")
    assert count.filtered == {"does not meet the filter of orders": 1}
    assert count.rejected == {"has no row in orders": 1}


def test_a_result_is_a_number_where_it_reads_as_one_and_its_text_is_kept(built):
    measured, observed = built(
        "SELECT measurement_source_value, measurement_concept_id, operator_concept_id, "
        "value_as_number, "
        "value_as_concept_id, unit_concept_id, value_source_value FROM measurement ORDER BY 1, 7",
        "SELECT value_as_number, value_as_string FROM observation "
        "WHERE value_source_value IS NOT NULL ORDER BY 1",
    )
    assert measured == [
        ("1-1", 401, 4171756, 5, None, 501, "<5"),
        ("1-1", 401, None, None, None, 0, "haemolysed"),
        ("pounds", 402, None, 68, None, None, "150"),
        ("weight", 402, None, 70.5, None, 501, "70.5"),
    ]
    assert observed == [(100, None), (None, "<5")]


def test_a_yes_no_column_makes_a_row_only_for_the_marked_values(built):
    counts = [built.count("vitals", "observation", group) for group in "sc"]
    assert [(count.loaded, count.filtered) for count in counts] == [
        (1, {"does not meet the filter": 1, "has no value": 1}),
        (1, {"has no marked value": 1, "has no value": 1}),
    ]


def test_a_bad_value_empties_an_optional_field_and_is_counted(built):
    assert built.lost("values") == {
        ("condition_occurrence", "condition_end_date"): 1,
        ("drug_exposure", "days_supply"): 1,
        ("location", "state"): 1,
    }


def test_periods_eras_locations_deaths_and_the_source_are_made(built):
    assert built(
        f"SELECT person_source_value, COLUMNS('period_.*date') FROM observation_period "
        f"{WHO} ORDER BY ALL",
        "SELECT COLUMNS('concept|date|count|gap') FROM drug_era WHERE drug_era_start_date < "
        "'2020-02-01'",
        "SELECT COLUMNS('date|count') FROM condition_era WHERE condition_concept_id = 101 "
        "AND person_id = 2 ORDER BY 1",
        "SELECT city, count(*) FROM person JOIN location USING (location_id) GROUP BY city, "
        "location_id ORDER BY 1",
        f"SELECT person_source_value, death_date FROM death {WHO}",
        "SELECT cdm_source_name, cdm_holder, cdm_version FROM cdm_source",
    ) == [
        [
            ("007", "2020-02-01", "2021-06-01"),
            ("7", "2019-01-01", "2020-06-30"),
            ("7", "2021-01-01", "2021-02-01"),
        ],
        [(301, "2020-01-01", "2020-01-25", 2, 10)],
        [("2020-01-01", "2020-02-10", 2), ("2020-03-12", "2020-03-13", 1)],
        [("Lynn", 1), ("Salem", 2)],
        [("007", "2021-06-01")],
        [("case", "The clinic", "5.4")],
    ]


def test_a_join_never_multiplies_rows_and_its_filter_chooses_among_the_matches(tmp_path):
    pairs = [
        *arrows("extra", "person", race_source_value="race"),
        *rule("people", "person", join="extra.who = people.id"),
        *rule("extra", "person", filter="voided = 0"),
    ]
    people = TWO_PEOPLE + "\nc,F,2000-01-01\nd,F,2000-01-01"
    extra = "a,old,1\na,new,0\na,new,0\nb,one,0\nb,two,0\nc,old,1"
    case = Case(
        [PEOPLE, table("extra", "who race voided")], PERSON + pairs, people=people, extra=extra
    )
    built = case.build(tmp_path)
    query = "SELECT person_source_value, race_source_value FROM person ORDER BY 1"
    assert built(query) == [("a", "new"), ("c", None), ("d", None)]
    assert built.count("people", "person").rejected == {"matches several rows of extra": 1}


def test_one_number_in_two_tables_of_visits_is_two_visits(tmp_path):
    tables = [table(name, "id* who day") for name in ("stays", "calls")]
    tables.append(table("dx", "who day stay>stays.id code"))
    pairs = arrows("dx", "observation", person_id="who", observation_date="day")
    pairs += arrows("dx", "observation", visit_occurrence_id="stay")
    for name in ("stays", "calls"):
        pairs += arrows(name, "visit_occurrence", person_id="who", visit_start_date="day")
    rows = {"stays": "1,a,2020-01-01", "calls": "1,a,2019-01-01", "dx": "a,2020-01-01,1,x"}
    built = Case([PEOPLE, *tables], PERSON + pairs, people=TWO_PEOPLE, **rows).build(tmp_path)
    assert built.result.tables["visit_occurrence"] == 2
    query = (
        "SELECT visit_start_date FROM observation JOIN visit_occurrence USING (visit_occurrence_id)"
    )
    assert built(query) == [("2020-01-01",)]


def test_arrows_by_domain_are_one_event_and_each_table_keeps_its_own(tmp_path):
    shared = {"by_domain": True, "vocabulary": "SNOMED"}
    pairs = arrows("dx", "condition_occurrence", person_id="who", condition_start_date="onset")
    pairs += arrows("dx", "condition_occurrence", condition_concept_id=("code", shared))
    pairs += arrows(
        "dx", "observation", observation_concept_id=("code", shared), observation_date="noted"
    )
    pairs += rule("dx", "condition_occurrence", filter="who = 'a'")
    rows = "\n".join(
        f"{who},2001-01-01,2002-02-02,{code}" for who in "ab" for code in (1001, 1003, 9)
    )
    case = Case(
        [PEOPLE, table("dx", "who onset noted code")], PERSON + pairs, people=TWO_PEOPLE, dx=rows
    )
    assert case.build(tmp_path)(
        "SELECT condition_concept_id, condition_start_date FROM condition_occurrence ORDER BY 1",
        "SELECT observation_concept_id, observation_date FROM observation",
    ) == [[(0, "2001-01-01"), (101, "2001-01-01")], [(103, "2002-02-02")]]


def test_a_redcap_checkbox_makes_an_event_for_each_tick(tmp_path):
    forms = [
        Table(
            "intake",
            (Column("intake", "record_id", "text", "", True), Column("intake", "dob", "date")),
        ),
        table("history", "asked:date race:category past:category"),
    ]
    pairs = arrows("intake", "person", birth_datetime="dob") + arrows(
        "history", "person", race_source_value="race"
    )
    pairs += arrows(
        "history", "condition_occurrence", condition_start_date="asked", condition_concept_id="past"
    )
    case = Case(forms, pairs, {("history", "past"): {"e-1": (101,), "2": (102,)}})
    case.rows.clear()
    boxes = [
        checkbox_column(*box)
        for box in (["race", "a"], ["race", "b"], ("past", "e-1"), ["past", "2"])
    ]
    rows = "1,1980-01-01,2020-01-01,1,1,1,1\n1,,2021-01-01,0,0,0,1\n2,1990-01-01,2020-01-01,0,1,0,0"
    case.set_rows("Study_DATA_2030", ["record_id", "dob", "asked", *boxes], rows)
    assert case.build(tmp_path)(
        "SELECT race_source_value FROM person ORDER BY 1",
        "SELECT condition_source_value, condition_concept_id FROM condition_occurrence ORDER BY 1",
    ) == [[("a,b",), ("b",)], [("2", 102), ("2", 102), ("e-1", 101)]]


def test_only_codes_that_five_people_have_are_named(tmp_path):
    people = "\n".join(f"p{n},F,1980-01-01" for n in range(5))
    rows = [f"p{n},2020-01-01,common" for n in range(5)] + [
        f"p{n % 4},2020-01-01,rare" for n in range(9)
    ]
    pairs = arrows("dx", "observation", person_id="who", observation_date="day")
    pairs += arrows("dx", "observation", observation_concept_id=("code", {"vocabulary": "Nothing"}))
    pairs += constant("observation.observation_type_concept_id", 32817)
    case = Case(
        [PEOPLE, table("dx", "who day code")], PERSON + pairs, people=people, dx="\n".join(rows)
    )
    result = case.build(tmp_path).result
    [codes] = (count for count in result.codes if count.source == "dx")
    assert (codes.rows, codes.mapped, codes.unmapped) == (14, 0, (UnmappedCode("common", 5, 5),))
    assert "rare" not in repr(result)
    assert any("no concept of Nothing" in note for note in result.notes)


def test_a_normalised_source_needs_no_stated_join(tmp_path):
    tables = [
        table("person", "id* born:date died:date"),
        table("patient", "id*>person.id voided"),
        table("address", "id* person>person.id city voided"),
        table("visit", "patient* no* day"),
        table("obs", "patient>visit.patient no>visit.no test>test.id value"),
        table("test", "id* loinc"),
    ]
    pairs = [
        *arrows("person", "person", birth_datetime="born"),
        *arrows("person", "death", death_date="died"),
        *arrows("patient", "person", person_id="id"),
        *rule("patient", "person", filter="voided = 0"),
        *arrows("address", "location", city="city"),
        *rule("address", "location", filter="voided = 0"),
        *arrows("visit", "visit_occurrence", person_id="patient", visit_start_date="day"),
        *arrows("visit", "measurement", measurement_date="day"),
        *arrows("obs", "measurement", person_id="patient", visit_occurrence_id="no"),
        *arrows("obs", "measurement", value_as_number="value"),
        *arrows("test", "measurement", measurement_concept_id=("loinc", {"vocabulary": "LOINC"})),
    ]
    rows = {
        "person": "1,1980-01-01,2021-01-01\n2,1980-01-01,\n3,1980-01-01,\n4,1980-01-01,",
        "patient": "1,0\n3,1\n4,0",
        "address": "1,1,Old,1\n2,1,New,0",
        "visit": "1,1,2020-01-01\n4,1,2020-04-04",
        "obs": "4,1,7,3.5\n4,1,8,1",
        "test": "7,1-1",
    }
    assert Case(tables, pairs, **rows).build(tmp_path)(
        "SELECT person_id, city, death_date FROM person LEFT JOIN location USING (location_id) "
        "LEFT JOIN death USING (person_id) ORDER BY 1",
        "SELECT person_id, visit_occurrence_id, measurement_date, measurement_concept_id "
        "FROM measurement ORDER BY 4",
    ) == [
        [(1, "New", "2021-01-01"), (2, None, None)],
        [(2, 2, "2020-04-04", 0), (2, 2, "2020-04-04", 401)],
    ]
