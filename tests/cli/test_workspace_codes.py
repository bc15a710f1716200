"""Codes on their way into a workspace, and value maps on their way out."""

import csv
from pathlib import Path

import duckdb
import pytest
from openpyxl import Workbook

from omopmap.review.codes.lists import code_lists
from tests.coded import ASTHMA, FEMALE, MALE, PROJECT, SMOKES, VOCABULARY, CodeDesk, project
from tests.workspaces import LEAD


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setenv("OMOPMAP_VOCABULARY", str(VOCABULARY))
    return project(tmp_path)


def listed(desk, name):
    codes = code_lists(desk.review)[desk.code(name)].codes.values()
    return [(each.text, each.code.frequency) for each in codes]


def test_a_code_list_is_added_to_the_column_that_is_named(cli, desk):
    Path("drugs.csv").write_text("code,name,frequency\nA1,Aspirin,12\n2,Metformin,40\n")
    status, said = cli("add clinic --codes drugs.csv")
    assert (status, "TABLE.COLUMN=FILE" in said, desk.review.source.listed) == (2, True, 0)
    assert "Read 2 codes" in cli("add clinic --codes medicine.drug=drugs.csv")[1]
    assert listed(desk, "medicine.drug=1") == [("2", 40), ("A1", 12), ("1", None), ("8", None)]
    assert not desk.values


@pytest.mark.parametrize("option, format", [("--codes", "usagi"), ("--mapping", "yaml")])
def test_a_releases_value_maps_are_exported_and_imported_as_answers(cli, desk, option, format):
    desk.give("enrolment.sex=1", FEMALE)
    desk.give("history.illness=3", ASTHMA)
    desk.sign()
    file = "out.yaml" if format == "yaml" else "out.csv"
    assert cli(f"export clinic --format {format} --out {file}")[0] == 0
    other = CodeDesk(desk.workspace, "other").mapped_as_given()
    assert cli(f"add other {option} {file} --by ann")[0] == 0
    assert other.values == desk.values
    assert {row.decided_by for row in other.draft.values} == {"imported by ann"}


def test_a_scans_values_are_read_only_when_asked_and_only_for_look_ups(cli, desk):
    book = Workbook()
    book.active.title = "Field Overview"
    for row in (["Table", "Field"], ["enrolment", "sex"], ["enrolment", "dob"]):
        book.active.append(row)
    values = book.create_sheet("enrolment")
    for row in (["sex", "Frequency", "dob", "Frequency"], ["U", 9, "1960-04-02", 8], ["X", 4]):
        values.append(row)
    book.save("scan.xlsx")
    assert "1 scanned values" in cli("add clinic --scan-values scan.xlsx")[1]
    assert [code.code for own in desk.review.ledger.items.added.values() for code in own] == ["U"]
    assert cli("add clinic --scan-values dictionary.csv")[0] == 2


def test_a_build_uses_the_release_and_lists_the_common_codes_that_it_lacks(cli, desk):
    desk.give("history.smoker=1", SMOKES)
    desk.give("enrolment.sex=2", MALE)
    desk.sign()
    header = next(csv.reader(next((PROJECT / "rows").iterdir()).read_text().splitlines()))
    Path("rows").mkdir()
    with Path("rows/export.csv").open("w") as file:
        writer = csv.DictWriter(file, header)
        writer.writeheader()
        sexes = enumerate(["2"] * 5 + ["U"] * 6 + ["rare"] * 4)
        writer.writerows({"record_id": n, "dob": "1970-01-01", "sex": sex} for n, sex in sexes)
    status, said = cli("build clinic --data rows --out omop.duckdb")
    assert status == 0, said
    assert listed(desk, "enrolment.sex=2") == [("U", 6), ("1", None), ("2", None), ("9", None)]


def test_status_and_diff_tell_of_codes(cli, desk):
    assert "15 codes: 0 reviewed, 0 disputed, 15 open." in cli("run clinic")[1]
    for concept in (MALE, FEMALE):
        desk.give("enrolment.sex=1", concept, by=LEAD)
        assert cli("publish clinic --yes")[0] == 0
    assert "15 codes: 1 reviewed" in cli("status")[1]
    assert "enrolment.sex '1': 8507 Male -> 8532 Female" in cli("diff clinic")[1]


def test_a_file_that_lost_its_zeros_answers_the_codes_that_are_listed(cli, desk):
    Path("list.csv").write_text("code,name,count\n007,Asthma,4\n007,Asthma,5\n")
    Path("saved.csv").write_text(f"code,name,concept_id\n7,Asthma,{ASTHMA}\n")
    cli("add clinic --codes medicine.drug=list.csv")
    cli("add clinic --codes medicine.drug=saved.csv")
    assert desk.values == {"medicine.drug=007": {ASTHMA}}
    assert listed(desk, "medicine.drug=007")[0] == ("007", 9)
    desk.sign()
    Path("saved.csv").write_text(f"code,name,concept_id\n7,Asthma,{SMOKES}\n")
    cli("export clinic --format values --values medicine.drug=saved.csv --out out.csv")
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [(row["code"], row["concept_id"]) for row in rows] == [("007", str(SMOKES))]


def test_add_says_how_many_answers_a_new_name_reopens(cli, desk):
    def add(name):
        Path("list.csv").write_text(f"code,name\nA1,{name}\n")
        return cli("add clinic --codes medicine.drug=list.csv")[1]

    add("Asthma")
    desk.give("medicine.drug=A1", ASTHMA)
    assert "renames their codes: 1." in add("Wheeze") and not desk.values
    assert "renames" not in add("Asthma") and desk.values


def test_two_concepts_for_a_field_that_takes_one_settle_nothing(cli, desk):
    rows = "".join(f"enrolment,sex,1,{concept}\n" for concept in (FEMALE, MALE))
    Path("both.csv").write_text(f"source_table,source_column,code,concept_id\n{rows}")
    cli("add clinic --codes both.csv")
    assert (desk.state("enrolment.sex=1"), desk.values) == ("open", {})
    desk.give("history.smoker=1", SMOKES)
    desk.sign()
    said = cli(f"build clinic --values both.csv --data {PROJECT / 'rows'} --out omop.duckdb")[1]
    assert f"'1' both concept {MALE} and {FEMALE}" in said
    with duckdb.connect("omop.duckdb") as cdm:
        assert cdm.execute("SELECT DISTINCT gender_concept_id FROM cdm.person").fetchall() == [(0,)]
