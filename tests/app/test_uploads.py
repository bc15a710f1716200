"""Uploads, sent as the page's script sends them."""

import asyncio
import gzip
import io
import tempfile

import openpyxl
import pytest

from omopmap.readers import limits
from omopmap.schema.hints import Hints
from omopmap.service import uploads
from omopmap.store.findings import list_findings
from omopmap.store.sources import find_source, get_source, load_version
from omopmap_review.web import upload_forms
from tests.app.served import mounted
from tests.app.user import Shown
from tests.workspaces import BELIEFS, GENDER, YEAR, dictionary_of

NEW, CLINIC = "/review/upload", "/review/sources/clinic/upload"
WARD = "table,column,type,description\npatient,id,int,Number\npatient,born,date,Birthday\n"
MAPPING = "source_table,source_column,target_table,target_column\n"
MARKER = "Zq7Marker"
PATIENTS = "NAME,WARD,BORN\n" + "".join(f"{MARKER} Smith,B{n},1950-01-0{n}\n" for n in range(1, 9))


def send(user, address, files=(), **fields):
    """`files` are a field, a name and a content each."""
    parts = [(field, (name, content)) for field, name, content in files] or {"none": ("", b"")}
    headers = {"Omopmap-Stay": "1"}
    return Shown(user.client, user.client.post(address, data=fields, files=parts, headers=headers))


def digest_of(preview):
    return preview.html.select_one("[name=digest]")["value"]


def confirm(user, address, files=(), **fields):
    digest = digest_of(send(user, address, files, **fields))
    return send(user, address, files, digest=digest, **fields).response.headers["Omopmap-Next"]


def newest(workspace, name):
    source = get_source(workspace, name)
    return load_version(workspace, source, source.version)


def clinic_csv(*without):
    columns = dictionary_of([name for name in BELIEFS if name not in without]).columns
    rows = (f"{column.table},{column.name},{column.type}\n" for column in columns)
    return "table,column,type\n" + "".join(rows)


def workbook(**sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def test_several_files_are_previewed_and_become_a_source_only_when_confirmed(desk, lead):
    files = [
        ("dictionary", "C:\\work\\ward.csv", WARD),
        ("dictionary", "lab.sql.gz", gzip.compress(b"CREATE TABLE lab (code text);")),
    ]
    preview = send(lead, NEW, files, name="ward", cdm="5.3")
    assert preview.texts("#outcome") == ["2 tables, 3 columns"]
    assert sorted(preview.texts(".outline dt")) == ["born", "code", "id"]
    assert find_source(desk.workspace, "ward") is None
    assert confirm(lead, NEW, files, name="ward", cdm="5.3") == "/review/sources/ward/scoring"
    source = get_source(desk.workspace, "ward")
    assert (source.locations, source.trains) == (("upload:ward.csv", "upload:lab.sql.gz"), False)
    assert newest(desk.workspace, "ward").cdm.version == "5.3"


def test_only_a_lead_uploads(one):
    assert {one.open(address).status for address in (NEW, CLINIC)} == {403}
    assert {send(one, at, [("dictionary", "a.csv", WARD)]).status for at in (NEW, CLINIC)} == {403}


def test_every_fault_of_every_file_is_shown_and_none_can_be_confirmed(desk, lead):
    files = [("dictionary", "empty.csv", ""), ("dictionary", "paper.pdf", "%PDF-1.4")]
    preview = send(lead, NEW, files)
    empty, paper = preview.texts("#faults li")
    assert "empty.csv: The file is empty. Save" in empty and "paper.pdf: This is a PDF" in paper
    assert not preview.html.select("[name=digest]")
    assert send(lead, NEW, files, name="ward", digest="0").status == 409
    assert (find_source(desk.workspace, "ward"), list_findings(desk.workspace)) == (None, [])


def test_the_faults_of_a_mapping_and_of_code_lists_come_together(lead):
    files = [
        ("mapping", "m.csv", MAPPING + "patient,born,person,year_of_berth\n"),
        ("codes", "list.csv", "code,name\nF,Female\n"),
    ]
    mapping, codes = send(lead, CLINIC, files).texts("#faults li")
    assert "m.csv, row 2" in mapping and "Did you mean year_of_birth?" in mapping
    assert "Type its column" in codes


def test_nothing_of_an_upload_reaches_a_disk_or_a_log(desk, lead, monkeypatch, caplog, tmp_path):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda *_, **__: pytest.fail("It was spooled."))
    refused = send(lead, NEW, [("dictionary", "ward.csv", PATIENTS + "\n" * 1_100_000)])
    assert refused.texts("#faults li") and MARKER not in refused.response.text
    unread = f"CREATE TABLE t (a int); INSERT INTO t VALUES ('{MARKER}');"
    confirm(lead, NEW, [("dictionary", "dump.sql", unread)], name="dump")

    def crash(files, hints):
        raise ValueError(files[0].content)

    monkeypatch.setattr(uploads, "read_source", crash)
    crashed = send(lead, NEW, [("dictionary", "ward.csv", PATIENTS)])
    assert "failed with ValueError" in crashed.texts("#faults li")[0]
    assert MARKER not in crashed.response.text + caplog.text
    kept = (path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not any(MARKER.encode() in content for content in kept)


def test_an_upload_names_no_path_and_no_database(lead, tmp_path):
    secret = tmp_path / "OMOP_CDMv9_Field_Level.csv"
    secret.write_text(f"cdmTableName,cdmFieldName,isRequired,cdmDatatype\n{MARKER},a,No,int\n")
    for name in (str(secret), f"sqlite:///{tmp_path}/omopmap.db"):
        assert send(lead, NEW, [("dictionary", name, WARD)]).texts(".outline dt") == ["id", "born"]
        assert "needs a dictionary" in send(lead, NEW, dictionary=name).texts("#faults li")[0]
    assert "not known" in send(lead, CLINIC, cdm=str(secret)).texts("#faults li")[0]


def test_the_readers_limits_hold(lead, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MEGABYTE)
    bomb = gzip.compress(b"a" * (limits.MEGABYTE + 1))
    assert "unpacks to more" in send(lead, NEW, [("dictionary", "a.gz", bomb)]).texts("li")[0]


@pytest.mark.parametrize(("declared", "most_read"), [([(b"content-length", b"9999")], 0), ([], 3)])
def test_an_endless_body_is_refused_at_the_limit(desk, monkeypatch, declared, most_read):
    monkeypatch.setattr(upload_forms, "BODY_BYTES", 2500)
    start = b'--b\r\nContent-Disposition: form-data; name="dictionary"; filename="a"\r\n\r\n'
    headers = [(b"content-type", b"multipart/form-data; boundary=b"), (b"cookie", b"user=lead")]
    headers += [(b"sec-fetch-site", b"same-origin"), *declared]
    scope = {"type": "http", "method": "POST", "path": NEW, "query_string": b"", "headers": headers}
    read, answers = [], []

    async def receive():
        read.append(start.ljust(1000) if not read else bytes(1000))
        return {"type": "http.request", "body": read[-1], "more_body": True}

    async def answer(message):
        answers.append(message)

    asyncio.run(mounted(desk.workspace)(scope, receive, answer))
    assert (answers[0]["status"], len(read)) == (413, most_read)


def test_a_new_version_says_what_it_would_keep_reopen_and_lose(desk, lead):
    for column, field in [("patient.born", YEAR), ("patient.sex", GENDER), ("audit.reason", YEAR)]:
        desk.decide(column, field)
    text = clinic_csv("audit.reason").replace("sex,text", "sex,integer")
    files = [("dictionary", "v2.csv", text)]
    said = send(lead, CLINIC, files).texts("#answer-counts li")
    assert "1 kept, 1 reopened, 1 lost" in said[0]
    assert get_source(desk.workspace, "clinic").version == 1
    confirm(lead, CLINIC, files)
    assert lead.open("changes/versions").texts("#answer-counts li") == said


def test_only_what_was_previewed_is_confirmed(desk, lead):
    files = [("dictionary", "v2.csv", clinic_csv("audit.reason"))]
    digest = digest_of(send(lead, CLINIC, files))
    other = [("dictionary", "v2.csv", clinic_csv("patient.sex"))]
    assert send(lead, CLINIC, other, digest=digest).status == 409
    assert send(lead, CLINIC, files, digest=digest, cdm="5.3").status == 409
    desk.decide("audit.reason", YEAR)  # An answer that it would lose, and that was not shown.
    assert send(lead, CLINIC, files, digest=digest).status == 409
    assert get_source(desk.workspace, "clinic").version == 1
    digest = digest_of(send(lead, CLINIC, files))
    desk.decide("patient.born", YEAR)  # One that it keeps.
    assert send(lead, CLINIC, files, digest=digest).status == 204


@pytest.mark.parametrize(
    ("name", "message"), [("CLINIC", "already a source"), ("a/b", "cannot be")]
)
def test_a_new_source_needs_a_name_of_its_own(desk, lead, name, message):
    files = [("dictionary", "ward.csv", WARD)]
    refused = send(lead, NEW, files, name=name, digest=digest_of(send(lead, NEW, files)))
    assert (refused.status, message in refused.text) == (400, True)
    assert get_source(desk.workspace, "clinic").version == 1


def test_a_value_list_that_was_not_previewed_is_not_confirmed(lead):
    text = "table,column,allowed_values\npatient,sex,1 = Male | 2 = {}\n"
    seen, other = ([("dictionary", "a.csv", text.format(name))] for name in ("Female", "Other"))
    assert send(lead, NEW, other, name="a", digest=digest_of(send(lead, NEW, seen))).status == 409


def test_a_source_moves_to_a_known_or_an_uploaded_cdm(desk, lead):
    assert not send(lead, CLINIC, cdm="5.4").html.select("[name=digest]")
    confirm(lead, CLINIC, cdm="5.3")
    assert newest(desk.workspace, "clinic").cdm.version == "5.3"
    fields = "cdmTableName,cdmFieldName,isRequired,cdmDatatype\npets,pet_id,Yes,integer\n"
    tables = "cdmTableName,tableDescription\npets,Animals\n"
    files = [("cdm_files", "OMOP_CDMv9_Table_Level.csv", tables)]
    confirm(lead, CLINIC, [*files, ("cdm_files", "OMOP_CDMv9_Field_Level.csv", fields)])
    cdm = newest(desk.workspace, "clinic").cdm
    assert (cdm.version, cdm.tables[0].description) == ("9", "Animals")


def test_a_mapping_and_a_code_list_are_counted_and_then_imported(desk, lead):
    desk.decide("patient.born", YEAR)
    rows = "patient,born,person,birth_datetime\npatient,sex,person,gender_concept_id\n"
    codes = "code,name,concept_id\nF,Female,8532\nM,Male,8507\n"
    files = [("mapping", "m.csv", MAPPING + rows), ("codes", "list.csv", codes)]
    said = send(lead, CLINIC, files, code_column="patient.sex").texts(".outcome")[0]
    assert "1 would be imported as decided" in said and "1 already answered" in said
    assert "2 listed" in said and "2 would be imported as decided" in said
    assert desk.review.source.revision == 1
    confirm(lead, CLINIC, files, code_column="patient.sex")
    assert desk.mapped("patient.born") == {YEAR: "reviewed"}
    assert "imported by lead" in desk.pairs("patient.sex")[0].decided_by
    assert {(row.code, row.concept_id) for row in desk.draft.values} == {("F", 8532), ("M", 8507)}


def test_the_lead_has_the_last_word_on_a_sheet_and_the_source_remembers_it(desk, lead):
    rows = [["Our export"], ["Tafel", "Ding", "Wat"], ["patient", "birth_date", "Day of birth"]]
    files = [("dictionary", "odd.xlsx", workbook(Cover=[["Hello"]], Velden=rows))]
    refused = send(lead, NEW, files)
    assert [box["value"] for box in refused.html.select("[name=sheet]")] == ["Cover", "Velden"]
    said = {"sheet": "Velden", "header_row": "2", "column": [*"ABC"]}
    confirm(lead, NEW, files, name="odd", role=["table", "column", "description"], **said)
    assert newest(desk.workspace, "odd").dictionary.columns[0].description == "Day of birth"
    roles = ("A", "table"), ("B", "column"), ("C", "description")
    assert get_source(desk.workspace, "odd").hints == Hints(("Velden",), 2, roles)
    page = lead.open("/review/sources/odd/upload")
    assert page.texts("option[selected]") == ["table", "column", "description"]
    assert page.html.select_one("[name=sheet][checked]")["value"] == "Velden"
