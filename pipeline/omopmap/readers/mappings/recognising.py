"""Telling whether a file holds a mapping, with no dictionary to check it against."""

from omopmap.errors import InputError
from omopmap.readers.document import Document, Location
from omopmap.readers.formats.mapping_yaml import open_mapping_yaml
from omopmap.readers.formats.riah import open_specification
from omopmap.readers.listing import Faults
from omopmap.readers.mappings.names import KnownNames
from omopmap.readers.mappings.sheet import sheet_pairs
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Dictionary


def is_mapping(file: Location) -> bool:
    """Whether a file is a specification, a `mapping.yaml`, or a sheet that maps to CDM fields.

    >>> is_mapping("examples/mapping.csv"), is_mapping("examples/dictionary.csv")
    (True, False)
    """
    document = Document(file)
    names = KnownNames(Dictionary(()), load_cdm())
    try:
        if open_mapping_yaml(document) or open_specification(document):
            return True
        return any(names.field(*pair.target) for pair in sheet_pairs(Faults(document), names))
    except InputError:
        return False
