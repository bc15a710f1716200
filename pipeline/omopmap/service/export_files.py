"""Exporting a mapping to a file, and reading one to export from a user's files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from omopmap.building.result import BuildResult
from omopmap.errors import OmopmapError
from omopmap.etl.value_lists import value_lists, with_fields
from omopmap.exports import formats
from omopmap.exports.specification import Specification
from omopmap.readers.cdm import read_cdm_definition
from omopmap.readers.dictionary import Reading
from omopmap.readers.document import Document
from omopmap.readers.mapping import read_mapping
from omopmap.readers.mappings.annotations import read_annotations
from omopmap.readers.mappings.entries import default_cdm
from omopmap.readers.values import codes_of, read_values, value_files, values_of_mapping
from omopmap.schema.hints import NO_HINTS, Hints
from omopmap.schema.values import ValueRow, overridden
from omopmap.service.inputs import cdm_inputs
from omopmap.service.saving import save_export
from omopmap.settings import load_settings


@dataclass(frozen=True)
class Exportable:
    """A mapping with its dictionary and CDM, and where it came from."""

    specification: Specification
    origin: str
    """In words, such as "release 2" or a file's name."""
    inputs: tuple[Path | str, ...] = ()
    """The files that it was read from, which an export may not replace."""
    on_built: Callable[[BuildResult], None] | None = None
    """Is given the result of each build. A workspace's source keeps the unmapped codes."""

    def with_values(self, file: Path | None) -> "Exportable":
        """With the value maps of a file, if one is given. They override its own, code by code."""
        if file is None:
            return self
        given = self.specification
        values = read_values(file, given.dictionary, given.pairs, added=codes_of(given.values))
        if given.values:
            values = with_fields(values, value_lists(given.dictionary, given.cdm, given.pairs))
        specification = replace(given, values=overridden(given.values, values), amended=True)
        files = (path for _, path in value_files(file))
        return replace(self, specification=specification, inputs=(*self.inputs, *files))

    def save(self, out: Path, format: str, *, dialect: str, force: bool) -> None:
        """Write it to `out` in one of `exports.formats.FORMATS`."""
        given = self.specification
        if format in formats.FORMATS and formats.FORMATS[format].values_only:
            if not given.values:
                raise OmopmapError(
                    f"There are no value maps in {self.origin}. Review its codes, or give --values."
                )
            given = replace(given, values=_described(given.values))
        content = formats.export(format, given, dialect=dialect)
        save_export(format, content, out, self.inputs, force=force)


def _described(rows: Sequence[ValueRow]) -> Sequence[ValueRow]:
    """Fill in the names, domains and vocabularies that rows lack, from an indexed vocabulary."""
    if not (bare := {row.concept_id for row in rows if not row.vocabulary} - {0}):
        return rows
    from omopmap.vocabulary import indexed_vocabulary, open_vocabulary

    vocabulary = indexed_vocabulary(load_settings().vocabulary) or open_vocabulary(None)
    found = vocabulary.concepts(sorted(bare))
    return [row.of(own) if (own := found.get(row.concept_id)) else row for row in rows]


def read_mapping_file(
    mapping: Path,
    reading: Reading,
    files: Sequence[Path | str],
    *,
    cdm: str | None,
    trust: bool,
    hints: Hints = NO_HINTS,
) -> Exportable:
    """Read `mapping`, which is about the dictionary that was read from `files`."""
    cdm = cdm or default_cdm(mapping)
    target, dictionary = read_cdm_definition(cdm), reading.dictionary
    pairs = read_mapping(mapping, dictionary, target, trust=trust, hints=hints)
    annotations = read_annotations(mapping, dictionary, target)
    values = values_of_mapping(mapping, dictionary)
    name = Document(files[0]).stem
    specification = Specification(name, dictionary, target, pairs, annotations, values=values)
    return Exportable(specification, str(mapping), (*files, mapping, *cdm_inputs(cdm)))
