"""The functions that need no workspace: files in, files out."""

from collections.abc import Sequence
from pathlib import Path

from omopmap.api.arguments import (
    MAPPING_FILE,
    as_cdm,
    as_hints,
    as_location,
    as_path,
    as_text,
    optional_path,
)
from omopmap.api.results import (
    DataDictionary,
    SourceMapping,
    SuggestedMapping,
    content_of,
    locations,
)
from omopmap.errors import OmopmapError
from omopmap.readers import dictionary as dictionaries
from omopmap.schema.hints import Hints
from omopmap.service.export_files import read_mapping_file
from omopmap.service.suggesting import suggest_mapping

Location = Path | str
"""A file's path, or a database's URL."""


def read_dictionary(
    *files: Location | Sequence[Location], hints: Hints | None = None
) -> DataDictionary:
    """Read one source's data dictionary from files or a database's URL, in any known format.

    `hints` name a spreadsheet's sheets, header row and columns. Raises OmopmapError with every
    fault that the files have.

    >>> dictionary = read_dictionary("examples/dictionary.csv")
    >>> len(dictionary.rows), dictionary.rows[0]["table"]
    (68, 'patients')
    """
    given = locations(files)
    said = as_hints(hints, "hints")
    return DataDictionary(dictionaries.read_dictionary(given, said), given, said)


def suggest(
    dictionary: DataDictionary | Location | Sequence[Location],
    *,
    known: Path | str | None = None,
    trust: bool = False,
    cdm: Path | str | None = None,
    model: Path | str = "bundled",
    hints: Hints | None = None,
    mapping_hints: Hints | None = None,
) -> SuggestedMapping:
    """Rank the CDM's fields for every column, and propose a mapping. It writes no output.

    `known` is a mapping file whose answers are kept and learnt from; with `trust`, so are its
    Rabbit-in-a-Hat arrows that are not marked complete. `cdm` is 5.4, 5.3 or the path of OHDSI's
    CSV files; by default, the version that a `known` YAML file states, or 5.4. `model` is a model's
    folder, or the workspace's `champion`, `challenger` or version. `hints` say how to read the
    dictionary's spreadsheets, and `mapping_hints` how to read `known`.

    >>> {row["status"] for row in suggest("examples/dictionary.csv").rows} <= {"proposed", "auto"}
    True
    """
    read = _read(dictionary, hints)
    suggested = suggest_mapping(
        read._reading,
        read._files,
        known=optional_path(known, "known", MAPPING_FILE),
        trust=trust,
        cdm=as_cdm(cdm),
        model=_model(model),
        hints=as_hints(mapping_hints, "mapping_hints"),
    )
    return SuggestedMapping(suggested, read.notes)


def read_mapping(
    file: Path | str,
    dictionary: DataDictionary | Location | Sequence[Location],
    *,
    trust: bool = False,
    cdm: Path | str | None = None,
    hints: Hints | None = None,
    mapping_hints: Hints | None = None,
) -> SourceMapping:
    """Read a mapping of `dictionary` from a file. The options are as in `suggest`.

    >>> read_mapping("examples/mapping.csv", "examples/dictionary.csv")
    <SourceMapping of dictionary: 68 columns, ... rows, CDM 5.4>
    """
    read = _read(dictionary, hints)
    path = as_path(file, "file", MAPPING_FILE)
    content = read_mapping_file(
        path,
        read._reading,
        read._files,
        cdm=as_cdm(cdm),
        trust=trust,
        hints=as_hints(mapping_hints, "mapping_hints"),
    )
    return SourceMapping(content, notes=read.notes)


def export(
    mapping: SourceMapping,
    out: Path | str,
    *,
    format: str,
    dialect: str = "postgres",
    force: bool = False,
) -> Path:
    """Write `mapping` to `out` in any format of `omopmap export`, and return that path.

    `dialect` is for `sql` and `dbt`. A file that omopmap did not write, or that was edited since,
    is replaced only with `force`; an input never is.

    >>> mapping = read_mapping("examples/mapping.csv", "examples/dictionary.csv")
    >>> export(mapping, "mapping.xlsx", format="xlsx").is_file()
    True
    """
    content, path = content_of(mapping), as_path(out, "out")
    content.save(path, as_text(format, "format"), dialect=as_text(dialect, "dialect"), force=force)
    return path


def _read(
    given: DataDictionary | Location | Sequence[Location], hints: Hints | None
) -> DataDictionary:
    if not isinstance(given, DataDictionary):
        return read_dictionary(given, hints=hints)
    if hints:
        raise OmopmapError(
            "`hints` are about a dictionary's files, and this one is read already. Give them to "
            "`read_dictionary`; those for a mapping are `mapping_hints`."
        )
    return given


def _model(given: object) -> str:
    """A `Path` always means a folder, even one that is named as a version is."""
    if isinstance(given, Path):
        return str(as_path(given, "model").absolute())
    named = str(given) if isinstance(given, int) else given
    return as_location(named, "model", "Give a model's folder, name or version.")
