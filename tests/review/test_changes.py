import pytest

from omopmap.errors import OmopmapError
from omopmap.review.cards import column_card
from omopmap.service.history import compare_releases, compare_versions
from tests.workspaces import ADMITTED, BELIEFS, GENDER, LEAD, ONE, YEAR, dictionary_of


def names(records):
    return [f"{record.table}.{record.name}" for record in records]


def test_a_new_dictionary_keeps_what_is_unchanged_and_reopens_the_rest(desk):
    desk.decide("patient.born", YEAR)
    desk.decide("patient.sex", GENDER)
    desk.decide("audit.reason")
    columns = ["patient.alias", *(name for name in BELIEFS if name != "audit.reason")]
    desk.load(dictionary_of(columns, sex="Now the gender identity"))
    assert desk.mapped("patient.born") == {YEAR: "reviewed"}
    assert desk.is_open("patient.sex")
    earlier = column_card(desk.review, desk.column("patient.sex"), ONE).verdict.earlier
    assert [".".join(target.key) for target in earlier.targets] == [GENDER]
    change = compare_versions(desk.workspace, "clinic")
    assert (names(change.added), names(change.removed)) == (["patient.alias"], ["audit.reason"])
    assert [new.description for _, new in change.changed] == ["Now the gender identity"]
    assert (change.kept, names(change.reopened)) == (1, ["patient.sex"])


def test_case_spacing_and_order_are_no_change(desk):
    desk.load(dictionary_of(born="Date of birth"))
    desk.decide("patient.born", YEAR)
    desk.load(dictionary_of(["PATIENT.sex", "PATIENT.Born"], Born="date  of Birth"))
    [pair] = desk.pairs("patient.born")
    assert (pair.source_table, pair.source_column, pair.status) == ("PATIENT", "Born", "reviewed")


@pytest.mark.parametrize(("old", "new"), [("Under 1.5", "Under 1.5."), ("Under 1.5.", "Under 1.5")])
def test_a_final_full_stop_is_no_change_but_any_other_is(desk, old, new):
    desk.load(dictionary_of(born=old, reason=old))
    desk.decide("patient.born", YEAR)
    desk.step("audit")
    desk.load(dictionary_of(born=new, reason=new))
    change = compare_versions(desk.workspace, "clinic")
    assert (change.kept, change.changed, change.reopened) == (3, (), ())
    desk.load(dictionary_of(born="Under 15", reason="Under 15"))
    assert desk.is_open("patient.born")
    assert desk.is_open("audit.reason")


def test_going_back_to_a_dictionary_brings_its_decisions_back(desk):
    desk.decide("patient.sex", GENDER)
    desk.load(dictionary_of(["patient.born"]))
    assert desk.load().mapped("patient.sex") == {GENDER: "reviewed"}


def test_the_matcher_does_not_settle_a_changed_column_that_a_person_had_answered(desk):
    desk.decide("audit.changed_by", "provider.provider_name")
    desk.load(dictionary_of(changed_by="A login"))
    assert desk.is_open("audit.changed_by")
    assert "auto" not in desk.mapped("audit.changed_by").values()


def test_a_column_added_to_a_table_that_fed_nothing_is_asked_about(desk):
    desk.step("audit")
    desk.load(dictionary_of([*BELIEFS, "audit.diagnosis"]))
    assert desk.mapped("audit.reason") == {".": "reviewed"}
    assert desk.is_open("audit.diagnosis")


def test_a_new_cdm_follows_renames_and_reopens_what_lost_its_field(desk):
    old = "visit_occurrence.admitting_source_value"
    desk.load(cdm="5.3").decide("stay.origin", old)
    desk.decide("audit.reason", "attribute_definition.attribute_name")
    desk.constant(old, "unknown")
    desk.load(cdm="5.4")
    assert desk.mapped("stay.origin") == desk.mapped(".") == {ADMITTED: "reviewed"}
    assert desk.is_open("audit.reason")
    change = compare_versions(desk.workspace, "clinic")
    assert [old, ADMITTED] in [names(pair) for pair in change.renamed_fields]
    assert "attribute_definition.attribute_name" in names(change.removed_fields)
    assert "episode.episode_id" in names(change.added_fields)
    assert (change.old_cdm, change.kept, names(change.reopened)) == ("5.3", 1, ["audit.reason"])


def test_an_overruled_answer_does_not_come_back_when_the_rulings_field_is_gone(desk):
    desk.decide("patient.born", YEAR)
    desk.decide("patient.born", "episode.episode_start_date", by=LEAD)
    assert desk.load(cdm="5.3").is_open("patient.born")


def test_two_releases_are_compared_pair_by_pair(desk):
    desk.load(cdm="5.3").decide("stay.origin", "visit_occurrence.admitting_source_value")
    desk.decide("patient.born", YEAR)
    desk.decide("patient.sex", GENDER)
    desk.sign()
    desk.load(cdm="5.4").decide("patient.born")
    desk.decide("patient.sex", GENDER, logic="Upper case.")
    desk.sign()
    change = compare_releases(desk.workspace, "clinic")
    assert [(p.source_column, p.kind) for p in change.added] == [("born", "none")]
    assert [(p.source_column, p.target_column) for p in change.removed] == [
        ("born", "year_of_birth")
    ]
    assert [new.source_column for _, new in change.changed] == ["sex", "origin"]
    with pytest.raises(OmopmapError, match="no release 3"):
        compare_releases(desk.workspace, "clinic", 1, 3)
