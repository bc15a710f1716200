"""Looking up the tables, columns and fields that a mapping names."""

import re
from collections import defaultdict

from omopmap.readers.mappings.raw_pair import RawPair
from omopmap.readers.sheets.titles import SHEET_NAME_LENGTH
from omopmap.readers.spelling import Spellings
from omopmap.schema.catalogue import translate
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.names import key

_AROUND_TABLE = re.compile(
    r"(?i)^(\d+[\W_]+)?((omop|cdm|table|map(ping)?|to)[\W_]+)*|([\W_]+(table|map(ping)?s?))*$"
)
"""What stands around a table's name on a sheet's tab, as in "2. PERSON mapping"."""


class KnownNames:
    """The names of a dictionary and of a CDM, found however a person spells them."""

    def __init__(self, dictionary: Dictionary, cdm: Cdm) -> None:
        self.dictionary, self.cdm = dictionary, cdm
        self.tables = Spellings((table.name for table in dictionary.tables), tables=True)
        self.columns = {t.name: Spellings(c.name for c in t.columns) for t in dictionary.tables}
        self.cdm_tables = Spellings((table.name for table in cdm.tables), tables=True)
        self._column_homes, self._field_homes = defaultdict(list), defaultdict(list)
        for column in dictionary.columns:
            self._column_homes[column.key[1]].append(column.table)
        for field in cdm.fields:
            self._field_homes[field.name].append(field.table)

    def column(self, table: str, name: str) -> Column | None:
        """The dictionary's column. Its name may repeat its table, as in `guests.born_on`."""
        if (at := self.dictionary.index.get(key(table, name))) is not None:
            return self.dictionary.columns[at]
        if not (home := self.tables.find_typed(table)):
            return None
        before, after = split_name(table, name)
        own = after if self.tables.find_typed(before) == home else name
        found = self.columns[home].find(name) or self.columns[home].find_typed(own)
        return self.dictionary.columns[self.dictionary.index[key(home, found)]] if found else None

    def field(self, table: str, name: str) -> Field | None:
        """The CDM's field, which may be named as in another version."""
        home = self.cdm_tables.find_typed(table) or table
        found = translate(key(home, _field_name(name)), self.cdm)
        return self.cdm.fields[self.cdm.index[found]] if found else None

    def tables_with_column(self, name: str) -> list[str]:
        """The dictionary's tables that have a column of this name."""
        return self._column_homes.get(name.casefold(), [])

    def tables_with_field(self, name: str) -> list[str]:
        """The CDM's tables that have a field of this name."""
        return self._field_homes.get(_field_name(name), [])

    def is_column(self, text: str) -> bool:
        """Whether a text names a column, with its table or without."""
        return bool(self.tables_with_column(text) or self.column(*split_name("", text)))

    def is_field(self, text: str) -> bool:
        """Whether a text names a field, with its table or without."""
        return bool(self.tables_with_field(text) or self.field(*split_name("", text)))

    def source_table(self, raw: RawPair) -> str:
        """A pair's source table: as its row says, its sheet's, or the only one with its column."""
        table, name = raw.source
        if not name:
            return table
        if self.dictionary.is_like_redcap and (form := self._form(table, name)):
            return form
        if table:
            return table
        tables = self._homes(name)
        titled = self.table_of_sheet(raw.sheet)
        # A sheet named after a CDM table may be meant as that, and not as the source's namesake.
        if titled and not (self.cdm_table_of(raw.sheet) and len(tables) == 1):
            return titled
        return tables[0] if len(tables) == 1 else ""

    def _homes(self, name: str) -> list[str]:
        """The tables with a column, or with the checkbox that REDCap exports under that name."""
        return self.tables_with_column(name) or self.tables_with_column(name.partition("___")[0])

    def _form(self, table: str, name: str) -> str:
        """The REDCap form of a column that is named with the export, or of the record id."""
        if self.tables.find_typed(table) and name.casefold() != self.dictionary.columns[0].key[1]:
            return ""
        form = re.sub("_(complete|timestamp)$", "", name)
        if name.startswith("redcap_"):
            form = self.dictionary.tables[0].name
        return next(iter(self._homes(name)), "") or self.tables.find(form) or ""

    def table_of_sheet(self, sheet: str) -> str:
        """The dictionary's table that a sheet is named after, or ""."""
        cut = len(sheet) == SHEET_NAME_LENGTH
        longer = [t for t in self.columns if cut and t.casefold().startswith(sheet.casefold())]
        return _titled(self.tables, sheet) or (longer[0] if len(longer) == 1 else "")

    def cdm_table_of(self, title: str) -> str:
        """The CDM's table that a sheet or a heading is named after, or ""."""
        return _titled(self.cdm_tables, title)


def split_name(table: str, name: str) -> tuple[str, str]:
    """Return a table and a name, where `name` may be written as `table.name`.

    >>> split_name("person", "death.person_id"), split_name("person", "person_id")
    (('death', 'person_id'), ('person', 'person_id'))
    """
    before, _, after = name.rpartition(".")
    return (before.strip(), after.strip()) if before and after else (table, name)


def _titled(tables: Spellings, title: str) -> str:
    return tables.find_typed(title) or tables.find_typed(_AROUND_TABLE.sub("", title[:80])) or ""


def _field_name(name: str) -> str:
    return "_".join(name.strip('"').split()).casefold()
