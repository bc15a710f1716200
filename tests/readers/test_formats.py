"""Scan reports, REDCap, dbt and OMAP, on real files too; and several files as one source."""

import gzip
import json

import pytest

from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import read_mapping
from omopmap.readers.omap import read_omap
from omopmap.schema.catalogue import load_cdm
from tests.readers.files import descriptions, keys, notes, outline, refusal, specification, write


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
        ("a.json", b'// Ours\n{"fields": []}', "row 1: This is not valid JSON"),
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


def test_dbt_types_come_from_meta_and_from_a_seeds_configuration(tmp_path):
    schema = """seeds:
  - name: bills
    config:
      column_types:
        BILL_NO: int
        paid: "{%- if target.type == 'bigquery' -%} string {%- else -%} varchar {%- endif -%}"
    columns:
      - {name: bill_no, config: {meta: {is_primary_key: true}}}
      - {name: due, meta: {data_type: date, is_primary_key: false}}
"""
    project = "seeds:\n  acme:\n    +schema: raw\n    wards:\n      +column_types: {no: int}\n"
    paths = write(tmp_path / "a.yml", schema), write(tmp_path / "dbt_project.yml", project)
    assert outline(*paths) == [
        "bills.bill_no|int",
        "bills.due|date",
        "bills.paid|string",
        "wards.no|int",
    ]
    assert keys(*paths) == (["bills.bill_no"], {})


@pytest.mark.parametrize(
    ("latest", "expected"),
    [
        ("", ["m.a|int|Shared", "m.c"]),
        ("latest_version: 1", ["m.a||Shared", "m.b"]),
        ("latest_version: 9", ["m.b", "m.d"]),
    ],
)
def test_a_versioned_dbt_model_is_read_as_its_latest_version(tmp_path, latest, expected):
    model = f"""models:
  - name: m
    {latest}
    columns: [{{name: a, description: Shared}}, {{name: b}}]
    versions:
      - v: 10
        columns: [{{include: '*', exclude: [b]}}, {{name: a, data_type: int}}, {{name: c}}]
      - {{v: 9, columns: [{{include: [b]}}, {{name: d}}]}}
      - v: 1
"""
    assert outline(write(tmp_path / "a.yml", model)) == expected


def test_a_repeated_yaml_key_loses_nothing_in_silence(tmp_path):
    text = """models:
  - name: a
    columns: [{name: x}]
    description: Old
    description: New
    columns: [{name: y}]
models:
  - name: b
    constraints: [{type: foreign_key, columns: [z], to: "ref('a', v='2')", to_columns: [x]}]
    columns:
      - name: z
"""
    path = write(tmp_path / "a.yml", text)
    assert outline(path) == ["a.x", "a.y", "b.z"]
    assert keys(path) == ([], {"b.z": "a.x"})
    assert "line 5 replaces an earlier `description`" in notes(path)
    assert "row 12: One entry has two names" in str(refusal(write(path, f"{text}        name: w")))


REDCAP = [
    ("field_name", "form_name", "field_type", "field_label", "select_choices_or_calculations"),
    ("entry_no", "intake", "text", "Entry number", ""),
    ("aches", "intake", "checkbox", "Aches", "1, Knee | -9, Hip"),
    ("smokes", "habits", "yesno", "Smoker?", ""),
    ("phone", "habits", "text", "Telephone", ""),
]


def redcap(path, delimiter="\t"):
    return write(path, "\n".join(map(delimiter.join, REDCAP)))


def test_redcap_metadata_is_the_same_in_each_form_that_redcap_gives(tmp_path):
    fields = [dict(zip(REDCAP[0], row, strict=True)) for row in REDCAP[1:]]
    items = ("".join(f"<{k}><![CDATA[{v}]]></{k}>" for k, v in it.items()) for it in fields)
    paths = [
        redcap(tmp_path / "caret.csv", "^"),
        write(tmp_path / "a.json", json.dumps(fields)),
        write(tmp_path / "a.xml", f"<records><item>{'</item><item>'.join(items)}</item></records>"),
    ]
    expected = read_dictionary([redcap(tmp_path / "a.csv")]).dictionary
    assert len(expected.columns[1].codes) == 2
    assert [read_dictionary([path]).dictionary for path in paths] == [expected] * 3


def test_a_redcap_dictionary_describes_its_export_and_no_other_table(tmp_path):
    names = "entry_no", "redcap_event_name", "aches___1", "aches____9", "smokes", "habits_complete"
    other = "CREATE TABLE labs (entry_no int, hb int);"
    export = f"CREATE TABLE study ({' int, '.join(names)} int); {other}"
    project, ddl = redcap(tmp_path / "a.csv"), write(tmp_path / "a.sql", export)
    assert outline(project, ddl) == outline(ddl, project)
    assert outline(project, ddl) == [
        "study.entry_no|int|Entry number",
        "study.redcap_event_name|int",
        "study.aches___1|int|Aches (choice=Knee)",
        "study.aches____9|int|Aches (choice=Hip)",
        "study.smokes|int|Smoker?",
        "study.habits_complete|int|Whether the form habits is complete",
        "labs.entry_no|int",
        "labs.hb|int",
    ]
    assert "the export lacks: phone" in notes(project, ddl)
    assert list(descriptions(project, write(ddl, other))) == ["intake", "habits", "labs"]


def test_a_specifications_long_table_names_are_restored_as_a_scans_are(scan, tmp_path):
    tables = {number + LONG[:-4]: {"x": {}} for number in ("1_", "2020_", "2_x", "3_x")}
    arrows = [(f"1_{LONG[:-4]}.x", "person.person_id", {})]
    assert list(descriptions(specification(tmp_path / "a.json", tables, []))) == [
        LONG[:-4],
        *[*tables][1:],
    ]
    path = specification(tmp_path / "a.json", {}, arrows)
    sheet = write(
        tmp_path / "a.csv", f"source_table,source_column,target\n1_{LONG},x,person.person_id"
    )
    for mapping in (path, sheet):
        [pair] = read_mapping(mapping, read_dictionary([scan]).dictionary, load_cdm())
        assert pair.source == (LONG, "x")


@pytest.mark.parametrize("end", ["sourceItem", "cdmItem"])
def test_an_arrow_without_an_end_is_listed_and_the_rest_are_read(tmp_path, caplog, end):
    arrows = [("a.id", "person.person_id", {}), ("a.born", "person.year_of_birth", {end: None})]
    path = specification(tmp_path / "a.json", {}, arrows)
    [pair] = read_mapping(path, read_dictionary([path]).dictionary, load_cdm())
    assert pair.source == ("a", "id")
    assert (
        f"lack an end, at {'a.born' if end == 'cdmItem' else 'person.year_of_birth'}" in caplog.text
    )


def test_a_yaml_merge_that_is_merged_again_is_no_repeated_key(tmp_path):
    text = """models:
  - name: t
    columns:
      - &a {name: a, data_type: int}
      - &b {<<: *a, name: b}
      - {<<: *b, name: c}
"""
    assert outline(write(tmp_path / "a.yml", text)) == ["t.a|int", "t.b|int", "t.c|int"]
