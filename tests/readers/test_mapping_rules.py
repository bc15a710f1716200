"""Expressions, constants, filters and joins in mapping files."""

from dataclasses import replace
from pathlib import Path

import pytest

from omopmap.schema.mapping import Kind
from tests.readers import test_mappings
from tests.readers.test_mappings import HEADER, arrows, faults

read = test_mappings.read


@pytest.mark.parametrize("name", ["mapping.csv", "mapping.xlsx", "etl.json.gz"])
def test_files_of_format_1_give_their_logic_its_own_places(read, name):
    pairs = read(Path(__file__).parent / "samples" / "format1" / name)
    assert {p.target_column: (p.group, p.expression, p.by_domain, p.logic) for p in pairs} == {
        "measurement_concept_id": ("", "", True, "LOINC"),
        "measurement_source_value": ("na", "'NA'", False, ""),
        "unit_concept_id": ("na", "8753", False, ""),
        "value_source_value": ("", "'+ve'", False, ""),
        "measurement_type_concept_id": ("", "", False, "Ask the lab"),
        "": ("", "", False, ""),
    }


def test_a_filter_or_join_between_two_tables_needs_no_kind(read):
    rows = "LABS,,Measurement,,code <> '',\nlabs,,measurement,,id > 0,pts.id = labs.id"
    (pair,) = read(f"{HEADER},filter,join\n{rows}")
    assert (arrows([pair]), pair.kind) == (["labs.>measurement."], Kind.TABLE)
    assert (pair.filter, pair.join) == ("(code <> '') AND (id > 0)", "pts.id = labs.id")


@pytest.mark.parametrize(
    ("row", "expression"),
    [
        (",,location,state,MA", "'MA'"),
        (",,location,state,NA", "'NA'"),
        (",,location,city,O'Fallon", "'O''Fallon'"),
        (",,measurement,measurement_date,2020-01-01", "'2020-01-01'"),
        (",,measurement,unit_concept_id,8876.0", "8876"),
        (",,measurement,value_source_value,code", "'code'"),
        ("labs,,measurement,unit_source_value,mmol/L", "'mmol/L'"),
        ("labs,,measurement,unit_source_value,'code'", "'code'"),
        ("labs,,measurement,value_as_number,CODE * 2", "CODE * 2"),
        ("labs,,measurement,value_source_value,'-' || code", "'-' || code"),
        ("labs,,measurement,value_as_number,labs.id", "labs.id"),
        ("labs,,measurement,measurement_date,born,pts.id = labs.id", "born"),
        (",,measurement,measurement_date,CURRENT_DATE", "CURRENT_DATE"),
    ],
)
def test_a_plain_value_becomes_sql_and_sql_stays(read, row, expression):
    (pair,) = read(f"{HEADER},expression,join\n{row}")
    assert (pair.kind, pair.expression) == (Kind.CONSTANT, expression)
    assert pair.source_table == row.partition(",")[0]


def test_a_constant_takes_no_table_from_the_row_above(read):
    rows = "labs,code,measurement,value_source_value,\n,,measurement,unit_concept_id,1"
    assert read(f"{HEADER},expression\n{rows}")[1].source_table == ""


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        (",,location,state,Maine,,", "location.state takes at most 2 characters."),
        (",,person,race_concept_id,white,,", "person.race_concept_id takes a whole number"),
        (
            "lab,,person,race_concept_id,0,,",
            "The dictionary has no table 'lab'. Did you mean labs?",
        ),
        ("labs,,persons,,,id > 0,", "CDM 5.4 has no table 'persons'."),
        (",,person,,,id > 0,", "A filter or join needs a source table and a target table."),
        ("labs,,person,,1,,", "The row has an expression or a vocabulary, but no target column."),
        ("labs,,person,person_id,,id > 0,", "The row has a target but no source column."),
        ("labs,id,person,person_id,,,Drug", "The by domain cell is not understood."),
    ],
)
def test_a_rule_that_cannot_be_kept_is_a_fault_with_its_row(read, row, fault):
    (found,) = faults(read, f"{HEADER},expression,filter,by_domain\n{row}")
    assert found.startswith(f", row 2: {fault}")


@pytest.mark.parametrize("empty", ["NA", "NULL", "nan"])
def test_a_programs_word_for_an_empty_cell_is_no_rule(read, empty):
    rows = (
        "labs,id,person,person_id,_,_,_\n_,_,person,race_concept_id,0,_,_\nlabs,_,person,_,_,id,_"
    )
    text = f"{HEADER},expression,filter,vocabulary\n"
    assert read(text + rows.replace(",_", f",{empty}").replace("\n_", f"\n{empty}")) == read(
        text + rows.replace(",_", ",").replace("\n_", "\n")
    )


def test_two_rows_of_one_pair_add_up_or_are_a_fault(read):
    start = f"{HEADER},expression,vocabulary\nlabs,code,note,note_text,upper(code),\n"
    (first,) = read(start)
    assert read(f"{start}labs,code,note,note_text,,LOINC") == [replace(first, vocabulary="LOINC")]
    assert "reviewed twice" in faults(read, f"{start}labs,code,note,note_text,lower(code),")[0]


def test_an_expression_makes_a_corrected_kind_a_choice(read):
    row = "labs,code,note,note_text,0.4,reviewed,derived,upper(code)"
    assert read(f"{HEADER},probability,status,kind,expression\n{row}")[0].kind is Kind.DERIVED


def test_an_inferred_encoding_is_told(read, tmp_path, caplog):
    row = "labs,code,note,note_text,Größe und Gewicht müssen für die Ärzte geprüft werden"
    (tmp_path / "m.csv").write_bytes(f"{HEADER},logic\n{row}".encode("cp1252"))
    assert read(tmp_path / "m.csv")[0].logic.startswith("Größe")
    assert "assumed the encoding" in caplog.text
