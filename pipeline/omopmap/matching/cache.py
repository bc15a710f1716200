"""The cache of the vectors that a network gave for texts.

The cache holds hashes of texts, never the texts. It can be deleted whenever nothing is running.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from omopmap.environment import read_environment
from omopmap.errors import OmopmapError
from omopmap.files import can_write
from omopmap.matching.scores import Floats
from omopmap.progress import progress
from omopmap_models.smat.engine import Engine
from omopmap_models.smat.outline import Outline
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Ints, Text

_AT_ONCE = 1024
_KEEP = "INSERT OR IGNORE INTO vectors VALUES (?, ?)"


def cache_folder() -> Path:
    return (read_environment().cache or user_cache_path("omopmap")).expanduser()


@dataclass(frozen=True)
class CachedEngine:
    """An engine that encodes only the texts that it has not met before.

    A read-only cache is used as far as it goes, and nothing is added to it.
    """

    engine: Engine
    file: Path

    def encode(self, texts: Sequence[Text]) -> Floats:
        hashes = [hashlib.sha256(json.dumps(text).encode()).hexdigest() for text in texts]
        try:
            if self._writable:
                self.file.parent.mkdir(parents=True, exist_ok=True)
            usable = self._writable or os.access(self.file, os.R_OK)
            place = self.file if usable else ":memory:"
            with closing(sqlite3.connect(place, timeout=60)) as database:
                vectors = self._vectors(database, dict(zip(hashes, texts, strict=True)))
        except (OSError, sqlite3.Error) as error:
            raise OmopmapError(
                f"The cache at {self.file} cannot be used ({error}). Delete it, and it is made "
                "again; or set OMOPMAP_CACHE to a folder that has room."
            ) from error
        return np.stack([np.frombuffer(vectors[digest], np.float32) for digest in hashes])

    @cached_property
    def _writable(self) -> bool:
        return can_write(self.file) and can_write(self.file.parent)

    def _vectors(self, database: sqlite3.Connection, texts: dict[str, Text]) -> dict[str, bytes]:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (hash TEXT PRIMARY KEY, vector BLOB)")
        query = "SELECT hash, vector FROM vectors WHERE hash IN (SELECT value FROM json_each(?))"
        vectors = dict(database.execute(query, [json.dumps(list(texts))]))
        new = [digest for digest in texts if digest not in vectors]
        for start in progress(range(0, len(new), _AT_ONCE), "Reading names and descriptions"):
            part = new[start : start + _AT_ONCE]
            encoded = self.engine.encode([texts[digest] for digest in part])
            rows = dict(zip(part, (vector.tobytes() for vector in encoded), strict=True))
            if self._writable:
                with database:
                    database.executemany(_KEEP, rows.items())
            vectors |= rows
        return vectors

    def relate(self, rows: Floats, outline: Outline[NDArray[Any]]) -> Floats:
        return self.engine.relate(rows, outline)

    def score(self, rows: Floats, group: Ints, fields: Floats, tables: Floats) -> Outputs[Floats]:
        return self.engine.score(rows, group, fields, tables)
