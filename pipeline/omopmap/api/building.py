"""Building a CDM from a mapping and the source's rows."""

from dataclasses import asdict
from pathlib import Path

from omopmap.api.arguments import as_location, optional_path
from omopmap.api.results import SourceMapping, content_of
from omopmap.api.rows import RowList, captioned
from omopmap.service.building import BuildResult, build_cdm


class BuiltCdm:
    """The counts of a build. It holds no patient's row."""

    def __init__(self, result: BuildResult) -> None:
        self._result = result

    @property
    def tables(self) -> dict[str, int]:
        """How many rows each CDM table has."""
        return dict(self._result.tables)

    @property
    def rows(self) -> RowList:
        """For each source table and target: the rows read, loaded, filtered and rejected."""
        return RowList(map(asdict, self._result.rows))

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know about the build, though it did not stop it."""
        return self._result.notes

    @property
    def warnings(self) -> tuple[str, ...]:
        """The checks that failed. None is fatal: `build` raises an error for those."""
        return tuple(map(str, self._result.warnings))

    @property
    def report(self) -> Path | None:
        """The report's file."""
        return self._result.report

    def _caption(self) -> str:
        return f"BuiltCdm: {self.tables.get('person', 0):,} people"

    def __repr__(self) -> str:
        return f"<{self._caption()}>"

    def _repr_html_(self) -> str:
        return captioned(self._caption(), self.rows, (*self.warnings, *self.notes))


def build(
    mapping: SourceMapping,
    data: Path | str,
    out: Path | str,
    *,
    vocabulary: Path | str | None = None,
    values: Path | str | None = None,
    report: Path | str | None = None,
    guesses: bool = False,
    force: bool = False,
) -> BuiltCdm:
    """Build the rows in `data`, a folder or a database's URL, into a DuckDB file or PostgreSQL.

    `vocabulary` is an Athena download, by default OMOPMAP_VOCABULARY. `values` is a file of codes
    and their concepts. Pairs that are not settled are used only with `guesses`. The `report`
    goes beside a DuckDB file by default.

    >>> import omopmap
    >>> mapping = omopmap.read_mapping("examples/mapping.csv", "examples/dictionary.csv")
    >>> build(mapping, "examples/rows", "omop.duckdb", vocabulary="examples/vocabulary",
    ...       values="examples/values.csv")
    <BuiltCdm: ... people>
    """
    content = content_of(mapping).with_values(optional_path(values, "values"))
    athena = optional_path(vocabulary, "vocabulary")
    data, out = as_location(data, "data"), as_location(out, "out")
    page = optional_path(report, "report")
    return BuiltCdm(
        build_cdm(content, data, out, vocabulary=athena, report=page, guesses=guesses, force=force)
    )
