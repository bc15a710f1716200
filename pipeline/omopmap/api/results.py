"""What the API returns: a dictionary, a mapping, and the matcher's suggestions."""

from collections.abc import Sequence
from pathlib import Path

from omopmap.api.arguments import as_count, as_location, as_path, expect
from omopmap.api.rows import RowList, captioned
from omopmap.exports.delimited import MAPPING_COLUMNS, PAIR_COLUMNS
from omopmap.exports.outputs import CANDIDATES_HEADER
from omopmap.readers.dictionary import Reading
from omopmap.schema.hints import Hints
from omopmap.schema.mapping import Pair
from omopmap.service.export_files import Exportable
from omopmap.service.suggesting import SuggestionRun


class DataDictionary:
    """A source's tables and columns, as `read_dictionary` read them."""

    def __init__(self, reading: Reading, files: Sequence[Path | str], hints: Hints) -> None:
        self._reading, self._files, self._hints = reading, tuple(files), hints

    @property
    def rows(self) -> RowList:
        """A row for each column: table, name, type, description, primary_key and references."""
        return RowList(column.attributes for column in self._reading.dictionary.columns)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the readers passed over."""
        return self._reading.notes

    def _caption(self) -> str:
        read = self._reading.dictionary
        return f"DataDictionary: {len(read.tables):,} tables, {len(read.columns):,} columns"

    def __repr__(self) -> str:
        return f"<{self._caption()}>"

    def _repr_html_(self) -> str:
        return captioned(self._caption(), self.rows, self.notes)


class SourceMapping:
    """Which of a source's columns feed which CDM fields. `export` takes one."""

    def __init__(
        self, content: Exportable, *, notes: Sequence[str] = (), digest: str | None = None
    ) -> None:
        self._content = content
        self.notes = tuple(notes)
        """What was passed over in making it."""
        self.digest = digest
        """For a workspace's draft, the hash of what a lead would be signing; otherwise None."""

    @property
    def name(self) -> str:
        """The source's name."""
        return self._content.specification.name

    @property
    def rows(self) -> RowList:
        """A row for each pair, with the columns of `mapping.csv`. Its `status` marks a guess."""
        return RowList(map(_row, self._content.specification.pairs))

    def _caption(self) -> str:
        of = self._content.specification
        counts = f"{len(of.dictionary.columns):,} columns, {len(of.pairs):,} rows"
        return f"{type(self).__name__} of {self.name}: {counts}, CDM {of.cdm.version}"

    def __repr__(self) -> str:
        return f"<{self._caption()}>"

    def _repr_html_(self) -> str:
        return captioned(self._caption(), self.rows, self.notes)


class SuggestedMapping(SourceMapping):
    """The mapping that `suggest` proposes, with each column's other candidates."""

    def __init__(self, suggested: SuggestionRun, notes: Sequence[str] = ()) -> None:
        super().__init__(suggested.exportable, notes=(*notes, *suggested.notes))
        self._suggested = suggested

    @property
    def queue(self) -> RowList:
        """The columns that need review, the most useful first."""
        result = self._suggested.suggestion
        columns = (result.scores.dictionary.columns[i] for i in result.queue)
        return RowList(dict(zip(PAIR_COLUMNS, (c.table, c.name), strict=False)) for c in columns)

    def candidates(self, top: int = 10) -> RowList:
        """The `top` fields for each column, with the columns of `candidates.csv`.

        >>> import omopmap
        >>> len(omopmap.suggest("examples/dictionary.csv").candidates(top=2))
        136
        """
        ranked = self._suggested.candidates(as_count(top, "top"))
        return RowList(dict(zip(CANDIDATES_HEADER, row, strict=True)) for row in ranked)

    def save(self, out: Path | str, *, top: int = 10, force: bool = False) -> list[Path]:
        """Write the files of `omopmap suggest` into the folder `out`, and return their paths.

        A file that someone edited is replaced only with `force`.

        >>> import omopmap
        >>> [path.name for path in omopmap.suggest("examples/dictionary.csv").save("out")]
        ['candidates.csv', 'mapping.csv', 'queue.csv', 'report.html']
        """
        return self._suggested.save(as_path(out, "out"), top=as_count(top, "top"), force=force)[0]


def locations(given: object) -> list[str]:
    """The files or URLs of a dictionary that is given as one, as several, or already read."""
    if isinstance(given, DataDictionary):
        given = given._files
    if isinstance(given, list | tuple):
        return [location for each in given for location in locations(each)]
    remedy = "Give a file's path or a database's URL. A DataFrame's `to_csv` writes a file."
    return [as_location(given, "dictionary", remedy)]


def content_of(mapping: object) -> Exportable:
    """What a `mapping` argument holds."""
    remedy = "Give what `read_mapping`, `suggest` or a workspace returned."
    return expect(mapping, SourceMapping, "mapping", remedy)._content


def _row(pair: Pair) -> dict[str, object]:
    plain = {"status": pair.status.value, "kind": pair.kind.value}
    return {name: getattr(pair, name) for name in MAPPING_COLUMNS} | plain
