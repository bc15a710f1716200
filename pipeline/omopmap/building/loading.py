"""Bringing the columns that a plan reads into the database that it runs in."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import duckdb

from omopmap.building.data import RowSource, SourceData, find_columns, find_table
from omopmap.building.engine import BuildEngine
from omopmap.errors import Fault, InputError
from omopmap.etl.planning import Plan
from omopmap.etl.reading import Checkboxes
from omopmap.etl.steps import WORK, SourceTable
from omopmap.schema.dictionary import checkbox_column


class SourceLoader:
    """Finds each table's rows, and copies what is needed of them."""

    def __init__(self, plan: Plan, data: SourceData) -> None:
        self._plan, self._data = plan, data
        self._found: dict[str, tuple[RowSource, Mapping[str, str]]] = {}
        self._export = self._redcap_export() if plan.relations.flat else None

    def _redcap_export(self) -> RowSource:
        """The file, of any name, that has the most of the project's fields."""
        names = {column.name.lower() for column in self._plan.relations.dictionary.columns}

        def known(rows: RowSource) -> int:
            return len(names & {name.lower().partition("___")[0] for name in rows.columns})

        if not (files := [self._data.open(table) for table in self._data.tables]):
            remedy = "Put the project's export there, as CSV with raw values."
            raise InputError([Fault(self._data.name, "It holds no data file.", remedy)])
        return max(files, key=known)

    def _only_file(self) -> RowSource | None:
        """A source of one table may give its one file any name."""
        alone = len(self._plan.relations.tables) == len(self._data.tables) == 1
        return self._data.open(next(iter(self._data.tables))) if alone else None

    def rows(self, table: str) -> RowSource:
        """Open a dictionary's table. Raises InputError if the data lacks it."""
        return self._export or self._only_file() or find_table(self._data, table)

    def checkboxes(self) -> Checkboxes:
        """The choices of a REDCap export's checkboxes, as the mapping spells them."""
        found: dict[str, list[str]] = {}
        header = [name.lower() for name in self._export.columns] if self._export else []
        columns = self._plan.relations.dictionary.columns
        codes = [(column.name.lower(), each.code) for column in columns for each in column.codes]
        codes += [(at[1], code) for at, own in self._plan.values.items() for code in own.codes]
        listed = {checkbox_column(name, code): code for name, code in codes}
        for name in header:
            field, mark, code = name.partition("___")
            if mark and field not in header:
                found.setdefault(field, []).append(listed.get(name, code))
        return found

    def find(self, tables: Iterable[SourceTable]) -> None:
        """Raise InputError, with all its faults, unless the data has every table and column."""
        faults: list[Fault] = []
        for table in tables:
            try:
                rows = self.rows(table.table)
                self._found[table.name] = rows, find_columns(rows, [c.name for c in table.columns])
            except InputError as error:
                faults += error.faults
        if faults:
            raise InputError(faults)

    def load(self, engine: BuildEngine, table: SourceTable) -> tuple[int, dict[str, int]]:
        """Copy a table. Return the number of rows, and the unreadable lines by reason."""
        rows, spelled = self._found[table.name]
        name = engine.locate(WORK, table.name)
        engine.execute(f"CREATE TABLE {name} ({_definitions(table.columns.values())})")
        try:
            texts, relation = rows.texts(engine.reader, [spelled[c.name] for c in table.columns])
            engine.load(name, f"SELECT {_trimmed(texts)} FROM {relation}")
        except duckdb.InvalidInputException:
            remedy = "Save it again as UTF-8 CSV with one kind of line end, or as Parquet."
            raise InputError([Fault(rows.name, "Its rows cannot be told apart.", remedy)]) from None
        engine.filled(name)
        return engine.execute(f"SELECT COUNT(*) FROM {name}")[0][0], rows.unreadable(engine.reader)


def _definitions(names: Collection[str]) -> str:
    return ", ".join(f"{name} TEXT" for name in names or ["nothing_read"])


def _trimmed(texts: Sequence[str]) -> str:
    # Trim only the values that need it, which avoids copying the rest.
    padded = "{0} LIKE ' %' OR {0} LIKE '% ' OR {0} = ''"
    form = f"CASE WHEN {padded} THEN NULLIF(TRIM({{0}}), '') ELSE {{0}} END"
    return ", ".join(map(form.format, texts)) or "NULL::TEXT"
