"""A small invented vocabulary with near neighbours: what ranking has to tell apart."""

import pytest

from omopmap.vocabulary import open_vocabulary

DRUGS = (
    *("furosemide", "metformin", "warfarin", "lisinopril", "atenolol", "digoxin", "sertraline"),
    *("simvastatin", "prednisone", "haloperidol", "diazepam", "allopurinol"),
)
ROWS = [
    (1, "Glucose [Mass/volume] in Serum or Plasma", "Measurement", "LOINC", "S", "2345-7"),
    (2, "Glucose [Moles/volume] in Serum or Plasma", "Measurement", "LOINC", "S", "14749-6"),
    (3, "Glucose [Mass/volume] in Urine", "Measurement", "LOINC", "S", "2350-7"),
    (4, "Glucose [Mass/volume] in Cerebral spinal fluid", "Measurement", "LOINC", "S", "2342-4"),
    (5, "Leukocytes [#/volume] in Blood", "Measurement", "LOINC", "S", "26464-8"),
    (6, "glucose", "Drug", "RxNorm", "S", "4850"),
    (7, "Atrial fibrillation", "Condition", "SNOMED", "S", "49436004"),
    (8, "Unspecified atrial fibrillation", "Condition", "ICD10CM", "", "I48.91"),
    (9, "Asthma", "Condition", "SNOMED", "S", "195967001"),
    (10, "Asthma, as once worded", "Condition", "SNOMED", "", "21341004"),
    (11, "aspirin", "Drug", "RxNorm", "S", "1191"),
    (12, "amoxicillin 250 MG Oral Capsule", "Drug", "RxNorm", "S", "308182"),
    (13, "amoxicillin 500 MG Oral Capsule", "Drug", "RxNorm", "S", "308191"),
    (14, "amoxicillin 50 MG/ML Oral Suspension", "Drug", "RxNorm", "S", "239191"),
    (15, "Zq finding", "Condition", "SNOMED", "S", "111111"),
    *((100 + n, name, "Drug", "RxNorm", "S", f"9100{n}") for n, name in enumerate(DRUGS)),
    *(
        (200 + n, f"{name} Oral Tablet", "Drug", "RxNorm", "S", f"9200{n}")
        for n, name in enumerate(DRUGS)
    ),
]


def write(file, *rows):
    file.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


@pytest.fixture(scope="session")
def download(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabulary")
    header = "concept_id concept_name domain_id vocabulary_id standard_concept concept_code"
    write(
        folder / "CONCEPT.csv",
        (*header.split(), "concept_class_id", "invalid_reason"),
        *((*row, "Any", "U" * (row[0] == 10)) for row in ROWS),
    )
    write(
        folder / "CONCEPT_RELATIONSHIP.csv",
        ("concept_id_1", "concept_id_2", "relationship_id", "invalid_reason"),
        (8, 7, "Maps to", ""),
        (10, 9, "Maps to", ""),
    )
    write(
        folder / "CONCEPT_SYNONYM.csv",
        ("concept_id", "concept_synonym_name", "language_concept_id"),
        (15, "Swollen ankles", 4180186),
    )
    return folder


@pytest.fixture(scope="session")
def vocabulary(download):
    return open_vocabulary(download)
