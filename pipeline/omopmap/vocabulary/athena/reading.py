"""Reading a download's tables, with every check for damage."""

from collections.abc import Iterator

import pyarrow as pa

from omopmap.schema.cdm import CdmTable, Field
from omopmap.vocabulary.athena.completeness import Completeness
from omopmap.vocabulary.athena.download import AthenaDownload
from omopmap.vocabulary.athena.excel import checked_for_excel
from omopmap.vocabulary.athena.file import AthenaFile

_CPT4 = CdmTable("concept_cpt4", (Field("concept_cpt4", "concept_id", "integer", required=True),))


class AthenaReader:
    """Read the tables that you need, CONCEPT among them, and then call `check`."""

    def __init__(self, download: AthenaDownload) -> None:
        self._download, self._completeness = download, Completeness()
        self._notes: list[str] = []

    def read(self, table: CdmTable) -> Iterator[pa.Table]:
        """A table's rows, a block at a time, with its fields' types. No file gives no rows."""
        if table.name not in self._download.names:
            return
        file = AthenaFile(self._download.location(table.name), self._download.size(table.name))
        for rows in checked_for_excel(file, file.read(table.fields)):
            self._completeness.add(table.name, rows)
            yield rows
        self._notes += file.notes

    def check(self) -> list[str]:
        """Notes on what the tables that were read lack. Raises InputError if they are cut short."""
        for _ in self.read(_CPT4):
            pass
        concepts = str(self._download.location("concept"))
        return [*self._notes, *self._completeness.notes(concepts, self._download.names)]
