"""What a steward adds to the Synthea team's arrows."""

import csv

from tests.building.harness import write_csv

_JOINED = "encounters.id = {}.encounter"
# source table, column, CDM table, field, and one detail.
RULES = [
    ("encounters", "id", "visit_occurrence", "visit_occurrence_id", {}),
    ("encounters", "id", "visit_detail", "visit_detail_id", {}),
    ("encounters", "start", "visit_detail", "visit_detail_start_datetime", {}),
    ("encounters", "", "death", "", {"filter": "code = '308646001'"}),
    ("payer_transitions", "", "payer_plan_period", "", {"join": "payers.id = payer"}),
    *(
        (source, "", target, "", {"join": _JOINED.format(source)})
        for source, target in [
            ("allergies", "observation"),
            ("conditions", "observation"),
            ("immunizations", "drug_exposure"),
            ("medications", "drug_exposure"),
            ("observations", "measurement"),
            ("procedures", "procedure_occurrence"),
        ]
    ),
]
VOCABULARIES = {
    "allergies": "SNOMED,RxNorm",
    "conditions": "SNOMED",
    "devices": "SNOMED",
    "immunizations": "CVX",
    "medications": "RxNorm",
    "observations": "LOINC",
    "procedures": "SNOMED",
}
VALUES = {
    ("encounters", "encounterclass"): {
        "inpatient": 9201,
        "emergency": 9203,
        "urgentcare": 9203,
        "ambulatory": 9202,
        "wellness": 9202,
        "outpatient": 9202,
    },
    ("patients", "race"): {"white": 8527, "black": 8516, "asian": 8515},
    ("patients", "ethnicity"): {"hispanic": 38003563, "nonhispanic": 38003564},
}


def synthea_options(data, folder):
    """The options of `build`, but for --out."""
    with (data / "corpus/synthea/mapping.csv").open() as file:
        rows = list(csv.DictReader(file))
    names = list(rows[0])
    for source, vocabulary in VOCABULARIES.items():
        own = (r for r in rows if (r["source_table"], r["source_column"]) == (source, "code"))
        next(own)["vocabulary"] = vocabulary
    for *ends, details in RULES:
        rows.append(
            {**dict(zip(names, ends, strict=True)), **details, "kind": "table" * (not ends[1])}
        )
    values = [
        {"source_table": table, "source_column": column, "code": code, "concept_id": concept}
        for (table, column), codes in VALUES.items()
        for code, concept in codes.items()
    ]
    return {
        "dictionary": data / "corpus/synthea/dictionary.csv",
        "mapping": write_csv(folder / "mapping.csv", rows),
        "values": write_csv(folder / "values.csv", values),
        "data": data / "synthea/rows",
        "vocabulary": data / "synthea/vocabulary",
    }
