"""Tables in Markdown, HTML and Word, as dictionaries, mappings and code lists."""

import html
import io
import quopri
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.readers import limits
from omopmap.readers.codes import read_codes
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.document import Document, Upload
from omopmap.readers.formats.markup import markup_sheets
from omopmap.readers.mapping import read_mapping
from omopmap.readers.values import values_of_mapping
from omopmap.schema.catalogue import load_cdm
from tests.readers.files import MARKER, descriptions, notes, outline, refusal, write, zipped

SAMPLES = Path(__file__).parent / "samples"
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
COLUMNS = [["Column", "Type"], ["id", "int"]]


def word(body):
    """A Word file from a German Word, whose styles have translated ids."""
    styles = (
        f'<w:styles {WORD}><w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
        '<w:style w:styleId="Beschriftung"><w:name w:val="caption"/></w:style></w:styles>'
    )
    text = f"<w:document {WORD}><w:body>{body}</w:body></w:document>"
    return zipped({"word/document.xml": text, "word/styles.xml": styles})


def paragraph(text, style="Standard"):
    run = f"<w:r><w:t>{html.escape(text)}</w:t></w:r>"
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{run}</w:p>'


def word_table(rows):
    lines = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{line}</w:tr>' for line in lines)}</w:tbl>"


def html_table(rows):
    lines = ("<tr>" + "".join(f"<td>{html.escape(cell)}" for cell in row) for row in rows)
    return f"<table>{''.join(lines)}</table>"


def markdown_table(rows):
    escaped = [
        ["".join(c if c.isalnum() else f"\\{c}" if c > " " else c for c in cell) for cell in row]
        for row in rows
    ]
    lines = [escaped[0], ["---"] * len(rows[0]), *escaped[1:]]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_word(tables):
    return word("".join(paragraph(name, "berschrift1") + word_table(it) for name, it in tables))


def as_html(tables):
    return "".join(f"<h2>{name}</h2>{html_table(rows)}" for name, rows in tables).encode()


def as_markdown(tables):
    return "".join(f"## {name}\n\n{markdown_table(rows)}\n" for name, rows in tables).encode()


def as_web_archive(tables):
    head = b'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="B"\n\n--B\n'
    head += b"Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
    return head + quopri.encodestring(as_html(tables)) + b"\n--B--\n"


every_format = pytest.mark.parametrize("make", [as_word, as_html, as_markdown, as_web_archive])


def sheets(content, name="a"):
    content = content if isinstance(content, bytes) else content.encode()
    found = markup_sheets(Document(Upload(name, content)))
    return [(it.name, [list(row.cells) for row in it.rows() if row.number]) for it in found]


def names(content):
    return [name for name, _ in sheets(content)]


@pytest.mark.parametrize("name", ["guests.md", "guests_by_pandoc.html", "guests_by_pandoc.docx"])
def test_a_document_reads_the_same_in_each_format_that_pandoc_writes(name):
    path = SAMPLES / name
    assert outline(path) == [
        "guests.guest_key|int|Who it is",
        "guests.sex|char(1)|1 = male, 2 = female",
        "guests.tags|array<string>|Labels a | b",
        "ward_stays.stay_no|int|Stay number",
        "ward_stays.kind|int|Süd 病棟",
    ]
    assert descriptions(path) == {"guests": "One row for each guest.", "ward_stays": ""}
    kind = read_dictionary([path]).dictionary.columns[-1]
    assert [(each.code, each.name) for each in kind.codes] == [("1", "Planned"), ("2", "Urgent")]


@every_format
@given(
    st.lists(
        st.lists(
            st.from_regex(r"[a-zé<&|*_`]{1,6}( [1\[])?", fullmatch=True), min_size=2, max_size=2
        ),
        min_size=1,
        max_size=3,
    )
)
def test_every_cell_comes_back_as_it_was_written(make, rows):
    assert sheets(make([("labs", rows)])) == [("labs", rows)]


@every_format
def test_a_mapping_takes_its_cdm_table_from_the_heading(make, tmp_path):
    dictionary = read_dictionary([SAMPLES / "guests.md"]).dictionary
    rows = [
        ["Source table", "Source field", "Target field"],
        ["guests", "sex", "gender_concept_id"],
    ]
    path = write(tmp_path / "etl", make([("4.1 PERSON", rows)]))
    [pair] = read_mapping(path, dictionary, load_cdm())
    assert (pair.source, pair.target) == (("guests", "sex"), ("person", "gender_concept_id"))
    assert values_of_mapping(path, dictionary) == []


def test_a_rabbit_in_a_hat_document_names_both_tables_above_its_fields(tmp_path):
    dictionary = read_dictionary([SAMPLES / "guests.md"]).dictionary
    header = ["Destination Field", "Source Field", "Logic", "Comment"]
    body = paragraph("Table name: person")
    for table, column, field in (
        ("guests", "sex", "gender_concept_id"),
        ("ward_stays", "kind", "race_concept_id"),
    ):
        body += paragraph(f"Reading from {table}") + paragraph("Some logic.")
        body += word_table([header, ["person_id", "", "", ""], [field, column, "", ""]])
    pairs = read_mapping(write(tmp_path / "etl.docx", word(body)), dictionary, load_cdm())
    assert [(*pair.source, *pair.target) for pair in pairs] == [
        ("guests", "sex", "person", "gender_concept_id"),
        ("ward_stays", "kind", "person", "race_concept_id"),
    ]


@every_format
def test_a_code_list_keeps_its_zeros(make, tmp_path):
    path = write(tmp_path / "labs", make([("Labs", [["Code", "Name"], ["007", "Sodium"]])]))
    assert [(each.code, each.name) for each in read_codes(path).codes] == [("007", "Sodium")]


@every_format
def test_a_table_of_patients_is_refused_and_not_quoted(make, tmp_path):
    rows = [["Name", "Ward", "Notes"], [f"{MARKER} Smith", "4B", "Fell on the stairs"]]
    assert MARKER not in str(refusal(write(tmp_path / "a", make([("Ward list", rows)]))))


TABLE = html_table(COLUMNS)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<h2>3.1 Table: labs (all tests)</h2>T", ["labs"]),
        ("<h2>Table 12 - Ward Stay</h2>T<h2>The visits table</h2>T", ["Ward Stay", "visits"]),
        ('<h2>labs<a class="headerlink" href="#">¶</a></h2><h3>Column details</h3>T', ["labs"]),
        ("<h1>Acme</h1><h2>attributes</h2>T<h2>labs</h2>T", ["attributes", "labs"]),
        ("<h1>Acme</h1><p><b>labs</b></p>T<p><b>wards</b></p>T", ["labs", "wards"]),
        ("<h2>labs</h2><p><b>Deprecated</b></p>T", ["labs"]),
        ("<h2>labs</h2>T<p>It goes on here.</p>T", ["labs", "labs"]),
        ("<div>labs</div>T<div>wards</div>T", ["labs", "wards"]),
        ("<h1>Our warehouse</h1><table><caption>labs</caption><tr><td>id</table>", ["labs"]),
        ("<table><tr><td>Menu<td><h2>labs</h2>T</table>", ["labs"]),
        ("<h2>Stays (ward_stays)</h2>T<h2>Appendix A: labs</h2>T", ["ward_stays", "labs"]),
        ("<p>Table 1: labs</p>T<p>2. Wards table</p>T", ["labs", "Wards"]),
        ("<h1>Data dictionary</h1>T", [""]),
        ("T T", ["Table 1", "Table 2"]),
    ],
)
def test_a_table_is_named_by_what_stands_above_it(page, expected):
    page = page.replace("Table", "\0").replace("The", "\1").replace("T", TABLE)
    assert names(page.replace("\0", "Table").replace("\1", "The")) == expected


@pytest.mark.parametrize("step", [1, -1])
def test_word_captions_may_stand_above_or_below(step):
    captions = [paragraph(text, "Beschriftung") for text in ("Tabelle 1: labs", "Table 2. wards")]
    body = "".join("".join([caption, word_table(COLUMNS)][::step]) for caption in captions)
    assert names(word(body)) == ["labs", "wards"]


def test_html_spans_and_nested_lists_are_laid_out_as_in_a_workbook(tmp_path):
    page = f"""<html><script>document.write("<table><tr><td>{MARKER}")</script><table>
    <thead><tr><th rowspan=9>Table<th>Column<th colspan=2>Description<th>Values</thead>
    <tr><td rowspan=0>labs<td>lab_<wbr>id<td colspan=2>The&nbsp;test's
        <del>old</del> number<td>
    <tr><td><code>flag<td>One<br>two<td><td><table><tr><th>Code<th>Label<tr><td>H<td>High
        <tr><td>L<td>Low</table></table>"""
    path = write(tmp_path / "export.xls", page.encode("utf-16"))
    assert outline(path) == ["labs.lab_id||The test's number", "labs.flag||One\ntwo"]
    codes = read_dictionary([path]).dictionary.columns[1].codes
    assert [(each.code, each.name) for each in codes] == [("H", "High"), ("L", "Low")]


def test_word_merges_cells_and_accepts_tracked_changes():
    def cell(content, properties=""):
        return f"<w:tc><w:tcPr>{properties}</w:tcPr>{content}</w:tc>"

    edited = (
        "<w:p><w:r><w:t>lab</w:t></w:r><w:del><w:r><w:delText>_no</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>_id</w:t></w:r></w:ins><w:r><w:rPr><w:vanish/></w:rPr><w:t>x</w:t></w:r>"
        "<w:r><w:instrText>XE index</w:instrText></w:r></w:p>"
    )
    rows = [
        cell(paragraph("Labs"), '<w:gridSpan w:val="2"/>'),
        cell(paragraph("labs"), '<w:vMerge w:val="restart"/>') + cell(edited),
        "<w:trPr><w:del/></w:trPr>" + cell(paragraph("gone")),
        cell("<w:p/>", "<w:vMerge/>")
        + f"<w:sdt><w:sdtContent>{cell(paragraph('a') + paragraph('b'))}</w:sdtContent></w:sdt>",
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + cell(paragraph("c")),
    ]
    table = f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    assert sheets(word(table))[0][1] == [
        ["Labs", ""],
        ["labs", "lab_id"],
        ["labs", "a\nb"],
        ["", "c"],
    ]


def test_markdown_keeps_words_in_angle_brackets_and_ignores_code_blocks(tmp_path):
    text = """---
title: x
---
```sql
CREATE TABLE other (a int);
| Column | Type |
|--|--|
| hidden | int |
```
labs
====
Column | Type | Description
-|-|-
tags | array<string> | Of <table>,<br><b>all</b>
flag | int | 1 = yes | 0 = no
"""
    path = write(tmp_path / "a.md", text)
    assert outline(path)[0] == "labs.tags|array<string>|Of <table>,\nall"
    assert "cut short: 15" in notes(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'table,column,description\nlabs,id,"See\n\n| a | b |\n|---|---|\n| 1 | 2 |"'),
        ("a", "models:\n- name: labs\n  columns: [{name: id}]\n  description: 'a\n\n|-|-|\n'"),
        ("labs.md", "| Column | Type |\n| id | int |"),
        ("labs.csv", "<Project name>,\nColumn,Type\nid,int"),
    ],
)
def test_other_text_is_not_taken_for_markup(tmp_path, name, content):
    assert outline(write(tmp_path / name, content))[0].startswith("labs.id")


def entity(path):
    return f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e SYSTEM "{path.as_uri()}">]>'


def test_no_entity_or_link_is_resolved(tmp_path):
    secret = write(tmp_path / "secret.txt", MARKER)
    part = f"{entity(secret)}<document><body><p><r><t>&e;</t></r></p></body></document>"
    for content in (zipped({"word/document.xml": part}), f"{entity(secret)}<ODM>&e;</ODM>"):
        assert "has a DOCTYPE" in str(refusal(write(tmp_path / "a", content)))
    cell = f'&e;<iframe src="{secret.as_uri()}"></iframe>'
    page = f"{entity(secret)}<html><table><tr><td>Column<td>Description<tr><td>id<td>{cell}"
    assert outline(write(tmp_path / "a", page)) == ["a.id||&e;"]


def lying_about_its_size():
    content = bytearray(word(" " * 100_000))
    at = content.index(b"PK\x01\x02") + 24
    content[at : at + 4] = (10).to_bytes(4, "little")
    return bytes(content)


def in_bzip2():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("word/document.xml", "<a/>")
    return content.getvalue()


OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
REFUSED = {
    "no table": ("a.docx", word(paragraph("Hello")), "This Word file has no table"),
    "cut short": ("a.docx", word("")[:90], "This Word file is damaged"),
    "bad XML inside": ("a.docx", word("<w:p>"), "This Word file is damaged"),
    "false size": ("a.docx", lying_about_its_size(), "This Word file is damaged"),
    "bzip2": ("a.docx", in_bzip2(), "compression"),
    "password": ("a.docx", OLE, "This Word file is damaged, or has a password"),
    "old Word": ("a.doc", OLE + "WordDocument\0".encode("utf-16-le"), "as a Word document"),
    "RTF": ("a.doc", "{\\rtf1 Hello}", "as a Word document"),
    "slides": ("a.pptx", zipped({"ppt/presentation.xml": ""}), "PowerPoint"),
    "zip": ("a.zip", zipped({"a.csv": "column\nid"}), "Unpack it"),
    "XML": ("a.xml", f'<rows a="1>\n<row>{MARKER}</row></rows>', "not valid XML"),
    "other XML": ("a", f'<rows>\n<row a="1,2">"{MARKER}</row></rows>', "This is XML"),
    "Excel's XML": ("a.xls", '<?xml version="1.0"?><a b="office:spreadsheet"/>', "Excel workbook"),
    "page": ("a.html", "<!DOCTYPE html><p>Log in", "This HTML file has no table"),
    "prose": ("a.md", "# Hello", "This Markdown file has no table"),
    "bars": ("a.md", "# a\n\n|Column|Type|\n|-|\n|id|int|", "row 3: A table's header"),
    "deep HTML": ("a.html", "<html>" + "<div>" * 5000, "nested more than 100"),
    "deep Word": ("a.docx", word("<w:sdt>" * 200), "nested more than 100"),
    "wide": ("a.html", "<table><tr><td colspan=999999999999>a</table>" * 60, "50,000 cells"),
    "tall": ("a.html", "<table><tr>" + "<td rowspan=0>a" * 99 + "<tr>" * 999, "50,000 cells"),
    "unpacked": ("a.docx", word(" " * 2_000_000), "unpacks to more than 1 MB"),
    "elements": ("a.html", "<html>" + "<br>" * 6000, "5,000 elements"),
    "marks": ("a.md", "|a" * 6000, "5,000 elements"),
    "short rows": ("a.md", "|a" * 99 + "\n" + "|-" * 99 + "\na" * 99, "5,000 elements"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_is_named_for_what_it_is(case, tmp_path, monkeypatch):
    for limit, value in ("CELLS", 50_000), ("UNPACKED_BYTES", 1_000_000), ("YAML_NODES", 5000):
        monkeypatch.setattr(limits, limit, value)
    name, content, said = REFUSED[case]
    message = str(refusal(write(tmp_path / name, content)))
    assert said in message
    assert MARKER not in message
