"""The contract that every format keeps."""

import io
import re
import zipfile
from collections import Counter
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import example as also
from hypothesis import given, settings

from omopmap.errors import OmopmapError
from omopmap.exports.formats import FORMATS
from omopmap.readers.mapping import read_mapping
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.mapping import Kind, Status
from tests.exports.mappings import SQL, awkward, example, exported, pair, small, specifications

DISPUTE = small(
    pair("t.x", "measurement.value_as_number", Status.DISPUTED, logic="x*2", decided_by="a"),
    pair("t.x", "measurement.value_as_number", Status.DISPUTED, logic="x/2", decided_by="b"),
    pair(".", "measurement.unit_concept_id", Status.DISPUTED, logic="1", decided_by="a"),
    pair(".", "measurement.unit_concept_id", Status.DISPUTED, logic="2", decided_by="b"),
)


def text_of(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content.decode()
    archive = zipfile.ZipFile(io.BytesIO(content))
    return "\n".join(archive.read(name).decode() for name in archive.namelist())


class FormatContract:
    def test_names_every_arrows_column_and_field_and_keeps_its_logic(self, format):
        text = text_of(exported(format, example()))
        for arrow in example().arrows:
            assert arrow.source_column in text
            assert arrow.target_column in text
            assert arrow.logic in text

    def test_gives_the_same_bytes_again(self, format):
        assert exported(format, example()) == exported(format, example())

    @pytest.mark.parametrize("status", [Status.PROPOSED, Status.AUTO, Status.DISPUTED])
    def test_marks_what_no_person_settled(self, format, status):
        def mentions(of):
            spec = small(pair("t.sex", "person.gender_source_value", of))
            content = exported(format, spec)
            if format != "xlsx":
                return text_of(content).lower().count(status)
            sheet = openpyxl.load_workbook(io.BytesIO(content))["person"]
            return sum(row.count(status) for row in sheet.values)

        assert mentions(status) > mentions(Status.REVIEWED)

    def test_takes_both_sides_of_a_dispute_over_one_pair(self, format):
        assert "DISPUTED" in text_of(exported(format, DISPUTE)).upper()

    def test_takes_an_empty_mapping(self, format):
        text = text_of(exported(format, replace(example(), pairs=[])))
        assert text
        assert "F is 8532" not in text

    def test_takes_another_cdm(self, format):
        old = replace(pair("t.src", "note.note_text"), target_table="visit_detail")
        spec = small(replace(old, target_column="admitting_source_value"))
        content = exported(format, replace(spec, cdm=load_cdm("5.3")))
        assert "admitting_source_value" in text_of(content)


@pytest.mark.parametrize("format", [n for n, it in FORMATS.items() if not it.values_only])
class TestEveryFormat(FormatContract):
    pass


RULED = small(
    pair("t.code", "measurement.measurement_concept_id", vocabulary="LOINC", by_domain=True),
    pair("t.", "measurement.unit_concept_id", expression="8876"),
    pair("t.", ".", target_table="note", kind=Kind.TABLE, filter="kept", join="u.id = t.code"),
)


@pytest.mark.parametrize("format", ["html", "sssom", "riah"])
def test_people_see_each_rule(format):
    text = re.sub("</?(small|code)>|:", "", text_of(exported(format, RULED)))
    for rule in (
        "Vocabulary LOINC",
        "By domain",
        "Expression 8876",
        "For rows of t",
        "Filter kept",
    ):
        assert rule in text
    assert "Join u.id = t.code" in text
    assert not RULED.unmapped


@settings(max_examples=15)
@given(specifications())
@also(awkward())
def test_any_mapping_can_be_exported_in_every_format(spec):
    for format in FORMATS:
        assert text_of(exported(format, spec))


@pytest.mark.parametrize("format", ["csv", "xlsx", "riah", "yaml"])
@settings(max_examples=25)
@given(spec=specifications())
@also(spec=awkward())
@also(spec=example())
@also(spec=DISPUTE)
@also(spec=RULED)
@also(spec=small(pair(".", "person.ethnicity_concept_id", expression="'unknown'")))
@also(spec=small(pair(".", "drug_exposure.refills", expression="1.5")))
@also(spec=small(*(pair(f"t.c{i}", "note.note_text", filter=sql) for i, sql in enumerate(SQL))))
def test_export_then_import_gives_the_same_mapping(tmp_path_factory, format, spec):
    path = tmp_path_factory.getbasetemp() / f"round_trip{FORMATS[format].suffix}"
    path.write_bytes(exported(format, spec))
    assert Counter(read_mapping(path, spec.dictionary, spec.cdm)) == Counter(spec.pairs)


@pytest.mark.parametrize("format", ["sql", "dbt", "sssom", "html"])
def test_a_rejected_pair_is_left_out_of_what_does_not_read_back(format):
    kept = pair("t.id", "person.person_id")
    spec = small(kept, pair("t.id", "note.note_text", Status.REJECTED))
    assert exported(format, spec) == exported(format, small(kept))


def test_an_unknown_format_or_dialect_lists_the_choices():
    with pytest.raises(OmopmapError, match="csv, yaml, xlsx"):
        exported("word", example())
    with pytest.raises(OmopmapError, match="postgres, duckdb"):
        exported("sql", example(), dialect="access")
