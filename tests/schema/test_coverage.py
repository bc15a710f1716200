from omopmap.schema.catalogue import load_cdm
from omopmap.schema.coverage import unfed_required
from tests.exports.mappings import pair


def unfed(*pairs):
    return [".".join(field.key) for field in unfed_required(pairs, load_cdm())]


def test_only_fed_tables_count_and_generated_fields_are_left_out():
    assert unfed(pair("lab.value", "measurement.value_as_number"), pair("lab.user", ".")) == [
        "measurement.person_id",
        "measurement.measurement_concept_id",
        "measurement.measurement_date",
    ]


def test_a_constant_feeds_a_field_and_the_person_id_is_never_generated():
    constants = [pair(".", f"person.{n}_concept_id") for n in ("gender", "race", "ethnicity")]
    assert unfed(*constants) == ["person.person_id", "person.year_of_birth"]
