"""Reading a source's dictionary from its files, whatever their formats."""

from collections.abc import Sequence
from dataclasses import dataclass

from omopmap.errors import Fault, InputError, OmopmapError
from omopmap.readers import omap
from omopmap.readers.document import Document, Location
from omopmap.readers.formats import (
    database,
    dbt,
    ddl,
    define_xml,
    extract_headers,
    frictionless,
    mapping_yaml,
    redcap,
    riah,
    scan_report,
    spreadsheet,
)
from omopmap.readers.formats.foreign import refuse_foreign
from omopmap.readers.formats.redcap_export import onto_exports
from omopmap.readers.listing import Listing, Reader
from omopmap.readers.merging import merge
from omopmap.readers.sheets.hinting import RefusedFileError, how_to_name, unfit_hints
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.hints import DICTIONARY_ROLES, NO_HINTS, Hints, SheetReading

READERS: tuple[Reader, ...] = (
    database.read,
    refuse_foreign,
    mapping_yaml.read,
    riah.read,
    frictionless.read,
    define_xml.read,
    dbt.read,
    ddl.read,
    redcap.read,
    scan_report.read,
    omap.read,
    spreadsheet.read,
)
"""Tried in this order. The spreadsheet reader takes any file that the others do not."""


@dataclass(frozen=True, slots=True)
class Provenance:
    """Where a dictionary was read from. It holds no password, so it may be stored."""

    name: str
    format: str
    sha256: str
    """Empty for a database."""


@dataclass(frozen=True, slots=True)
class Reading:
    dictionary: Dictionary
    notes: tuple[str, ...]
    """Notes for the user on what was skipped or did not match."""
    origins: tuple[Provenance, ...]
    sheets: tuple[SheetReading, ...] = ()
    """How each sheet of its spreadsheets was read."""


def read_dictionary(paths: Sequence[Location], hints: Hints = NO_HINTS) -> Reading:
    """Read files and database URLs as one source, following the user's `hints`.

    RefusedFileError has the faults of all of them.
    """
    if not paths:
        raise OmopmapError("No dictionary was given. Name at least one file.")
    hints.check(DICTIONARY_ROLES)
    documents = [Document(path, hints) for path in paths]
    try:
        return _read(documents, hints)
    except InputError as error:
        faults = error.faults
    raise RefusedFileError(faults, _sheets(documents))


def _sheets(documents: Sequence[Document]) -> tuple[SheetReading, ...]:
    return tuple(sheet for document in documents for sheet in document.sheet_readings.values())


def _read(documents: Sequence[Document], hints: Hints) -> Reading:
    listings: list[Listing] = []
    faults: list[Fault] = []
    extracts = extract_headers.find_extracts(documents)
    for document in documents:
        readers = (extract_headers.read,) if document in extracts else READERS
        try:
            listings.append(next(found for read in readers if (found := read(document))))
            faults += sorted(listings[-1].faults, key=lambda fault: (fault.sheet, fault.row or 0))
        except InputError as error:
            faults += error.faults
    if faults := unfit_hints(documents, hints) or faults:
        raise InputError(faults)
    listings = onto_exports(listings)
    dictionary = merge(listings).dictionary()
    if not dictionary.tables:
        how = f" {how_to_name()}" if _sheets(documents) else ""
        raise listings[0].document.error(
            "It defines no columns.", f"Give the file that lists the columns too.{how}"
        )
    if not (_sheets(documents) or hints.extract) and hints:
        listings[0].note("is no plain spreadsheet, so the named sheets and columns are not used")
    return Reading(
        dictionary,
        tuple(note for it in listings for note in (*it.document.notes, *it.notes)),
        tuple(Provenance(it.document.name, it.format, it.document.sha256) for it in listings),
        _sheets(documents),
    )
