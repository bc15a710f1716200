import json

import pytest
import xlsxwriter

from omopmap.errors import InputError
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import read_mapping
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.mapping import Kind, Status
from tests.readers.files import MARKER, specification, write

DICTIONARY = Dictionary(
    (
        Table("Pts.csv", tuple(Column("Pts.csv", name) for name in ("Id", "Born", "Shoe"))),
        Table("labs", tuple(Column("labs", name) for name in ("Id", "code", "NA"))),
    )
)
HEADER = "source_table,source_column,target_table,target_column"
ROWS = "pts,id,person,person_id\npts,born,person,year_of_birth\npts,shoe,,"
PLAIN = ["Pts.csv.Id>person.person_id", "Pts.csv.Born>person.year_of_birth", "Pts.csv.Shoe>."]


@pytest.fixture
def read(tmp_path):
    def read(content, cdm="5.4", **options):
        if isinstance(content, str | dict):
            content = write(tmp_path / ("m.csv" if isinstance(content, str) else "m.xlsx"), content)
        return read_mapping(content, DICTIONARY, load_cdm(cdm), **options)

    return read


def arrows(pairs):
    return [f"{p.source_table}.{p.source_column}>{p.target_table}.{p.target_column}" for p in pairs]


def faults(read, content):
    with pytest.raises(InputError) as caught:
        read(content)
    return [str(fault).partition("m.csv")[2] for fault in caught.value.faults]


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}\n{ROWS}",
        f"Our mapping\n\n{HEADER}\n{ROWS}\n{HEADER}\npts,ID,PERSON,Person ID\nChecked in May",
        "SRC_ENT,SRC_ATT,TGT_ENT,TGT_ATT\n" + ROWS.replace(",,", ",NA,NA"),
        "Table,Field name,OMOP table,CDM field\n" + ROWS.replace(",,", ",0,0"),
        f"Source,,Target,\nTable,Column,Table,Column\n{ROWS}",
        f"From table,From column,To table,To column\n{ROWS}",
        f"{HEADER}\npts,id,person,person_id\n,born,,year_of_birth\n,shoe,,".replace(",", ";"),
        "Source,Maps to\npts.id,person.person_id\nborn,cdm.person.year_of_birth\npts.shoe,-",
        {
            "About": "Made by hand",
            "person": "Destination field|Source field\nperson_id|pts.id\nrace_concept_id|\n"
            "year_of_birth|born\n|shoe",
        },
    ],
)
def test_mappings_as_teams_write_them_give_the_same_reviewed_pairs(read, content):
    pairs = read(content)
    assert arrows(pairs) == PLAIN
    assert [pair.kind for pair in pairs] == [Kind.KEY, Kind.DERIVED, Kind.NONE]
    assert {pair.status for pair in pairs} == {Status.REVIEWED}


def test_only_rows_that_say_reviewed_are_reviewed(read):
    given = ["Reviewed", "auto", "proposed", "disputed", "", "NA", "Rejected"]
    rows = [f"labs,code,measurement,unit_source_value,{s},g{i}" for i, s in enumerate(given)]
    statuses = [pair.status for pair in read("\n".join([f"{HEADER},status,group", *rows]))]
    assert statuses == [*map(str.lower, given[:4]), "proposed", "proposed", "rejected"]


@pytest.mark.parametrize("status", ["approved", "ok", "yes", "reviwed", "to do", "?", "✓"])
def test_a_status_that_is_not_understood_is_a_fault(read, status):
    rows = f"pts,id,person,person_id,reviewed\npts,born,person,year_of_birth,{status}"
    (fault,) = faults(read, f"{HEADER},status\n{rows}")
    assert fault.startswith(", row 3: The status cell is not understood. Write reviewed")


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Approval status", "rejected"),
        ("state", "proposed"),
        ("decision", "2"),
        ("Statut", "à voir"),
        ("Approved?", "0"),
        ("Ergebnis", "abgelehnt"),
        ("QA", "Not approved - wrong table"),
        ("Anna", "no"),
        ("Anna", "fail"),
        ("Anna", "looks good"),
        ("Reviewer says", "hmm"),
        ("Anna", "✗"),
        ("Field check", "rejected"),
        ("", "rejected"),
        ("Notes", "Rejected"),
        ("status,Review status", "reviewed,rejected"),
    ],
)
def test_verdicts_under_another_header_are_a_fault(read, header, cell):
    rows = f"pts,id,person,person_id\npts,born,person,year_of_birth,{cell}"
    (fault,) = faults(read, f"{HEADER},{header}\n{rows}")
    assert fault.startswith(", row 3: The column ")
    assert "headed status" in fault


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Required", "yes"),
        ("isPrimaryKey", "N"),
        ("Description", "Approved"),
        ("Reviewed by", "Anna"),
        ("Notes", "No longer filled in"),
        ("Status date", "2030-01-02"),
        ("Decision", ""),
    ],
)
def test_other_columns_are_not_taken_for_verdicts(read, header, cell):
    (pair,) = read(f"{HEADER},{header}\npts,id,person,person_id,{cell}")
    assert pair.status is Status.REVIEWED


@pytest.mark.parametrize("order", [1, -1])
def test_a_pair_that_stands_twice_keeps_the_persons_verdict(read, order):
    def twice(*ends):
        rows = [f"pts,id,person,person_id,{end}" for end in ends[::order]]
        return "\n".join([f"{HEADER},status,kind,logic", *rows])

    assert [pair.status for pair in read(twice("proposed", "rejected"))] == ["rejected"]
    assert [pair.status for pair in read(twice("auto", "reviewed"))] == ["reviewed"]
    sides = read(twice("disputed,derived,x*2", "disputed,derived,x/2"))
    assert {pair.logic for pair in sides} == {"x*2", "x/2"}
    assert "both reviewed and rejected" in faults(read, twice("reviewed", "rejected"))[0]
    assert "reviewed twice" in faults(read, twice("reviewed,key", "reviewed,derived"))[0]


@pytest.mark.parametrize(
    ("cells", "kind", "probability"),
    [
        ("0.4,reviewed,derived,,", Kind.COPY, None),
        ("0.4,proposed,lookup,,", Kind.COPY, None),
        ("0.9,reviewed,key,,model 1a2b", Kind.COPY, None),
        ("0.4,reviewed,copy,,", Kind.COPY, None),
        ("0.4,proposed,copy,,", Kind.COPY, 0.4),
        ("0.4,reviewed,derived,Midnight,", Kind.DERIVED, None),
        (",reviewed,derived,,", Kind.DERIVED, None),
        ("0.4,reviewed,derived,,anna", Kind.DERIVED, 0.4),
    ],
)
def test_a_corrected_guess_loses_its_old_targets_kind_and_probability(
    read, cells, kind, probability
):
    header = f"{HEADER},probability,status,kind,logic,decided_by"
    (pair,) = read(f"{header}\npts,born,person,birth_datetime,{cells}")
    assert (pair.kind, pair.probability) == (kind, probability)
    assert "model" not in pair.decided_by


@pytest.mark.parametrize(
    ("cell", "logic"),
    [("'+ve'", "'+ve'"), ("'-'", "'-'"), ("''+ve'", "'+ve'"), ("'-1 if 'x'", "-1 if 'x'")],
)
def test_quoted_text_keeps_its_opening_quote(read, cell, logic):
    (pair,) = read(f"{HEADER},kind,logic\n,,measurement,value_source_value,constant,{cell}")
    assert (pair.expression or pair.logic) == logic


def test_trust_does_not_make_decisions_of_the_matchers_guesses_or_of_disputes(read, tmp_path):
    def exported(**row):
        return {"extraFieldToValue": {"omopmap": json.dumps([row])}}

    drawn = [
        ("pts.id", "person.person_id", exported(status="proposed", probability=0.4)),
        ("pts.born", "person.year_of_birth", exported(status="disputed")),
        ("pts.shoe", "person.race_source_value", exported(status="proposed")),
    ]
    pairs = read(specification(tmp_path / "a.json", {}, drawn), trust=True)
    assert [pair.status for pair in pairs] == ["proposed", "disputed", "reviewed"]


def test_one_rejection_among_other_remarks_is_a_fault(read):
    remarks = ["Ask the lab", "Since 2019 only", "Rejected: it is the shoe size"]
    rows = [f"{row},{remark}" for row, remark in zip(ROWS.split("\n"), remarks, strict=True)]
    assert faults(read, "\n".join([f"{HEADER},Anna", *rows]))[0].startswith(", row 4: The column")


def test_ranked_candidates_are_not_taken_for_decisions(read):
    assert "guesses" in faults(read, f"{HEADER},rank\npts,id,person,person_id,1")[0]


def test_details_and_constants_are_kept(read):
    sodium, constant = read(
        f"{HEADER},probability,kind,group,logic,decided_at\n"
        'labs,NA,measurement,value_as_number,"87,5%",derived,na,\'=x*2,2030-01-02 03:04\n'
        ",,measurement,unit_source_value,NA,constant,na,mmol/L,"
    )
    assert (sodium.probability, sodium.kind, sodium.logic) == (0.875, Kind.DERIVED, "=x*2")
    assert (sodium.source_column, sodium.group, sodium.decided_at.hour) == ("NA", "na", 3)
    assert (constant.source, constant.kind, constant.logic) == (("", ""), Kind.CONSTANT, "mmol/L")


def test_a_cell_may_list_several_fields_or_be_merged_over_them(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["Source", "Target"])
        sheet.merge_range("A2:A3", "pts.born")
        sheet.write_column("B2", ["person.year_of_birth", "person.day_of_birth"])
    listed = read(f'{HEADER}\npts,born,person,"year_of_birth, day_of_birth"')
    assert [pair.target_column for pair in listed] == ["year_of_birth", "day_of_birth"]
    assert read(tmp_path / "merged.xlsx") == listed


def test_renamed_fields_are_translated_both_ways(read):
    old, new = "discharge_to_source_value", "discharged_to_source_value"
    assert read(f"{HEADER}\nlabs,code,visit_occurrence,{old}")[0].target_column == new
    assert read(f"{HEADER}\nlabs,code,visit_occurrence,{new}", "5.3")[0].target_column == old


def test_every_fault_has_its_row_and_remedy(read):
    rows = [
        "pts,bron,person,person_id,",
        "wards,id,persons,person_id,",
        "pts,id,person,persn_id,",
        "pts,id,person,,",
        ",,person,person_id,",
        "pts,born,person,year_of_birth,1.5",
        "pts,born,,,",
    ]
    assert faults(read, "\n".join([f"{HEADER},probability", *rows])) == [
        ", row 2: The dictionary's table Pts.csv has no column 'bron'. Did you mean Born?",
        ", row 3: The dictionary has no table 'wards'. Correct the name, or remove the pair.",
        ", row 3: CDM 5.4 has no table 'persons'. Did you mean person?",
        ", row 4: CDM 5.4 has no field 'persn_id' in person. Did you mean person_id?",
        ", row 5: The row has a target table but no target column. Name the field, or empty both"
        ' cells for "maps to nothing".',
        ", row 6: The row has a target but no source column. Name the column on every row, or"
        " write `constant` in a column headed kind.",
        ", row 7: The probability cell is not understood. Give a number from 0 to 1, or nothing.",
        ", row 8: Pts.csv.Born is said to feed a field, and also to map to nothing. Delete the row"
        " that is wrong.",
    ]


@pytest.mark.parametrize("header", ["patient_id,source,destination", "a,b,c"])
def test_patient_rows_given_as_a_mapping_are_not_quoted(read, header):
    (fault,) = faults(read, f"{header}\n7,{MARKER},{MARKER}")
    assert "not a mapping" in fault
    assert MARKER not in fault


def test_arrows_are_proposed_until_complete_or_trusted(read, tmp_path):
    done = {"isCompleted": True, "logic": "As it is", "comment": "Agreed"}
    drawn = [("pts.id", "person.person_id", done), ("pts.born", "person.year_of_birth", {})]
    drawn.append(("labs.id", "death.person_id", done))
    path = specification(tmp_path / "a.json", {}, drawn, deleted=[("labs", "death")])
    first, second = read(path)
    assert arrows([first, second]) == PLAIN[:2]
    assert (first.status, first.logic, first.comment) == (Status.REVIEWED, "As it is", "Agreed")
    assert second.status is Status.PROPOSED
    assert {pair.status for pair in read(path, trust=True)} == {Status.REVIEWED}


def test_arrows_are_joined_through_the_stem_table(read, tmp_path):
    drawn = [
        ("labs.code", "stem_table.source_value", {"isCompleted": True, "logic": "Trim it"}),
        ("stem_table.source_value", "measurement.measurement_source_value", {"logic": "If a test"}),
        ("stem_table.source_value", "observation.observation_source_value", {}),
        ("stem_table.id", "observation.observation_id", {}),
    ]
    path = specification(tmp_path / "a.json", {}, drawn)
    assert [(p.source_column, p.target_table, p.status, p.logic) for p in read(path)] == [
        ("code", "measurement", Status.REVIEWED, "Trim it\nIf a test"),
        ("code", "observation", Status.REVIEWED, "Trim it"),
    ]
    assert [table.name for table in read_dictionary([path]).dictionary.tables] == ["labs"]


def test_what_was_edited_in_rabbit_in_a_hat_wins_over_what_we_exported(read, tmp_path):
    kept = json.dumps([{"status": "auto", "logic": "Old", "group": "g", "probability": 0.9}])
    edited = {"isCompleted": True, "logic": "New", "extraFieldToValue": {"omopmap": kept}}
    unmapped = {"pts": {"shoe": {"omopmap": [{"status": "reviewed", "kind": "none"}]}}}
    drawn = [("pts.id", "person.person_id", edited), ("pts.shoe", "person.race_source_value", {})]
    first, second = read(specification(tmp_path / "a.json", unmapped, drawn))
    assert (first.status, first.logic, first.group) == (Status.REVIEWED, "New", "g")
    assert second.target_column == "race_source_value"


@pytest.mark.parametrize(
    ("name", "pairs"), [("etl-specs.json.gz", 48), ("riah_mapping_example_0.10.0.json.gz", 3)]
)
def test_real_specifications_give_their_live_arrows(data, name, pairs):
    path = data / "formats" / name
    assert len(read_mapping(path, read_dictionary([path]).dictionary, load_cdm())) == pairs
