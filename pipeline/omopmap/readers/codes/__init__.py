"""Files that list codes: a code list, a values file, Usagi's, `source_to_concept_map` or SSSOM."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from omopmap.readers.codes.rows import ListedRow, sheet_rows
from omopmap.readers.document import Document
from omopmap.readers.formats.foreign import refuse_foreign
from omopmap.readers.formats.mapping_yaml import open_mapping_yaml, value_rows
from omopmap.schema.codes import Code
from omopmap.schema.values import ValueRow

__all__ = ["CodeFile", "read_codes"]


@dataclass(frozen=True)
class CodeFile:
    """The codes in a file, with any concepts that it gives them."""

    listed: tuple[ListedRow, ...]
    notes: tuple[str, ...] = ()
    """Notes for the user on what was assumed or passed over."""

    @cached_property
    def rows(self) -> tuple[ValueRow, ...]:
        """A row for each code and concept. A code with no answer has a proposed one with 0."""
        return tuple(each.row for each in self.listed)

    @cached_property
    def by_code(self) -> dict[str, list[ValueRow]]:
        """The rows of each code, in the file's order.

        Where two columns share a code, every code goes by `table.column:code`.
        """
        codes = [row.code or row.source_column for row in self.rows]
        lists = [each.list_name for each in self.listed]
        if len(set(zip(lists, codes, strict=True))) > len(set(codes)):
            codes = [f"{name}:{code}" for name, code in zip(lists, codes, strict=True)]
        found: dict[str, list[ValueRow]] = {}
        for code, row in zip(codes, self.rows, strict=True):
            found.setdefault(code, []).append(row)
        return found

    @cached_property
    def codes(self) -> tuple[Code, ...]:
        """Each code once, as `by_code` names it."""
        return tuple(merged_code(code, rows) for code, rows in self.by_code.items())

    @cached_property
    def answers(self) -> dict[str, tuple[int, ...]]:
        """The decided concepts of each code that has a decision. `()` is "no concept".

        A code's value and unit count only if it has no concept of its own.
        """
        found = {}
        for code, rows in self.by_code.items():
            own = [row for row in rows if not row.is_beside]
            if settled := [row for row in own or rows if row.settled]:
                found[code] = tuple(dict.fromkeys(r.concept_id for r in settled if r.concept_id))
        return found


def merged_code(code: str, rows: Iterable[ValueRow]) -> Code:
    """Describe a code that has several rows. Its frequencies add up where its texts differ."""
    counts = {(row.name, row.context): row.frequency for row in rows}
    known = [count for count in counts.values() if count is not None]
    name = next((name for name, _ in counts if name), "")
    context = "; ".join(dict.fromkeys(context for _, context in counts if context))
    return Code(code, name, context, sum(known) if known else None)


def read_codes(path: Path, *, known: bool = False) -> CodeFile:
    """Read any file that lists codes. Raises InputError with every fault.

    `known` says that the file is given for its answers. It must then have a column of concepts,
    which may be `concept_ids`. Otherwise that column, a benchmark's key, is not read.

    >>> listed = read_codes(Path("examples/values.csv"))
    >>> listed.rows[0].code, listed.rows[0].concept_id
    ('F', 8532)
    """
    document = Document(path)
    refuse_foreign(document)
    if opened := open_mapping_yaml(document):
        listed = [ListedRow(row, line) for line, row in value_rows(opened)]
    else:
        listed = sheet_rows(document, known)
    return CodeFile(tuple(listed), tuple(document.notes))
