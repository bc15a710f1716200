"""A workspace from Python: add a source, run it, and read or sign its mapping."""

import getpass
from collections.abc import Sequence
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path

from omopmap.api.arguments import (
    MAPPING_FILE,
    as_cdm,
    as_count,
    as_hints,
    as_location,
    as_text,
    optional_path,
)
from omopmap.api.results import DataDictionary, SourceMapping, locations
from omopmap.api.rows import RowList, captioned
from omopmap.errors import NoWorkspaceError, OmopmapError
from omopmap.schema.decision import Steward
from omopmap.schema.hints import Hints
from omopmap.schema.release import Progress
from omopmap.service import drafts, exporting, lifecycle, sources, workspaces
from omopmap.service.added_codes import add_scanned_codes
from omopmap.service.additions import CodeImport, Import
from omopmap.service.mapping import run_source
from omopmap.service.status import draft_consultation, workspace_status
from omopmap.settings import Settings, load_settings


class WorkspaceClient:
    """The workspace that the commands, the DAGs and the review app share.

    >>> workspace = open_workspace("demo", create=True)
    >>> workspace.add("hospital", "examples/dictionary.csv", mapping="examples/mapping.csv")
    ()
    >>> draft = workspace.run("hospital")
    >>> workspace.publish(draft, by="lead")
    1
    >>> workspace.release("hospital")
    <SourceMapping of hospital: 68 columns, ... rows, CDM 5.4>
    >>> [(row["source"], row["releases"]) for row in workspace.status()]
    [('hospital', 1)]
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _workspace(self) -> workspaces.Workspace:
        return workspaces.open_workspace(self._settings, create=False)

    @property
    def _readable(self) -> workspaces.Workspace:
        """The workspace for a method that only reads, which works on a read-only one too."""
        if workspaces.is_read_only(self._settings):
            return workspaces.read_workspace(self._settings)
        return self._workspace

    def add(
        self,
        name: str,
        *files: Path | str | DataDictionary,
        cdm: Path | str | None = None,
        mapping: Path | str | None = None,
        codes: Path | str | Sequence[Path | str] = (),
        scan_values: Path | str | None = None,
        trust: bool = False,
        train: bool | None = None,
        family: str | None = None,
        by: str | None = None,
        hints: Hints | None = None,
        mapping_hints: Hints | None = None,
    ) -> tuple[str, ...]:
        """Register a source, or a new version of its dictionary; return the readers' notes.

        The options are those of `omopmap add`. Those that are None stay as they were. The files
        of a `DataDictionary` are read again, with its hints. `Hints()` forgets the source's own.
        """
        name, path = as_text(name, "name"), optional_path(mapping, "mapping", MAPPING_FILE)
        own = (file._hints for file in files if isinstance(file, DataDictionary) and file._hints)
        said = next(own, None) if hints is None else as_hints(hints, "hints")
        workspace, read = sources.prepare_source(name, locations(files), self._workspace, said)
        by, report = by or getpass.getuser(), optional_path(scan_values, "scan_values")
        given = Import(path, by, trust, as_hints(mapping_hints, "mapping_hints")) if path else None
        several = codes if isinstance(codes, list | tuple) else [codes]
        lists = CodeImport([as_location(file, "codes") for file in several], by)
        sources.register_dictionary(
            workspace,
            name,
            read,
            cdm=as_cdm(cdm),
            mapping=given,
            codes=lists,
            trains=train,
            family=family,
        )
        if report:
            add_scanned_codes(workspace, name, report)
        return read.notes

    def run(self, name: str) -> SourceMapping:
        """Score a source with the champion model, take in its decisions, and return its draft."""
        run_source(self._workspace, as_text(name, "name"))
        return self.draft(name)

    def draft(self, name: str) -> SourceMapping:
        """The source's current mapping, with the matcher's guesses."""
        workspace = self._readable
        content, digest = exporting.exportable_draft(workspace, as_text(name, "name"))
        asked = draft_consultation(workspace, name)
        return SourceMapping(content, notes=[str(asked)] if asked else [], digest=digest)

    def publish(self, draft: SourceMapping, *, by: str) -> int:
        """Sign `draft` as the lead `by`, and return the release's number.

        Raises OmopmapError if the source has a dispute or no settled row, or has changed since
        `draft` was read.
        """
        if not isinstance(draft, SourceMapping) or draft.digest is None:
            raise OmopmapError("Only a draft can be signed. Pass what `draft` or `run` returned.")
        lead = Steward(as_text(by, "by"), lead=True)
        return drafts.publish(self._workspace, draft.name, lead, draft.digest).release

    def release(self, name: str, number: int | None = None) -> SourceMapping:
        """A signed mapping: release `number`, or the newest."""
        name = as_text(name, "name")
        number = None if number is None else as_count(number, "number")
        return SourceMapping(exporting.exportable_release(self._readable, name, number))

    def rename(self, name: str, new_name: str) -> None:
        """Give a source another name. Its decisions, releases and builds stay with it."""
        names = as_text(name, "name"), as_text(new_name, "new_name")
        lifecycle.rename_source(self._workspace, *names)

    def archive(self, name: str) -> None:
        """Set a source aside: it can be read, but is not changed, scored, built or learned from."""
        lifecycle.archive_source(self._workspace, as_text(name, "name"))

    def restore(self, name: str) -> None:
        """Bring an archived source back into use."""
        lifecycle.restore_source(self._workspace, as_text(name, "name"))

    def delete(self, name: str) -> None:
        """Delete a source for good. Raises OmopmapError if it has a decision or a release."""
        lifecycle.delete_source(self._workspace, as_text(name, "name"))

    def status(self, *, archived: bool = False) -> RowList:
        """A row for each source: its counts as of the last run, and whatever stopped it.

        `archived` lists the archived sources instead of those in use.
        """
        report, rows = workspace_status(self._readable), RowList()
        not_run = dict.fromkeys(field.name for field in fields(Progress))
        for each in report.archived if archived else report.sources:
            name = each.source.name
            own = (found for found in report.findings if found.is_of(each.source))
            rows.append(
                {"source": name, "version": each.source.version, "releases": len(each.releases)}
                | (asdict(each.progress) if each.progress else not_run)
                | {"stopped": "\n".join(line for found in own for line in found.messages)}
            )
        return rows

    def __repr__(self) -> str:
        return f"<WorkspaceClient of {self._settings.home}>"

    def _repr_html_(self) -> str:
        return captioned(f"Workspace in {self._settings.home}", self.status())


def open_workspace(home: Path | str | None = None, *, create: bool = False) -> WorkspaceClient:
    """Open the workspace in the folder `home`, or in OMOPMAP_HOME. `create` makes a missing one.

    The other `OMOPMAP_` variables apply, as they do to the commands.

    >>> open_workspace("empty", create=True).status()
    []
    """
    settings = load_settings(optional_path(home, "home"))
    try:
        if not workspaces.is_read_only(settings):
            workspaces.open_workspace(settings, create=create).database.engine.dispose()
    except NoWorkspaceError:
        raise OmopmapError(
            f"There is no workspace in {settings.home}. Check the path, or give create=True."
        ) from None
    return WorkspaceClient(settings)
