"""A vocabulary as Athena gives it: tab-separated files with no quoting, in a folder or its zip."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import duckdb

from omopmap.building.engine import BuildEngine
from omopmap.errors import Fault, InputError
from omopmap.etl.branches import is_vocabulary
from omopmap.etl.dialects import text_length
from omopmap.etl.relations import quoted
from omopmap.etl.steps import CDM
from omopmap.schema.cdm import Cdm, CdmTable, Field
from omopmap.schema.mapping import sql_text

_DATES = {"valid_start_date": "1970-01-01", "valid_end_date": "2099-12-31"}
_NO_CONCEPT = _DATES | {
    "concept_name": "No matching concept",
    "concept_code": "No matching concept",
    "domain_id": "Metadata",
    "vocabulary_id": "None",
    "concept_class_id": "Undefined",
}
_AGAIN = "Use the file as Athena gives it: tab-separated, in UTF-8, with its header."


class AthenaDownload:
    """An Athena download of the vocabulary. Only its CONCEPT.csv is required."""

    def __init__(self, path: Path) -> None:
        entries: Iterator[Path | zipfile.Path] = path.glob("*")
        if path.is_file() and zipfile.is_zipfile(path):
            names = zipfile.ZipFile(path).namelist()
            entries = (zipfile.Path(path, name) for name in names)
        self._files = {e.name.lower().removesuffix(".csv"): e for e in entries if e.is_file()}
        if "concept" not in self._files:
            problem = "It has no CONCEPT.csv." if path.exists() else "There is no such folder."
            remedy = "Give a download from athena.ohdsi.org, as a folder or its zip."
            raise InputError([Fault(str(path), problem, remedy)])

    def tables(self, cdm: Cdm) -> list[CdmTable]:
        """The CDM's vocabulary tables that it has a file for."""
        return [t for t in cdm.tables if is_vocabulary(t.name) and t.name in self._files]

    def complete(self, engine: BuildEngine, cdm: Cdm) -> None:
        """Add what a CDM refers to and a cut-down download may lack: concept 0, and the domains."""
        domain, concept = (engine.locate(CDM, name) for name in ("domain", "concept"))
        if not engine.execute(f"SELECT 1 FROM {concept} WHERE concept_id = 0"):
            names, values = ", ".join(_NO_CONCEPT), ", ".join(map(sql_text, _NO_CONCEPT.values()))
            engine.execute(f"INSERT INTO {concept} (concept_id, {names}) VALUES (0, {values})")
        if "domain" not in self._files and ("domain", "domain_id") in cdm.index:
            engine.execute(
                f"INSERT INTO {domain} SELECT DISTINCT domain_id, domain_id, 0 FROM {concept}"
            )

    def load(self, engine: BuildEngine, table: CdmTable) -> None:
        """Load one vocabulary table from its file. A zip is read without being unpacked."""
        import pyarrow as pa
        from pyarrow import csv

        path, name = self._files[table.name], engine.locate(CDM, table.name)
        with path.open("rb") as file:
            header = (
                file.readline(10_000).decode("utf-8-sig", "replace").strip().lower().split("\t")
            )
            needed = (f.name for f in table.fields if f.required and f.name not in _DATES)
            if missing := [field for field in needed if field not in header]:
                raise InputError([Fault(str(path), f"Its header lacks {missing[0]}.", _AGAIN, 1)])
            if not file.peek(1):  # type: ignore[attr-defined]
                return
            values = ", ".join(_value(field, field.name in header) for field in table.fields)
            try:
                batches = csv.open_csv(
                    file,
                    csv.ReadOptions(column_names=header, block_size=4 << 20),
                    csv.ParseOptions(delimiter="\t", quote_char=False),
                    csv.ConvertOptions(column_types=dict.fromkeys(header, pa.string())),
                )
                for batch in batches:
                    engine.reader.register("incoming", batch)
                    engine.load(name, f"SELECT {values} FROM incoming")
            except (
                pa.ArrowException,
                zipfile.BadZipFile,
                duckdb.DataError,
                duckdb.InvalidInputException,
            ):
                raise InputError([Fault(str(path), "A row of it is damaged.", _AGAIN)]) from None
        engine.filled(name)


def _value(field: Field, given: bool) -> str:
    text = quoted(field.name) if given else "''"
    # A table that was exported from a database may spell out NULL.
    known = f"NULLIF(NULLIF({text}, ''), 'NULL')"
    if field.type == "date":
        date = f"CAST(strptime({known}, ['%Y%m%d', '%Y-%m-%d']) AS DATE)"
        return f"COALESCE({date}, DATE '{_DATES[field.name]}')" if field.name in _DATES else date
    if length := text_length(field.type):
        return f"LEFT({text if field.required else known}, {length})"
    number = "DOUBLE" if field.type == "float" else "BIGINT"
    return f"CAST({text if field.required else known} AS {number})"
