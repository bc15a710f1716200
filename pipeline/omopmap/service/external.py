"""Taking in external data: the OMAP workbooks and OHDSI's CDM definitions."""

import hashlib
import logging
from pathlib import Path

import pooch

from omopmap.errors import OmopmapError
from omopmap.readers.cdm import read_cdm_definition
from omopmap.readers.document import Document
from omopmap.readers.omap import read_omap
from omopmap.service.batches import Outcome, attempt_each
from omopmap.service.cdms import ingest_cdm
from omopmap.service.labelled import ingest_labelled
from omopmap.settings import Settings
from omopmap.store.findings import list_findings, recording, set_findings
from omopmap.store.workspace import Workspace

_STAGE = "reading"

_log = logging.getLogger(__name__)

# Where each set of files is, below raw.githubusercontent.com or a mirror of it.
HOMES = {
    "omap": "JZCS2018/SMAT/06026226d92b13d69697657316d1e72a188b0353/datasets/omap",
    "cdm": "OHDSI/CommonDataModel/f853f6e39c61b4eb8b3e5287fd573a1ced36c0e4/inst/csv",
}
SHA256 = {
    "omap/omop_cms_data.xlsx": ("b21d0efb30d887823261c85d1fa49cc13398d93ab4460fc62aaa63f1a338744a"),
    "omap/omop_mimic_data.xlsx": (
        "60f8280a27f5d255a565f8ad0f5bbc236410b46dd78fa7ffae5eae9c738fd23c"
    ),
    "omap/omop_synthea_data.xlsx": (
        "a915aafa779f5d1ca0ee0e57edbc9ee0defadbf660d5e58d057bff5d87cff7de"
    ),
    "cdm/OMOP_CDMv5.3_Field_Level.csv": (
        "3fa8d168147681aadde31059c49793db65a4456b93570e9620a05e8cb0de02e1"
    ),
    "cdm/OMOP_CDMv5.3_Table_Level.csv": (
        "906b01548d96ad956bb5ded20563d5bfd6976b8275c021916e65ea99b52b6bf2"
    ),
    "cdm/OMOP_CDMv5.4_Field_Level.csv": (
        "04fff2823b78ec3b1d9d8696c7573358a3df1dfd88829a3b9e39601dbefdf7d3"
    ),
    "cdm/OMOP_CDMv5.4_Table_Level.csv": (
        "76942316bb64861757aa35624225015ed927e7c515141e56186eeb745a540bb1"
    ),
    "cdm/OMOP_CDMv6.0_Field_Level.csv": (
        "af52efe6eb1708361bd2fc6e24abf0c3e15f8c3f602092ee851e404fcf189829"
    ),
    "cdm/OMOP_CDMv6.0_Table_Level.csv": (
        "a5397c29b90e686c827c29e7c3481ddcb09f1622b4b3f3f0ab5787a7c29fe724"
    ),
}


def ingest_external_data(workspace: Workspace) -> Outcome:
    """Store the files under OMOPMAP_DATA as Parquet, and download the rest if that is turned on."""
    settings = workspace.settings
    present = [
        f"{file.parent.name}/{file.name}"
        for pattern in ("omap/omop_*.xlsx", "cdm/*_Field_Level.csv")
        for file in (settings.data.glob(pattern) if settings.data else [])
    ]
    if settings.data and not present and not settings.download_from:
        raise OmopmapError(
            f"OMOPMAP_DATA is {settings.data}, which has neither omap/omop_*.xlsx nor "
            "cdm/*_Field_Level.csv. Correct it, or unset it."
        )
    pinned = [name for name in SHA256 if settings.download_from and "Table_Level" not in name]
    wanted = sorted({*present, *pinned})
    for found in list_findings(workspace):
        if found.stage == _STAGE and found.name not in wanted:
            set_findings(workspace, found.name, _STAGE, [])

    def take(name: str) -> bool:
        names = dict.fromkeys([name, name.replace("Field_Level", "Table_Level")])
        with recording(workspace, name, _STAGE):
            if settings.data and name in present:
                files = [settings.data / each for each in names]
            else:
                files = [_download(settings, each) for each in names]
            digest = _digest(files)
            mark = f"outside/{name}.sha256"  # Keep this folder name: existing workspaces use it.
            if workspace.files.exists(mark) and workspace.files.read(mark) == digest:
                return False
            _log.info("Reading %s", name)
            if name.startswith("omap/"):
                changed = ingest_labelled(workspace, read_omap(files[0]))
            else:
                changed = ingest_cdm(workspace, read_cdm_definition(str(files[0])))
        workspace.files.write({mark: digest})
        return changed

    return attempt_each(workspace, _STAGE, wanted, take)


def _digest(files: list[Path]) -> bytes:
    digests = " ".join(Document(file).sha256 for file in files if file.exists())
    return hashlib.sha256(digests.encode()).hexdigest().encode()


def _download(settings: Settings, name: str) -> Path:
    folder, file = name.split("/")
    path = settings.home / "downloads" / folder
    url = f"{settings.download_from}/{HOMES[folder]}/{file}"
    try:
        return Path(pooch.retrieve(url, f"sha256:{SHA256[name]}", file, path))
    except (OSError, ValueError) as error:
        raise OmopmapError(
            f"It could not be downloaded, or is not the pinned file ({type(error).__name__}). "
            "Check OMOPMAP_DOWNLOAD_FROM, or put the file under OMOPMAP_DATA."
        ) from error
