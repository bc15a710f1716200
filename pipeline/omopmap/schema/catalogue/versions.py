"""Choosing a CDM, and giving it our descriptions."""

import tomllib
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.schema.catalogue.ohdsi import read_definition
from omopmap.schema.catalogue.renames import spellings
from omopmap.schema.cdm import Cdm, CdmTable, Field

VERSIONS = ("5.4", "5.3")
_FOLDER = Path(__file__).parent


def load_cdm(ref: str = "5.4") -> Cdm:
    """A built-in version, or the CDM that OHDSI's CSVs at the path `ref` define.

    Whatever the built-in catalogue knows keeps our description, which the matcher was trained on.
    Other tables and fields get the files' text.
    """
    if ref in VERSIONS:
        return _built_in(ref)
    if not ref or not Path(ref).exists():
        raise OmopmapError(
            f"The CDM {ref!r} is neither a built-in version ({', '.join(VERSIONS)}) nor a path. "
            "For another version, give the path of OHDSI's OMOP_CDMv*_Field_Level.csv."
        )
    from omopmap.readers.document import Document

    return _described(read_definition(Path(ref), lambda path: Document(path).text))


@cache
def _built_in(version: str) -> Cdm:
    path = _FOLDER / f"cdm-{version}.csv"
    return _described(read_definition(path, partial(Path.read_text, encoding="utf-8")))


@cache
def _descriptions() -> dict[str, dict[str, str]]:
    return tomllib.loads((_FOLDER / "descriptions.toml").read_text("utf-8"))


def _described(cdm: Cdm) -> Cdm:
    ours = _descriptions()

    def described(field: Field) -> Field:
        texts = (ours.get(table, {}).get(name) for table, name in spellings(field.key))
        return replace(field, description=next(filter(None, texts), field.description))

    tables = (
        CdmTable(
            table.name,
            tuple(map(described, table.fields)),
            ours.get(table.name, {}).get("TABLE", table.description),
        )
        for table in cdm.tables
    )
    return Cdm(cdm.version, tuple(tables))
