"""What holds for every reader: one small source, in each format, with patient values beside it."""

import contextlib
import gzip
import json
import logging
import shutil
import sqlite3

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from omopmap.errors import InputError
from omopmap.readers.dictionary import READERS, read_dictionary
from omopmap.readers.document import Document
from omopmap.readers.formats.foreign import refuse_foreign
from tests.readers.files import MARKER, specification, write

COLUMNS = [("people", "id", "Who it is"), ("people", "born", ""), ("stays", "ward", "Süd 病棟")]


def delimited(folder):
    rows = [f"{table},{name},{about},{MARKER}" for table, name, about in COLUMNS]
    return write(folder / "a.csv", "\n".join(["table,column,description,example", *rows]))


def workbook(folder):
    rows = [["Table", "Field", "Label", "Sample values"], *([*c, MARKER] for c in COLUMNS)]
    return write(folder / "a.xlsx", {"All": rows, "Extract": f"mrn|name\n1|{MARKER}"})


def omap(folder):
    rows = [["omop", "table", "label", "d1", "d2", "d3", "d4"]]
    rows += [["person-person_id", f"{t}-{n}", 0, "", "", "", about] for t, n, about in COLUMNS]
    return write(folder / "a.xlsx", {"Sheet1": rows})


def scan_report(folder):
    rows = [["Table", "Field", "Description", "Type", "N rows", "Min", "Max"]]
    rows += [[*column, "INT", "<= 10", MARKER, MARKER] for column in COLUMNS]
    values = f"name|Frequency|description|Frequency\n{MARKER}|3|{MARKER}|2"
    return write(folder / "a.xlsx", {"Field Overview": rows, "people": values})


def riah(folder):
    tables = {}
    for table, name, about in COLUMNS:
        tables.setdefault(table, {})[name] = {"description": about}
    counts = {"valueCounts": [{"value": MARKER, "frequency": 1}], "mostFrequentValue": MARKER}
    arrows = [("people.id", "person.person_id", {})]
    return specification(folder / "a.json.gz", tables, arrows, valueCounts=counts)


def ddl(folder):
    return write(
        folder / "a.sql",
        f"""CREATE TABLE people (id int PRIMARY KEY, born date DEFAULT '{MARKER}');
INSERT INTO people VALUES (1, '{MARKER}; CREATE TABLE {MARKER} (a int);');
CREATE TABLE stays (ward text);
COPY stays (ward) FROM stdin;
{MARKER} O'Neil
CREATE TABLE {MARKER} (a int);
\\.
COMMENT ON COLUMN people.id IS 'Who it is';
COMMENT ON COLUMN stays.ward IS 'Süd 病棟';""",
    )


def redcap(folder):
    rows = [f"{name},{table},text,{about}" for table, name, about in COLUMNS]
    header = "Variable / Field Name,Form Name,Field Type,Field Label"
    return write(folder / "a.csv", "\n".join([header, *rows]))


def dbt(folder):
    return write(
        folder / "a.yml",
        f"""sources:
  - name: ehr
    tables:
      - name: people
        columns:
          - {{name: id, description: Who it is, meta: {{example: {MARKER}}}}}
          - name: born
      - name: stays
        columns: [{{name: ward, description: Süd 病棟}}]
""",
    )


def mapping_yaml(folder):
    return write(
        folder / "mapping.yaml",
        """format_version: 1
cdm: 5.4
dictionary:
- name: people
  columns: [{name: id, description: Who it is}, {name: born}]
- name: stays
  columns: [{name: ward, description: Süd 病棟}]
""",
    )


def html(folder):
    rows = [["Table", "Column", "Description", "Example"], *([*it, MARKER] for it in COLUMNS)]
    lines = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    return write(folder / "a.html", f"<table>{lines}</table>")


def frictionless(folder):
    resources = {}
    for table, name, about in COLUMNS:
        empty = {"name": table, "data": [[MARKER]], "schema": {"fields": []}}
        fields = resources.setdefault(table, empty)["schema"]["fields"]
        fields.append({"name": name, "description": about})
    return write(folder / "a.json", json.dumps({"resources": list(resources.values())}))


def define_xml(folder):
    body = "".join(
        f'<ItemGroupDef Name="{table}"><ItemRef ItemOID="{name}"/></ItemGroupDef>\n'
        f'<ItemDef OID="{name}" Name="{name}" Label="{about}"/>\n'
        for table, name, about in COLUMNS
    )
    text = f"<ODM><Study><MetaDataVersion>{body}</MetaDataVersion></Study></ODM>"
    return write(folder / "a.xml", f'<?xml version="1.0" encoding="UTF-8"?>\n{text}')


def database(folder):
    with contextlib.closing(sqlite3.connect(folder / "a.db")) as connection:
        connection.executescript(
            "create table people (id int, born date); create table stays (ward text);"
            f"insert into stays values ('{MARKER}');"
        )
    return f"sqlite:///{folder / 'a.db'}"


FILES = [delimited, workbook, omap, scan_report, riah, ddl, redcap, dbt, mapping_yaml]
FILES += [html, frictionless, define_xml]


def test_every_reader_is_under_the_contract(tmp_path_factory):
    documents = [Document(make(tmp_path_factory.mktemp("in"))) for make in [*FILES, database]]
    used = {next(read for read in READERS if read(document)) for document in documents}
    assert used == set(READERS) - {refuse_foreign}


@pytest.mark.parametrize("make", [*FILES, database])
def test_each_format_gives_the_same_source_and_no_patient_value(make, tmp_path, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    reading = read_dictionary([make(tmp_path)])
    expected = [(t, n, "" if make is database else about) for t, n, about in COLUMNS]
    assert [(c.table, c.name, c.description) for c in reading.dictionary.columns] == expected
    assert MARKER not in f"{reading}{caplog.text}{capfd.readouterr()}"


@pytest.mark.parametrize("make", FILES)
def test_a_format_is_recognised_by_its_content(make, tmp_path):
    path = make(tmp_path)
    renamed = shutil.copy(path, tmp_path / "download")
    assert read_dictionary([renamed]).dictionary == read_dictionary([path]).dictionary


@pytest.mark.parametrize(
    "make", [delimited, ddl, redcap, dbt, mapping_yaml, html, frictionless, define_xml]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_formats_read_the_same_from_windows(make, encoding, tmp_path):
    path = make(tmp_path)
    expected = read_dictionary([path]).dictionary
    write(path, path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert read_dictionary([path]).dictionary == expected


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("table,column\npts,pts.", "pts."),
        ("CREATE TABLE t (PRIMARY KEY ((1)), a int);", "a"),
        ('{"sourceDb": {"tables": [{"name": "t", "fields": [{"name": "a\\ud800"}]}]}}', "a"),
    ],
)
def test_a_name_is_never_empty_or_half_a_character(tmp_path, content, name):
    assert read_dictionary([write(tmp_path / "a", content)]).dictionary.columns[0].name == name


PIECES = [b"", b"\n", b'"', b"'", b",", b"(", b")", b"[", b"{", b":", b"\0", b"\xff", b"- ", b"."]


@pytest.mark.parametrize("make", FILES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.sampled_from(PIECES)), max_size=4)
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(make, tmp_path, edits):
    path = make(tmp_path)
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    for place, length, piece in edits:
        at = int(place * len(content))
        content = content[:at] + piece + content[at + length :]
    try:
        dictionary = read_dictionary([write(path, content)]).dictionary
    except InputError as error:
        assert all(fault.file == str(path) and fault.remedy for fault in error.faults)
    else:
        assert len(dictionary.index) == len(dictionary.columns) > 0
        assert all(c.name and c.table == t.name != "" for t in dictionary.tables for c in t.columns)
