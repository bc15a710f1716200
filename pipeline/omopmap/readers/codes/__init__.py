"""Files that list codes: a code list, a values file, Usagi's, `source_to_concept_map` or SSSOM."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from omopmap.readers.codes.identity import identified, name_key
from omopmap.readers.codes.rows import ListedRow, sheet_rows
from omopmap.readers.document import Document
from omopmap.readers.formats.foreign import refuse_foreign
from omopmap.readers.formats.mapping_yaml import open_mapping_yaml, value_rows
from omopmap.readers.listing import Faults
from omopmap.schema.codes import Code
from omopmap.schema.values import ValueRow

__all__ = ["CodeFile", "listed_rows", "merged_code", "read_codes"]


@dataclass(frozen=True)
class CodeFile:
    """The codes in a file, with any concepts that it gives them."""

    listed: tuple[ListedRow, ...]
    notes: tuple[str, ...] = ()
    """Notes for the user on what was assumed or passed over."""
    answering: "CodeFile | None" = None
    """The list that it holds answers for, if that is another file."""

    @cached_property
    def rows(self) -> tuple[ValueRow, ...]:
        """A row for each code and concept. A code with no answer has a proposed one with 0."""
        return tuple(each.row for each in self.listed)

    @cached_property
    def by_code(self) -> dict[str, list[ValueRow]]:
        """The rows of each code, in the file's order.

        Where two columns share a code, every code goes by `table.column:code`. A file of answers
        names the codes as its list does.
        """
        keys, found = (self.answering or self)._keys, dict[str, list[ValueRow]]()
        for each in self.listed:
            key = keys.get((each.list_name, each.code)) or _full_code(each.list_name, each.code)
            found.setdefault(key, []).append(each.row)
        return found

    @cached_property
    def _keys(self) -> dict[tuple[str, str], str]:
        pairs = {(each.list_name, each.code) for each in self.listed}
        shared = len(pairs) > len({code for _, code in pairs})
        return {(name, code): _full_code(name * shared, code) for name, code in pairs}

    @cached_property
    def codes(self) -> tuple[Code, ...]:
        """Each code once, as `by_code` names it."""
        return tuple(merged_code(code, _own(rows)) for code, rows in self.by_code.items())

    @cached_property
    def answers(self) -> dict[str, tuple[int, ...]]:
        """The decided concepts of each code that has a decision. `()` is "no concept".

        A code's value and unit count only if it has no concept of its own.
        """
        found = {}
        for code, rows in self.by_code.items():
            if settled := [row for row in _own(rows) if row.settled]:
                found[code] = tuple(dict.fromkeys(r.concept_id for r in settled if r.concept_id))
        return found


def _own(rows: Sequence[ValueRow]) -> Sequence[ValueRow]:
    """The rows that give a code's meaning, or all of them if it has only a value or a unit."""
    return [row for row in rows if not row.is_beside] or rows


def _full_code(list_name: str, code: str) -> str:
    return f"{list_name}:{code}" if list_name else code


def merged_code(code: str, rows: Iterable[ValueRow]) -> Code:
    """Describe a code that has several rows, by all their names and contexts.

    Their frequencies add up, except that a row which only repeats another is counted once.
    """
    said = dict.fromkeys((row.name, row.context, row.frequency) for row in rows)
    counts = [count for _, _, count in said if count is not None]
    names: dict[str, str] = {}
    for name in (name for name, _, _ in said if name):
        names.setdefault(name_key(name), name)
    context = "; ".join(dict.fromkeys(context for _, context, _ in said if context))
    return Code(code, "; ".join(names.values()), context, sum(counts) if counts else None)


def read_codes(path: Path, *, known: bool = False, answering: CodeFile | None = None) -> CodeFile:
    """Read any file that lists codes. Raises InputError with every fault.

    `known` says that the file is given for its answers. It must then have a column of concepts,
    which may be `concept_ids`. Otherwise that column, a benchmark's key, is not read.
    `answering` is the list that those answers are for.

    >>> listed = read_codes(Path("examples/values.csv"))
    >>> listed.rows[0].code, listed.rows[0].concept_id
    ('F', 8532)
    """
    document = Document(path)
    rows, theirs = listed_rows(document, known), answering.listed if answering else ()
    if len({each.list_name for each in theirs}) == 1:
        rows = _rows_for(theirs, rows, document)
    codes = defaultdict(list)
    for each in theirs:
        codes[each.list_name].append(Code(each.code, each.row.name))
    rows = identified(rows, lambda each: codes[each.list_name], Faults(document))
    return CodeFile(tuple(rows), tuple(document.notes), answering)


def listed_rows(document: Document, known: bool) -> list[ListedRow]:
    """The rows of a file of codes, just as they stand there. `known` is as for `read_codes`."""
    refuse_foreign(document)
    if opened := open_mapping_yaml(document):
        return [ListedRow(row, line) for line, row in value_rows(opened)]
    return sheet_rows(document, known)


def _rows_for(
    listed: Sequence[ListedRow], rows: Sequence[ListedRow], document: Document
) -> list[ListedRow]:
    """The rows that can answer the one list `listed`, as rows of that list.

    Of a file with several lists, they are those of the list with the most codes and names like its.
    """
    first, names = listed[0], {each.code: name_key(each.row.name) for each in listed}
    table, column = first.row.source_table, first.row.source_column
    if first.list_name and any(each.list_name == first.list_name for each in rows):
        return list(rows)
    able = [each for each in rows if not (column and each.row.source_column)]
    if len({each.list_name for each in able}) > 1:
        alike = (it for it in able if names.get(it.code) in ("", name_key(it.row.name)))
        likeliest = [name for name, _ in Counter(it.list_name for it in alike).most_common(1)]
        able = [each for each in able if each.list_name in ("", *likeliest)]
    if others := len(rows) - len(able):
        document.notes.append(f"{document.name}: passed over {others:,} rows of other lists")
    return [
        replace(
            each,
            row=replace(each.row, source_table=table, source_column=column, code=each.code),
            source_vocabulary=first.source_vocabulary,
        )
        for each in able
    ]
