"""The versions of the CDM: built in, or loaded from OHDSI's CSVs."""

from omopmap.schema.catalogue.renames import translate
from omopmap.schema.catalogue.versions import VERSIONS, load_cdm

__all__ = ["VERSIONS", "load_cdm", "translate"]
