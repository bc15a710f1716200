"""The functions that need no workspace: files in, files out."""

from collections.abc import Sequence
from pathlib import Path

from omopmap.api.results import DataDictionary, SourceMapping, SuggestedMapping
from omopmap.readers import dictionary as dictionaries
from omopmap.service.export_files import read_mapping_file
from omopmap.service.suggesting import suggest_mapping

Location = Path | str
"""A file's path, or a database's URL."""


def read_dictionary(*files: Location) -> DataDictionary:
    """Read one source's data dictionary from files or a database's URL, in any known format.

    Raises OmopmapError with every fault that the files have.

    >>> dictionary = read_dictionary("examples/dictionary.csv")
    >>> len(dictionary.rows), dictionary.rows[0]["table"]
    (68, 'patients')
    """
    return DataDictionary(dictionaries.read_dictionary(files), files)


def suggest(
    dictionary: DataDictionary | Location | Sequence[Location],
    *,
    known: Path | str | None = None,
    trust: bool = False,
    cdm: Path | str = "5.4",
    model: Path | str = "bundled",
) -> SuggestedMapping:
    """Rank the CDM's fields for every column, and propose a mapping. It writes no output.

    `known` is a mapping file whose answers are kept and learnt from; with `trust`, so are its
    Rabbit-in-a-Hat arrows that are not marked complete. `cdm` is 5.4, 5.3 or the path of OHDSI's
    CSV files. `model` is a model's folder, or the workspace's `champion`, `challenger` or version.

    >>> {row["status"] for row in suggest("examples/dictionary.csv").rows} <= {"proposed", "auto"}
    True
    """
    read = _read(dictionary)
    suggested = suggest_mapping(
        read._reading,
        read._files,
        known=Path(known) if known else None,
        trust=trust,
        cdm=str(cdm),
        model=str(model.absolute()) if isinstance(model, Path) else model,
    )
    return SuggestedMapping(suggested, read.notes)


def read_mapping(
    file: Path | str,
    dictionary: DataDictionary | Location | Sequence[Location],
    *,
    trust: bool = False,
    cdm: Path | str = "5.4",
) -> SourceMapping:
    """Read a mapping of `dictionary` from a file. `trust` and `cdm` are as in `suggest`.

    >>> read_mapping("examples/mapping.csv", "examples/dictionary.csv")
    <SourceMapping of dictionary: 68 columns, ... rows, CDM 5.4>
    """
    read = _read(dictionary)
    content = read_mapping_file(Path(file), read._reading, read._files, cdm=str(cdm), trust=trust)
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
    mapping._content.save(Path(out), format, dialect=dialect, force=force)
    return Path(out)


def _read(given: DataDictionary | Location | Sequence[Location]) -> DataDictionary:
    if isinstance(given, DataDictionary):
        return given
    return read_dictionary(given) if isinstance(given, Path | str) else read_dictionary(*given)
