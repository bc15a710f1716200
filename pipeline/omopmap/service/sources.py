"""The stages that take things in: a source's dictionary, its mapping, labels and CDM definitions.

Each is safe to run twice. `register` and the `ingest` functions are for the DAGs, so they keep
their errors as findings.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from sqlalchemy import URL, make_url

from omopmap.errors import InputError, OmopmapError
from omopmap.readers.cdm import read_cdm_definition
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.document import Document
from omopmap.readers.mapping import read_mapping
from omopmap.readers.mappings.annotations import read_annotations
from omopmap.readers.mappings.entries import default_cdm
from omopmap.readers.values import read_values, values_of_mapping
from omopmap.review.imports import Imported, imported
from omopmap.review.ledger.items import Item
from omopmap.review.pairs import decided_pairs
from omopmap.schema.catalogue import VERSIONS, load_cdm
from omopmap.schema.cdm import Cdm
from omopmap.schema.decision import Scope
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.labelled import LabelledSource, to_labelled
from omopmap.schema.mapping import Pair
from omopmap.schema.source import Source, Version
from omopmap.schema.values import ValueRow
from omopmap.service.added_codes import import_values
from omopmap.service.validation import check_cdm, check_dictionary, check_labelled
from omopmap.store import ingested
from omopmap.store.annotations import save_annotations
from omopmap.store.decisions import append
from omopmap.store.findings import recording, set_findings
from omopmap.store.ledgers import load_ledger
from omopmap.store.sources import (
    add_version,
    check_name,
    find_source,
    get_source,
    load_version,
    set_trains,
)
from omopmap.store.workspace import Workspace, open_workspace

_HARMLESS = ("schema", "driver", "host", "port", "sslmode", "service_name", "warehouse", "role")
"""The options of a database URL that are kept. Any other may hold a secret."""


@dataclass(frozen=True, slots=True)
class Read:
    """What was read from a source's files, and where they are."""

    dictionary: Dictionary
    locations: tuple[str, ...]
    files_hash: str
    notes: tuple[str, ...] = ()
    """What the readers passed over. It is shown, not kept."""


@dataclass(frozen=True, slots=True)
class Registered:
    """The result of adding a dictionary."""

    source: Source
    changed: bool
    """Whether this made a new version of the dictionary."""
    imported: Imported | None
    codes: Imported | None = None
    """What became of the answers in the files of codes."""
    listed: int = 0
    """How many codes those files have."""

    @property
    def needs_run(self) -> bool:
        """Whether the saved draft is behind the dictionary or the decisions."""
        source = self.source
        return source.scored_version < source.version or source.drafted < source.revision


@dataclass(frozen=True, slots=True)
class Import:
    """An existing mapping, to be taken in as decisions or as labels."""

    path: Path
    by: str
    trust: bool = False
    """Whether arrows that are not marked complete count as decided."""


@dataclass(frozen=True, slots=True)
class CodeImport:
    """Files of codes, with or without concepts. Each is `FILE` or `TABLE.COLUMN=FILE`."""

    files: Sequence[Path | str]
    by: str


def register(
    workspace: Workspace,
    name: str,
    inputs: Sequence[Path | str],
    *,
    locations: Sequence[str] | None = None,
) -> Registered:
    """Read files or database URLs as a source, or as the next version of its dictionary.

    `locations` is what to remember in place of `inputs`.
    """
    check_name(name)
    with recording(workspace, name, "dictionary"):
        read = read_source(inputs, locations)
        check_dictionary(name, read.dictionary)
        return register_dictionary(workspace, name, read)


def read_source(inputs: Sequence[Path | str], locations: Sequence[str] | None = None) -> Read:
    reading = read_dictionary(inputs)
    places = tuple(map(_location, inputs) if locations is None else locations)
    digest = _hash(origin.sha256 for origin in reading.origins)
    return Read(reading.dictionary, places, digest, reading.notes)


def prepare_source(
    name: str, files: Sequence[Path | str], workspace: Workspace | None = None
) -> tuple[Workspace, Read]:
    """The workspace, and the dictionary to add to it: that of `files`, or else the stored one.

    The default workspace is the environment's. It is created only once `files` have been read.
    """
    check_name(name)
    if files:
        read = read_source(files)
        return workspace or open_workspace(), read
    workspace = workspace or open_workspace(create=False)
    source = get_source(workspace, name)
    dictionary = load_version(workspace, source, source.version).dictionary
    return workspace, Read(dictionary, source.locations, source.files_hash)


def allow_training(workspace: Workspace, name: str, allowed: bool) -> None:
    """Let models learn from a source, or opt it out, which also drops labels of that name."""
    check_name(name)
    set_trains(workspace, name, allowed)


def register_dictionary(
    workspace: Workspace,
    name: str,
    read: Read,
    *,
    cdm: str | None = None,
    mapping: Import | None = None,
    codes: CodeImport | None = None,
    trains: bool | None = None,
    family: str | None = None,
) -> Registered:
    """Store what was read as the source's newest version, and import any `mapping` and `codes`.

    `cdm`, `trains` and `family` stay as they were where they are None. The dictionary is not
    validated here, which would take seconds: the readers have checked it, and scoring does so.
    """
    check_name(name)
    source, dictionary = find_source(workspace, name), read.dictionary
    newest = source and load_version(workspace, source, source.version)
    target = newest.cdm if newest and cdm is None else _cdm(workspace, cdm, mapping)
    pairs = read_mapping(mapping.path, dictionary, target, trust=mapping.trust) if mapping else []
    values = _read_codes(workspace, source, Version(0, dictionary, target), pairs, codes)
    values += values_of_mapping(mapping.path, dictionary) if mapping else ()
    source, changed = add_version(
        workspace,
        name,
        dictionary,
        target,
        locations=read.locations,
        files_hash=read.files_hash,
        trains=trains,
        family=family,
    )
    set_findings(workspace, name, "dictionary", [])
    counts = None
    if mapping:
        version = Version(source.version, dictionary, target)
        counts = import_pairs(workspace, source, version, pairs, mapping.by)
        save_annotations(workspace, source, read_annotations(mapping.path, dictionary, target))
    given = codes or mapping
    answers = import_values(workspace, name, values, given.by) if given and values else None
    listed = len({(row.source, row.code) for row in values})
    return Registered(get_source(workspace, name), changed, counts, answers, listed)


def _read_codes(
    workspace: Workspace,
    source: Source | None,
    version: Version,
    pairs: Sequence[Pair],
    codes: CodeImport | None,
) -> list[ValueRow]:
    """Read the files of codes. A pair's `vocabulary` can tell which column a row is for."""
    if not codes or not codes.files:
        return []
    added = None
    if source:
        ledger = load_ledger(workspace, source, version)
        added = ledger.items.added
        own = (decided_pairs(ledger, Item(Scope.COLUMN, i)) for i in ledger.columns)
        pairs = [*pairs, *chain.from_iterable(own)]
    read = (
        read_values(file, version.dictionary, pairs, known=False, added=added)
        for file in codes.files
    )
    return [*chain.from_iterable(read)]


def import_pairs(
    workspace: Workspace, source: Source, version: Version, pairs: Iterable[Pair], by: str
) -> Imported:
    """Record a mapping's rows as decisions. Doing so twice adds nothing."""
    made, counts = imported(load_ledger(workspace, source, version), pairs, by)
    if made:
        content = source.revision, [(d.verb, d.table, d.name, d.targets, d.rejected) for d in made]
        append(workspace, source, made, content)
    return counts


def may_have_changed(source: Source) -> bool:
    """Whether reading the source's locations again could give another dictionary."""
    documents = [Document(location) for location in source.locations]
    try:
        digest = _hash(document.sha256 for document in documents)
    except InputError:
        return True
    return digest != source.files_hash or any(document.url for document in documents)


def add_labelled(
    workspace: Workspace,
    name: str,
    dictionary: Dictionary,
    mapping: Import,
    *,
    cdm: str | None = None,
    family: str | None = None,
    opt_in: bool = False,
) -> LabelledSource:
    """Keep a dictionary and its known mapping as training data, with nothing to review.

    A name that has opted out of training is refused, unless `opt_in` ends its opt-out.
    """
    check_name(name)
    barred = name.casefold() in ingested.opted_out(workspace)
    if barred and not opt_in:
        raise OmopmapError(
            f"{name} has opted out of training, and a labelled source is only for training. "
            "Drop --labelled to import the mapping for review, or add --train to opt in."
        )
    pairs = read_mapping(
        mapping.path, dictionary, _cdm(workspace, cdm, mapping), trust=mapping.trust
    )
    labelled = to_labelled(name, (family or name).casefold(), dictionary, pairs)
    check_labelled(labelled)
    ingested.save_labelled(workspace, labelled)
    if barred:
        set_trains(workspace, name, True)
    return labelled


def ingest_labelled(workspace: Workspace, labelled: LabelledSource) -> bool:
    """Check and store a labelled source. Returns whether that changed anything."""
    with recording(workspace, labelled.name, "labels"):
        check_labelled(labelled)
    return ingested.save_labelled(workspace, labelled)


def ingest_cdm(workspace: Workspace, cdm: Cdm) -> bool:
    """Keep a CDM's definitions, for `register` to find by version. False where it had them."""
    with recording(workspace, f"CDM {cdm.version}", "definitions"):
        check_cdm(cdm)
    return ingested.save_cdm(workspace, cdm)


def _cdm(workspace: Workspace, ref: str | None, mapping: Import | None) -> Cdm:
    if ref is None:
        ref = default_cdm(mapping.path if mapping else None)
    if ref in VERSIONS:
        return load_cdm(ref)
    cdm = ingested.find_cdm(workspace, ref) or read_cdm_definition(ref)
    check_cdm(cdm)
    return cdm


def _location(given: Path | str) -> str:
    if not Document(given).url:
        return str(Path(given).absolute())
    url = make_url(str(given))
    query = {option: value for option, value in url.query.items() if option in _HARMLESS}
    parts = url.host, url.port, url.database, query
    return URL.create(url.drivername, url.username, None, *parts).render_as_string()


def _hash(digests: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()
