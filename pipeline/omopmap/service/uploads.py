"""Previewing what a lead uploads, and storing exactly that once they confirm it.

Nothing is kept between the two. The browser sends the files again, with the preview's digest.
"""

import hashlib
from dataclasses import dataclass, replace

from omopmap.errors import OmopmapError, StoreError
from omopmap.readers.cdm import read_uploaded_cdm
from omopmap.readers.document import Upload
from omopmap.readers.limits import FILE_BYTES
from omopmap.readers.sheets.hinting import RefusedFileError
from omopmap.readers.values import ColumnFile
from omopmap.review.changes import VersionChange
from omopmap.review.imports import Imported, imported
from omopmap.review.requests import StaleError
from omopmap.schema.cdm import Cdm
from omopmap.schema.hints import NO_HINTS, Hints, SheetReading
from omopmap.schema.source import Source
from omopmap.service.added_codes import value_decisions
from omopmap.service.additions import Addition, CodeImport, Import, ledger_under, read_addition
from omopmap.service.batches import log_crash
from omopmap.service.cdms import known_cdms
from omopmap.service.concepts import missing_vocabulary
from omopmap.service.history import preview_version
from omopmap.service.reading import Read, read_source, read_stored
from omopmap.service.sources import store_addition
from omopmap.service.validation import check_cdm
from omopmap.store.sources import check_name, find_source
from omopmap.store.workspace import Workspace

UPLOAD_BYTES = FILE_BYTES
"""The size of all the files of one upload together."""


@dataclass(frozen=True, slots=True)
class Submission:
    """The files that a lead has chosen, and what they say about them."""

    by: str
    dictionary: tuple[Upload, ...] = ()
    hints: Hints = NO_HINTS
    cdm: str = ""
    """A known version. Empty keeps the source's own, or takes the default."""
    cdm_files: tuple[Upload, ...] = ()
    mapping: Upload | None = None
    mapping_hints: Hints = NO_HINTS
    trust: bool = False
    codes: tuple[ColumnFile, ...] = ()


@dataclass(frozen=True, slots=True)
class UploadPreview:
    """What confirming a submission would do, or the faults that prevent it."""

    faults: tuple[str, ...] = ()
    sheets: tuple[SheetReading, ...] = ()
    mapping_sheets: tuple[SheetReading, ...] = ()
    addition: Addition | None = None
    """None if there are faults."""
    change: VersionChange | None = None
    """What a new version of an existing source would do to its answers."""
    pairs: Imported | None = None
    codes: Imported | None = None

    @property
    def digest(self) -> str:
        """A hash of what would be stored, and of the answers that this would affect."""
        if not (addition := self.addition):
            return ""
        source, read = addition.source, addition.read
        stored = addition.version, read.hints, addition.pairs, addition.annotations, addition.values
        affected = self.change and self.change.answers, self.pairs, self.codes
        content = source and source.id, read.files_hash, stored, affected
        return hashlib.sha256(ascii(content).encode()).hexdigest()


def preview_upload(workspace: Workspace, source: Source | None, sent: Submission) -> UploadPreview:
    """Read a submission for `source`, or for a new source. Nothing is written anywhere."""
    read = None
    try:
        read = _dictionary(workspace, source, sent)
        return _effects(workspace, _addition(workspace, source, read, sent))
    except StoreError:
        raise
    except OmopmapError as error:
        faults = tuple(str(error).splitlines())
        refused = error.sheets if isinstance(error, RefusedFileError) else ()
    except Exception as error:  # Its message could quote a patient's row, so it must not be logged.
        faults, refused = (log_crash("An upload", error),), ()
    return UploadPreview(faults, read.sheets, refused) if read else UploadPreview(faults, refused)


def confirm_upload(
    workspace: Workspace,
    source: Source | None,
    sent: Submission,
    digest: str,
    *,
    name: str,
    trains: bool | None = None,
) -> Source:
    """Store a submission under `name`, if its preview still has the `digest` that the lead saw."""
    check_name(name)
    if not source and (taken := find_source(workspace, name)):
        raise OmopmapError(
            f"There is already a source named {taken.name}. Choose another name, or upload this "
            "as its next version, under its Manage tab."
        )
    preview = preview_upload(workspace, source, sent)
    if not preview.addition or preview.digest != digest:
        raise StaleError(
            "The files or the source have changed since the preview, so nothing was added. "
            "Look at the new preview."
        )
    return store_addition(workspace, name, preview.addition, trains=trains, if_current=True).source


def _dictionary(workspace: Workspace, source: Source | None, sent: Submission) -> Read:
    if sent.dictionary:
        return read_source(sent.dictionary, hints=sent.hints)
    if not source:
        raise OmopmapError("A new source needs a dictionary. Choose its files.")
    return read_stored(workspace, source)


def _addition(
    workspace: Workspace, source: Source | None, read: Read, sent: Submission
) -> Addition:
    file = sent.mapping
    mapping = Import(file, sent.by, sent.trust, sent.mapping_hints) if file else None
    codes, cdm = CodeImport(sent.codes, sent.by), _cdm(workspace, sent)
    addition = read_addition(workspace, source, read, cdm=cdm, mapping=mapping, codes=codes)
    # Concepts are looked up in the vocabulary, and indexing it takes too long for a request.
    looked_up = workspace.settings.vocabulary and any(row.concept_id for row in addition.values)
    if looked_up and (reason := missing_vocabulary(workspace)):
        raise OmopmapError(f"The codes' concepts cannot be checked. {reason}")
    return addition


def _cdm(workspace: Workspace, sent: Submission) -> Cdm | str | None:
    if sent.cdm_files:
        check_cdm(cdm := read_uploaded_cdm(sent.cdm_files))
        return cdm
    # Any other text would be opened as a path on the server.
    if sent.cdm and sent.cdm not in known_cdms(workspace):
        raise OmopmapError("That CDM is not known. Choose one from the list, or upload its files.")
    return sent.cdm or None


def _effects(workspace: Workspace, addition: Addition) -> UploadPreview:
    source, version = addition.source, addition.version
    preview = UploadPreview((), addition.read.sheets, addition.sheets, addition)
    if source and addition.is_new_version:
        change = preview_version(workspace, source.name, version.dictionary, version.cdm)
        preview = replace(preview, change=change)
    if addition.pairs is None and not addition.values:
        return preview
    ledger = ledger_under(workspace, source, version)
    if addition.pairs is not None:
        preview = replace(preview, pairs=imported(ledger, addition.pairs, addition.by)[1])
    if addition.values:
        _, counts = value_decisions(workspace, ledger, addition.values, addition.by)
        preview = replace(preview, codes=counts)
    return preview
