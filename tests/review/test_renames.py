from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.review import actions
from omopmap.review.cards import column_card
from omopmap.review.inheriting import accept_inherited
from omopmap.review.ledger.items import Item, fingerprint
from omopmap.review.ledger.renames import find_renames
from omopmap.review.requests import StaleError
from omopmap.review.steps import table_step
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.codes import Code
from omopmap.schema.decision import Answer, Scope, Target
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.mapping import Kind
from omopmap.service.history import compare_versions, preview_version
from tests.coded import MALE, METFORMIN, project, project_dictionary
from tests.workspaces import BELIEFS, GENDER, LEAD, ONE, TWO, VITALS, YEAR, dictionary_of


def tables(**columns):
    """Each table's columns are `name` or `name=description`, with commas between."""
    return Dictionary(
        tuple(
            Table(t, tuple(Column(t, n, "text", d) for n, _, d in _parts(own)))
            for t, own in columns.items()
        )
    )


def _parts(text):
    return (each.strip().partition("=") for each in text.split(","))


def renamed(old, new):
    return dictionary_of([name.replace(old, new) for name in BELIEFS])


def reasons(desk):
    change = compare_versions(desk.workspace, "clinic")
    return {each.subject: each.reason for each in change.answers}


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ("id, birth_date", "id, BirthDate", {"birth_date": "birthdate"}),
        ("id, pat_dt", "id, x, patient_date", {"pat_dt": "patient_date"}),
        ("id, dob=Date of birth", "id, x, born=Date of birth.", {"dob": "born"}),
        ("id, date_seen", "id, x, seen_date", {"date_seen": "seen_date"}),
        ("id, sex, zip", "id, gender, zip", {"sex": "gender"}),
        ("a=First, b=Second", "d=Second, c=First", {"a": "c", "b": "d"}),
        ("id, fax", "id, email", {}),
        ("id, weight", "id, height", {}),
        ("id, dx1, zip", "id, dx10, zip", {}),
        ("id, sex=Sex at birth, zip", "id, race=Reported race, zip", {}),
        ("id, a=A code, b=A code", "c=A code, id", {}),
        ("id, pat_dt", "id, patient_date, pathology_date", {}),
    ],
)
def test_a_column_is_renamed_only_where_one_new_column_fits(before, after, found):
    renames = find_renames(tables(t=before), tables(t=after))
    assert {was[1]: now[1] for was, now in renames.items()} == found


def test_a_table_is_known_by_its_columns():
    before = tables(stay="id, start_dt, ward", log="id, who, why", a="id, x, y", b="id, x, y")
    after = tables(visit="id, start_date, ward", drug="id, code, dose", c="id, x, y")
    assert find_renames(before, after) == {
        ("stay", ""): ("visit", ""),
        ("stay", "id"): ("visit", "id"),
        ("stay", "ward"): ("visit", "ward"),
        ("stay", "start_dt"): ("visit", "start_date"),
    }


_NAMES = st.lists(st.text("abd_1", min_size=1, max_size=3), min_size=1, max_size=5, unique=True)
_DICTIONARIES = st.dictionaries(st.sampled_from("tuv"), _NAMES.map(",".join), min_size=1)


@given(_DICTIONARIES, _DICTIONARIES)
def test_renames_pair_what_is_gone_with_what_is_new_one_to_one_and_both_ways(first, second):
    before, after = tables(**first), tables(**second)
    renames = find_renames(before, after)
    assert find_renames(after, before) == {now: was for was, now in renames.items()}
    assert not renames.keys() & after.index.keys()
    assert not set(renames.values()) & before.index.keys()


def test_a_renamed_column_is_offered_its_answer_in_its_new_name_but_not_settled(desk):
    desk.decide("patient.born", GENDER, expression="born || 'born'", logic="Ask.")
    desk.decide("patient.id", "person.person_id")
    desk.load(renamed("born", "bornday")).load(renamed("born", "born_day"))
    assert desk.is_open("patient.born_day")
    [pair] = desk.pairs("patient.born_day")
    assert (pair.status, pair.expression, pair.logic) == ("proposed", "born_day || 'born'", "Ask.")
    card = column_card(desk.review, desk.column("patient.born_day"), TWO)
    [line] = [line for line in card.candidates if line.selected]
    assert [".".join(target.key) for target in line.targets] == [GENDER]
    desk.decide("patient.born_day", YEAR, by=TWO)
    assert desk.mapped("patient.born_day") == {YEAR: "reviewed"}


def test_what_was_overruled_withdrawn_or_undone_is_not_offered(desk):
    desk.decide("patient.born", YEAR)
    desk.decide("patient.born", GENDER, by=LEAD)
    desk.load(renamed("born", "bornday"))
    assert desk.mapped("patient.bornday") == {GENDER: "proposed"}
    desk.undo(LEAD)
    assert desk.mapped("patient.bornday") == {YEAR: "proposed"}
    desk.load().do(actions.reopen, desk.review, desk.request(), Scope.COLUMN, [1])
    assert desk.load(renamed("born", "bornday")).verdict("patient.bornday").earlier is None


def test_a_renamed_table_is_offered_its_step_rules_and_columns(desk):
    desk.step("patient", "person", "death")
    desk.decide("patient.id", "person.person_id")
    rule = Target("person", "", Kind.TABLE, filter="patient.sex <> 'x'")
    flow = desk.review.ledger.items.flow(0, desk.review.ledger.items.targets["person", ""])
    desk.do(actions.set_rules, desk.review, desk.request(), {flow: Answer(frozenset([rule]))})
    desk.load(renamed("patient.", "client."))
    assert reasons(desk) == {
        "client.id": "its table was called patient",
        "table client": "it was called patient",
        "rules from client to person": "its table was called patient",
    }
    fed = [f.cdm_table for f in table_step(desk.review, 0).feeds if f.selected]
    assert {desk.review.cdm.tables[t].name for t in fed} == {"person", "death"}
    assert not [pair for pair in desk.draft.pairs if pair.status == "reviewed"]
    items = [each.item for each in compare_versions(desk.workspace, "clinic").answers]
    stale = desk.request(LEAD)
    desk.do(accept_inherited, desk.review, desk.request(TWO), items)
    assert desk.mapped("client.id") == {"person.person_id": "reviewed"}
    [kept] = desk.pairs("client.")
    assert (kept.filter, kept.decided_by) == ("client.sex <> 'x'", "steward2 (in bulk)")
    with pytest.raises(StaleError):
        desk.do(accept_inherited, desk.review, stale, items)


@pytest.mark.parametrize(("old", "new"), [("audit.", "trail."), ("changed_by", "chg_by")])
def test_feeding_nothing_is_offered_to_the_renamed(desk, old, new):
    desk.step("audit")
    column = "audit.changed_by".replace(old, new)
    desk.load(renamed(old, new))
    assert desk.mapped(column) == {".": "proposed"}
    assert "was called" in reasons(desk)[column]
    desk.do(
        accept_inherited, desk.review, desk.request(), [Item(Scope.COLUMN, desk.column(column))]
    )
    assert desk.mapped(column) == {".": "reviewed"}


def test_a_renamed_column_brings_its_added_codes_and_is_offered_their_answers(tmp_path):
    desk = project(tmp_path)
    desk.lengthen(3)
    desk.give("medicine.drug=D2", METFORMIN)
    sex = next(column for column in desk.review.dictionary.columns if column.name == "sex")
    for code in sex.codes[:2]:
        desk.give(f"{sex.table}.sex={code.code}", MALE)
    codes = (sex.codes[0], Code(sex.codes[1].code, "Unknown"))
    changes = {"drug": {"name": "medication"}, "sex": {"name": "gender", "codes": codes}}
    desk.load(
        Dictionary(
            tuple(
                replace(t, columns=tuple(replace(c, **changes.get(c.name, {})) for c in t.columns))
                for t in project_dictionary().tables
            )
        )
    )
    offered = [
        desk.review.ledger.codes[desk.code(name)].inherited
        for name in ("medicine.medication=D2", *(f"{sex.table}.gender={c.code}" for c in codes))
    ]
    assert [each and each.targets[0].concept.id for each in offered] == [METFORMIN, MALE, None]
    assert not desk.values


def test_changes_counts_what_was_lost_and_says_the_same_before_and_ever_after(desk):
    for name in VITALS:
        desk.decide(f"vitals.{name}", "measurement.value_as_number")
    desk.step("vitals", "measurement")
    desk.decide("patient.born", YEAR)
    desk.decide("patient.sex", GENDER)
    dictionary = dictionary_of([n for n in BELIEFS if "vitals" not in n], sex="Identity")
    previewed = preview_version(desk.workspace, "clinic", dictionary, load_cdm())
    assert {subject: str(counts) for subject, counts in previewed.counts.items()} == {
        "columns": "1 kept, 1 reopened, 5 lost",
        "tables": "0 kept, 0 reopened, 1 lost",
    }
    desk.load(dictionary)
    assert reasons(desk)["vitals.sbp"] == "its table was removed"
    desk.undo()
    desk.decide("patient.sex", GENDER)
    desk.decide("audit.reason")
    assert compare_versions(desk.workspace, "clinic") == previewed


def described(text):
    return Dictionary(tuple(replace(t, description=text) for t in dictionary_of().tables))


def test_a_table_keeps_its_answer_when_its_description_changes(desk):
    desk.load(described("Who did what")).step("audit")
    desk.load(described("Who did what."))
    assert desk.mapped("audit.reason") == {".": "reviewed"}
    assert reasons(desk) == {}


def test_stored_answers_to_two_descriptions_of_a_table_are_no_dispute(desk):
    desk.step("patient", "person", by=ONE)
    desk.step("patient", "death", by=TWO)
    ledger = desk.review.ledger
    stored = [replace(d, fingerprint=fingerprint(str(d.number))) for d in ledger.decisions]
    assert ledger.disputes == 1
    verdict = type(ledger)(ledger.items).extended(stored, {}).verdict(Scope.TABLE, 0)
    assert [target.table for target in verdict.targets] == ["death"]
