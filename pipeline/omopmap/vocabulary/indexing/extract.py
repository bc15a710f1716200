"""Reading what the index needs from a download, into Parquet files."""

import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from omopmap.progress import progress
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.cdm import CdmTable
from omopmap.vocabulary.athena.cells import CellReader
from omopmap.vocabulary.athena.download import AthenaDownload
from omopmap.vocabulary.athena.file import BLOCK
from omopmap.vocabulary.athena.reading import AthenaReader

_UNUSED = "valid_start_date", "valid_end_date", "language_concept_id"
_KEPT = {
    "concept": pc.scalar(True),
    "concept_relationship": pc.field("relationship_id").isin(["Maps to", "Concept replaced by"])
    & pc.field("invalid_reason").is_null(),
    "concept_synonym": pc.scalar(True),
    "vocabulary": pc.field("vocabulary_id") == "None",  # Its version is the release's.
}
_NO_SYNONYMS = (
    "The vocabulary has no CONCEPT_SYNONYM.csv, so concepts are not found by their synonyms."
)


def extract_download(download: AthenaDownload, folder: Path) -> None:
    """Write a file for each table, empty if the download lacks it, and the notes for the user."""
    reader = AthenaReader(download)
    tables = {table.name: table for table in load_cdm("5.4").tables}
    for name, kept in _KEPT.items():
        fields = tuple(field for field in tables[name].fields if field.name not in _UNUSED)
        table = replace(tables[name], fields=fields)
        blocks = download.size(name) // BLOCK + 1
        with parquet.ParquetWriter(folder / f"{name}.parquet", _schema(table)) as writer:
            for rows in progress(reader.read(table), f"Reading {name.upper()}.csv", blocks):
                writer.write_table(rows.filter(kept))
    notes = reader.check() + [_NO_SYNONYMS] * ("concept_synonym" not in download.names)
    (folder / "notes.json").write_text(json.dumps(notes))


def _schema(table: CdmTable) -> pa.Schema:
    empty = pa.table({field.name: pa.array([], pa.string()) for field in table.fields})
    return CellReader(table.fields).typed(empty).schema
