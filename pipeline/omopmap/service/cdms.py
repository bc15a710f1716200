"""The CDM versions that a workspace knows: the built-in ones, and those that it has ingested."""

from omopmap.readers.cdm import read_cdm_definition
from omopmap.schema.catalogue import VERSIONS, load_cdm
from omopmap.schema.cdm import Cdm
from omopmap.service.validation import check_cdm
from omopmap.store import ingested
from omopmap.store.findings import recording
from omopmap.store.workspace import Workspace


def known_cdms(workspace: Workspace) -> list[str]:
    """The versions that can be named with no file."""
    return sorted({*VERSIONS, *ingested.cdm_versions(workspace)})


def open_cdm(workspace: Workspace, ref: str) -> Cdm:
    """The CDM that `ref` names: a known version, or a path of OHDSI's CSV files."""
    if ref in VERSIONS:
        return load_cdm(ref)
    cdm = ingested.find_cdm(workspace, ref) or read_cdm_definition(ref)
    check_cdm(cdm)
    return cdm


def ingest_cdm(workspace: Workspace, cdm: Cdm) -> bool:
    """Check a CDM's definitions and keep them under their version. Returns whether they are new."""
    with recording(workspace, f"CDM {cdm.version}", "definitions"):
        check_cdm(cdm)
    return ingested.save_cdm(workspace, cdm)
