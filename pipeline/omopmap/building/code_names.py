"""Finding names for a build's unmapped codes, which a steward needs in order to map them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import duckdb

from omopmap.building.data import Reader, find_columns
from omopmap.building.loading import SourceLoader
from omopmap.building.result import FEWEST_PEOPLE, CodeCount
from omopmap.errors import InputError
from omopmap.etl.branches import companion, is_concept
from omopmap.etl.planning import Plan
from omopmap.readers.sheets.header_words import plain
from omopmap.schema.dictionary import Column

_CODE = re.compile(r"(code|cd|id|key|no|num|type)$")
_NAMES = ("name", "label", "description", "desc", "descr", "display", "title", "term", "text", "nm")
_LONGEST_NAME = 255


def with_names(
    counts: Iterable[CodeCount], plan: Plan, loader: SourceLoader, reader: Reader
) -> Iterator[CodeCount]:
    """Name each unmapped code from the dictionary, its table of codes, or a column beside it."""
    finder, found = _NameFinder(plan, loader, reader), dict[object, dict[str, str]]()
    for count in counts:
        if count.unmapped and (column := plan.relations.find(count.source, count.column)):
            codes = tuple(each.code for each in count.unmapped)
            if (column, codes) not in found:
                found[column, codes] = finder.names(column, codes)
            names = found[column, codes]
            named = (replace(each, name=names.get(each.code, "")) for each in count.unmapped)
            count = replace(count, unmapped=tuple(named))
        yield count


class _NameFinder:
    def __init__(self, plan: Plan, loader: SourceLoader, reader: Reader) -> None:
        self._plan, self._loader, self._reader = plan, loader, reader
        self._people = {b.source for b in plan.branches if b.target in ("person", "provider")}

    def names(self, column: Column, codes: Sequence[str]) -> dict[str, str]:
        """The names of as many of a column's `codes` as have one."""
        names = {each.code: each.name for each in column.codes if each.name}
        if names.keys() >= set(codes):
            return names
        parent = self._plan.relations.parent(column)
        # A table of codes is no patient's data. A table of people is, so it names nothing.
        if parent and parent.table not in self._people and not self._person(parent.table):
            name = self._beside(parent, any_name=True)
            names = (self._read([parent, name, parent], codes, 1) if name else {}) | names
        name = self._drawn_beside(column) or self._beside(column, any_name=False)
        if name and (person := self._person(column.table)) and not names.keys() >= set(codes):
            names = self._read([column, name, person], codes, FEWEST_PEOPLE) | names
        return names

    def _person(self, table: str) -> Column | None:
        """The column of `table` that tells its rows' people apart."""
        feeds = (branch.feeds.get("person_id") for branch in self._plan.branches)
        terms = (feed.term for feed in feeds if feed and not feed.term.expression)
        term = next((each for each in terms if each.table == table), None)
        return self._plan.relations.find(table, term.column) if term else None

    def _drawn_beside(self, code: Column) -> Column | None:
        """Another column of the table that is drawn to the source value of the code's concept."""
        for branch in self._plan.branches:
            for role, feed in branch.feeds.items():
                if is_concept(role) and feed.term.key == code.key:
                    text = branch.feeds.get(companion(role, "source_value"))
                    if text and text.term.table == code.table and text.term.key != code.key:
                        return self._plan.relations.find(code.table, text.term.column)
        return None

    def _beside(self, code: Column, *, any_name: bool) -> Column | None:
        """The column that is named like `lab_name` beside `lab_code`.

        With `any_name`, a plain `name` or `label` will do too.
        """
        columns = {plain(c.name): c for c in self._plan.relations.table(code.table).columns}
        whole = plain(code.name)
        stems = [whole, _CODE.sub("", whole), *["", "long", "short"] * any_name]
        return next((columns[s + n] for s in stems for n in _NAMES if s + n in columns), None)

    def _read(self, columns: Sequence[Column], codes: Sequence[str], fewest: int) -> dict[str, str]:
        """Read a code, a name and an owner. Keep each code's commonest name of `fewest` owners."""
        # The build does not need these columns, so the data may lack them.
        with suppress(InputError, duckdb.InvalidInputException):
            rows = self._loader.rows(columns[0].table)
            spelled = find_columns(rows, [column.name for column in columns])
            texts, table = rows.texts(self._reader, list(spelled.values()))
            text = dict(zip(spelled, texts, strict=True))
            code, name, owner = (f"TRIM({text[column.name]})" for column in columns)
            query = (
                f"SELECT {code}, {name} FROM {table} "
                f"WHERE {code} IN (SELECT UNNEST(?::TEXT[])) AND {name} <> '' GROUP BY 1, 2 "
                f"HAVING COUNT(DISTINCT {owner}) >= {fewest} ORDER BY COUNT(*), 2 DESC"
            )
            found = self._reader.execute(query, [list(codes)]).fetchall()
            return {code: name[:_LONGEST_NAME] for code, name in found}
        return {}
