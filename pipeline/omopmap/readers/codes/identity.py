"""Making sure that each row of a file is about the code that its author meant."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from omopmap.readers.codes.rows import ListedRow
from omopmap.readers.listing import Faults
from omopmap.schema.codes import Code
from omopmap.schema.mapping import Status

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_PADDED = re.compile(r"-?(0[0-9]+(\.[0-9]+)?|[0-9]+\.[0-9]*0)")
_AS_TEXT = "Import the codes into the spreadsheet as text, so that they keep their zeros."


def name_key(name: str) -> str:
    """A code's name for comparison, without its case and spacing."""
    return " ".join(name.casefold().split())


def identified(
    rows: Sequence[ListedRow], listed: Callable[[ListedRow], Iterable[Code]], faults: Faults
) -> list[ListedRow]:
    """The rows, with the zeros that a spreadsheet dropped from their codes put back.

    `listed` gives the codes that a row's list is known to have. A row whose code is in doubt, and
    a code with two names that are answered differently, are faults.
    """
    # A spreadsheet drops the zeros of every code or of none.
    if not any(_PADDED.fullmatch(each.row.code) for each in rows):
        firsts = {each.list_name: each for each in rows}
        numbers = {name: _by_number(listed(each)) for name, each in firsts.items()}
        rows = [_with_zeros(each, numbers[each.list_name], faults) for each in rows]
    _check_names(rows, faults)
    faults.raise_faults()
    return list(rows)


def _by_number(codes: Iterable[Code]) -> dict[Decimal, list[Code]]:
    found = defaultdict(list)
    for code in (code for code in codes if _NUMBER.fullmatch(code.code)):
        found[Decimal(code.code)].append(code)
    return found


def _with_zeros(each: ListedRow, numbers: dict[Decimal, list[Code]], faults: Faults) -> ListedRow:
    """Give a row such as `7` the listed code, such as `007`, that has its number and its name."""
    row, name = each.row, name_key(each.row.name)
    alike = numbers.get(Decimal(row.code), []) if _NUMBER.fullmatch(row.code) else []
    meant = {code.code for code in alike if not name or name_key(code.name) in ("", name)}
    named = {code.code for code in alike if name and name_key(code.name) == name}
    if len(named) == 1:
        return replace(each, row=replace(row, code=named.pop()))
    if meant and row.code not in meant and row.settled:
        faults.fault(
            f"The code {row.code} is not listed, but {min(meant)} is.",
            f"{_AS_TEXT} If both occur, give a row for each.",
            each.number,
            each.sheet,
        )
    return each


def _check_names(rows: Iterable[ListedRow], faults: Faults) -> None:
    """A build tells rows apart by their code alone, so all of its names must have one answer."""
    names: dict[object, dict[str, list[ListedRow]]] = defaultdict(lambda: defaultdict(list))
    for each in rows:
        if (row := each.row).code and row.name and row.status is not Status.REJECTED:
            names[each.list_name, row.code, row.field][name_key(row.name)].append(each)
    for named in (named for named in names.values() if len(named) > 1):
        answers = {
            frozenset(each.row.concept_id for each in own if each.row.settled): own[0]
            for own in named.values()
        }
        if len(answers) > 1:
            first, second, *_ = answers.values()
            zeros = f" {_AS_TEXT}" if _NUMBER.fullmatch(first.row.code) else ""
            faults.fault(
                f"The code {first.row.code} has another name and answer on row {first.number}.",
                f"Give each code one name, or each name its own code.{zeros}",
                second.number,
                second.sheet,
            )
