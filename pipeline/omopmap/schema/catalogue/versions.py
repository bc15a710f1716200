"""The built-in versions of the CDM, and omopmap's own descriptions of tables and fields."""

import csv
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.schema.catalogue.renames import spellings
from omopmap.schema.cdm import Cdm, CdmTable, Field

VERSIONS = ("5.4", "5.3")
_FOLDER = Path(__file__).parent


def load_cdm(version: str = "5.4") -> Cdm:
    """One of the built-in `VERSIONS`.

    >>> load_cdm().fields[0].key
    ('person', 'person_id')
    """
    if version not in VERSIONS:
        raise OmopmapError(f"The built-in CDMs are {', '.join(VERSIONS)}, not {version!r}.")
    return _built_in(version)


def assemble_cdm(version: str, fields: Iterable[Field], about: Mapping[str, str]) -> Cdm:
    """The CDM that has `fields`, with the descriptions of its tables from `about`.

    A table or field that omopmap knows gets omopmap's description, which the matcher was trained
    on. Any other keeps the one given.
    """
    ours = _descriptions()
    tables: dict[str, list[Field]] = {}
    for field in fields:
        texts = (ours.get(table, {}).get(name) for table, name in spellings(field.key))
        described = replace(field, description=next(filter(None, texts), field.description))
        tables.setdefault(field.table, []).append(described)
    return Cdm(
        version,
        tuple(
            CdmTable(name, tuple(own), ours.get(name, {}).get("TABLE", about.get(name, "")))
            for name, own in tables.items()
        ),
    )


@cache
def _built_in(version: str) -> Cdm:
    _, *rows = csv.reader((_FOLDER / f"cdm-{version}.csv").read_text("utf-8").splitlines())
    fields = (
        Field(table, name, datatype, "", required == "yes", primary_key == "yes", references)
        for table, name, datatype, required, primary_key, references in rows
    )
    return assemble_cdm(version, fields, {})


@cache
def _descriptions() -> dict[str, dict[str, str]]:
    return tomllib.loads((_FOLDER / "descriptions.toml").read_text("utf-8"))
