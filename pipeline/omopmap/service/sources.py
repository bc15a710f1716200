"""Adding a source, or a new version, a mapping or codes to one. Each is safe to do twice."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from omopmap.errors import Fault, InputError, NoWorkspaceError, OmopmapError
from omopmap.review.imports import Imported, imported
from omopmap.schema.hints import Hints
from omopmap.schema.mapping import Pair
from omopmap.schema.source import Source, Version
from omopmap.service.added_codes import count_codes, import_values
from omopmap.service.additions import Addition, CodeImport, Import, read_addition
from omopmap.service.reading import Read, read_source, read_stored
from omopmap.service.validation import check_dictionary
from omopmap.store.annotations import save_annotations
from omopmap.store.decisions import append
from omopmap.store.findings import recording, set_findings
from omopmap.store.ledgers import load_ledger
from omopmap.store.sources import add_version, check_name, find_source, get_source
from omopmap.store.workspace import Workspace, open_workspace

_log = logging.getLogger(__name__)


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


def register(
    workspace: Workspace,
    name: str,
    inputs: Sequence[Path | str],
    *,
    locations: Sequence[str] | None = None,
) -> Registered:
    """Read files or database URLs as a source or its next version, and keep any error as findings.

    `locations` is what to remember in place of `inputs`. The source's hints apply.
    """
    check_name(name)
    with recording(workspace, name, "dictionary"):
        read = _read_as_before(find_source(workspace, name), inputs, locations)
        check_dictionary(name, read.dictionary)
        return register_dictionary(workspace, name, read)


def prepare_source(
    name: str,
    files: Sequence[Path | str],
    workspace: Workspace | None = None,
    hints: Hints | None = None,
) -> tuple[Workspace, Read]:
    """The workspace, and the dictionary to add to it: that of `files`, or else the stored one.

    The default workspace is the environment's. It is created only once `files` have been read.
    With no `hints`, those that the source remembers apply.
    """
    check_name(name)
    if files:
        with suppress(NoWorkspaceError):
            workspace = workspace or open_workspace(create=False)
        source = find_source(workspace, name) if workspace else None
        read = _read_as_before(source, files) if hints is None else read_source(files, hints=hints)
        return workspace or open_workspace(), read
    if hints is not None:
        raise OmopmapError("No dictionary was given to read in that way. Name its files too.")
    workspace = workspace or open_workspace(create=False)
    return workspace, read_stored(workspace, get_source(workspace, name))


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

    `cdm`, `trains` and `family` stay as they were where they are None.
    """
    source = find_source(workspace, name)
    addition = read_addition(workspace, source, read, cdm=cdm, mapping=mapping, codes=codes)
    for note in addition.notes:
        _log.warning("%s", note)
    return store_addition(workspace, name, addition, trains=trains, family=family)


def store_addition(
    workspace: Workspace,
    name: str,
    addition: Addition,
    *,
    trains: bool | None = None,
    family: str | None = None,
    if_current: bool = False,
) -> Registered:
    """Store an addition. With `if_current`, refuse it if the source has had a version since.

    The dictionary is not validated here, which would take seconds: the readers have checked it,
    and scoring does so.
    """
    read, cdm, by = addition.read, addition.version.cdm, addition.by
    after = addition.source.version if addition.source else 0
    source, changed = add_version(
        workspace,
        name,
        read.dictionary,
        cdm,
        locations=read.locations,
        files_hash=read.files_hash,
        hints=read.hints,
        trains=trains,
        family=family,
        after=after if if_current else None,
    )
    set_findings(workspace, name, "dictionary", [])
    counts = None
    if addition.pairs is not None:
        version = Version(source.version, read.dictionary, cdm)
        counts = import_pairs(workspace, source, version, addition.pairs, by)
        save_annotations(workspace, source, addition.annotations)
    values = addition.values
    answers = import_values(workspace, name, values, by) if values else None
    return Registered(get_source(workspace, name), changed, counts, answers, count_codes(values))


def import_pairs(
    workspace: Workspace, source: Source, version: Version, pairs: Iterable[Pair], by: str
) -> Imported:
    """Record a mapping's rows as decisions. Doing so twice adds nothing."""
    made, counts = imported(load_ledger(workspace, source, version), pairs, by)
    if made:
        content = source.revision, [(d.verb, d.table, d.name, d.targets, d.rejected) for d in made]
        append(workspace, source, made, content)
    return counts


def _read_as_before(
    source: Source | None, inputs: Sequence[Path | str], locations: Sequence[str] | None = None
) -> Read:
    """Read a dictionary with the hints that its source remembers, and say so if there are any."""
    if not (source and source.hints):
        return read_source(inputs, locations)
    problem = "The files were read with the sheet, header row or columns that were named before."
    if source.hints.extract:
        problem = "The files were read as extracts, as they were before."
    remedy = "To change that, name them again, or give `omopmap add` the option --guess."
    try:
        read = read_source(inputs, locations, source.hints)
    except InputError as error:
        raise InputError([*error.faults, Fault(source.name, problem, remedy)]) from None
    return replace(read, notes=(*read.notes, str(Fault(source.name, problem, remedy))))
