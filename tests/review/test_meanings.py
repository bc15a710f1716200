"""Meanings, the companion fields that a tick supplies, and the namesakes of a column."""

import csv
from collections import defaultdict
from dataclasses import replace

import duckdb
import pytest

import omopmap
from omopmap.readers.dictionary import read_dictionary
from omopmap.review import actions
from omopmap.review.meanings import meaning_answer, ranked_meanings
from omopmap.review.namesakes import namesakes
from omopmap.review.steps import table_step
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.meanings import meanings_of
from tests.conftest import ROOT
from tests.workspaces import CONDITION, TWO, VITALS, dictionary_of

BIRTH = "birth_datetime day_of_birth month_of_birth year_of_birth"


def load(desk, *columns):
    """Load columns that are given as `table.name`, a type and a description."""
    tables = defaultdict(list)
    for name, *rest in columns:
        tables[name.split(".")[0]].append(Column(*name.split("."), *rest))
    desk.load(Dictionary(tuple(Table(name, tuple(own)) for name, own in tables.items())))


def ticking(desk, column, *labels):
    review = desk.review
    meanings = [meaning for meaning in review.meanings.all if meaning.label in labels]
    assert len(meanings) == len(labels)
    return meaning_answer(review, desk.column(column), meanings)


def names(answer):
    return " ".join(sorted(target.name for target in answer.targets))


def accept(desk, column, answer):
    desk.do(actions.decide, desk.review, desk.request(), {desk.column(column): answer})


@pytest.mark.parametrize("version", ["5.3", "5.4"])
@pytest.mark.parametrize("by_domain", [False, True])
def test_each_field_has_one_meaning_and_no_two_meanings_one_label(version, by_domain):
    meanings = meanings_of(load_cdm(version))
    fields = sorted(j for meaning in meanings.listed(by_domain) for j in meaning.fields)
    assert fields == list(range(len(meanings.cdm.fields)))
    assert len({meaning.label for meaning in meanings.all}) == len(meanings.all)


def test_a_tick_supplies_the_companions_that_suit_the_column(desk):
    cases = {
        ("t.seen", "date"): ("the visit's start", "visit_start_date"),
        ("t.came", "timestamp"): ("the visit's start", "visit_start_date visit_start_datetime"),
        ("t.left_at", "text"): ("the visit's end", "visit_end_date visit_end_datetime"),
        ("t.clock", "time"): ("the measurement's date", "measurement_time"),
        ("t.dob", "integer"): ("the person's date of birth", BIRTH),
        ("t.birthday", "text"): ("the person's date of birth", BIRTH),
        ("t.born", "integer"): ("the person's date of birth", "year_of_birth"),
        ("t.birth_month", "integer"): ("the person's date of birth", "month_of_birth"),
        ("t.b", "text", "Year of birth"): ("the person's date of birth", "year_of_birth"),
        ("t.sex", "text"): ("the person's gender", "gender_concept_id gender_source_value"),
        ("t.cod", "text", "ICD-10"): (
            "the death's cause",
            "cause_concept_id cause_source_concept_id cause_source_value",
        ),
    }
    load(desk, *cases)
    for (name, *_), (label, fields) in cases.items():
        assert names(ticking(desk, name, label)) == fields, name


def test_a_diagnosis_by_domain_is_one_meaning_of_18_pairs(desk):
    desk.step("stay", by_domain=True)
    review, column = desk.review, desk.column("stay.dx1")
    best = ranked_meanings(review, column, 1)[0].meaning
    answer = meaning_answer(review, column, [best])
    assert (best.label, len(answer.targets), answer.by_domain) == ("the event's code", 18, True)
    [line] = review.meanings.fold(answer.targets, answer.by_domain)
    assert (line.meaning, line.group) == (best, "dx1")


def test_a_tick_follows_what_the_team_chose_for_like_columns(desk):
    load(desk, ("a.dx", "text"), ("a.on", "date"), ("b.ndc", "text"), ("b.to", "date"),
         ("b.at", "timestamp"), ("b.route", "text"))  # fmt: skip
    desk.decide("a.dx", CONDITION)
    desk.decide("a.on", "condition_occurrence.condition_start_datetime")
    code = ticking(desk, "b.ndc", "the drug's code")
    assert [(t.name, t.vocabulary) for t in code.targets] == [("drug_source_value", "NDC")]
    assert names(ticking(desk, "b.to", "the drug's end")) == "drug_exposure_end_datetime"
    assert len(ticking(desk, "b.at", "the drug's start").targets) == 2
    assert len(ticking(desk, "b.route", "the drug's route").targets) == 2


def test_a_code_and_its_name_share_out_a_meaning_and_set_no_habit(desk):
    load(desk, ("a.dx", "text"), ("a.dx_name", "text"), ("b.dx", "text"))
    desk.decide("a.dx_name", CONDITION)
    desk.decide("a.dx", "condition_occurrence.condition_concept_id")
    assert len(ticking(desk, "b.dx", "the condition's code").targets) == 3


def test_a_second_steward_who_ticks_the_same_meaning_agrees(desk):
    desk.decide("patient.sex", "person.gender_source_concept_id", by=TWO)
    accept(desk, "patient.sex", ticking(desk, "patient.sex", "the person's gender"))
    assert desk.verdict("patient.sex").settled


def test_the_example_answered_in_meanings_builds_the_same_cdm(desk, tmp_path):
    examples = ROOT / "examples"
    desk.load(read_dictionary([examples / "dictionary.csv"]).dictionary)
    with (examples / "mapping.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    columns, fed = defaultdict(list), defaultdict(set)
    for row in rows:
        if row["source_column"] and row["target_table"]:
            columns[f"{row['source_table']}.{row['source_column']}"].append(row)
            fed[row["source_table"]].add(row["target_table"])
    for table, tables in fed.items():
        desk.step(table, *tables)
    ticked = 0
    for name, own in columns.items():
        if any(row["expression"] or row["filter"] for row in own) or name.startswith("vitals."):
            continue
        fields = [desk.field(f"{row['target_table']}.{row['target_column']}") for row in own]
        answer = ticking(desk, name, *{desk.review.meanings.of(j).label for j in fields})
        accept(desk, name, answer)
        rows = [row for row in rows if row not in own]
        for target in answer.targets:
            ends = {"target_table": target.table, "target_column": target.name}
            stated = {"vocabulary": target.vocabulary, "group": target.group, "kind": target.kind}
            rows.append(own[0] | ends | stated)
        ticked += 1
    with (tmp_path / "ticked.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)

    def built(mapping):
        out = tmp_path / f"{mapping.stem}.duckdb"
        result = omopmap.build(
            omopmap.read_mapping(mapping, examples / "dictionary.csv"),
            examples / "rows",
            out,
            values=examples / "values.csv",
            vocabulary=examples / "vocabulary",
        )
        with duckdb.connect(out) as cdm:
            return {
                table: sorted(map(str, cdm.sql(f"FROM cdm.{table}").fetchall()))
                for table in result.tables
                if table != "cdm_source"
            }

    expected = built(examples / "mapping.csv")
    assert ticked > 30
    assert len(expected["condition_occurrence"]) > 100
    assert built(tmp_path / "ticked.csv") == expected


def test_a_link_is_carried_to_each_namesakes_own_cdm_tables(desk):
    load(desk, *((f"{table}.pat_id", "text") for table in "abcd"), ("e.PAT_ID", "text"))
    desk.step("a", "visit_occurrence")
    desk.step("b", "drug_exposure", "death")
    desk.step("c", "care_site")
    desk.step("e", by_domain=True)
    desk.decide("d.pat_id", by=TWO)
    b, c, e = namesakes(desk.review, 0, ticking(desk, "a.pat_id", "the person"))
    assert {t.key for t in b.answer.targets} == {
        (t, "person_id") for t in ("drug_exposure", "death")
    }
    assert (c.column, c.answer, c.selected) == (desk.column("c.pat_id"), None, False)
    assert (len(e.answer.targets), e.answer.by_domain) == (6, True)


def test_a_namesake_gets_the_counterpart_with_the_stewards_own_fields_and_note(desk):
    load(desk, ("a.on", "timestamp"), ("b.on", "timestamp"))
    desk.step("b", "procedure_occurrence")
    answer = ticking(desk, "a.on", "the condition's start")
    dated = {replace(t, logic="UTC") for t in answer.targets if t.name.endswith("date")}
    [b] = namesakes(desk.review, 0, replace(answer, targets=frozenset(dated)))
    assert [(t.name, t.logic) for t in b.answer.targets] == [("procedure_date", "UTC")]


def test_a_namesake_that_the_matcher_reads_differently_is_not_ticked_in_advance(desk):
    desk.load(dictionary_of(["a.id", "b.id", "patient.id"]))
    offered = namesakes(desk.review, 0, ticking(desk, "a.id"))
    assert [(bool(each.answer), each.selected) for each in offered] == [(True, True), (True, False)]


@pytest.mark.parametrize(("count", "results"), [(3, 3), (2, 2), (1, 0)])
def test_a_few_results_make_a_wide_table_and_any_open_column_can_join_them(desk, count, results):
    desk.load(dictionary_of([*(f"vitals.{name}" for name in VITALS[:count]), "vitals.other"]))
    step = table_step(desk.review, 0)
    assert (step.wide.columns if step.wide else ()) == tuple(range(results))
    assert step.other_columns == tuple(range(results, count + 1))
