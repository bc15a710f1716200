"""The built-in versions of the CDM, and the fields that versions name differently."""

from omopmap.schema.catalogue.renames import translate
from omopmap.schema.catalogue.versions import VERSIONS, assemble_cdm, load_cdm

__all__ = ["VERSIONS", "assemble_cdm", "load_cdm", "translate"]
