"""Working out the names and mappings in DuckDB, and storing them in SQLite for quick look-ups."""

import glob
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np

from omopmap.hashing import digest
from omopmap.progress import progress
from omopmap.vocabulary.parts import IndexTables

STORED_VECTORS = 300_000
"""How many names are encoded beforehand. It takes three minutes on two cores."""
_AT_ONCE = 50_000
_TABLES = {
    "concepts (id INTEGER PRIMARY KEY, name, domain, vocabulary, class, code, standard, valid, "
    "row)": """
        SELECT c.*, COALESCE(n.row, -1) FROM concepts AS c
        LEFT JOIN (SELECT id, row FROM numbered WHERE origin = 0) AS n USING (id) ORDER BY id
    """,
    "maps (source, relationship, target, PRIMARY KEY (source, relationship, target)) "
    "WITHOUT ROWID": "SELECT * FROM maps ORDER BY ALL",
    "names (row INTEGER PRIMARY KEY, text)": "SELECT * FROM names ORDER BY row",
    "ranges (start, stop, kind, domain, class, level, stored)": "SELECT * FROM ranges",
}
_HASHED = {
    "concepts": "id, name, domain, vocabulary, class, code, standard, valid",
    "maps": "source, relationship, target",
    "numbered": "id, hash",
}


def write_tables(extract: Path, folder: Path) -> None:
    """Write the SQLite file, each row's concept, and the vocabulary's description."""
    (work := folder / "work").mkdir()
    settings = {"memory_limit": "1500MB", "threads": "2", "autoinstall_known_extensions": "false"}
    with duckdb.connect(work / "work.duckdb", config={**settings}) as source:
        source.execute("SET enable_progress_bar = false; SET preserve_insertion_order = false")
        source.execute(f"SET VARIABLE budget = {STORED_VECTORS}")
        for file in extract.glob("*.parquet"):
            source.read_parquet(glob.escape(str(file))).create_view(file.stem)
        script = Path(__file__).with_suffix(".sql").read_text("utf-8")
        for statement in progress(source.extract_statements(script), "Collecting names"):
            source.execute(statement)
        with closing(sqlite3.connect(folder / IndexTables.FILE)) as target:
            _copy(source, target)
        ids = source.execute("SELECT id FROM numbered ORDER BY row").fetchnumpy()["id"]
        np.save(folder / "concept_ids.npy", np.asarray(ids, np.int64))
        counts = source.execute(
            "SELECT vocabulary, [COUNT(*), COUNT(*) FILTER (standard)] AS counts FROM concepts "
            "GROUP BY vocabulary ORDER BY counts DESC, vocabulary"
        )
        about = {
            "contents": dict(counts.fetchall()),
            "version": _version(source),
            "notes": json.loads((extract / "notes.json").read_bytes()),
        }
    (folder / "about.json").write_text(json.dumps(about))
    shutil.rmtree(work)


def _copy(source: duckdb.DuckDBPyConnection, target: sqlite3.Connection) -> None:
    target.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -300000")
    for definition, query in progress(list(_TABLES.items()), "Storing concepts"):
        target.execute(f"CREATE TABLE {definition}")
        source.execute(query)
        while rows := source.fetchmany(_AT_ONCE):
            places = ", ".join("?" * len(rows[0]))
            target.executemany(f"INSERT INTO {definition.split()[0]} VALUES ({places})", rows)
    target.execute("CREATE INDEX codes ON concepts (lower(replace(code, '.', '')))")
    target.commit()


def _version(source: duckdb.DuckDBPyConnection) -> str:
    """The release, and a hash that depends neither on the rows' order nor on the files' format."""
    sums = [
        source.execute(
            f"SELECT SUM(md5_number_lower(concat_ws('|', {columns}))) FROM {table}"
        ).fetchall()
        for table, columns in _HASHED.items()
    ]
    ((release,),) = source.execute("SELECT MAX(vocabulary_version) FROM vocabulary").fetchall()
    return f"{release} ({digest(sums)[:12]})" if release else digest(sums)[:12]
