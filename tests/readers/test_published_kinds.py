"""Invented files in the shapes that teams publish. `expected.csv` says what is right for each."""

import csv
from pathlib import Path

import pytest

from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import inspect_mapping
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.hints import Hints
from tests.readers.files import outline, refusal

FOLDER = Path(__file__).parent / "samples" / "published"
with (FOLDER / "expected.csv").open(encoding="utf-8") as file:
    EXPECTED = list(csv.DictReader(file))

# For each dictionary, with any file that it is read with: its columns, and a part of its notes.
DICTIONARIES = {
    "constraints_sheet.xlsx": (
        [
            "GUEST.GUEST_KEY|Text|Who it is",
            "STAY.GUEST_KEY|Text|Who stayed",
            "STAY.STAY_NO|Number|Which stay",
        ],
        "'CONSTRAINTS': only adds details",
    ),
    "branded_table_header_silent.csv": (
        [
            "Guest.guest_key|VARCHAR|Who it is",
            "Guest.born_on|DATE|Day of birth",
            "Stay.guest_key|VARCHAR|Who it is",
            "Stay.ward|VARCHAR|Where",
        ],
        "",
    ),
    "japanese_legend_sheet.xlsx": (
        [
            "Guest.GUEST_KEY|VARCHAR(9)|利用者番号. 利用者を見分ける番号",
            "Guest.BORN_ON|DATE|誕生日. 生まれた日",
        ],
        "'項目': passed over",
    ),
    "unknown_label_header.csv": (
        [
            "unknown_label_header.RESPNO||Number of the respondent",
            "unknown_label_header.LBNA||Sodium in serum",
            "unknown_label_header.LBK||Potassium in serum",
        ],
        "",
    ),
    "sas_type_preferred.xlsx": (["GUEST.GUEST_KEY|varchar", "GUEST.BORN_ON|date"], "SAS_DATA_TYPE"),
    "format_or_source_header.csv": (
        [
            "format_or_source_header.CLAVE_VISITA|TEXTO|Clave de la visita",
            "format_or_source_header.DIA_ALTA|FECHA|Día del alta",
        ],
        "",
    ),
    "opal_categories.xlsx": (
        [
            "opal_categories.kid_no|text|Number of the child",
            "opal_categories.feed_kind|integer|How the child was fed",
            "opal_categories.wt_g|decimal|Weight at the first check",
        ],
        "'Categories': read value lists: 1",
    ),
    "catalogue_type_twice.csv": (
        ["Guest.Guest_Key|bigint", "Guest.BornOn|date", "BuildInfo.Owner|nvarchar"],
        "row 5 repeats BuildInfo.Owner of row 4",
    ),
    "short_name_preferred.csv": (
        [
            "short_name_preferred.home_cnty|CHAR|County of the member",
            "short_name_preferred.site_cnty|CHAR|County of the clinic",
            "short_name_preferred.paid_amt|NUM|What was paid",
            "short_name_preferred.seen_dt|DATE|Day of the visit",
        ],
        "",
    ),
    "two_databases_mysqldump.sql": (
        [
            "north.guests.guest_key|int",
            "north.guests.born_on|date",
            "south.guests.card_no|varchar(12)",
            "south.guests.sex|char(1)",
            "south.guests.town|varchar(40)",
        ],
        "",
    ),
    "dbt_repeated_key.yml": (["guests.guest_key", "guests.born_on", "stays.stay_no"], ""),
    "dbt_versions.yml": (["guests.guest_key", "guests.born_on", "guests.town"], ""),
    "dbt_meta_types.yml": (
        ["guests.guest_key|varchar|Who it is.", "guests.born_on|date|Day of birth."],
        "",
    ),
    "dbt_seed_column_types.yml": (
        ["bills.BILL_NO|varchar(20)", "bills.PAID_ON|date", "bills.PAID_SUM|float"],
        "",
    ),
    "placeholder_at.sql": (["guests.guest_key|varchar(40)", "guests.born_on|date"], ""),
    "placeholder_mixed.sql": (
        ["guests.guest_key|varchar(40)", "guests.born_on|date", "wards.ward_no|int"],
        "",
    ),
    "size_remarks.sql": (
        ["guests.guest_key|INT", "guests.town|VARCHAR(255)", "guests.faith|VARCHAR(255)"],
        "",
    ),
    "riah_numbered_names.json scan_numbered_names.xlsx": (
        ["regional_clinic_prescriptions_2020.txt.who|varchar"],
        "",
    ),
    "redcap_export_scan.xlsx redcap_checkbox.csv": (
        [
            "study_export.csv.entry_no|VARCHAR|Entry number",
            "study_export.csv.aches___1|VARCHAR|Where does it ache (choice=Knee)",
            "study_export.csv.aches___2|VARCHAR|Where does it ache (choice=Hip)",
            "study_export.csv.seen_on|VARCHAR|Day seen",
            "study_export.csv.intake_complete|VARCHAR|Whether the form intake is complete",
        ],
        "",
    ),
    "redcap_api.json": (["intake.entry_no|text|Entry number", "intake.seen_on|text|Day seen"], ""),
    "redcap_caret.csv": (
        [
            "intake.entry_no|text|Entry number",
            "intake.aches|checkbox|Where does it ache",
            "intake.seen_on|text|Day seen",
        ],
        "",
    ),
}
# For each mapping and its dictionary: its pairs, and a part of its notes.
MAPPINGS = {
    "riah_arrow_without_end.json riah_arrow_without_end.json": (
        ["swabs.who>measurement.person_id", "swabs.taken_on>measurement.measurement_date"],
        "lack an end, at stem_table.source_value",
    ),
    "riah_numbered_names.json scan_numbered_names.xlsx": (
        ["regional_clinic_prescriptions_2020.txt.who>person.person_id"],
        "",
    ),
    "riah_old_cost_table.json riah_old_cost_table.json": (
        ["bills.who>person.person_id"],
        "CDM 5.4 does not have: bills.paid (visit_cost.total_paid)",
    ),
    "mapping_model_names_over_header.xlsx mapping_dictionary.csv": (
        [
            "GuestDetails.guest_key>person.person_source_value",
            "GuestDetails.born_on>person.birth_datetime",
            "GuestDetails.sex>person.gender_source_value",
        ],
        "",
    ),
    "mapping_ignore_words.xlsx mapping_dictionary.csv": (
        [
            "GuestDetails.guest_key>person.person_source_value",
            "GuestDetails.sex>.",
            "GuestDetails.born_on>person.birth_datetime",
        ],
        "",
    ),
    "mapping_sheet_per_cdm_table.xlsx mapping_dictionary.csv": (
        ["GuestDetails.guest_key>person.person_id", "GuestDetails.born_on>person.birth_datetime"],
        "source_column from 'Taken from'",
    ),
    "mapping_sheet_name_with_space.xlsx mapping_dictionary.csv": (
        [
            "WardStay.guest_key>visit_occurrence.person_id",
            "WardStay.came_on>visit_occurrence.visit_start_date",
        ],
        "",
    ),
    "redcap_checkbox_mapping.csv redcap_checkbox.csv": (
        [
            "intake.entry_no>person.person_source_value",
            "intake.aches>observation.value_as_concept_id",
        ],
        "",
    ),
    "redcap_complete_mapping.csv redcap_checkbox.csv": (
        ["intake.entry_no>person.person_source_value"],
        "intake.intake_complete",
    ),
}


@pytest.mark.parametrize("names", DICTIONARIES)
def test_a_dictionary_gives_its_columns(names):
    paths, (columns, note) = [FOLDER / name for name in names.split()], DICTIONARIES[names]
    reading = read_dictionary(paths)
    assert outline(*paths) == columns
    assert note in "\n".join(reading.notes)
    row = next(row for row in EXPECTED if row["file"] == paths[0].name)
    counts = len(reading.dictionary.tables), len(reading.dictionary.columns)
    assert counts == (int(row["tables"]), int(row["columns"]))


@pytest.mark.parametrize("names", MAPPINGS)
def test_a_mapping_gives_its_pairs(names):
    (mapping, dictionary), (pairs, note) = [FOLDER / n for n in names.split()], MAPPINGS[names]
    reading = inspect_mapping(
        mapping, read_dictionary([dictionary]).dictionary, load_cdm(), trust=True
    )
    assert [
        f"{p.source_table}.{p.source_column}>{p.target_table}.{p.target_column}"
        for p in reading.pairs
    ] == pairs
    assert {pair.status for pair in reading.pairs} == {"reviewed"}
    assert note in "\n".join(reading.notes)


def test_a_sheet_of_renamings_is_refused_until_its_columns_are_named():
    path = FOLDER / "rename_sheets.xlsx"
    assert "--column HEADER=column" in str(refusal(path))
    reading = read_dictionary([path], Hints(("site_a",), columns=(("raw_names", "column"),)))
    found = [(column.table, column.name) for column in reading.dictionary.columns]
    assert found == [("site_a", "hh_no"), ("site_a", "d_dt"), ("site_a", "d_pl")]


def test_every_row_of_the_expected_results_has_a_test():
    dictionaries = {names.split()[0] for names in DICTIONARIES} | {"rename_sheets.xlsx"}
    mappings = {names.split()[0] for names in MAPPINGS}
    for row in EXPECTED:
        assert row["file"] in (mappings if row["today"] == "mapping refused" else dictionaries)
