"""Scan reports, REDCap, dbt and OMAP, on real files too; and several files as one source."""

import gzip

import pytest

from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.omap import read_omap
from tests.readers.files import descriptions, keys, notes, outline, refusal, write


@pytest.mark.parametrize(
    ("name", "tables", "columns"),
    [
        ("formats/ScanReport-reference-v0.10.7-csv.xlsx", 2, 40),
        ("formats/ScanReport_csv.xlsx", 5, 45),
        ("formats/ScanReport_sas.xlsx", 4, 101),
        ("formats/ScanReport_sql.xlsx", 3, 42),
        ("formats/ScanReport_minimal.xlsx", 1, 7),
        ("formats/CCC19_DataDictionary.csv", 7, 360 - 13),
        ("formats/_synthea__models.yml", 18, 257),
        ("formats/etl-specs.json.gz", 18, 249),
        ("formats/riah_mapping_example_0.10.0.json.gz", 3, 42),
        ("rematch/MIMIC_III_Schema.csv", 26, 298),
        ("omap/omop_synthea_data.xlsx", 12, 111),
    ],
)
def test_real_files_read_with_their_known_counts(data, name, tables, columns):
    dictionary = read_dictionary([data / name]).dictionary
    assert (len(dictionary.tables), len(dictionary.columns)) == (tables, columns)


def test_every_corpus_dictionary_reads_whole(data):
    paths = (data / "corpus").glob("*/dictionary.csv")
    assert sum(len(read_dictionary([path]).dictionary.columns) for path in paths) == 9006


def test_an_omap_workbook_is_a_labelled_source(data):
    source = read_omap(data / "omap" / "omop_cms_data.xlsx")
    assert (source.family, len(source.answers)) == ("cms", 96)
    assert sum(map(len, source.answers.values())) == 196
    assert ("visit_occurrence", "discharged_to_concept_id") in source.labelled_fields


LONG = "a_table_name_of_more_than_31_characters.csv"


@pytest.fixture
def scan(tmp_path):
    fields = f"patients.csv|\ufeffId|INT|-1\npatients.csv|Born|DATE|-1\n\n1_{LONG}|x|INT|-1"
    return write(
        tmp_path / "scan.xlsx",
        {
            "Overview": f"Table|Field|Type|N rows\n{fields}\n2020_labs|x|INT|5",
            "Table Overview": f"Table|Description\n1_{LONG}|Odds and ends",
        },
    )


def test_a_scan_reports_long_table_names_are_restored(scan):
    assert descriptions(scan) == {"patients.csv": "", LONG: "Odds and ends", "2020_labs": ""}


def test_descriptions_are_merged_onto_a_scan_and_what_did_not_match_is_listed(scan, tmp_path):
    sheet = write(
        tmp_path / "about.csv",
        "table,column,type,description,table description\nPATIENTS,ID,text,Who it is,All people\n"
        "PATIENTS,died,,Day of death,\nwards,name,,,",
    )
    assert outline(sheet, scan) == outline(scan, sheet)
    assert outline(sheet, scan)[:2] == ["patients.csv.Id|INT|Who it is", "patients.csv.Born|DATE"]
    assert list(descriptions(scan, sheet).values()) == ["All people", "Odds and ends", ""]
    assert "matched nothing that is defined: PATIENTS.died, table wards" in notes(scan, sheet)


def test_descriptions_without_tables_go_to_every_column_of_that_name(scan, tmp_path):
    sheet = write(tmp_path / "glossary.csv", "Variable,Label\nX,Unknown\nborn,Birthday")
    described = [line.rpartition("|")[2] for line in outline(scan, sheet)]
    assert described == ["INT", "Birthday", "Unknown", "Unknown"]


def test_several_spreadsheets_make_one_source(tmp_path):
    tables = write(tmp_path / "tables.csv", "Table,Description\nLABS,Tests")
    labs = write(tmp_path / "labs.csv", "Field,Type\nid,int")
    people = write(tmp_path / "people.tsv.gz", gzip.compress(b"Field\tType\nid\tint"))
    assert descriptions(tables, labs, people) == {"labs": "Tests", "people": ""}
    assert "defines no columns" in str(refusal(tables))


def test_redcap_fields_lose_their_markup_and_gain_a_type(tmp_path):
    path = write(
        tmp_path / "a.csv",
        "field_name,form_name,field_type,field_label,field_note,"
        "text_validation_type_or_show_slider_number\nrecord_id,intake,text,Study ID,,\n"
        "hello,intake,descriptive,Welcome,,\nseen,intake,text,<p>Day&nbsp;<b>seen</b></p>,,date_ymd\n"
        "hb,labs,text,Hb <10 or >20,g/dL,number_1dp\nsmokes,labs,yesno,Smoker?,,\n"
        "ill,labs,checkbox,Illnesses,,",
    )
    assert outline(path) == [
        "intake.record_id|text|Study ID",
        "intake.seen|date|Day seen",
        "labs.hb|number|Hb <10 or >20 (g/dL)",
        "labs.smokes|boolean|Smoker?",
        "labs.ill|checkbox|Illnesses",
    ]


def test_dbt_tests_and_constraints_are_keys_and_names_stay_text(tmp_path):
    path = write(
        tmp_path / "schema.yml",
        """version: 2
models:
  - name: people
    description: "{{ doc('people') }}"
    columns:
      - &id {name: id, data_type: int, tests: [unique, not_null]}
      - name: no
      - name: 010
        description:
  - name: labs
    constraints: [{type: primary_key, columns: [id]}]
    columns:
      - <<: *id
        tests:
          - relationships: {arguments: {to: "source('ehr', 'people')", field: id}}
""",
    )
    assert outline(path) == ["people.id|int", "people.no", "people.010", "labs.id|int"]
    assert keys(path) == (["people.id", "labs.id"], {"labs.id": "people.id"})
    assert descriptions(path) == {"people": "", "labs": ""}


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.gz", gzip.compress(b"\xac\xed\x00\x05", mtime=0), "ends in .json.gz"),
        ("a.json.gz", gzip.compress(b"{}" * 999, mtime=0)[:20], "cut short"),
        ("a.json", b'{"sourceDb": {\n', "row 2: This is not valid JSON"),
        ("a.json", b'{"sourceDb": {"@ref": 9}}', "damaged"),
        ("a.yml", b"models:\n  - name: [", "not valid YAML"),
        ("a.yml", b"name: my_project", "no dbt sources or models"),
        ("a.pdf", b"%PDF-1.7", "a PDF file"),
        ("a.xlsx", b"PK\x03\x04 and no more", "damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "has a password"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "neither text"),
        ("a.csv", b"", "empty"),
    ],
)
def test_the_wrong_kind_of_file_is_named_as_such(tmp_path, name, content, said):
    assert said in str(refusal(write(tmp_path / name, content)))
