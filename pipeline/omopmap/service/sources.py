"""The stages that take things in: a source's dictionary, its mapping, labels and CDM definitions.

Each is safe to run twice. What stops one is kept as findings, and changes nothing else.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, make_url

from omopmap.errors import InputError
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.document import Document
from omopmap.readers.mapping import read_mapping
from omopmap.review.imports import Imported, import_pairs
from omopmap.review.lessons import to_labelled
from omopmap.schema.catalogue import VERSIONS, load_cdm
from omopmap.schema.cdm import Cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.service.gates import check_cdm, check_dictionary, check_labelled
from omopmap.store import ingested
from omopmap.store.findings import recording
from omopmap.store.sources import (
    Source,
    add_version,
    check_name,
    find_source,
    get_source,
    load_version,
)
from omopmap.store.workspace import Workspace

_HARMLESS = ("schema", "driver", "host", "port", "sslmode", "service_name", "warehouse", "role")
"""The options of a database URL that are kept. Any other may hold a secret."""


@dataclass(frozen=True, slots=True)
class Registered:
    source: Source
    changed: bool
    """Whether that made a new version of the dictionary."""
    columns: int
    notes: tuple[str, ...]
    """What the readers passed over."""
    imported: Imported | None


@dataclass(frozen=True, slots=True)
class Import:
    """An existing mapping, to be taken in as decisions."""

    path: Path
    by: str
    trust: bool = False
    """Whether arrows that are not marked complete count as decided."""


def register(
    workspace: Workspace,
    name: str,
    inputs: Sequence[Path | str],
    *,
    cdm: str | None = None,
    mapping: Import | None = None,
    locations: Sequence[str] | None = None,
    trains: bool | None = None,
    family: str | None = None,
) -> Registered:
    """Read files or database URLs as a source, or as the next version of its dictionary.

    `cdm`, `trains` and `family` stay as they were where they are None. `locations` is what to
    remember in place of `inputs`.
    """
    check_name(name)
    with recording(workspace, name, "dictionary"):
        reading = read_dictionary(inputs)
        dictionary = reading.dictionary
        check_dictionary(name, dictionary)
    target = _cdm(workspace, name, cdm)
    pairs = read_mapping(mapping.path, dictionary, target, trust=mapping.trust) if mapping else []
    source, changed = add_version(
        workspace,
        name,
        dictionary,
        target,
        locations=list(map(_location, inputs) if locations is None else locations),
        files_hash=_hash(origin.sha256 for origin in reading.origins),
        trains=trains,
        family=family,
    )
    imported = None
    if mapping:
        version = load_version(workspace, source, source.version)
        imported = import_pairs(workspace, source, version, pairs, mapping.by)
    source = get_source(workspace, name)
    return Registered(source, changed, len(dictionary.columns), reading.notes, imported)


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
    inputs: Sequence[Path | str],
    mapping: Path,
    *,
    cdm: str | None = None,
    family: str | None = None,
    trust: bool = False,
) -> LabelledSource:
    """Keep a dictionary and its known mapping as training data, with nothing to review."""
    check_name(name)
    dictionary = read_dictionary(inputs).dictionary
    pairs = read_mapping(mapping, dictionary, _cdm(workspace, name, cdm), trust=trust)
    labelled = to_labelled(name, (family or name).casefold(), dictionary, pairs)
    ingest_labelled(workspace, labelled)
    return labelled


def ingest_labelled(workspace: Workspace, labelled: LabelledSource) -> bool:
    """False where the workspace already had just these labels."""
    with recording(workspace, labelled.name, "labels"):
        check_labelled(labelled)
    return ingested.save_labelled(workspace, labelled)


def ingest_cdm(workspace: Workspace, cdm: Cdm) -> bool:
    """Keep a CDM's definitions, for `register` to find by version. False where it had them."""
    with recording(workspace, f"CDM {cdm.version}", "definitions"):
        check_cdm(cdm)
    return ingested.save_cdm(workspace, cdm)


def _cdm(workspace: Workspace, name: str, ref: str | None) -> Cdm:
    if ref is None:
        source = find_source(workspace, name)
        return load_version(workspace, source, source.version).cdm if source else load_cdm()
    if ref in VERSIONS:
        return load_cdm(ref)
    cdm = ingested.find_cdm(workspace, ref) or load_cdm(ref)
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
