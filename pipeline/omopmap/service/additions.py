"""Reading all that is to be added to a source, before any of it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from omopmap.errors import Fault, InputError
from omopmap.readers.document import Location
from omopmap.readers.mapping import MappingReading, inspect_mapping
from omopmap.readers.mappings.annotations import read_annotations
from omopmap.readers.mappings.entries import default_cdm
from omopmap.readers.sheets.hinting import RefusedFileError
from omopmap.readers.values import ColumnFile, read_values, values_of_mapping
from omopmap.review.ledger.items import Item, Items
from omopmap.review.ledger.ledger import Ledger
from omopmap.review.pairs import decided_pairs
from omopmap.schema.annotations import Annotations
from omopmap.schema.cdm import Cdm
from omopmap.schema.decision import Scope
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.hints import NO_HINTS, Hints, SheetReading
from omopmap.schema.mapping import Pair
from omopmap.schema.source import Source, Version
from omopmap.schema.values import ValueRow
from omopmap.service.cdms import open_cdm
from omopmap.service.reading import Read
from omopmap.store.ledgers import load_ledger
from omopmap.store.sources import check_active, load_version
from omopmap.store.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Import:
    """An existing mapping, to be taken in as decisions or as labels."""

    path: Location
    by: str
    trust: bool = False
    """Whether arrows that are not marked complete count as decided."""
    hints: Hints = NO_HINTS

    def read(self, dictionary: Dictionary, cdm: Cdm) -> MappingReading:
        """The mapping's pairs, checked against the dictionary and the CDM."""
        return inspect_mapping(self.path, dictionary, cdm, trust=self.trust, hints=self.hints)


@dataclass(frozen=True, slots=True)
class CodeImport:
    """Files of codes, with or without concepts. A path may be written `TABLE.COLUMN=FILE`."""

    files: Sequence[Location | ColumnFile]
    by: str


@dataclass(frozen=True, slots=True)
class Addition:
    """A dictionary, a CDM and any mapping and codes, read and ready to be stored."""

    source: Source | None
    """The source as it was before; None for a new one."""
    read: Read
    version: Version
    """Its number is that of the newest stored version, if it does not differ from that."""
    pairs: Sequence[Pair] | None
    """None if no mapping was given."""
    annotations: Annotations
    values: Sequence[ValueRow]
    by: str
    notes: tuple[str, ...]
    """What was passed over in the mapping and the codes."""
    sheets: tuple[SheetReading, ...]
    """How the mapping's sheets were read."""

    @property
    def is_new_version(self) -> bool:
        return not self.source or self.version.number > self.source.version


def read_addition(
    workspace: Workspace,
    source: Source | None,
    read: Read,
    *,
    cdm: Cdm | str | None = None,
    mapping: Import | None = None,
    codes: CodeImport | None = None,
) -> Addition:
    """Read `mapping` and `codes` against a dictionary, for `source` or for a new source.

    With no `cdm`, a source keeps its own. RefusedFileError has the faults of all the files.
    """
    version = _next_version(workspace, source, read.dictionary, cdm, mapping)
    reading, annotations = MappingReading([], (), ()), Annotations()
    faults, values, notes = list[Fault](), list[ValueRow](), list[str]()
    if mapping:
        try:
            reading = mapping.read(read.dictionary, version.cdm)
        except RefusedFileError as error:
            faults += error.faults
            reading = MappingReading([], (), error.sheets)
    if codes and codes.files:
        ledger = ledger_under(workspace, source, version)
        # A pair's `vocabulary` can tell which column a row of codes is for.
        own = (decided_pairs(ledger, Item(Scope.COLUMN, i)) for i in ledger.columns)
        known, added = [*reading.pairs, *chain.from_iterable(own)], ledger.items.added
        for file in codes.files:
            try:
                values += read_values(
                    file, read.dictionary, known, known=False, added=added, notes=notes
                )
            except InputError as error:
                faults += error.faults
    if faults:
        raise RefusedFileError(faults, reading.sheets)
    if mapping:
        annotations = read_annotations(mapping.path, read.dictionary, version.cdm)
        values += values_of_mapping(mapping.path, read.dictionary)
    pairs, given = reading.pairs if mapping else None, mapping or codes
    by, noted = given.by if given else "", (*reading.notes, *notes)
    return Addition(source, read, version, pairs, annotations, values, by, noted, reading.sheets)


def ledger_under(workspace: Workspace, source: Source | None, version: Version) -> Ledger:
    """The source's decisions as they would apply to `version`. A new source has none."""
    return load_ledger(workspace, source, version) if source else Ledger(Items(version, {}))


def _next_version(
    workspace: Workspace,
    source: Source | None,
    dictionary: Dictionary,
    cdm: Cdm | str | None,
    mapping: Import | None,
) -> Version:
    """The version that the source would have: its newest, unless the dictionary or CDM differs."""
    newest = None
    if source:
        check_active(source)
        newest = load_version(workspace, source, source.version)
    if cdm is None:
        cdm = newest.cdm if newest else default_cdm(mapping.path if mapping else None)
    if isinstance(cdm, str):
        cdm = open_cdm(workspace, cdm)
    if not newest:
        return Version(1, dictionary, cdm)
    same = (newest.dictionary, newest.cdm) == (dictionary, cdm)
    return newest if same else Version(newest.number + 1, dictionary, cdm)
