import subprocess
import sys

import pytest

from omopmap.etl.planning import Remedy, propose_vocabulary
from omopmap.schema.dictionary import Column
from omopmap.schema.mapping import Status
from tests.building.harness import PEOPLE, PERSON, Case, arrows, constant, rule, table

DRUG = "drug_exposure"
ORDERS = table("orders", "id* who day:date code other smoker:boolean")
ORDERED = arrows("orders", DRUG, person_id="who", drug_exposure_start_date="day")
CODED = ORDERED + arrows("orders", DRUG, drug_concept_id="code")


def planned(tables, pairs):
    return Case([PEOPLE, *tables], PERSON + pairs).plan


def drivers(plan):
    return {b.source: [join.table for join in b.joins] for b in plan.branches if b.target == DRUG}


def blockers(plan):
    return [(o.source, o.remedy, o.field) for o in plan.blockers]


def test_an_undeclared_join_is_proposed_and_holds_once_confirmed():
    tables = [ORDERS, table("dose", "order_id amount")]
    pairs = CODED + arrows("dose", DRUG, quantity="amount")
    asked = planned(tables, pairs)
    [((source, target), join)] = asked.proposed_joins.items()
    assert (source, join) == ("orders", "dose.order_id = orders.id")
    assert blockers(asked) == [("orders", Remedy.CONFIRM_JOIN, "")]
    confirmed = planned(tables, pairs + rule(source, target, join=join))
    assert (drivers(confirmed), confirmed.blockers) == ({"orders": ["dose"]}, [])


def test_two_declared_ways_to_a_table_are_not_chosen_between():
    tables = [table("rx", "who day code by>staff.id for>staff.id"), table("staff", "id* route")]
    pairs = arrows(
        "rx", DRUG, person_id="who", drug_exposure_start_date="day", drug_concept_id="code"
    )
    plan = planned(tables, pairs + arrows("staff", DRUG, route_source_value="route"))
    assert blockers(plan) == [("rx", Remedy.CONFIRM_JOIN, "")]


def test_two_complete_tables_with_one_key_make_their_own_rows_only_once_that_is_confirmed():
    tables = [ORDERS, table("given", "id*>orders.id who day code")]
    pairs = CODED + arrows(
        "given", DRUG, person_id="who", drug_exposure_start_date="day", drug_concept_id="code"
    )
    assert drivers(planned(tables, pairs)) == {}
    assert drivers(planned(tables, pairs + rule("given", DRUG, join="none"))) == {
        "orders": [],
        "given": [],
    }


def test_one_parent_completes_the_rows_of_two_tables():
    tables = [ORDERS, *(table(name, "order>orders.id code") for name in ("pills", "shots"))]
    pairs = [p for name in ("pills", "shots") for p in arrows(name, DRUG, drug_concept_id="code")]
    assert drivers(planned(tables, ORDERED + pairs)) == {"pills": ["orders"], "shots": ["orders"]}


@pytest.mark.parametrize(
    ("pairs", "remedy", "field"),
    [
        (arrows("orders", DRUG, drug_concept_id="other"), Remedy.CHOOSE_COLUMN, "drug_concept_id"),
        (arrows("orders", DRUG, sig=("code", {"expression": "cod"})), Remedy.FIX_EXPRESSION, "sig"),
        (arrows("orders", DRUG, quantity="day"), Remedy.FIX_EXPRESSION, "quantity"),
        (rule("orders", DRUG, filter="'yes'"), Remedy.FIX_FILTER, ""),
        (rule("orders", DRUG, join="people.id > who"), Remedy.FIX_JOIN, ""),
        (constant(f"{DRUG}.refills", ""), Remedy.FIX_CONSTANT, "refills"),
        (constant(f"{DRUG}.refills", 99999999999999), Remedy.FIX_CONSTANT, "refills"),
    ],
)
def test_what_would_build_wrong_rows_blocks_just_those(pairs, remedy, field):
    plan = planned([ORDERS], CODED + pairs)
    assert blockers(plan) == [("orders", remedy, field)]
    assert [branch.target for branch in plan.branches] == ["person"]


@pytest.mark.parametrize("name", ["smoker", "other"])
def test_a_yes_no_column_needs_its_values_marked(name):
    def plan(**details):
        own = name, {"expression": "103", **details}
        return planned([ORDERS], ORDERED + arrows("orders", DRUG, drug_concept_id=own))

    assert (
        blockers(plan())
        == blockers(plan(filter="who <> 'x'"))
        == [("orders", Remedy.FIX_FILTER, "")]
    )
    assert not plan(filter=f"{name} = 'Y'").blockers


def test_a_type_concept_that_is_not_set_is_listed_but_does_not_block():
    listed = [o for o in planned([ORDERS], CODED).obstacles if o.remedy is Remedy.SET_TYPE_CONCEPT]
    assert [(o.field, o.blocks) for o in listed] == [("drug_type_concept_id", False)]


def test_a_guess_gives_way_to_what_follows_from_a_reviewed_pair():
    guess = arrows("people", "person", year_of_birth=("sex", {"status": Status.PROPOSED}))
    [person] = planned([], guess).branches
    assert person.feeds["year_of_birth"].term.column == "born"


@pytest.mark.parametrize(
    ("name", "description", "vocabulary"),
    [
        ("icd9_code", "", "ICD9CM"),
        ("icd_code", "An ICD-10 procedure", "ICD10PCS"),
        ("LoincCode", "", "LOINC"),
        ("product", "National Drug Code", "NDC"),
        ("batch", "Who dispatched it", ""),
    ],
)
def test_a_vocabulary_is_proposed_from_a_columns_text(name, description, vocabulary):
    assert propose_vocabulary(Column("t", name, description=description)) == vocabulary


def test_planning_does_not_import_sqlglot():
    code = (
        "import sys, omopmap.etl.planning, omopmap.etl.expressions; print('sqlglot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_guesses_that_clash_or_cannot_work_do_not_hold_back_reviewed_rows():
    guess = {"status": Status.PROPOSED}
    pairs = arrows("orders", DRUG, sig=("code", guess), quantity=("day", guess))
    plan = planned([ORDERS], CODED + pairs + arrows("orders", DRUG, sig=("other", guess)))
    assert not plan.blockers
    assert {"sig", "quantity"} <= {o.field for o in plan.obstacles} - plan.branches[1].feeds.keys()


def test_tables_that_name_the_person_themselves_are_not_taken_for_redcap_forms():
    tables = [table("people", "id*:text sex:text born:date"), table("rx", "who:text day:date")]
    dated = PERSON + arrows("rx", DRUG, drug_exposure_start_date="day")
    assert Case(tables, dated).plan.relations.flat
    assert not Case(tables, dated + arrows("rx", DRUG, person_id="who")).plan.relations.flat
    assert not Case(tables[:1], PERSON).plan.relations.flat


def test_a_link_that_could_mean_the_key_or_a_column_of_its_own_name_must_be_declared():
    def plan_with(link):
        tables = [table("people", "id* sex born:date who"), table("orders", f"{link} day code")]
        return Case(tables, PERSON + CODED).plan

    assert blockers(plan_with("who")) == [("orders", Remedy.NAME_KEY, "person_id")]
    assert "people.id, the key, or to people.who" in plan_with("who").blockers[0].message
    for name in ("id", "who"):
        [(_, key)] = plan_with(f"who>people.{name}").branches[-1].feeds["person_id"].link.keys
        assert key.column == name


def test_a_table_that_has_the_missing_fields_is_pointed_to_though_no_key_leads_to_it():
    tables = [ORDERS, table("dose", "ref drug")]
    pairs = ORDERED + arrows("dose", DRUG, drug_concept_id="drug")
    [asked] = (o for o in planned(tables, pairs).blockers if o.remedy is Remedy.FIX_JOIN)
    assert (asked.source, "orders.COLUMN = dose.COLUMN" in asked.message) == ("dose", True)
    assert planned(tables, pairs + rule("dose", DRUG, join="orders.id = dose.ref")).blockers == []
