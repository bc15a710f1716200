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
