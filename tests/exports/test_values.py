"""Value maps in every format that holds them."""

import csv
import io
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import example as also
from hypothesis import given, settings
from hypothesis import strategies as st

from omopmap.errors import OmopmapError
from omopmap.exports.formats import FORMATS
from omopmap.exports.specification import Specification
from omopmap.exports.sssom import sssom_values
from omopmap.exports.values import stcm_csv, usagi_csv, values_csv
from omopmap.readers.codes import read_codes
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.values import read_values
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.mapping import Status
from omopmap.schema.values import ValueRow, value_maps
from omopmap.service.export_files import read_mapping_file
from tests.building.harness import PEOPLE, PERSON, Case
from tests.exports.mappings import CDM, exported, pair

LONG = "a column.with a very long name"
COLUMNS = (
    Column("t", "sex", codes=(Code("007", "Male", "Sex"), Code("no", "Female", frequency=0))),
    *(Column("t", name) for name in ("sbp", "cough", "fever", LONG)),
)
WHO = {"decided_by": "ann|b", "decided_at": datetime(2030, 5, 6, 7, 8, 9, tzinfo=UTC)}
ROWS = [
    ValueRow("t", "sex", "007", 8507, field="gender", name="Male", context="Sex", **WHO),
    ValueRow("t", "sex", "-9", 0, field="gender", name="=1+1", frequency=0, comment="a, b"),
    ValueRow("t", "sbp", "", 401, concept_name="Systolic", domain="Measurement"),
    ValueRow("t", "sbp", "", 501, field="unit", concept_name="mmHg", vocabulary="UCUM"),
    ValueRow("t", "cough", "N", 0, makes_row=False),
    ValueRow("t", "cough", "Y", 101, makes_row=True),
    ValueRow("t", "fever", "Y", 102, makes_row=True),
    ValueRow("t", LONG, "++", 101),
    ValueRow("t", LONG, "++", 102),
    ValueRow("t", LONG, "x" * 60, 103, field="value"),
    ValueRow("t", LONG, "guess", 103, status=Status.PROPOSED, probability=0.5),
]


def mapped(rows=ROWS):
    pairs = [pair("t.sex", "person.gender_concept_id")]
    return Specification("clinic", Dictionary((Table("t", COLUMNS),)), CDM, pairs, values=rows)


def read_back(folder, format, rows=ROWS):
    path = folder / f"export{FORMATS[format].suffix}"
    path.write_bytes(exported(format, mapped(rows)))
    return read_values(path, mapped().dictionary)


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode())))


@pytest.mark.parametrize("format", ["values", "yaml", "xlsx"])
def test_our_own_formats_keep_all_that_a_row_says(tmp_path, format):
    rows = [*ROWS, ValueRow("t", "fever", "?", 0, status=Status.PROPOSED)]
    assert Counter(read_back(tmp_path, format, rows)) == Counter(rows)


@pytest.mark.parametrize("format", ["yaml", "xlsx"])
def test_a_mapping_file_brings_its_value_maps(tmp_path, format):
    (own := tmp_path / "mapping.yaml").write_bytes(exported("yaml", mapped()))
    (path := tmp_path / f"mapping.{format}").write_bytes(exported(format, mapped()))
    found = read_mapping_file(path, read_dictionary([own]), [own], cdm=None, trust=False)
    assert found.specification.dictionary == mapped().dictionary
    assert found.specification.pairs == mapped().pairs
    assert Counter(found.specification.values) == Counter(ROWS)


CODES = st.text("aB0 .:|%'\"=+-@,;é\\", min_size=1, max_size=6).filter(lambda t: t == t.strip())


@pytest.mark.parametrize("format", ["values", "yaml", "usagi", "sssom"])
@settings(max_examples=20)
@given(
    rows=st.lists(
        st.builds(
            ValueRow,
            *(st.just("t"), st.sampled_from(["sex", LONG]), CODES, st.integers(0, 3)),
            field=st.sampled_from(["concept", "value", "unit", "race"]),
        ),
        min_size=1,
        max_size=5,
        unique=True,
    )
)
@also(rows=ROWS)
def test_every_decision_reads_back_and_no_guess_becomes_one(tmp_path_factory, format, rows):
    def decisions(rows):
        return {(*r.question, r.concept_id, r.makes_row, r.name) for r in rows if r.settled}

    assert decisions(read_back(tmp_path_factory.getbasetemp(), format, rows)) == decisions(rows)


def test_source_to_concept_map_fits_the_cdms_table_and_reads_back(tmp_path):
    fields = [field for field in CDM.fields if field.table == "source_to_concept_map"]
    lines = table(stcm_csv(ROWS))
    assert list(lines[0]) == [field.name for field in fields]
    for field, line in ((field, line) for field in fields for line in lines):
        assert line[field.name] or not field.required
        if field.type.startswith("varchar"):
            assert len(line[field.name]) <= int(field.type[8:-1])
    assert {"-9", "++"} <= {line["source_code"] for line in lines}
    found = value_maps(read_back(tmp_path, "stcm"))
    assert found["t", "sex"].concepts == {"concept": {"007": (8507,), "-9": (0,)}}
    assert found["t", "cough"].marked == ("Y",)
    for name in ("sbp", LONG):
        assert found["t", name].concepts == value_maps(ROWS)["t", name].concepts


def test_codes_that_source_to_concept_map_cannot_tell_apart_are_refused():
    with pytest.raises(OmopmapError, match="too long"):
        stcm_csv([ValueRow("t", "sex", "x" * 50 + end, 1) for end in "ab"])


def test_usagi_gets_its_own_columns_a_line_a_row_and_no_two_codes_run_together():
    content = usagi_csv([*ROWS, replace(ROWS[0], code="2", comment="two\nlines")])
    lines = table(content)
    assert ",".join(name for name in lines[0] if not name.startswith("ADD_INFO:")) == (
        "sourceCode,sourceName,sourceFrequency,sourceAutoAssignedConceptIds,matchScore,"
        "mappingStatus,equivalence,statusSetBy,statusSetOn,conceptId,conceptName,domainId,"
        "mappingType,comment,createdBy,createdOn,assignedReviewer"
    )
    assert len(content.splitlines()) == len(lines) + 1
    assert (lines[0]["statusSetOn"], lines[1]["sourceName"]) == ("1904281689000", "'=1+1")
    assert [line["mappingType"] for line in lines[2:4]] == ["MAPS_TO", "MAPS_TO_UNIT"]
    assert lines[5]["sourceName"] != lines[6]["sourceName"]
    assert lines[10]["mappingStatus"] == "UNCHECKED"


@pytest.mark.parametrize(
    "write", [values_csv, usagi_csv, stcm_csv, lambda rows: sssom_values("labs", rows)]
)
def test_rows_with_no_column_are_written_and_read_too(tmp_path, write):
    rows = [ValueRow("", "", "1.5", 401, name="Sodium"), ValueRow("", "", "x", 0, name="Junk")]
    (path := tmp_path / "answers.txt").write_bytes(write(rows))
    assert read_codes(path).answers == {"1.5": (401,), "x": ()}


def test_one_changed_answer_changes_one_line_of_the_yaml():
    before = exported("yaml", mapped()).splitlines()
    after = exported("yaml", mapped([*ROWS[:0:-1], replace(ROWS[0], concept_id=8532)])).splitlines()
    changed = [new.strip() for old, new in zip(before, after, strict=True) if old != new]
    assert changed == [b"concept_id: 8532"]


def test_the_design_document_shows_each_answer_and_marks_a_guess():
    page = exported("html", mapped()).decode().partition('<h2 id="values">')[2]
    for text in ("8507", "Systolic", "the column itself", "no concept", "makes no row", "proposed"):
        assert text in page


def test_oracle_gets_its_rows_with_no_as_before_their_alias():
    case = Case([PEOPLE], PERSON, {("people", "sex"): {"F": (1,)}})
    script = " ".join(exported("sql", case.spec, dialect="oracle").decode().split())
    assert "FROM ( VALUES (1, 'F', 1, 'Gender', 0) ) v(lookup, code," in script
