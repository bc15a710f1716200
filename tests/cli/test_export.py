import gzip
import json
from pathlib import Path

import pytest

from omopmap.exports.formats import DIALECTS, FORMATS
from omopmap.store.sources import add_version
from tests.readers.files import specification
from tests.workspaces import GENDER, YEAR, dictionary_of

FILES = "--dictionary dictionary.csv --mapping mapping.csv"


@pytest.fixture
def omopmap(cli):
    return lambda arguments: cli(f"export {arguments}")


def test_the_help_names_every_format_and_dialect(omopmap):
    _, text = omopmap("--help")
    assert not [name for name in (*FORMATS, *DIALECTS) if name not in text]


def test_the_name_decides_how_an_export_is_packed(omopmap, tmp_path):
    for format, out in (
        ("riah", "a.json.gz"),
        ("riah", "a.json"),
        ("dbt", "etl"),
        ("dbt", "e.zip"),
    ):
        assert omopmap(f"--format {format} --out {out} {FILES}")[0] == 0
    here = tmp_path / "here"
    assert gzip.decompress((here / "a.json.gz").read_bytes()) == (here / "a.json").read_bytes()
    assert "cdmDb" in json.loads((here / "a.json").read_bytes())
    assert (here / "etl/models/staging/rows_measurement_vitals.sql").is_file()
    assert (here / "e.zip").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"--format word --out a {FILES}", "Choose from csv"),
        (f"--format riah --out a.gz {FILES}", "would not open"),
        (f"--format csv --out mapping.csv {FILES}", "one of the inputs"),
        (f"--format csv --out . {FILES}", "is a folder"),
        (f"--format dbt --out . {FILES}", "may hold edited models"),
        (f"--format csv --out a {FILES} --cdm 9", "built-in version"),
        (f"--format csv --out a {FILES} clinic", "Give either NAME"),
        ("--format csv --out a --dictionary dictionary.csv", "Give either NAME"),
        ("--format csv --out a clinic --draft --release 1", "Give either NAME"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(omopmap, tmp_path, arguments, message):
    def contents():
        return {path: path.read_bytes() for path in (tmp_path / "here").iterdir()}

    before = contents()
    code, text = omopmap(arguments)
    assert (code, message in text, contents()) == (2, True, before)


def test_a_source_gives_its_newest_release_and_else_its_draft(omopmap, desk, tmp_path):
    def exported(options=""):
        code, text = omopmap(f"clinic --format csv --out a.csv {options}")
        assert code == 0, text
        return text, (tmp_path / "here/a.csv").read_text()

    said, mapping = exported()
    assert "from the draft" in said
    assert ",proposed," in mapping
    desk.decide("patient.born", YEAR)
    desk.sign()
    desk.decide("patient.sex", GENDER)
    said, mapping = exported()
    assert "release 1 (the draft has later decisions)" in said
    assert (mapping.count(",reviewed,"), mapping.count(",proposed,")) == (1, 0)
    desk.sign()
    assert exported()[1].count(",reviewed,") == 2
    assert exported("--release 1")[1] == mapping
    assert omopmap("clinic --format csv --out a.csv --release 3")[0] == 2


def test_a_draft_of_an_older_dictionary_is_not_exported(omopmap, desk):
    smaller = dictionary_of(["patient.id", "patient.sex"])
    add_version(desk.workspace, "clinic", smaller, desk.review.cdm)
    code, text = omopmap("clinic --format csv --out a.csv --draft")
    assert (code, "omopmap run clinic" in text, Path("a.csv").exists()) == (2, True, False)
    desk.load(smaller)
    assert omopmap("clinic --format csv --out a.csv --draft")[0] == 0
    assert "born" not in Path("a.csv").read_text()


def test_a_target_that_was_corrected_by_hand_is_exported_as_its_own_kind(omopmap):
    Path("m.csv").write_text(
        "source_table,source_column,target_table,target_column,probability,status,kind\n"
        "patients,dob,drug_exposure,drug_exposure_start_date,0.3758,reviewed,derived\n"
        "patients,pat_id,person,person_id,,reviewed,key\n"
        "patients,dob,person,year_of_birth,,reviewed,derived\n"
    )
    assert omopmap("--format sql --out a.sql --dictionary dictionary.csv --mapping m.csv")[0] == 0
    assert "r.event_date AS drug_exposure_start_date" in Path("a.sql").read_text()


def notes_of(path):
    """What a specification says besides its field arrows."""
    etl = json.loads(Path(path).read_bytes())
    names, notes = {}, set()
    for table in (t for db in ("sourceDb", "cdmDb") for t in etl[db]["tables"]["@items"]):
        names[table["@id"]] = table["name"]
        for node in (table, *table["fields"]["@items"]):
            if node.get("comment"):
                notes.add((table["name"], node["name"], node["comment"].split("\n")[0]))
    for arrow in etl["tableToTableMaps"]["@items"]:
        ends = (names[arrow[end]["@ref"]] for end in ("sourceItem", "cdmItem"))
        notes.add((*ends, arrow["logic"], arrow["comment"].split("\n")[0]))
    return notes


@pytest.mark.parametrize("workspace", [False, True])
def test_rabbit_in_a_hats_comments_and_table_arrows_survive_round_trips(cli, desk, workspace):
    drawn = [("patient.id", "person.person_id", {}), ("audit.reason", "note.note_text", {})]
    path = specification(Path("0.json"), {}, drawn)
    etl = json.loads(path.read_bytes())
    etl["tableMapToFieldToFieldMaps"]["@items"][1]["@items"] = []
    for arrow in etl["tableToTableMaps"]:
        arrow.update(logic="Where active", comment="Ask the registry")
    etl["tableToTableMaps"] = {"@items": etl["tableToTableMaps"]}
    for table in (*etl["cdmDb"]["tables"]["@items"], *etl["sourceDb"]["tables"]["@items"]):
        table["comment"] = f"About {table['name']}"
        table["fields"]["@items"][0].update(comment="Agreed in May", description="Its meaning")
    path.write_text(json.dumps(etl))
    if workspace:
        assert cli("add clinic --mapping 0.json --trust")[0] == 0
    source = "clinic" if workspace else "--dictionary 0.json --mapping 0.json"
    assert cli(f"export {source} --format riah --out 1.json")[0] == 0
    assert cli("export --dictionary 1.json --mapping 1.json --format riah --out 2.json")[0] == 0
    assert notes_of("0.json") <= notes_of("1.json") == notes_of("2.json")
