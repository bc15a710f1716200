"""Adding codes to a source's columns: from files, a scan report, a build, or a steward's typing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from omopmap.building.result import BuildResult
from omopmap.errors import OmopmapError
from omopmap.readers.formats.scan_report import scanned_codes
from omopmap.readers.values import codes_of
from omopmap.review.actions import check
from omopmap.review.codes.imports import imported_values
from omopmap.review.imports import Imported
from omopmap.review.ledger.codebook import AddedCodes, merged
from omopmap.review.ledger.ledger import Ledger
from omopmap.review.requests import Request, ReviewError, read_ticket
from omopmap.review.state import Review
from omopmap.schema.codes import Code
from omopmap.schema.decision import Decision, Scope
from omopmap.schema.mapping import Kind
from omopmap.schema.names import Key, key
from omopmap.schema.source import Source
from omopmap.schema.values import ValueRow
from omopmap.store.codes import add_codes, load_codes
from omopmap.store.decisions import append
from omopmap.store.ledgers import load_ledger
from omopmap.store.sources import get_source, load_version
from omopmap.store.workspace import Workspace


def import_values(workspace: Workspace, name: str, rows: Sequence[ValueRow], by: str) -> Imported:
    """List the rows' codes, and record their concepts as decisions. Doing so twice adds nothing."""
    source = get_source(workspace, name)
    version = load_version(workspace, source, source.version)
    made, counts = value_decisions(workspace, load_ledger(workspace, source, version), rows, by)
    add_codes(workspace, source, codes_of(rows))
    if made:
        append(workspace, source, made, (source.revision, [d.targets for d in made]))
    return counts


def value_decisions(
    workspace: Workspace, ledger: Ledger, rows: Sequence[ValueRow], by: str
) -> tuple[list[Decision], Imported]:
    """The decisions that importing the rows would add to `ledger`, and their counts."""
    from omopmap.vocabulary import open_vocabulary

    ids = {row.concept_id for row in rows} - {0}
    vocabulary = open_vocabulary(workspace.settings.vocabulary if ids else None)
    kept = ledger.items.added
    new = {c: tuple(merged([*kept.get(c, ()), *codes])) for c, codes in codes_of(rows).items()}
    listed = Ledger(replace(ledger.items, added={**kept, **new}))
    listed = listed.extended(ledger.decisions, ledger.assessments)
    made, counts = imported_values(
        listed, rows, by, vocabulary.concepts(ids), vocabulary.replacements
    )
    return made, replace(counts, reopened=len(_answered(ledger) - _answered(listed)))


def count_codes(rows: Iterable[ValueRow]) -> int:
    """How many different codes the rows list."""
    return len({(row.source, row.code) for row in rows})


def _answered(ledger: Ledger) -> set[tuple[int, str]]:
    """The column and code of each code that has an answer."""
    codes = (ledger.items.codes[at] for at, verdict in ledger.codes.items() if verdict.answers)
    return {(each.column, each.text) for each in codes}


def add_scanned_codes(workspace: Workspace, name: str, report: Path) -> AddedCodes:
    """List a scan report's common values, for the columns that a person mapped as look-ups."""
    source = get_source(workspace, name)
    version = load_version(workspace, source, source.version)
    looked_up = [
        version.dictionary.columns[i].key
        for i, verdict in load_ledger(workspace, source, version).columns.items()
        if any(target.kind is Kind.LOOKUP for target in verdict.targets)
    ]
    if not looked_up:
        raise OmopmapError(
            f"{source.name} has no column that is reviewed as a look-up, and a scan report's "
            "values are read for no other. Review its columns first."
        )
    if not (found := scanned_codes(report, looked_up)):
        raise OmopmapError(
            f"{report} has no common value of any reviewed look-up. Give WhiteRabbit's scan "
            "report, made with “Scan field values”."
        )
    add_codes(workspace, source, found)
    return found


def add_found_codes(workspace: Workspace, source: Source, result: BuildResult) -> None:
    """List the codes that a build could not map. Each occurs for at least five people.

    A code that has a name keeps it, since a new one would reopen its answer. An archived source
    takes none.
    """
    if source.archived:
        return
    found: dict[Key, dict[str, Code]] = defaultdict(dict)
    listed = load_codes(workspace, get_source(workspace, source.name))
    for count in (count for count in result.codes if count.column):
        own = found[column := key(count.source, count.column)]
        named = {code.code: code.name for code in listed.get(column, ())}
        for each in (each for each in count.unmapped if each.code != count.column):
            # A column that feeds two fields is counted for each.
            if each.code not in own or each.rows > (own[each.code].frequency or 0):
                own[each.code] = Code(each.code, named.get(each.code) or each.name, "", each.rows)
    add_codes(workspace, source, {column: [*own.values()] for column, own in found.items()})


def add_typed_codes(
    workspace: Workspace, review: Review, request: Request, column: int, codes: Iterable[Code]
) -> None:
    """List the codes that a steward typed. One that has a name already keeps it."""
    read_ticket(review, request.ticket)
    check(review, Scope.COLUMN, [column])
    book, typed = review.ledger.items.codes, list(codes)
    names: dict[str, str] = {}
    for code in typed:
        if code.name and names.setdefault(code.code, code.name) != code.name:
            raise ReviewError(f"{code.code} is typed with two names. Keep one.")
        listed = book.find(column, code.code)
        if listed is not None and code.name and book[listed].code.name not in ("", code.name):
            raise ReviewError(f"{code.code} is listed already, as {book[listed].code.name}.")
    add_codes(workspace, review.source, {review.dictionary.columns[column].key: typed})
