import csv
from pathlib import Path

import pytest

import omopmap
from tests.cli.conftest import cli  # noqa: F401
from tests.coding.conftest import DRUGS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def read(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def codes(cli, download):  # noqa: F811
    lines = "".join(f"{n:03},{name}\n" for n, name in enumerate(DRUGS))
    Path("list.csv").write_text(f"code,name\n{lines}")
    return lambda more="": cli(f"codes list.csv --vocabulary {download} --out out {more}")


def test_it_writes_ranked_candidates_and_no_guess_as_a_decision(codes):
    assert codes("--top 3")[0] == 0
    rows = read("out/candidates.csv")
    assert list(rows[0])[:8] == [
        *("code", "concept_id", "rank", "probability", "concept_name", "domain_id"),
        *("vocabulary_id", "concept_class_id"),
    ]
    assert [(row["code"], row["rank"]) for row in rows[:4]] == [
        *(("000", "1"), ("000", "2"), ("000", "3"), ("001", "1"))
    ]
    assert rows[0]["concept_name"] == "furosemide"
    assert {row["status"] for row in read("out/values.csv")} == {"proposed"}
    assert {row["mappingStatus"] for row in read("out/usagi.csv")} == {"UNCHECKED"}


def test_known_answers_are_kept_and_rank_the_rest(codes):
    Path("known.csv").write_text("code,concept_id\n" + "".join(f"{n:03},20{n}\n" for n in range(6)))
    assert "6 answered and 6 to review" in codes("--known known.csv")[1]
    rows = read("out/values.csv")
    assert [int(row["concept_id"]) for row in rows] == list(range(200, 212))
    assert [row["status"] for row in rows] == ["reviewed"] * 6 + ["proposed"] * 6


def test_an_edited_values_file_is_never_lost(codes):
    codes()
    values = Path("out/values.csv")
    edited = values.read_text().replace("000,100,concept,proposed", "000,200,concept,reviewed")
    values.write_text(edited)
    status, said = codes()
    assert (status, "--known out/values.csv" in said, values.read_text()) == (2, True, edited)
    assert codes("--known out/values.csv")[0] == 0
    assert (read(values)[0]["concept_id"], read(values)[0]["status"]) == ("200", "reviewed")
    assert edited in [path.read_text() for path in Path("out").glob("values*")]


def test_a_retired_answer_reopens_with_its_replacement(codes):
    Path("known.csv").write_text("code,concept_id\n000,10\n001,0\n002,999\nelse,7\n")
    said = codes("--known known.csv")[1]
    assert "retired" in said and "such as 999" in said and "'else'" in said
    found = {row["code"]: (row["concept_id"], row["status"]) for row in read("out/values.csv")}
    assert [found[code] for code in ("000", "001", "002", "else")] == [
        *(("9", "proposed"), ("0", "reviewed"), ("999", "reviewed"), ("7", "reviewed"))
    ]


def test_an_unknown_domain_lists_the_vocabularys_own(codes):
    status, said = codes("--domain Drugs")
    assert (status, "Condition, Drug, Measurement" in said) == (2, True)
    assert codes("--domain drug")[0] == 0


def test_python_gives_the_same_files(codes, download):
    codes()
    omopmap.codes("list.csv", vocabulary=download).save("again")
    assert Path("again/candidates.csv").read_bytes() == Path("out/candidates.csv").read_bytes()


def edit(change):
    """Save `out/values.csv` again, with `change` made to each row."""
    rows = [row | change(row) for row in read("out/values.csv")]
    with Path("out/values.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_answers_find_their_codes_after_a_spreadsheet_dropped_the_zeros(codes):
    Path("list.csv").write_text("code,name\n007,furosemide\n7,other\n4.50,third\n")
    codes()
    given = {"007": ("7", "200"), "7": ("7", "0"), "4.50": ("4.5", "201")}
    edit(lambda row: dict(zip(("code", "concept_id"), given[row["code"]], strict=True)))
    edit(lambda row: {"status": "reviewed"})
    assert "3 answered" in codes("--known out/values.csv")[1]
    found = {row["code"]: row["concept_id"] for row in read("out/values.csv")}
    assert found == {"007": "200", "7": "0", "4.50": "201"}


def test_an_answer_that_lost_its_zeros_and_has_no_name_is_refused(codes):
    Path("known.csv").write_text("code,concept_id\n1,200\n")
    status, said = codes("--known known.csv")
    assert (status, "1 is not listed, but 001 is" in said) == (2, True)


def test_a_corrected_row_keeps_nothing_of_its_guess(codes):
    codes()
    edit(lambda row: {"concept_id": "0", "status": "reviewed"})
    codes("--known out/values.csv")
    rows = read("out/values.csv")
    assert {(row["concept_name"], row["domain"], row["probability"]) for row in rows} == {("",) * 3}


def test_an_open_code_keeps_its_note_its_unit_and_its_rejections(codes):
    Path("known.csv").write_text(
        "code,concept_id,concept_field,status,comment\n"
        "000,100,,rejected,\n000,,,,Ask the pharmacy.\n"
        "001,10,,reviewed,\n001,7,unit,reviewed,\n002,202,,reviewed,\n002,10,unit,reviewed,\n"
    )
    assert "not standard: 2." in codes("--known known.csv")[1]
    codes("--known out/values.csv")
    rows = read("out/values.csv")
    assert (rows[0]["comment"], rows[0]["concept_id"] != "100") == ("Ask the pharmacy.", True)
    assert [(row["code"], row["concept_field"], row["status"]) for row in rows[1:6]] == [
        *(("000", "concept", "rejected"), ("001", "concept", "proposed")),
        *(("001", "unit", "reviewed"), ("002", "concept", "reviewed"), ("002", "unit", "proposed")),
    ]


def test_a_whole_sources_export_answers_the_list_of_one_column(codes):
    Path("known.csv").write_text(
        "source_table,source_column,code,name,concept_id\n"
        f"labs,test,000,Sodium,7\nlabs,test,001,Glucose,7\nmeds,drug,000,{DRUGS[0]},200\n"
    )
    said = codes("--known known.csv")[1]
    assert "1 answered" in said and "2 rows of other lists" in said
    settled = (row for row in read("out/values.csv") if row["status"] == "reviewed")
    assert [(row["code"], row["concept_id"]) for row in settled] == [("000", "200")]


def test_a_domain_with_no_fixed_list_asks_for_a_vocabulary(codes, cli):  # noqa: F811
    status, said = cli("codes list.csv --out out --domain Drug")
    assert (status, "--vocabulary" in said) == (2, True)
