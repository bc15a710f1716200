"""Repeated keys, orphans, placeholders and the like: what is loaded, and what is counted."""

from tests.building.harness import PEOPLE, PERSON, TWO_PEOPLE, Case, arrows, rule, table

WHO = "JOIN person USING (person_id)"
CONDITION = "condition_occurrence"


def test_a_declared_key_that_two_people_have_links_only_the_one_whose_visit_is_kept(tmp_path):
    tables = [PEOPLE, table("visits", "id* who day before"), table("dx", "who day visit>visits.id")]
    pairs = [
        *arrows("visits", "visit_occurrence", person_id="who", visit_start_date="day"),
        *arrows("visits", "visit_occurrence", preceding_visit_occurrence_id="before"),
        *arrows("visits", "visit_detail", person_id="who", visit_detail_start_date="day"),
        *arrows("dx", CONDITION, person_id="who", condition_start_date="day"),
        *arrows("dx", CONDITION, visit_occurrence_id="visit", visit_detail_id="visit"),
    ]
    visits = "4,a,2020-05-01,\n4,b,2020-06-01,\n5,b,2020-07-01,4"
    dx = "a,2020-05-01,4\nb,2020-06-01,4"
    built = Case(tables, PERSON + pairs, people=TWO_PEOPLE, visits=visits, dx=dx).build(tmp_path)
    assert built(
        f"SELECT person_source_value, visit_occurrence_id, visit_detail_id FROM {CONDITION} {WHO} "
        "ORDER BY 1",
        "SELECT preceding_visit_occurrence_id FROM visit_occurrence",
    ) == [[("a", 1, 1), ("b", None, None)], [(None,), (None,)]]
    assert built.lost("links") == {
        (CONDITION, "visit_occurrence_id"): 1,
        (CONDITION, "visit_detail_id"): 1,
        ("visit_occurrence", "preceding_visit_occurrence_id"): 1,
    }


def test_an_address_is_loaded_only_with_its_person_and_having_none_is_no_lost_link(tmp_path):
    pairs = [
        *arrows("people", "location", address_1="street"),
        *rule("people", "person", filter="hidden = 0"),
    ]
    people = """
        a,F,1980-01-01,Kept,0
        a,F,1980-01-01,Former,1
        a,F,1981-01-01,Repeated,0
        b,F,1980-01-01,Hidden,1
        c,F,unknown,Rejected,0
        d,F,1980-01-01,,0"""
    case = Case([table("people", "id*:int sex born street hidden")], PERSON + pairs, people=people)
    built = case.build(tmp_path)
    assert built(
        "SELECT person_source_value, address_1 FROM person FULL JOIN location USING (location_id) "
        "ORDER BY 1",
        "SELECT count(*) FROM cdm_keys.location",
    ) == [[("a", "Kept"), ("d", None)], [(1,)]]
    assert built.count("people", "location").filtered == {
        "has no value": 1,
        "does not meet the filter": 2,
        "belongs to no person that is loaded": 2,
    }
    assert built.lost("links") == {}


def test_an_address_in_a_table_of_its_own_is_loaded_only_with_the_person_it_names(tmp_path):
    tables = [PEOPLE, table("homes", "who>people.id street")]
    pairs = arrows("homes", "location", address_1="street")
    pairs += rule("people", "person", filter="sex = 'F'")
    case = Case(tables, PERSON + pairs, people=TWO_PEOPLE, homes="a,Kept\nb,Hidden")
    query = (
        "SELECT person_source_value, address_1 FROM person FULL JOIN location USING (location_id)"
    )
    assert case.build(tmp_path)(query) == [("a", "Kept")]


def test_icd_and_gender_codes_match_in_lower_case_but_units_do_not(tmp_path):
    pairs = arrows("dx", "observation", person_id="who", observation_date="day")
    icd = {"vocabulary": "ICD10CM"}
    pairs += arrows(
        "dx", "observation", observation_concept_id=("code", icd), unit_concept_id="unit"
    )
    rows = {"people": "a,f,1980-01-01", "dx": "a,2020-01-01,z80.0,kg\na,2020-01-02,z800,KG"}
    built = Case([PEOPLE, table("dx", "who day code unit")], PERSON + pairs, **rows).build(tmp_path)
    assert built(
        "SELECT gender_concept_id, observation_concept_id, observation_source_value, "
        f"unit_concept_id FROM observation {WHO} ORDER BY observation_date"
    ) == [(8532, 103, "z80.0", 501), (8532, 103, "z800", 0)]


def test_a_reason_names_the_field_that_was_drawn_and_tells_a_bad_date_from_none(tmp_path):
    def parsed(column):
        return column, {"expression": f"STRPTIME({column}, '%d/%m/%Y')"}

    pairs = [
        *arrows("dx", CONDITION, person_id="who", condition_start_date=parsed("day")),
        *arrows("dx", CONDITION, condition_end_date=parsed("until")),
        *arrows("dx", "death", person_id="who", death_date=parsed("died")),
    ]
    dx = "a,,,\na,31/02/2020,,\na,01/02/2020,soon,once\na,01/02/2020,,"
    tables = [PEOPLE, table("dx", "who day until died")]
    built = Case(tables, PERSON + pairs, people=TWO_PEOPLE, dx=dx).build(tmp_path)
    assert built.count("dx", CONDITION).rejected == {
        "condition_start_date is empty": 1,
        "condition_start_date is not a date": 1,
    }
    assert built.count("dx", "death").rejected == {"death_date is not a date": 1}
    assert built.lost("values") == {(CONDITION, "condition_end_date"): 1}


def test_a_placeholder_date_is_a_bad_value_and_other_far_dates_are_kept(tmp_path):
    tables = [PEOPLE, table("rx", "who day until days"), table("cover", "who start stop")]
    pairs = [
        *arrows("rx", "drug_exposure", person_id="who", drug_exposure_start_date="day"),
        *arrows("rx", "drug_exposure", drug_exposure_end_date="until", days_supply="days"),
        *arrows("cover", "observation_period", person_id="who"),
        *arrows("cover", "observation_period", observation_period_start_date="start"),
        *arrows("cover", "observation_period", observation_period_end_date="stop"),
    ]
    starts = "9999-12-31", "1753-01-01", "1899-12-30 08:00", "19000101", "0001-01-01"
    built = Case(
        tables,
        PERSON + pairs,
        people="a,F,1900-01-01\na,F,1960-01-01\nb,F,1800-01-01",
        rx="a,2020-01-01,9999-12-31,30\nb,2200-01-01,,\n" + "\n".join(f"b,{s},,30" for s in starts),
        cover="a,2019-01-01,9999-12-31",
    ).build(tmp_path)
    assert built(
        "SELECT year_of_birth, COLUMNS('(exposure|period)_.*_date$') FROM drug_exposure "
        f"{WHO} JOIN observation_period USING (person_id) ORDER BY person_source_value"
    ) == [
        (1960, "2020-01-01", "2020-01-30", "2019-01-01", "2020-01-30"),
        (1800, *["2200-01-01"] * 4),
    ]
    assert built.count("people", "person").rejected == {"year_of_birth is a placeholder date": 1}
    assert built.count("rx", "drug_exposure").rejected == {
        "drug_exposure_start_date is a placeholder date": 4,
        "drug_exposure_start_date is not a date": 1,
    }
    assert built.lost("values") == {
        ("drug_exposure", "drug_exposure_end_date"): 1,
        ("observation_period", "observation_period_end_date"): 1,
    }


def test_a_result_with_no_order_is_rejected_though_the_filter_reads_the_order(tmp_path):
    tables = [
        PEOPLE,
        table("orders", "id* who day status"),
        table("labs", "no>orders.id test void"),
    ]
    pairs = [
        *arrows("orders", "measurement", person_id="who", measurement_date="day"),
        *arrows("labs", "measurement", measurement_concept_id="test"),
        *rule("labs", "measurement", filter="status <> 'X' AND void = 0"),
    ]
    rows = {"orders": "1,a,2020-01-01,F\n2,a,2020-01-01,X", "labs": "1,g,0\n2,g,0\n9,g,0\n9,g,1"}
    built = Case(tables, PERSON + pairs, people=TWO_PEOPLE, **rows).build(tmp_path)
    count = built.count("labs", "measurement")
    assert (count.loaded, count.filtered, count.rejected) == (
        1,
        {"does not meet the filter": 2},
        {"has no row in orders": 1},
    )


def test_a_row_that_repeats_a_key_is_not_among_the_codes_that_are_counted(tmp_path):
    people = [(key, "U", "1980-01-01") for key in "aabcde"] + [("f", "F", "1980-01-01")] * 2
    [sex] = Case([PEOPLE], PERSON, people=people).build(tmp_path).result.codes
    assert (sex.rows, sex.mapped, [(c.code, c.rows) for c in sex.unmapped]) == (6, 1, [("U", 5)])
