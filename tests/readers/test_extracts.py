"""Folders of CSV and Parquet extracts, of which only headers and schemas are read."""

import gzip

import pyarrow as pa
import pytest
from pyarrow import parquet

from omopmap.errors import InputError
from omopmap.readers import limits
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.document import Upload
from omopmap.schema.hints import Hints
from tests.readers.files import MARKER, refusal, write

LABS = pa.table({"lab_id": [1], "site": [MARKER], "taken": pa.array([0], pa.timestamp("us"))})


def read(*paths, header_row=None):
    return read_dictionary(paths, Hints(header_row=header_row, extract=True))


def columns(*paths, **hints):
    return [
        f"{c.table}.{c.name} {c.type}".strip() for c in read(*paths, **hints).dictionary.columns
    ]


def test_a_folder_gives_a_table_for_each_extract_and_no_value(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 100)
    write(tmp_path / "guests.csv", f"id,town\n1,{MARKER}\n".encode() + b'\xff\0"' * 999)
    write(tmp_path / "stays.tsv.gz", gzip.compress(f"stay_no\tward\n1\t{MARKER}".encode()))
    write(tmp_path / "more.csv", f"{MARKER},Mary,1970-01-01\n")
    write(tmp_path / "manual.pdf", "%PDF")
    parquet.write_table(LABS, tmp_path / "labs.parquet")
    parquet.write_to_dataset(LABS, tmp_path / "sent", ["site"])
    assert columns(tmp_path) == [
        *("guests.id", "guests.town", "labs.lab_id int64", "labs.site string"),
        *("labs.taken timestamp", "sent.lab_id int64", "sent.taken timestamp", "sent.site"),
        *("stays.stay_no", "stays.ward"),
    ]
    assert "more.csv: passed over" in "".join(read(tmp_path).notes)
    assert MARKER not in f"{read(tmp_path)}{read(tmp_path / 'sent')}"


def test_extracts_are_read_only_when_the_user_says_so(tmp_path):
    parquet.write_table(LABS, tmp_path / "labs.parquet")
    assert "--extract" in str(refusal(tmp_path))
    assert "--extract" in str(refusal(tmp_path / "labs.parquet"))


def test_new_rows_are_no_new_version_but_a_new_column_is(tmp_path):
    hashes = []
    for content in ("id,town\n1,a", "id,town\n2,b", "id,city\n2,b"):
        write(tmp_path / "guests.csv", content)
        hashes.append(read(tmp_path).origins[0].sha256)
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("above", ["", "sep=;\r\n", "Export of guests;;\r\n\r\n"])
def test_a_header_reads_as_windows_saves_it(encoding, above):
    content = f'{above};"Patient ID";Größe des Zimmers\r\n0;1;{MARKER}'.encode(encoding)
    assert columns(Upload("a.csv", content)) == ["a.Patient ID", "a.Größe des Zimmers"]


@pytest.mark.parametrize(
    "header",
    [
        "START,STOP,PATIENT,ENCOUNTER,CODE,BASE_COST,PAYER,DISPENSES",
        "STUDYID|DOMAIN|USUBJID|AETERM",
        "Name,Date of birth,Ward",
        "code,name",
        "wardId,beds",
        "mrn",
    ],
)
def test_usual_headers_are_recognised(header):
    names = header.replace("|", ",").split(",")
    assert columns(Upload("a.csv", header.encode())) == [f"a.{name}" for name in names]


@pytest.mark.parametrize(
    "row",
    [
        "1,Okafor,1970-01-01",
        "Okafor,Mary,female",
        "okafor,mary,asthma",
        "OKAFOR,BOISE,ID",
        "Okafor,Ann Key,Full code",
        "okafor_mary,death,ward_a",
        "okafor,patient,discharged",
        "P001,Okafor,visit_date,late",
        "Okafor,birth_date,31JAN1970",
        "Okafor,female,first_visit,primary_diagnosis,death",
        "Okafor^Mary^death",
        "okafor@example.org,visit_date,age",
        "Okafor Mary\ndeath",
        "Okafor",
        "Guests of ward 4\nOkafor,Mary",
    ],
)
def test_a_first_patient_never_becomes_column_names(row):
    with pytest.raises(InputError, match="--header-row") as caught:
        read(Upload("a.csv", f"{row}\n{row}\n".encode()))
    assert "okafor" not in str(caught.value).lower()


def test_the_user_can_vouch_for_a_header_but_not_for_plain_values(tmp_path):
    assert columns(Upload("a.csv", b"x\nward,beds\n"), header_row=2) == ["a.ward", "a.beds"]
    with pytest.raises(InputError):
        read(Upload("a.csv", b"Okafor,1970-01-01\n"), header_row=1)
    with pytest.raises(InputError):
        read(Upload("a.csv", b"id,town\n"), header_row=0)
    parquet.write_table(pa.table({"Okafor": [""], "1970-01-01": [""]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="could be a patient's row"):
        read(tmp_path)


def test_a_parquet_files_footer_is_enough(tmp_path):
    parquet.write_table(LABS, tmp_path / "labs.parquet")
    content = (tmp_path / "labs.parquet").read_bytes()
    footer = content[-8 - int.from_bytes(content[-8:-4], "little") :]
    assert columns(Upload("labs.parquet", b"PAR1" + footer)) == columns(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        read(Upload("labs.parquet", content[:-9]))


def test_a_dictionary_may_be_given_beside_a_folder_of_extracts(tmp_path):
    (tmp_path / "rows").mkdir()
    write(tmp_path / "rows" / "guests.csv", "id,town\n")
    about = write(tmp_path / "about.csv", "table,column,description\nguests,town,Home town")
    found = read(tmp_path / "rows", about).dictionary.columns
    assert [(c.name, c.description) for c in found] == [("id", ""), ("town", "Home town")]


def test_synthea_extracts_read_whole(data):
    folder = data / "synthea" / "rows"
    assert len(read(folder).dictionary.tables) == len(list(folder.glob("*.csv"))) > 10
