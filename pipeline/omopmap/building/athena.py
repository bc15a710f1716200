"""Loading an Athena download into the CDM's vocabulary tables."""

from omopmap.building.engine import BuildEngine
from omopmap.etl.branches import is_vocabulary
from omopmap.etl.dialects import text_length
from omopmap.etl.relations import quoted
from omopmap.etl.steps import CDM
from omopmap.schema.cdm import Cdm, CdmTable, Field
from omopmap.schema.mapping import sql_text
from omopmap.vocabulary.athena.cells import DEFAULT_DATES
from omopmap.vocabulary.athena.download import AthenaDownload
from omopmap.vocabulary.athena.reading import AthenaReader

_NO_CONCEPT = {name: str(day) for name, day in DEFAULT_DATES.items()} | {
    "concept_name": "No matching concept",
    "concept_code": "No matching concept",
    "domain_id": "Metadata",
    "vocabulary_id": "None",
    "concept_class_id": "Undefined",
}


class VocabularyLoader:
    """Loads each of `tables`, and then completes them."""

    def __init__(self, download: AthenaDownload, engine: BuildEngine, cdm: Cdm) -> None:
        self._download, self._engine, self._cdm = download, engine, cdm
        self._reader = AthenaReader(download)
        self.tables = [t for t in cdm.tables if is_vocabulary(t.name) and t.name in download.names]
        """The CDM's vocabulary tables that the download has a file for."""
        self.notes: list[str] = []
        """What the download lacks, once it is loaded."""

    def load(self, table: CdmTable) -> None:
        """Load one table from its file. A zip is read without being unpacked."""
        name, values = self._engine.locate(CDM, table.name), ", ".join(map(_value, table.fields))
        for rows in self._reader.read(table):
            self._engine.reader.register("incoming", rows)
            self._engine.load(name, f"SELECT {values} FROM incoming")
        self._engine.filled(name)

    def complete(self) -> None:
        """Check the download. Add what a CDM refers to and it may lack: concept 0, the domains."""
        self.notes, engine = self._reader.check(), self._engine
        domain, concept = (engine.locate(CDM, name) for name in ("domain", "concept"))
        if not engine.execute(f"SELECT 1 FROM {concept} WHERE concept_id = 0"):
            names, values = ", ".join(_NO_CONCEPT), ", ".join(map(sql_text, _NO_CONCEPT.values()))
            engine.execute(f"INSERT INTO {concept} (concept_id, {names}) VALUES (0, {values})")
        if "domain" not in self._download.names and ("domain", "domain_id") in self._cdm.index:
            engine.execute(
                f"INSERT INTO {domain} SELECT DISTINCT domain_id, domain_id, 0 FROM {concept}"
            )


def _value(field: Field) -> str:
    length = text_length(field.type)
    return f"LEFT({quoted(field.name)}, {length})" if length else quoted(field.name)
