"""Exporting a mapping to a file, and reading one to export from a user's files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from omopmap.building.result import BuildResult
from omopmap.exports import formats
from omopmap.exports.specification import Specification
from omopmap.readers.cdm import read_cdm_definition
from omopmap.readers.dictionary import Reading
from omopmap.readers.document import Document
from omopmap.readers.mapping import read_mapping
from omopmap.readers.mappings.annotations import read_annotations
from omopmap.readers.mappings.entries import default_cdm
from omopmap.readers.values import read_values, value_files, values_of_mapping
from omopmap.schema.values import overridden
from omopmap.service.inputs import cdm_inputs
from omopmap.service.saving import save_export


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
        values = read_values(file, self.specification.dictionary, self.specification.pairs)
        specification = replace(
            self.specification, values=overridden(self.specification.values, values)
        )
        files = (path for _, path in value_files(file))
        return replace(self, specification=specification, inputs=(*self.inputs, *files))

    def save(self, out: Path, format: str, *, dialect: str, force: bool) -> None:
        """Write it to `out` in one of `exports.formats.FORMATS`."""
        content = formats.export(format, self.specification, dialect=dialect)
        save_export(format, content, out, self.inputs, force=force)


def read_mapping_file(
    mapping: Path, reading: Reading, files: Sequence[Path | str], *, cdm: str | None, trust: bool
) -> Exportable:
    """Read `mapping`, which is about the dictionary that was read from `files`."""
    cdm = cdm or default_cdm(mapping)
    target, dictionary = read_cdm_definition(cdm), reading.dictionary
    pairs = read_mapping(mapping, dictionary, target, trust=trust)
    annotations = read_annotations(mapping, dictionary, target)
    values = values_of_mapping(mapping, dictionary)
    name = Document(files[0]).stem
    specification = Specification(name, dictionary, target, pairs, annotations, values=values)
    return Exportable(specification, str(mapping), (*files, mapping, *cdm_inputs(cdm)))
