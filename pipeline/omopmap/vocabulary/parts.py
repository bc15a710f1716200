"""The parts of an index on disk. Each is a folder that appears only once it is whole."""

import sqlite3
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class IndexParts:
    """The folders of one download's index, for one version of the encoder."""

    folder: Path
    encoder_version: str

    @property
    def extract(self) -> Path:
        """What was read from the download. It is removed once the other parts are made."""
        return self.folder / "extract"

    @property
    def tables(self) -> Path:
        """The concepts, their names and their mappings."""
        return self.folder / "tables"

    @property
    def words(self) -> Path:
        """The search indexes of the names and of their words' spellings."""
        return self.folder / "words"

    @property
    def vectors(self) -> Path:
        """The names' vectors."""
        return self.folder / f"vectors-{self.encoder_version}"

    @property
    def complete(self) -> bool:
        return all(part.exists() for part in (self.tables, self.words, self.vectors))


class IndexTables:
    """The index's SQLite file, for reading from any thread."""

    FILE = "tables.sqlite"

    def __init__(self, folder: Path) -> None:
        uri = f"{(folder / self.FILE).resolve().as_uri()}?immutable=1"
        self._database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        self._database.execute("PRAGMA cache_size = -32000")
        self._lock = threading.Lock()

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """The rows of a query."""
        with self._lock:
            return self._database.execute(query, parameters).fetchall()
