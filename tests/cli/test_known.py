"""A mapping file means the same to every command that reads one."""

import csv
import re
from pathlib import Path

HEADER = "source_table,source_column,target_table,target_column,status\n"
LOOP = "suggest dictionary.csv --out out --known out/mapping.csv"


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def save(changed):
    with Path("out/mapping.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(changed[0]))
        writer.writeheader()
        writer.writerows(changed)


def statuses(column):
    own = (row for row in rows("out/mapping.csv") if row["source_column"] == column)
    return {row["target_column"]: row["status"] for row in own}


def test_every_command_settles_the_same_columns(cli):
    Path("m.csv").write_text(
        f"{HEADER}patients,pat_id,person,person_id,reviewed\n"
        "patients,dob,person,year_of_birth,reviewed\npatients,dob,note,note_date,proposed\n"
        "patients,sex,person,gender_source_value,reviewed\npatients,sex,note,note_text,rejected\n"
        "patients,mrn,person,person_source_value,reviewed\npatients,mrn,note,note_text,disputed\n"
    )
    said = [
        cli("suggest dictionary.csv --known m.csv --out out")[1],
        cli("add a dictionary.csv --mapping m.csv")[1],
        cli("add b dictionary.csv --mapping m.csv --labelled")[1],
    ]
    counts = [re.search(r"(\d+) (known|as decided|of \d+ columns)", text)[1] for text in said]
    assert counts == ["2", "2", "2"]
    assert statuses("dob") == {"year_of_birth": "reviewed", "note_date": "proposed"}
    queued = {row["source_column"] for row in rows("out/queue.csv")}
    assert queued & {"dob", "mrn", "sex"} == {"dob", "mrn"}


def test_rejected_rows_stay_rejected_run_after_run(cli):
    def pairs(*statuses):
        listed = rows("out/mapping.csv")
        return {tuple(row.values())[:4] for row in listed if row["status"] in statuses}

    cli("suggest dictionary.csv --out out")
    guesses = pairs("proposed", "auto")
    save([row | {"status": "rejected"} for row in rows("out/mapping.csv")])
    for _ in range(2):
        assert cli(LOOP)[0] == 0
        assert not guesses & pairs("proposed", "auto", "reviewed")
        assert pairs("rejected") == guesses


def test_a_note_on_a_guess_is_kept_and_settles_nothing(cli):
    cli("suggest dictionary.csv --out out")
    row = next(row for row in rows("out/mapping.csv") if row["source_column"] == "sex")
    save([row | {"logic": "Ask the registry."}])
    cli(LOOP)
    (row,) = (row for row in rows("out/mapping.csv") if row["source_column"] == "sex")
    assert (row["status"], row["logic"]) == ("proposed", "Ask the registry.")


def test_a_target_can_be_corrected_again_in_a_later_run(cli):
    cli("suggest dictionary.csv --out out")
    for field, kind in (("gender_concept_id", "lookup"), ("gender_source_value", "copy")) * 2:
        row = next(row for row in rows("out/mapping.csv") if row["source_column"] == "sex")
        save([row | {"target_table": "person", "target_column": field, "status": "reviewed"}])
        cli(LOOP)
        (row,) = (row for row in rows("out/mapping.csv") if row["source_column"] == "sex")
        assert (row["kind"], row["probability"]) == (kind, "1.0000")
