"""Building into a DuckDB file: a new one is made beside it, and then takes its place."""

import glob
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock, Timeout

from omopmap.building.engine import CONTENTS, BuildEngine, open_duckdb
from omopmap.errors import OmopmapError
from omopmap.etl.relations import quoted
from omopmap.etl.steps import CDM, KEYS, WORK
from omopmap.schema.mapping import sql_text

# A shell command that deletes the build's folder once the build's pipe closes, even if it is
# killed.
_SWEEPER = 'read -r _; rm -rf -- "$1"'


class DuckdbFile(BuildEngine):
    """A build into a DuckDB file. Steps run in memory, and spill into a hidden folder."""

    dialect, schema, catalog = "duckdb", CDM, "built"

    def __init__(self, out: Path, folder: Path, force: bool) -> None:
        self._out, self._new = out, folder / "new.duckdb"
        self.reader = open_duckdb(folder / "spill")
        self.earlier_keys = set()
        self.execute(f"ATTACH {sql_text(str(self._new))} AS built (RECOVERY_MODE no_wal_writes)")
        self.execute(f"CREATE SCHEMA built.{CDM}; CREATE SCHEMA built.{KEYS}; CREATE SCHEMA {WORK}")
        if out.exists() and out.stat().st_size:
            self._take_over(force)

    def _take_over(self, force: bool) -> None:
        """Copy the earlier build's key tables. Its file stays open, to keep writers out."""
        out = self._out
        try:
            self.execute(f"ATTACH {sql_text(str(out))} AS earlier (READ_ONLY, TYPE duckdb)")
        except duckdb.Error as error:
            if "lock" in str(error).lower() or "conflict" in str(error).lower():
                raise OmopmapError(f"Another program has {out} open. Close it there.") from None
            if force:
                return
            remedy = "Choose another --out, or give --force to replace it."
            raise OmopmapError(f"{out} is already there, and is no DuckDB file. {remedy}") from None
        tables = self.execute(
            "SELECT table_schema, table_name FROM information_schema.tables "
            "WHERE table_catalog = 'earlier'"
        )
        if not force:
            self._refuse_unknown_tables(str(out), tables, "earlier.")
        if (KEYS, CONTENTS) in tables:
            self.earlier_keys = {name for schema, name in tables if schema == KEYS} - {CONTENTS}
        for name in self.earlier_keys:
            self.execute(
                f"CREATE TABLE {self.locate(KEYS, name)} AS FROM earlier.{KEYS}.{quoted(name)}"
            )

    def locate(self, schema: str, table: str) -> str:
        return f"{'memory' if schema == WORK else 'built'}.{schema}.{quoted(table)}"

    def execute(self, statement: str) -> list[tuple[Any, ...]]:
        return self.reader.execute(statement).fetchall()

    def load(self, table: str, query: str) -> None:
        self.execute(f"INSERT INTO {table} {query}")

    def filled(self, table: str) -> None:
        """Do nothing, since DuckDB keeps its statistics up to date."""

    def publish(self) -> None:
        self.execute("CHECKPOINT built")
        self.reader.close()
        if self._out.exists():
            shutil.copymode(self._out, self._new)
        # DuckDB would replay the earlier file's log into the new one.
        Path(f"{self._out}.wal").unlink(missing_ok=True)
        self._new.replace(self._out)


@contextmanager
def duckdb_file(out: Path, *, force: bool) -> Iterator[DuckdbFile]:
    """Open a build into the file `out`. Its temporary files are removed however it ends."""
    out.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{out.name}.building-"
    for other in out.parent.glob(f"{glob.escape(prefix)}*"):
        try:
            with FileLock(other / "lock", timeout=0):
                shutil.rmtree(other, ignore_errors=True)
        except Timeout:
            raise OmopmapError(f"Another build is writing {out}. Wait for it to end.") from None
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=out.parent))
        sweeper = ["/bin/sh", "-c", _SWEEPER, "omopmap", str(folder)]
        stack.enter_context(
            subprocess.Popen(sweeper, stdin=subprocess.PIPE, start_new_session=True)
        )
        stack.enter_context(FileLock(folder / "lock"))
        engine = DuckdbFile(out, folder, force)
        stack.callback(engine.reader.close)
        yield engine
