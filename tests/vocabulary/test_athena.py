"""A download that was re-saved, cut short or thinned gives the same rows, or says what is wrong."""

import shutil
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.errors import InputError
from omopmap.vocabulary.athena import file
from tests.vocabulary.downloads import CONCEPTS, as_athena, as_csv, read, tables, write


def changed(changes, save=as_athena):
    return lambda rows: save([[changes.get(cell, cell) for cell in row] for row in rows])


RESAVED = {
    "commas": as_csv,
    "semicolons and a BOM": partial(as_csv, delimiter=";", encoding="utf-8-sig"),
    "tabs with quotes": partial(as_csv, delimiter="\t"),
    "every cell quoted": partial(as_csv, delimiter="\t", quoting=1, lineterminator="\n"),
    "Unicode text": partial(as_csv, delimiter="\t", encoding="utf-16"),
    "CR alone": partial(as_csv, lineterminator="\r"),
    "sep line": lambda rows: b"sep=;\r\n" + as_csv(rows, delimiter=";"),
    "empty rows and columns": lambda rows: (
        as_csv([[*r, "", ""] for r in [*rows, [""] * 3]]) + b"\n"
    ),
    "capitals, reordered": lambda rows: as_athena(
        [row[::-1] for row in [list(map(str.upper, rows[0])), *rows[1:]]]
    ),
    "ISO dates": changed({"20020131": "2002-01-31 00:00:00", "20991231": "2099-12-31"}),
    "American dates": changed({"20020131": "1/31/2002", "20991231": "12/31/2099"}, as_csv),
    "German dates": changed({"20020131": "31.01.2002", "20991231": "31.12.2099"}, as_csv),
    "from R": changed({"": "NA"}),
    "from pandas": changed({"20020131": "20020131.0", 4180186: "4180186.0"}),
}


@pytest.fixture
def clean(tmp_path):
    return read(write(tmp_path / "clean"))


def refusal(path):
    with pytest.raises(InputError) as refused:
        read(path)
    return str(refused.value)


def test_athenas_own_files_are_read_as_they_are(clean):
    rows, notes = clean
    assert [row["concept_name"] for row in rows["concept"]] == [row[1] for row in CONCEPTS]
    assert rows["concept"][0]["valid_start_date"] == date(2002, 1, 31)
    assert (rows["concept"][0]["invalid_reason"], notes) == (None, [])


@pytest.mark.parametrize("block", [200, file.BLOCK])
@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_download_gives_the_same_rows(tmp_path, monkeypatch, clean, form, block):
    monkeypatch.setattr(file, "BLOCK", block)
    assert read(write(tmp_path / "saved", save=RESAVED[form])) == clean


def test_it_may_be_nested_zipped_or_named_by_its_main_file(tmp_path, clean):
    inner = write(tmp_path / "outer/download/v5")
    (inner / "CONCEPT_SYNONYM.csv").rename(inner / "concept_synonym.txt")
    zipped = Path(shutil.make_archive(tmp_path / "athena", "zip", tmp_path / "outer"))
    assert [read(path) for path in (tmp_path / "outer", zipped, inner / "CONCEPT.csv")] == [
        clean
    ] * 3
    write(tmp_path / "outer/download/v6")
    assert "several vocabularies" in refusal(tmp_path / "outer")


def test_what_is_no_download_is_refused(tmp_path):
    assert "no such folder" in refusal(tmp_path / "absent")
    assert "no CONCEPT.csv" in refusal(tmp_path)


def test_a_damaged_zip_is_refused(tmp_path):
    zipped = Path(shutil.make_archive(tmp_path / "athena", "zip", write(tmp_path / "athena")))
    content = zipped.read_bytes()
    at = content.index(b"CONCEPT.csv") + 100
    for damaged in (content[:-200], content[:at] + bytes(20) + content[at + 20 :]):
        zipped.write_bytes(damaged)
        assert "damaged" in refusal(zipped)


@given(st.sampled_from(["concept", "concept_relationship"]), st.floats(0, 0.85))
def test_a_cut_at_any_byte_is_noticed(table, share):
    with TemporaryDirectory() as folder:
        path = write(Path(folder)) / f"{table.upper()}.csv"
        content = path.read_bytes()
        path.write_bytes(content[: int(share * len(content))])
        try:
            said = " ".join(read(path.parent)[1])
        except InputError as error:
            said = str(error)
        assert path.name in said


@pytest.mark.parametrize("block", [200, file.BLOCK])
def test_a_cut_within_a_row_names_the_row(tmp_path, monkeypatch, block):
    monkeypatch.setattr(file, "BLOCK", block)
    path = write(tmp_path / "athena") / "CONCEPT.csv"
    path.write_bytes(path.read_bytes().partition(b"RxNorm")[0])
    assert "row 15: The file is cut short: the row has 4 of 10 cells" in refusal(path)


def test_a_cut_at_a_rows_end_shows_against_the_other_files(tmp_path):
    content = tables()
    del content["concept"][-4:]
    assert "lacks 4 of the 17 concepts" in refusal(write(tmp_path / "athena", content))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"1083811000119108": "1.08381E+15"}, "Concept 2 has the code SNOMED 1.08381E+15"),
        ({"8867-4": "Apr-67"}, "turned it into a date"),
        ({"001.0": "1"}, "dropped its leading zeros"),
        ({"001.0": "250", "250.00": "250"}, "dropped its trailing zeros"),
        ({"25.01": "25,01"}, "turned it into a number"),
        ({"second": "02-Jan"}, "Concept 42 has the name 02-Jan"),
    ],
)
def test_what_excel_destroyed_is_refused(tmp_path, changes, cause):
    spared = {"1083811000119108": "108", "001.0": "101.1", "250.00": "250.01"}
    assert cause in refusal(write(tmp_path / "athena", save=changed(spared | changes, as_csv)))


def test_a_few_spoiled_codes_in_a_file_that_excel_did_not_save_get_a_note(tmp_path):
    _, (note,) = read(write(tmp_path / "athena", save=changed({"3003": "4.33E+14"})))
    assert "Concept 3 has the code SNOMED 4.33E+14" in note


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (partial(as_csv, encoding="cp1252"), "row 3: It is not in UTF-8"),
        (lambda rows: as_athena(rows).replace(b"\n", b",,\r\n"), "Excel has split its rows"),
        (changed({"20020131": "1/2/2002", "20991231": "3/4/2099"}), "day or its month first"),
        (changed({"20020131": "20020231"}), "row 2: Its valid_start_date, '20020231', is not a"),
        (changed({"22": "2.2E+1"}), "row 14: Its concept_id, '2.2E+1', is not a whole number"),
        (lambda rows: as_athena([*rows, rows[1]]), "lists concept 1 more than once"),
        (lambda rows: as_athena(rows[1:]), "row 1: Its header lacks concept_id"),
    ],
)
def test_other_damage_is_refused_with_its_cause(tmp_path, save, cause):
    assert cause in refusal(write(tmp_path / "athena", save=save))


def test_a_file_that_fills_a_sheet_was_cut_by_excel(tmp_path):
    header, row, *_ = tables()["concept_synonym"]
    path = write(tmp_path / "athena") / "CONCEPT_SYNONYM.csv"
    path.write_bytes(as_athena([header]) + as_athena([row]) * 1_048_575)
    assert "1,048,576 rows, so Excel has cut it short" in refusal(path.parent)


def test_cpt4_concepts_that_wait_for_their_names_are_no_cut(tmp_path):
    content = tables()
    waiting = [[n, "", "Procedure", "CPT4", "CPT4", "S", n, "", "", ""] for n in range(900, 905)]
    content["concept_cpt4"] = [content["concept"][0], *waiting]
    content["concept_relationship"] += [[n, n, "Maps to", "", "", ""] for n in range(900, 905)]
    _, (note,) = read(write(tmp_path / "athena", content))
    assert note.startswith("5 CPT4 concepts are left out")
    assert "cpt.sh" in note


def test_a_missing_file_is_named_with_what_is_lost(tmp_path):
    (write(tmp_path / "athena") / "CONCEPT_RELATIONSHIP.csv").unlink()
    _, (note,) = read(tmp_path / "athena")
    assert "no CONCEPT_RELATIONSHIP.csv, so its 6 non-standard and retired concepts" in note
