"""Small invented downloads, and an encoder that needs no model."""

import csv
import io
import zlib

import numpy as np

from omopmap.schema.catalogue import load_cdm
from omopmap.vocabulary.athena.download import AthenaDownload
from omopmap.vocabulary.athena.reading import AthenaReader
from omopmap.vocabulary.words import trigrams
from omopmap_models.names.encoder import WIDTH

TABLES = {table.name: table for table in load_cdm("5.4").tables}
DATES = ["20020131", "20991231"]
CONCEPTS = [
    # Id, name, domain, vocabulary, class, standard, code, invalid reason.
    line.split("|")
    for line in """
1|Myocardial infarction|Condition|SNOMED|Disorder|S|22298006|
2|Ménière's disease, "active"; left|Condition|SNOMED|Disorder|S|1083811000119108|
3|"Ventilator" lung|Condition|SNOMED|Disorder|S|3003|
4|Type 2 diabetes mellitus|Condition|SNOMED|Disorder|S|4004|
5|Old name for diabetes|Condition|SNOMED|Disorder||5005|U
6|Withdrawn finding|Condition|SNOMED|Disorder|S|6006|D
7|Replaced infarct|Condition|SNOMED|Disorder||7007|U
11|Sugar sickness without complications|Condition|ICD10CM|Code||E11.9|
12|Cholera|Condition|ICD9CM|Code||001.0|
13|Diabetes with infarction|Condition|ICD9CM|Code||250.00|
14|Operation on tongue|Procedure|ICD9Proc|Code|S|25.01|
21|Creatinine [Mass/volume] in Serum or Plasma|Measurement|LOINC|Lab Test|S|2160-0|
22|Heart rate|Measurement|LOINC|Clinical Observation|S|8867-4|
31|metformin|Drug|RxNorm|Ingredient|S|6809|
32|metformin 500 MG Oral Tablet|Drug|RxNorm|Clinical Drug|S|4004|
33|hydrocortisone|Drug|RxNorm|Ingredient|S|5492|
41|milligram per deciliter|Unit|UCUM|Unit|S|mg/dL|
42|second|Unit|UCUM|Unit|S|s|
43|siemens|Unit|UCUM|Unit|S|S|
""".strip().splitlines()
]
MAPS = [(5, 4), (11, 4), (13, 4), (13, 1), (12, 6)]
SYNONYMS = [(1, "Heart attack"), (1, "HEART ATTACK"), (11, "Adult-onset hyperglycaemia")]


def tables(concepts=CONCEPTS, maps=MAPS, synonyms=SYNONYMS):
    """Each file's rows, with its header."""
    own = [(int(row[0]),) * 2 for row in concepts if row[5] == "S" and not row[7]]
    relationships = [[*pair, "Maps to", *DATES, ""] for pair in sorted([*maps, *own])]
    if concepts is CONCEPTS:
        relationships += [
            [11, 1, "Maps to", *DATES, "D"],
            [7, 1, "Concept replaced by", *DATES, ""],
        ]
    rows = {
        "concept": [[*row[:7], *DATES, row[7]] for row in concepts],
        "concept_relationship": relationships,
        "concept_synonym": [[*row, 4180186] for row in synonyms],
        "vocabulary": [["None", "OMOP Standardized Vocabularies", "OMOP", "v5.0 01-JAN-30", 1]],
    }
    return {name: [[f.name for f in TABLES[name].fields], *rows[name]] for name in rows}


def as_athena(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows).encode()


def as_csv(rows, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def write(folder, content=None, save=as_athena):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in (content or tables()).items():
        (folder / f"{name.upper()}.csv").write_bytes(save(rows))
    return folder


def read(path):
    """The rows of each table, and the notes."""
    reader = AthenaReader(AthenaDownload(path))
    rows = {
        name: [row for block in reader.read(TABLES[name]) for row in block.to_pylist()]
        for name in tables()
    }
    return rows, reader.check()


class TrigramEncoder:
    """Hashes a text's trigrams, and records what it was asked."""

    def __init__(self, version="trigrams"):
        self.version, self.encoded = version, []

    def encode(self, texts):
        self.encoded += texts
        vectors = np.full((len(texts), WIDTH), 1e-3, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for gram in trigrams(text):
                vector[zlib.crc32(gram.encode()) % WIDTH] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
