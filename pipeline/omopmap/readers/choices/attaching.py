"""Giving each column of a source the value list that its inputs have for it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from omopmap.readers.choices.text import find_list
from omopmap.readers.listing import Listing, NamedList
from omopmap.readers.sheets.extracts import names_identity
from omopmap.readers.spelling import Spellings
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column

_LONGEST_QUESTION = 200
_MOST_CODES = 3_000_000
"""For a whole source. A list that columns share is copied to each of them."""


def attach_codes(whole: Listing, listings: Sequence[Listing]) -> None:
    """Fill in the codes of `whole`'s columns: their own, else a sheet's, else the description's."""
    lists = _Lists(whole, listings)
    size = 0
    for columns in whole.columns.values():
        for folded, column in columns.items():
            question, described = find_list(column.description)
            # The "values" of a column of patients' names or numbers would be patient data.
            listed = column.codes or lists.of(column)
            codes = listed if listed and not names_identity(column.name) else described
            if (size := size + len(codes)) > _MOST_CODES:
                raise whole.document.too_large(f"gives its columns more than {_MOST_CODES:,} codes")
            if codes and not any(each.context for each in codes):
                codes = with_question(codes, question or column.name)
            if codes != column.codes:
                columns[folded] = replace(column, codes=codes)
    for listing in listings:
        if unused := sum(id(each) not in lists.used for each in listing.lists):
            listing.note(f"passed over value lists that no column has: {unused}")


def with_question(codes: Iterable[Code], question: str) -> tuple[Code, ...]:
    """Give codes the question that they answer as their context."""
    question = " ".join(question.split())
    if len(question) > _LONGEST_QUESTION:
        question = question[:_LONGEST_QUESTION].rpartition(" ")[0]
    return tuple(replace(each, context=question) for each in codes)


class _Lists:
    """Finds a column's list by the column's name, or by the name that its row gives."""

    def __init__(self, whole: Listing, listings: Sequence[Listing]) -> None:
        self._tables = Spellings((table.name for table in whole.tables.values()), tables=True)
        self._named: dict[tuple[str, str], NamedList] = {}
        self._mentioned: dict[tuple[str, str], list[str]] = {}
        self.used: set[int] = set()
        for listing in listings:
            for each in listing.lists:
                for name in (each.name, *re.split(r" *[,;\n] *", each.name)):
                    self._named.setdefault((self._table(each.table), _bare(name)), each)
            for (table, name), texts in listing.list_names.items():
                table = "" if table in listing.unnamed else self._table(table)
                self._mentioned[table, name] = texts

    def of(self, column: Column) -> tuple[Code, ...]:
        """The codes that a sheet lists for `column`, if any."""
        if not self._named:
            return ()
        found = next(filter(None, map(self._named.get, self._places(column))), None)
        self.used.add(id(found))
        return found.codes if found else ()

    def _places(self, column: Column) -> Iterator[tuple[str, str]]:
        table, name = column.key
        yield from ((table, _bare(name)), ("", _bare(f"{table}.{name}")))
        for text in self._mentioned.get(column.key) or self._mentioned.get(("", name), []):
            yield from ((table, _bare(text)), ("", _bare(text)))
        yield "", _bare(name)

    def _table(self, name: str) -> str:
        return (name and (self._tables.find(name) or name)).casefold()


def _bare(name: str) -> str:
    """A list's name without what stands around it: `select_one sex`, `$SEX.`, `see (Sex)`."""
    name = re.sub(r"^(select[_ ](one|multiple)|see( sheet| list)?) ", "", name.casefold())
    return re.sub(r"[\s_]+", "_", name.strip(" $.()[]'\""))
